// The table of a namespace's topics.

import { pathIn, usePoll } from "./api.js";
import { plural, sum } from "./format.js";
import { badge, html, linkTo, loaded, muted } from "./parts.js";
import { numbers, Table } from "./table.js";

const compliances = {
  compliant: ["good", "Compliant"],
  exempt: ["quiet", "Exempt"],
  tolerated: ["warn", "In baseline"],
  violating: ["bad", "Violating"],
};

export function complianceBadge(topic) {
  const [tone, text] = compliances[topic.compliance];
  const onlyAudited = topic.violations.length > 0 && !topic.violations.some((v) => v.enforced);
  return badge(onlyAudited ? "warn" : tone, text);
}

/** A topic's physical name, which tenants do not get, and whether it is somebody else's. */
export const origin = (t) => html`
  <small>${t.physical && html`<code>${t.physical}</code> `}${t.borrowed ? "borrowed" : t.read_only && "read-only"}</small>`;

const columns = [
  {
    title: "Topic",
    value: (t) => `${t.logical} ${t.physical ?? ""}`,
    cell: (t) => html`<a class="title" href=${linkTo({ namespace: t.namespace, topic: t.logical })}>${t.logical}</a>${origin(t)}`,
  },
  { title: "Plan", value: (t) => t.plan ?? "", cell: (t) => t.plan ?? muted("none") },
  { title: "Compliance", value: (t) => compliances[t.compliance][1], cell: complianceBadge },
  numbers("Partitions", (t) => t.partitions),
  numbers("Recent writes", (t) => sum(t.writes?.records ?? []), (n) => (n ? plural(n, "record") : muted("none"))),
];

export function Topics({ ns }) {
  return loaded(usePoll(pathIn(ns.name, "topics")), ({ topics }) => html`
    <${Table} id="topics" title="Topics" columns=${columns} rows=${topics} keyOf=${(t) => t.logical} none="There are no topics to show."
      note="Recent writes went through this replica, and are forgotten after an idle hour. A topic's page has its size." />`);
}
