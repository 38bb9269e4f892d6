package policy

import (
	"slices"
	"strings"

	"github.com/topicwarden/topicwarden/internal/record"
	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/naming"
)

const produceRuleSchema = "produce.schema"

// NeedsSchemas reports whether any rule asks a schema registry about the records.
func (p *ProduceRules) NeedsSchemas() bool {
	return p.anyPolicy(func(r *rule.Produce) bool { return len(r.Schemas) > 0 })
}

// judgeSchema judges the schema id of one part of a record. A null passes, since it is a tombstone or no key.
func (p *ProduceRules) judgeSchema(v Verdict, r *appliedPolicy, rec *record.Record, part record.Part, index int) Verdict {
	if rec.Get(part) == nil || !r.notYetReported(v, produceRuleSchema) {
		return v
	}
	const needs = "needs a schema of the subject %s-%s; "
	switch id, inHeader, named := rec.SchemaID(part); {
	case !named && inHeader:
		return p.appendViolation(v, r, produceRuleSchema, needs+"record %d of the batch has a __%[2]s_schema_id header that holds no id", p.name, part, index)
	case !named:
		return p.appendViolation(v, r, produceRuleSchema, needs+"record %d of the batch has no schema id in its %[2]s", p.name, part, index)
	case rec.Registry != nil && !rec.Registry.Registered(id):
		return p.appendViolation(v, r, produceRuleSchema, needs+"record %d of the batch has the id %s, which is not registered there", p.name, part, index, id)
	}
	return v
}

// Compatibility judges the compatibility level that is being set on a subject. Name selects the policies: it is the
// subject's topic, or the subject itself if it belongs to none.
func (j *Judge) Compatibility(name, subject, level string) (v Verdict) {
	for p := range j.policiesFor(name) {
		if len(p.Compatibility) > 0 && !slices.Contains(p.Compatibility, strings.ToLower(level)) {
			v = append(v, p.violation("subjects.compatibility", naming.Topic, name,
				"subject %q may have the compatibility %s, and not %.50q", subject, strings.Join(p.Compatibility, " or "), level))
		}
	}
	return v
}
