// A namespace's heading and tabs, and its overview.

import { pathIn, usePoll } from "./api.js";
import { Clients } from "./clients.js";
import { TryName } from "./explanation.js";
import { capital, compact, count, rate } from "./format.js";
import { figure, html, linkTo, loaded, notice, Panel } from "./parts.js";
import { Permissions } from "./permissions.js";
import { quota } from "./quotas.js";
import { Topic } from "./topic.js";
import { Topics } from "./topics.js";
import { Violations } from "./violations.js";

const views = new Map([["overview", Overview], ["topics", Topics], ["clients", Clients], ["permissions", Permissions]]);

export function Namespace({ namespace, view, topic, isTenant }) {
  const answer = usePoll(pathIn(namespace));
  const current = topic ? "topics" : view || "overview";
  const View = topic ? Topic : views.get(current);
  const tab = (each) => html`
    <a href=${linkTo(each === "overview" ? { namespace } : { namespace, view: each })} aria-current=${each === current ? "page" : undefined}>${capital(each)}</a>`;
  return html`
    ${(!isTenant || answer.error) && html`<a class="up" href="#">‹ ${isTenant ? "Your namespace" : "All namespaces"}</a>`}
    ${loaded(answer, (ns) => html`
      <div class="masthead">
        <h1>${ns.name}</h1>
        ${ns.cluster && html`<p class="muted"><code>${ns.topic_mapping}</code> on ${ns.cluster}</p>`}
      </div>
      <nav>${[...views.keys()].map(tab)}</nav>
      ${View ? html`<${View} key=${topic} ns=${ns} topic=${topic} isTenant=${isTenant} />` : notice("warn", `There is no page "${view}".`)}`)}`;
}

function Overview({ ns }) {
  const { activity } = ns;
  return html`
    <div class="columns">
      <div class="stack">
        <${Panel} id="traffic" title="Traffic" aside=${html`<small>This replica, last two minutes</small>`}>
          <div class="body">
            ${sparkline(activity.history)}
            <dl class="figures">
              ${figure("Produce", rate(activity.produce_bytes_per_second), "produce")}
              ${figure("Fetch", rate(activity.fetch_bytes_per_second), "fetch")}
              ${figure("Requests", `${compact(activity.requests_per_second)}/s`)}
              ${figure("Connections", count(ns.connections))}
            </dl>
          </div>
        <//>
        <${Violations} namespace=${ns.name} />
      </div>
      <div class="stack">
        <${Panel} id="quotas" title="Quotas">
          <div class="body quotas">${ns.quotas.length ? ns.quotas.map(quota) : html`<p class="muted">None is set.</p>`}</div>
        <//>
        <${TryName} namespace=${ns.name} />
      </div>
    </div>`;
}

function sparkline(history) {
  const series = { fetch: history.map((h) => h.fetch_bytes_per_second), produce: history.map((h) => h.produce_bytes_per_second) };
  const top = Math.max(1, ...series.fetch, ...series.produce);
  const lines = Object.entries(series).map(([tone, values]) => {
    if (values.length < 2) values = [values[0] ?? 0, values[0] ?? 0];
    const line = "M" + values.map((v, i) => `${(100 * i) / (values.length - 1)},${39 - (36 * v) / top}`).join("L");
    return html`<path class="area ${tone}" d="${line}V40H0Z" /><path class="line ${tone}" d=${line} />`;
  });
  return html`<svg class="sparkline" viewBox="0 0 100 40" preserveAspectRatio="none" role="img" aria-label="Bytes produced and fetched">${lines}</svg>`;
}
