// The latest refused and audited requests, of a namespace or of one of its topics.

import { pathIn, usePoll } from "./api.js";
import { count, words } from "./format.js";
import { useState } from "./lib/hooks.js";
import { badge, empty, html, loaded, name, Panel, when } from "./parts.js";
import { useFirst } from "./table.js";

const facts = (e) => Object.entries({
  API: e.api, rule: e.rule, client: e.client_id, principal: e.principal, borrower: e.borrower, from: e.client_address,
}).filter(([, value]) => value);

const searched = (e) => [e.outcome, e.logical_name, e.message, ...facts(e).map(([, value]) => value)].join(" ").toLowerCase();

const violation = (e) => html`
  <li key=${[e.first_time, e.api, e.logical_name, e.client_id, e.principal, e.message].join()}>
    <div class="spaced">
      <span class="what">
        ${e.outcome === "refused" ? badge("bad", "Refused") : badge("warn", "Audited")}
        ${e.logical_name && html`<span>${words(e.resource ?? "")} ${name(e.logical_name)}</span>`}
      </span>
      <small>${e.count > 1 && `${count(e.count)} times, `}${when(e.time)}</small>
    </div>
    <p class="message">${e.folded ? "Too many different violations to list. These are only counted." : e.message}</p>
    <small class="facts">${facts(e).map(([label, value]) => html`<span>${label} ${name(value)}</span>`)}</small>
  </li>`;

export function Violations({ namespace, topic }) {
  const answer = usePoll(pathIn(namespace, "violations"));
  const [filter, setFilter] = useState("");
  const all = (answer.data?.violations ?? []).filter((e) => !topic || (e.resource === "topic" && e.logical_name === topic));
  const [shown, more] = useFirst("violations", all.filter((e) => searched(e).includes(filter.trim().toLowerCase())), 20);
  const input = all.length > 0 && html`
    <input type="search" placeholder="Filter" aria-label="Filter violations" value=${filter} onInput=${(e) => setFilter(e.target.value)} />`;
  const note = answer.data && (answer.data.all_replicas ? "From all replicas, up to about ten seconds late." : "From this replica, since its start.");
  return html`
    <${Panel} id="violations" title="Recent violations" aside=${input} note=${note}>
      ${loaded(answer, () => shown.length
        ? html`<ul class="violations">${shown.map(violation)}</ul>${more}`
        : empty(all.length ? "Nothing matches the filter." : "Nothing was refused or audited recently."))}
    <//>`;
}
