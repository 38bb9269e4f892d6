import { badge, el, empty, linkTo } from "./dom.js";
import { compact, count, plural, rate } from "./format.js";

/** How many cards are shown at once. The other namespaces are links, and the filter appears. */
export const mostCards = 3;

export function namespaceCards(namespaces, chosen, filter) {
  const matching = namespaces.filter((ns) => ns.name.toLowerCase().includes(filter));
  if (!matching.length) return empty("No namespace matches.");
  const shown = matching.slice(0, mostCards);
  const beyond = matching.slice(mostCards).find((ns) => ns.name === chosen);
  if (beyond) shown[mostCards - 1] = beyond;
  const hidden = matching.filter((ns) => !shown.includes(ns));
  return [
    el("div.cards", shown.map((ns) => card(ns, ns.name === chosen))),
    hidden.length > 0 && el("p.more", hidden.map((ns) => el("a", { href: linkTo(ns.name) }, ns.name))),
  ];
}

function card(ns, chosen) {
  const figure = (label, value, tone = "plain") => el(`div.${tone}`, el("dt", label), el("dd", value));
  const { activity } = ns;
  return el("a.card", { href: linkTo(ns.name), "aria-current": chosen },
    el("div.spaced",
      el("h3", ns.name),
      activity.violations > 0 && badge("warn", plural(activity.violations, "violation"))),
    el("p.muted", el("code", ns.topic_mapping), " on cluster ", ns.cluster),
    sparkline(activity.history),
    el("dl.figures",
      figure("Produce", rate(activity.produce_bytes_per_second), "produce"),
      figure("Fetch", rate(activity.fetch_bytes_per_second), "fetch"),
      figure("Requests", `${compact(activity.requests_per_second)}/s`),
      figure("Connections", count(ns.connections))),
    ns.quotas.length ? el("div.quotas", ns.quotas.map(quota)) : el("p.muted", "No quotas"));
}

function sparkline(history) {
  const series = { fetch: history.map((h) => h.fetch_bytes_per_second), produce: history.map((h) => h.produce_bytes_per_second) };
  const top = Math.max(1, ...series.fetch, ...series.produce);
  const lines = Object.entries(series).map(([name, values]) => {
    if (values.length < 2) values = [values[0] ?? 0, values[0] ?? 0];
    const line = "M" + values.map((v, i) => `${(100 * i) / (values.length - 1)},${39 - (36 * v) / top}`).join("L");
    return [el(`path.area.${name}`, { d: `${line}V40H0Z` }), el(`path.line.${name}`, { d: line })];
  });
  const label = "Bytes produced and fetched, up to two minutes back";
  return el("svg.sparkline", { viewBox: "0 0 100 40", preserveAspectRatio: "none", role: "img", "aria-label": label }, lines);
}

function quota({ name, used, limit }) {
  const format = name.endsWith("_rate") ? rate : count;
  const share = (used ?? 0) / limit;
  const tone = share >= 1 ? "bad" : share >= 0.8 ? "warn" : "good";
  return el("div.quota",
    el("div.spaced", el("span.label", name.replace("_", " ")), el("span", `${used === null ? "?" : format(used)} of ${format(limit)}`)),
    el("div.track", el(`div.fill.${tone}`, { style: { width: `${Math.min(100, 100 * share)}%` } })));
}
