// The parts that all pages are made of. A value in an html template is only ever text or an attribute, never markup.

import { ago, sentence } from "./format.js";
import htm from "./lib/htm.js";
import { h } from "./lib/preact.js";

export const html = htm.bind(h);

/** The address of a page: { namespace }, and perhaps its view or topic. */
export const linkTo = (page) => "#" + new URLSearchParams(page);

export const badge = (tone, text) => html`<span class="badge ${tone}">${text}</span>`;

export const notice = (tone, text) => html`<p class="notice ${tone}" role="alert">${text}</p>`;

export const empty = (text) => html`<p class="empty">${text}</p>`;

export const muted = (text) => html`<span class="muted">${text}</span>`;

/** A client's own text. The bdi element keeps a right-to-left name from reordering the words around it. */
export const name = (text) => html`<bdi>${text}</bdi>`;

export const when = (time) => html`<time datetime=${time} title=${new Date(time).toLocaleString()}>${ago(time)}</time>`;

/** A bar that is filled to a share between 0 and 1. */
export const gauge = (share, tone) => html`<div class="gauge ${tone}"><div style=${{ width: `${Math.min(100, 100 * share)}%` }} /></div>`;

export const figure = (label, value, tone) => html`<div class=${tone}><dt>${label}</dt><dd>${value}</dd></div>`;

/** Draws an answer of usePoll, or says why there is none. */
export function loaded({ data, error }, draw) {
  if (error) return notice(error.status === 404 ? "warn" : "bad", sentence(error.message));
  return data ? draw(data) : empty("Loading…");
}

export const Panel = ({ id, title, aside, note, children }) => html`
  <section class="panel" id=${id}>
    <div class="heading"><h2>${title}</h2>${aside}</div>
    ${children}
    ${note && html`<p class="note">${note}</p>`}
  </section>`;

/** The rules that a topic breaks, or would break, and those that a baseline tolerates. */
export const brokenRules = (violations, tolerated = []) => html`
  <ul class="rules">
    ${violations.map((v) => html`<li class=${v.enforced ? "bad" : "warn"}>${v.message}</li>`)}
    ${tolerated.map((v) => html`<li class="quiet">${v.message}</li>`)}
  </ul>`;
