package policy

import (
	"fmt"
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
	var fault string
	switch id, inHeader, named := rec.SchemaID(part); {
	case !named && inHeader:
		fault = fmt.Sprintf("a __%s_schema_id header that holds no id", part)
	case !named:
		fault = fmt.Sprintf("no schema id in its %s", part)
	case rec.Registry != nil && !rec.Registry.Registered(id):
		fault = fmt.Sprintf("the id %s, which is not registered there", id)
	default:
		return v
	}
	v = p.appendViolation(v, r, produceRuleSchema, "needs a schema of the subject %s-%s; record %d of the batch has %s", p.name, part, index, fault)
	v[len(v)-1].Record = index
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
