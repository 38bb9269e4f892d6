package policy

import (
	"errors"

	"github.com/topicwarden/topicwarden/internal/glob"
	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/naming"
)

// judgePlanConflicts refuses a name to which two enforced policies give different plans. An audited policy changes
// nothing, so it may try out another plan.
func (j *Judge) judgePlanConflicts(v Verdict, name string) Verdict {
	var first *appliedPolicy
	var firstChoice planChoice
	for p := range j.policiesFor(name) {
		c := j.choosePlan(p, name)
		switch {
		case p.Audit || c.values == nil:
		case first == nil:
			first, firstChoice = p, c
		case c.plan != firstChoice.plan:
			return append(v, p.violation("plans", naming.Topic, name, "topic %q gets %s here and %s from policy %s",
				name, describePlan(c), describePlan(firstChoice), first.Name))
		case c.values != firstChoice.values && p.OnConflict != rule.Keep && first.OnConflict != rule.Keep:
			if key := c.values.ConflictingKey(firstChoice.values); key != "" {
				return append(v, p.violation("plans", naming.Topic, name, "topic %q gets another %s here than from policy %s",
					name, key, first.Name))
			}
		}
	}
	return v
}

func describePlan(c planChoice) string {
	if c.plan == "" {
		return "no plan"
	}
	return "plan " + c.plan
}

// findPlanConflict looks, at load time, for a topic to which two policies give different plans. It tries the declared
// topics, and names made to match the globs of the policies with plans, singly and in pairs. Any conflict that it
// reports is real; one that it misses is refused when such a topic is created.
func (j *Judge) findPlanConflict() error {
	var globs []glob.Glob
	policiesWithPlans := 0
	for _, p := range j.policies {
		if p.Audit || !p.GivesPlans() {
			continue
		}
		policiesWithPlans++
		globs = append(globs, p.Topics...)
		for _, a := range p.Assign {
			globs = append(globs, a.Topics)
		}
	}
	if policiesWithPlans < 2 || j.namespace.PlansChecked {
		return nil
	}
	names := append(j.Declared(), "example")
	for _, g := range globs {
		names = append(names, g.Example("example"))
	}
	for _, outer := range globs {
		for _, inner := range globs {
			names = append(names, outer.Example(inner.Example("example")))
		}
	}
	for _, name := range names {
		if v := j.judgePlanConflicts(nil, name); v != nil {
			return errors.New(v[0].Message + ": keep the policies apart with topics or except")
		}
	}
	return nil
}
