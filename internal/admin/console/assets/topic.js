// A topic's page: who writes and reads it, what it holds, and how its writes spread.

import { pathIn, usePoll } from "./api.js";
import { clientKey, clientName, coverageNote, software } from "./clients.js";
import { bytes, count, plural, sum } from "./format.js";
import { badge, brokenRules, empty, figure, gauge, html, loaded, name, Panel, when } from "./parts.js";
import { useFirst } from "./table.js";
import { complianceBadge, origin } from "./topics.js";
import { Violations } from "./violations.js";

export function Topic({ ns, topic }) {
  return loaded(usePoll(pathIn(ns.name, "topics", topic)), (t) => html`
    ${flow(t)}
    <div class="columns">
      <div class="stack"><${Spread} topic=${t} /></div>
      <div class="stack">
        <${Panel} id="compliance" title="Plan and compliance" aside=${complianceBadge(t)}>
          <div class="body">
            <p>${t.plan ? html`Its plan is <strong>${t.plan}</strong>.` : "It has no plan."}</p>
            ${brokenRules(t.violations, t.tolerated)}
          </div>
        <//>
        <${Violations} namespace=${ns.name} topic=${topic} />
      </div>
    </div>`);
}

const known = (value, format) => (value === null || value === undefined ? "?" : format(value));

function flow(t) {
  const { use } = t;
  const foreign = (user) => user.namespace !== t.namespace && (user.namespace ? `in ${user.namespace}` : "bypasses the gateway");
  const details = (...texts) => texts.filter(Boolean).join(" · ");
  const client = (c) => html`
    <li key=${c.namespace + clientKey(c)}>
      <div class="spaced"><strong>${clientName(c)}</strong><small>${when(c.last_seen)}</small></div>
      <small>${details(c.principal, software(c), c.address, foreign(c))}</small>
    </li>`;
  const group = (g) => html`
    <li key="${g.namespace} ${g.name}">
      <div class="spaced"><strong>${name(g.name)}</strong>${badge(g.lag === 0 ? "good" : "quiet", `Lag ${known(g.lag, count)}`)}</div>
      <small>${details(g.state, plural(g.offsets.length, "partition"), foreign(g))}</small>
    </li>`;
  const latestFirst = (clients = []) => clients.toSorted((a, b) => idleMinutes(a) - idleMinutes(b));
  const noClients = !t.activity ? "Not recorded" : use ? "None seen" : "Not known yet";
  const note = [
    t.activity ? coverageNote(t.activity) : "Clients are recorded only with a store or admin.activity.",
    t.as_of && ` The brokers' figures are from ${new Date(t.as_of).toLocaleTimeString("en")}.`,
    t.missing && ` They did not tell all ${t.missing.join(", ")}.`,
  ];
  return html`
    <${Panel} id="flow" title=${t.logical} note=${note}>
      <div class="flow">
        <div class="side"><${Nodes} id="producers" title="Producers" items=${latestFirst(use?.writers).map(client)} none=${noClients} /></div>
        <div class="arrow" />
        <div class="hub" id="size">
          <strong>${t.logical}</strong>
          ${origin(t)}
          <dl class="figures">
            ${figure("Partitions", known(t.partitions, count))}
            ${figure("Size, all replicas", known(use?.bytes_stored, bytes))}
            ${figure("Offsets kept", known(use?.records, count))}
            ${figure("Last record", use?.last_record ? when(use.last_record) : use?.records === 0 ? "none" : "?")}
          </dl>
        </div>
        <div class="arrow" />
        <div class="side">
          <${Nodes} id="groups" title="Groups" items=${use?.groups.map(group) ?? []} none=${use && !t.missing?.includes("groups") ? "No committed offsets" : "Not known"} />
          <${Nodes} id="consumers" title="Consumers" items=${latestFirst(use?.readers).map(client)} none=${noClients} />
        </div>
      </div>
    <//>`;
}

// Clients are ordered by the minutes since they were seen, so that active ones do not swap places at each poll.
const idleMinutes = (client) => Math.floor(Math.max(0, Date.now() - Date.parse(client.last_seen)) / 60000);

function Nodes({ id, title, items, none }) {
  const [shown, more] = useFirst(id, items, 6);
  return html`<div id=${id}><h3>${title}</h3><ul class="nodes">${shown.length ? shown : html`<li class="none">${none}</li>`}</ul>${more}</div>`;
}

function Spread({ topic: { writes, partitions = 0 } }) {
  const records = writes ? Array.from({ length: Math.max(partitions, writes.records.length) }, (_, i) => writes.records[i] ?? 0) : [];
  const [shown, more] = useFirst("spread", records, 256);
  const top = Math.max(1, ...records);
  const enough = sum(records) >= 10 * records.length; // a few records cannot spread evenly
  const skew = writes?.skew > 0 && badge(enough && writes.skew >= 2 ? "warn" : "quiet", `Skew ${writes.skew.toFixed(1)}×`);
  return html`
    <${Panel} id="writes" title="Recent writes by partition" aside=${skew}>
      ${writes ? html`
        <div class="body">
          <p class="muted">${plural(sum(records), "record")} and ${bytes(sum(writes.bytes))} through this replica</p>
          <ol class="spread ${records.length > 16 ? "dense" : ""}">
            ${shown.map((n, partition) => html`<li><span class="muted">${partition}</span>${gauge(n / top, "produce")}<span>${count(n)}</span></li>`)}
          </ol>
        </div>
        ${more}` : empty("No writes were counted on this replica in the last hour.")}
    <//>`;
}
