// Polls api/v1 and draws the page. What the reader has chosen lives in the address, so it can be shared.

import { badge, el, empty, show } from "./dom.js";
import { explanation, explanationHint } from "./explanation.js";
import { ago, plural } from "./format.js";
import { mostCards, namespaceCards } from "./namespaces.js";
import { busiest, topicDetail, topicTable } from "./topics.js";
import { violationList } from "./violations.js";

const pollMillis = 2000;

const state = { namespaces: [], namespace: null, topics: null, topicsError: null, fallbackTopic: null };

const byId = (id) => document.getElementById(id);
const chosen = (what) => new URLSearchParams(location.hash.slice(1)).get(what);
const filter = (id) => byId(id).value.trim().toLowerCase();

async function get(path) {
  // Not a relative address: fetch refuses one that inherits a user and password from the page's.
  const url = new URL(`api/v1/${path}`, location.origin + location.pathname);
  const reply = await fetch(url, { signal: AbortSignal.timeout(15000) });
  if (reply.ok) return reply.json();
  throw new Error(reply.headers.get("Content-Type") === "application/json" ? (await reply.json()).error : await reply.text());
}

const inNamespace = (path) => get(`namespaces/${encodeURIComponent(state.namespace)}/${path}`);

function drawStatus(status) {
  show("status",
    status.clusters.map((c) => el("span", `${c.name}: `, c.up ? plural(c.brokers, "broker") : "down")),
    status.config_hash && el("span.wide", "config ", el("code", status.config_hash.slice(0, 8))),
    status.ready ? badge("good", "Ready") : badge("bad", "Not ready"));
  const failed = status.failed_reload;
  show("notices",
    !status.ready && el("p.notice", `Clients cannot be served: ${status.not_ready_reason}`),
    failed && el("p.notice", `A reload failed ${ago(failed)}, so the earlier configuration is still live. The log says why.`));
}

function drawNamespaces() {
  byId("namespace-filter").hidden = state.namespaces.length <= mostCards;
  show("namespaces", namespaceCards(state.namespaces, state.namespace, filter("namespace-filter")));
}

function drawTopics() {
  const { topics, topicsError } = state;
  const named = (name) => topics?.find((t) => t.logical === name);
  const topic = named(chosen("topic")) ?? named(state.fallbackTopic) ?? (topics && busiest(topics));
  if (topic?.writes) state.fallbackTopic = topic.logical;
  show("topics", topics ? topicTable(state.namespace, topics, topic, filter("topic-filter")) : empty(topicsError ?? "Loading…"));
  show("writes", topicDetail(topic));
}

function chooseNamespace() {
  const name = (state.namespaces.find((ns) => ns.name === chosen("namespace")) ?? state.namespaces[0])?.name;
  if (name === state.namespace) return;
  Object.assign(state, { namespace: name, topics: null, topicsError: null, fallbackTopic: null });
  for (const label of document.querySelectorAll(".chosen")) label.textContent = `in ${name}`;
  show("violations", empty("Loading…"));
  show("explanation", explanationHint());
}

// An answer is dropped if the reader has moved to another namespace in the meantime.
async function refreshNamespace() {
  const asked = state.namespace;
  const topics = inNamespace("topics")
    .then((reply) => ({ topics: reply.topics }), (error) => ({ topics: null, topicsError: error.message }))
    .then((result) => asked === state.namespace && Object.assign(state, result) && drawTopics());
  const { violations } = await inNamespace("violations");
  if (asked === state.namespace) show("violations", violationList(violations));
  await topics;
}

function drawOutage(error) {
  show("status", badge("bad", "Unreachable"));
  show("notices", el("p.notice", `The gateway does not answer, so this page is out of date: ${error.message}`));
}

async function refreshChoice() {
  chooseNamespace();
  drawNamespaces();
  drawTopics();
  await refreshNamespace();
}

async function poll() {
  try {
    if (document.hidden && state.namespace) return;
    const [status, { namespaces }] = await Promise.all([get("status"), get("namespaces")]);
    state.namespaces = namespaces;
    drawStatus(status);
    await refreshChoice();
  } catch (error) {
    drawOutage(error);
  } finally {
    setTimeout(poll, pollMillis);
  }
}

async function tryName(submitted) {
  submitted.preventDefault();
  try {
    show("explanation", explanation(await inNamespace(`explain?${new URLSearchParams(new FormData(submitted.target))}`)));
  } catch (error) {
    show("explanation", el("p.notice", error.message));
  }
}

addEventListener("hashchange", () => refreshChoice().catch(drawOutage));
byId("namespace-filter").addEventListener("input", drawNamespaces);
byId("topic-filter").addEventListener("input", drawTopics);
byId("try").addEventListener("submit", tryName);
poll();
