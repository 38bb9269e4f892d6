// The operator's first page: all namespaces in one table.

import { usePoll } from "./api.js";
import { compact, count, rate } from "./format.js";
import { badge, html, linkTo, loaded, muted } from "./parts.js";
import { fullest, quota, shareOf } from "./quotas.js";
import { numbers, Table } from "./table.js";

const columns = [
  {
    title: "Namespace",
    value: (ns) => `${ns.name} ${ns.cluster}`,
    cell: (ns) => html`<a class="title" href=${linkTo({ namespace: ns.name })}>${ns.name}</a><small><code>${ns.topic_mapping}</code> on ${ns.cluster}</small>`,
  },
  numbers("Produce", (ns) => ns.activity.produce_bytes_per_second, rate),
  numbers("Fetch", (ns) => ns.activity.fetch_bytes_per_second, rate),
  numbers("Requests", (ns) => ns.activity.requests_per_second, (n) => `${compact(n)}/s`),
  numbers("Connections", (ns) => ns.connections),
  numbers("Violations", (ns) => ns.activity.violations, (n) => (n ? badge("warn", count(n)) : "0")),
  {
    title: "Fullest quota",
    number: true,
    value: (ns) => (ns.quotas.length ? shareOf(fullest(ns.quotas)) : -1),
    cell: (ns) => (ns.quotas.length ? quota(fullest(ns.quotas)) : muted("none")),
  },
];

export function Namespaces() {
  return loaded(usePoll("namespaces?history=false"), ({ namespaces }) => html`
    <${Table} id="namespaces" title="Namespaces" columns=${columns} rows=${namespaces} keyOf=${(ns) => ns.name} none="No namespace is configured."
      note="Traffic is this replica's over the last 10 seconds, and violations are those since its start." />`);
}
