// What would become of a request to create a topic.

import { pathIn, usePoll } from "./api.js";
import { useState } from "./lib/hooks.js";
import { badge, brokenRules, html, loaded, muted, name, Panel } from "./parts.js";

export function TryName({ namespace }) {
  const [question, setQuestion] = useState();
  function ask(submitted) {
    submitted.preventDefault();
    const fields = new FormData(submitted.target);
    fields.set("topic", fields.get("topic").trim());
    setQuestion(new URLSearchParams(fields));
  }
  return html`
    <${Panel} id="try" title="Try a topic name">
      <div class="body">
        <form onSubmit=${ask}>
          <input name="topic" required placeholder="Topic name" aria-label="Topic name" autocomplete="off" autocapitalize="off" spellcheck=${false} />
          <input name="partitions" type="number" min="1" placeholder="Partitions" aria-label="Partitions (optional)" />
          <button class="primary">Try</button>
        </form>
        <div id="explanation" aria-live="polite">
          ${question
            ? html`<${Answer} path="${pathIn(namespace, "explain")}?${question}" />`
            : html`<p class="muted">See which rules and quotas a new topic would meet. Nothing is created.</p>`}
        </div>
      </div>
    <//>`;
}

const Answer = ({ path }) => loaded(usePoll(path), explanation);

function verdict(e, create) {
  if (!create.allowed) return badge("bad", "Refused");
  if (e.exists) return badge("quiet", "Exists already");
  if (e.quota_unknown) return badge("warn", "Quota not known");
  return create.violations.length ? badge("warn", "Let through") : badge("good", "Allowed");
}

function explanation(e) {
  const create = e.invalid
    ? { allowed: false, violations: [{ enforced: true, message: e.invalid }] }
    : e.verdicts.find((v) => v.action === "create");
  const row = (label, value, note) => value && html`<dt>${label}</dt><dd><code>${value}</code> ${note && muted(note)}</dd>`;
  return html`
    <div class="spaced"><h3>${name(e.logical)}</h3>${verdict(e, create)}</div>
    ${brokenRules(create.violations)}
    ${create.allowed && !e.exists && html`
      <dl class="pairs">
        ${row("Physical name", e.physical, e.alias && "(alias)")}
        ${row("Plan", e.plan?.name, !e.plan?.enforced && "(audited only)")}
        ${e.settings.map((s) => row(s.key, s.value, s.asked && `(not ${s.asked})`))}
      </dl>
      ${e.partial && html`<small>Rules that depend on the broker's defaults are not tried here.</small>`}`}`;
}
