// A namespace's grants and stored ACLs.

import { pathIn, usePoll } from "./api.js";
import { capital, words } from "./format.js";
import { badge, html, loaded, name, notice } from "./parts.js";
import { Table } from "./table.js";

const modes = {
  open: ["quiet", "This namespace has no access section, so everyone in it may do everything."],
  audit: ["warn", "Permissions are only audited: what they do not allow is reported, and let through."],
  enforce: ["quiet", "Permissions are enforced: what no grant or ACL allows is denied, and a Deny wins."],
};

const holders = (g) => [...g.principals, ...(g.memberships ?? []).map((m) => `members of ${m}`)];

const allowance = (a) => html`
  <div>${capital(a.operations.map(words).join(", "))} <span class="muted">on ${words(a.resource_type)}</span> ${name(a.names.join(", "))}</div>`;

const grantColumns = [
  { title: "Who", value: (g) => holders(g).join(" "), cell: (g) => html`<strong>${holders(g).join(", ")}</strong><small title=${g.source}>${g.source?.split("/").pop()}</small>` },
  {
    title: "May",
    long: true,
    value: (g) => (g.admin ? "admin" : g.allows.flatMap((a) => [...a.operations, ...a.names]).join(" ")),
    cell: (g) => (g.admin ? "Everything in the namespace, as its admin" : g.allows.map(allowance)),
  },
];

const aclColumns = [
  { title: "Principal", value: (a) => a.principal, cell: (a) => html`<strong>${name(a.principal)}</strong>` },
  { title: "Permission", value: (a) => a.permission, cell: (a) => badge(a.permission === "DENY" ? "bad" : "good", capital(words(a.permission))) },
  { title: "Operation", value: (a) => capital(words(a.operation)) },
  {
    title: "Resource",
    value: (a) => `${words(a.resource_type)} ${a.resource_name}`,
    cell: (a) => html`<span class="muted">${words(a.resource_type)}${a.pattern_type === "PREFIXED" && " prefix"}</span> ${name(a.resource_name)}`,
  },
  { title: "Host", value: (a) => (a.host === "*" ? "any" : a.host) },
];

export function Permissions({ ns, isTenant }) {
  return loaded(usePoll(pathIn(ns.name, "permissions")), ({ mode, grants, acls }) => html`
    ${notice(...modes[mode])}
    ${mode !== "open" && html`
      <${Table} id="grants" title=${isTenant ? "Your grants" : "Grants"} columns=${grantColumns} rows=${grants.map((g, position) => ({ ...g, position }))}
        keyOf=${(g) => g.position} none="There are no grants." note=${!acls && "Stored ACLs apply too. Only the namespace's admins see them."} />`}
    ${acls && html`<${Table} id="acls" title="ACLs" columns=${aclColumns} rows=${acls} keyOf=${JSON.stringify} none="No ACL is stored." />`}`);
}
