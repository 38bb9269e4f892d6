import { badge, el } from "./dom.js";
import { brokenRules } from "./violations.js";

export const explanationHint = () => el("p.muted", "See what a name becomes and which rules it meets. Nothing is created.");

/** What would become of a request to create a topic. */
export function explanation(e) {
  const create = e.invalid
    ? { allowed: false, violations: [{ enforced: true, message: e.invalid }] }
    : e.verdicts.find((v) => v.action === "create");
  const verdict = !create.allowed ? badge("bad", "Refused") : create.violations.length ? badge("warn", "Let through") : badge("good", "Allowed");
  const row = (label, value, note) => value && [el("dt", label), el("dd", el("code", value), note && el("span.muted", ` ${note}`))];
  return [
    el("div.spaced", el("h3", e.logical), verdict),
    brokenRules(create.violations),
    create.allowed && el("dl.pairs",
      row("Physical name", e.physical, e.alias && "(alias)"),
      row("Plan", e.plan?.name, !e.plan?.enforced && "(audited only)"),
      e.settings.map((s) => row(s.key, s.value, s.asked && `(not ${s.asked})`))),
    create.allowed && e.partial && el("p.muted.caveat", "Rules that depend on the broker's defaults are not tried here."),
  ];
}
