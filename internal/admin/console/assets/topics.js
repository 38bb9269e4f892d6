import { badge, el, empty, linkTo } from "./dom.js";
import { bytes, compact, count, plural } from "./format.js";
import { brokenRules } from "./violations.js";

const mostRows = 50;

const compliance = {
  compliant: ["good", "Compliant"],
  exempt: ["quiet", "Exempt"],
  tolerated: ["warn", "In baseline"],
  violating: ["bad", "Violating"],
};

function complianceBadge(topic) {
  const [tone, text] = compliance[topic.compliance];
  const onlyAudited = tone === "bad" && !topic.violations.some((v) => v.enforced);
  return badge(onlyAudited ? "warn" : tone, text);
}

export function topicTable(namespace, topics, chosen, filter) {
  if (!topics.length) return empty("This namespace has no topics yet.");
  const matching = topics.filter((t) => [t.logical, t.physical, t.plan, t.compliance].join(" ").toLowerCase().includes(filter));
  if (!matching.length) return empty("No topic matches.");
  const row = (t) =>
    el("tr", { "aria-current": t === chosen },
      el("td.names", el("a", { href: linkTo(namespace, t.logical) }, t.logical), el("code.muted", t.physical)),
      el("td", t.plan || el("span.muted", "none")),
      el("td.number.wide", t.partitions ? count(t.partitions) : "?"),
      el("td.number.wide", t.writes ? compact(sum(t.writes.records)) : el("span.muted", "0")),
      el("td", complianceBadge(t)));
  return [
    el("table",
      el("thead", el("tr",
        el("th", "Logical and physical name"), el("th", "Plan"), el("th.number.wide", "Partitions"), el("th.number.wide", "Records"), el("th", "Compliance"))),
      el("tbody", matching.slice(0, mostRows).map(row))),
    matching.length > mostRows && empty(`The first ${mostRows} of ${count(matching.length)}. Filter by name, plan or compliance to see the others.`),
  ];
}

const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);

/** The topic to show while the reader has not chosen one. */
export const busiest = (topics) => topics.reduce((a, b) => (sum(b.writes?.records ?? []) > sum(a.writes?.records ?? []) ? b : a), topics[0]);

export function topicDetail(topic) {
  if (!topic) return empty("No topic to show.");
  const { writes } = topic;
  return [
    el("div.spaced", el("h3", topic.logical), writes && badge(writes.skew >= 2 ? "warn" : "quiet", `Skew ${writes.skew.toFixed(1)}×`)),
    writes
      ? [el("p.muted", `${plural(sum(writes.records), "record")}, ${bytes(sum(writes.bytes))}`), barChart(writes)]
      : empty("No writes were counted in the last hour."),
    brokenRules(topic.violations, topic.tolerated),
  ];
}

// Past this many partitions a bar is thinner than a pixel, so each stands for the busiest of its neighbours.
const mostBars = 128;

function barChart({ records, bytes: sizes }) {
  const top = Math.max(...records);
  const group = Math.ceil(records.length / mostBars);
  const bars = [];
  for (let first = 0; first < records.length; first += group) {
    const near = records.slice(first, first + group);
    bars.push(first + near.indexOf(Math.max(...near)));
  }
  const labelEvery = bars.length <= 12 ? 1 : Math.ceil(bars.length / 8);
  const bar = (partition, i) =>
    el("div.bar", { title: `Partition ${partition}: ${plural(records[partition], "record")}, ${bytes(sizes[partition])}` },
      bars.length <= 8 && el("span.value", compact(records[partition])),
      el("div", { style: { height: `${(120 * records[partition]) / top}px` } }),
      el("span.index", i % labelEvery === 0 && `${i * group}`));
  const label = `Records by partition. The busiest is partition ${records.indexOf(top)}, with ${count(top)}.`;
  return el(bars.length > 24 ? "div.chart.dense" : "div.chart", { role: "img", "aria-label": label }, bars.map(bar));
}
