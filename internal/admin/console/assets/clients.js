// The table of a namespace's clients, with what each has used.

import { pathIn, usePoll } from "./api.js";
import { bytes, count, day } from "./format.js";
import { html, linkTo, loaded, muted, name, when } from "./parts.js";
import { numbers, Table } from "./table.js";

export const clientKey = (c) => JSON.stringify([c.principal, c.client_id, c.software, c.software_version, c.address, c.folded]);

export const clientName = (c) => (c.client_id ? name(c.client_id) : muted(c.folded ? "Other clients" : "No client id"));

export const software = (c) => [c.software, c.software_version].filter(Boolean).join(" ");

export function coverageNote({ since, all_replicas }) {
  const from = since ? ` since ${new Date(since).toLocaleString("en", { dateStyle: "medium", timeStyle: "short" })}` : "";
  return `Clients are those that ${all_replicas ? "all replicas have" : "this replica has"} seen${from}.`;
}

const namesAtOnce = 4;

/** A column of the names on which a client has done an operation. */
function uses(title, operation, type, draw) {
  const usesOf = (c) => (c.uses ?? []).filter((u) => u.operation === operation && u.resource_type === type);
  function cell(c) {
    const all = usesOf(c).map((u) => html`<div>${draw(u.name)}</div>`);
    const rest = all.slice(namesAtOnce);
    return all.length
      ? [all.slice(0, namesAtOnce), rest.length > 0 && html`<details><summary>${count(rest.length)} more</summary>${rest}</details>`]
      : muted("none");
  }
  return { title, value: (c) => usesOf(c).map((u) => u.name).join(" "), cell };
}

function columnsIn(namespace) {
  const topicLink = (topic) => html`<a href=${linkTo({ namespace, topic })}>${topic}</a>`;
  // A tenant is not told the bytes of others' clients.
  const traffic = (n) => (n ? bytes(n) : muted("–"));
  return [
    {
      title: "Client",
      value: (c) => [c.client_id, c.principal, c.address].join(" "),
      cell: (c) => html`<strong>${clientName(c)}</strong><small>${[c.principal, c.address].filter(Boolean).join(" · ")}</small>`,
    },
    { title: "Software", value: software, cell: (c) => (c.software ? html`${c.software}<small>${c.software_version}</small>` : muted("not named")) },
    uses("Writes", "WRITE", "TOPIC", topicLink),
    uses("Reads", "READ", "TOPIC", topicLink),
    uses("Groups", "READ", "GROUP", name),
    numbers("Sent", (c) => c.bytes_in, traffic),
    numbers("Received", (c) => c.bytes_out, traffic),
    { title: "Last seen", number: true, value: (c) => Date.parse(c.last_seen), cell: (c) => html`${when(c.last_seen)}<small>since ${day(c.first_seen)}</small>` },
  ];
}

export function Clients({ ns }) {
  return loaded(usePoll(pathIn(ns.name, "clients")), (data) => html`
    <${Table} id="clients" title="Clients" columns=${columnsIn(ns.name)} rows=${data.clients} keyOf=${clientKey}
      none="No client has been seen yet." note=${coverageNote(data)} />`);
}
