import { badge, el, empty } from "./dom.js";
import { ago, count } from "./format.js";

const mostRows = 25;

/** The latest violations of live traffic. */
export function violationList(entries) {
  if (!entries.length) return empty("No rule has been broken since this replica started.");
  // bdi keeps a right-to-left name from reordering the words around it.
  const fact = (label, value) => value && el("span", `${label} `, el("bdi", value));
  const item = (e) =>
    el("li",
      el("div.spaced",
        el("span.what",
          e.outcome === "refused" ? badge("bad", "Refused") : badge("warn", "Audited"),
          el("span", fact(e.resource?.replace("_", " "), e.logical_name))),
        el("time.muted", { datetime: e.time, title: new Date(e.time).toLocaleString() }, e.count > 1 && `${count(e.count)} times, `, ago(e.time))),
      el("p.message", e.folded ? "Too many different violations to list. These are only counted." : e.message),
      el("p.facts.muted", fact("API", e.api), fact("rule", e.rule), fact("client", e.client_id), fact("principal", e.principal), fact("from", e.client_address)));
  return [
    el("ul.violations", entries.slice(0, mostRows).map(item)),
    entries.length > mostRows && empty(`The latest ${mostRows}. The audit trail counts them all.`),
  ];
}

/** The rules that a topic breaks, or would break, and those that a baseline tolerates. */
export function brokenRules(violations, tolerated = []) {
  return el("ul.rules",
    violations.map((v) => el(v.enforced ? "li.bad" : "li.warn", v.message)),
    tolerated.map((v) => el("li.quiet", v.message)));
}
