// The frame around every page. The address alone says which page is shown, so links and Back work.

import { isRefusal, usePoll } from "./api.js";
import { ago, plural, sentence } from "./format.js";
import { useEffect, useLayoutEffect, useState } from "./lib/hooks.js";
import { render } from "./lib/preact.js";
import { Namespace } from "./namespace.js";
import { Namespaces } from "./namespaces.js";
import { badge, html, loaded, notice } from "./parts.js";

function useAddress() {
  const [hash, setHash] = useState(location.hash);
  useLayoutEffect(() => addEventListener("hashchange", () => setHash(location.hash)), []);
  useLayoutEffect(() => void scrollTo(0, 0), [hash]);
  return Object.fromEntries(new URLSearchParams(hash.slice(1)));
}

function health({ data: status, error }) {
  if (error) return badge("bad", isRefusal(error) ? "Not signed in" : error.status ? "Unavailable" : "Unreachable");
  if (!status) return null;
  const down = status.clusters.filter((c) => !c.up);
  const clusters = status.clusters.length === 1 ? plural(status.clusters[0].brokers, "broker") : plural(status.clusters.length, "cluster");
  return html`
    ${status.principal && html`<span>${status.principal}</span>`}
    ${!down.length && html`<span>${clusters}</span>`}
    ${status.config_hash && html`<span class="wide">config <code>${status.config_hash.slice(0, 8)}</code></span>`}
    ${down.length ? badge("bad", "Kafka is down") : status.ready ? badge("good", "Ready") : badge("bad", "Not ready")}`;
}

const troubles = (status) => [
  status.clusters.filter((c) => !c.up).map((c) => notice("bad", `The brokers${c.name ? ` of cluster ${c.name}` : ""} do not answer.`)),
  !status.ready && notice("bad", sentence(`The gateway is not ready${status.not_ready_reason ? `: ${status.not_ready_reason}` : ""}`)),
  status.failed_reload && notice("warn", `A reload failed ${ago(status.failed_reload)}, so the earlier configuration is still live. The log says why.`),
];

const refusal = () =>
  notice("warn", html`The gateway no longer accepts your token or login. <button onClick=${() => location.reload()}>Sign in again</button>`);

function Console() {
  const address = useAddress();
  const status = usePoll("status");
  const own = status.data?.namespace; // only a tenant has one
  const namespace = address.namespace || own;
  const title = [address.topic, namespace, "topicwarden"].filter(Boolean).join(" · ");
  useEffect(() => void (document.title = title), [title]);

  // The key gives each namespace fresh elements, so nothing of one is left under another's heading.
  const page = (data) => html`
    <div id="notices">${troubles(data)}</div>
    ${namespace
      ? html`<${Namespace} key=${namespace} namespace=${namespace} view=${address.view} topic=${address.topic} isTenant=${Boolean(own)} />`
      : html`<${Namespaces} />`}`;
  return html`
    <header>
      <a class="brand" href="#"><img src="icon.svg" alt="" width="26" height="26" />topicwarden</a>
      <div id="status">${health(status)}</div>
    </header>
    <main>${isRefusal(status.error) ? refusal() : loaded(status, page)}</main>
    <footer>Read-only. <a href="api/v1/namespaces">JSON</a>${status.data && !own && html`<a href="metrics">Metrics</a>`}</footer>`;
}

render(html`<${Console} />`, document.getElementById("console"));
