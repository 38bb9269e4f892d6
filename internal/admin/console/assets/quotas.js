import { capital, count, rate, words } from "./format.js";
import { gauge, html, muted } from "./parts.js";

export const shareOf = ({ used, limit }) => (used ?? 0) / limit;

export const fullest = (quotas) => quotas.reduce((a, b) => (shareOf(b) > shareOf(a) ? b : a));

export function quota(q) {
  const format = q.name.endsWith("_rate") ? rate : count;
  const share = shareOf(q);
  return html`
    <div class="quota">
      <div class="spaced">${muted(capital(words(q.name)))}<span>${q.used === null ? "?" : format(q.used)} of ${format(q.limit)}</span></div>
      ${gauge(share, share >= 1 ? "bad" : share >= 0.8 ? "warn" : "produce")}
    </div>`;
}
