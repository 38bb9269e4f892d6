package policy

import (
	"errors"

	"github.com/topicwarden/topicwarden/internal/glob"
	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/naming"
)

// judgeRivalPlans refuses a name to which two enforced policies give different plans. An audited policy changes
// nothing, so it may try out another plan.
func (j *Judge) judgeRivalPlans(v Verdict, name string) Verdict {
	var first *member
	var held choice
	for p := range j.applying(name) {
		c := j.choose(p, name)
		switch {
		case p.Audit || c.values == nil:
		case first == nil:
			first, held = p, c
		case c.plan != held.plan:
			return append(v, p.violation("plans", naming.Topic, name, "topic %q gets %s here and %s from policy %s",
				name, planName(c), planName(held), first.Name))
		case c.values != held.values && p.OnConflict != rule.Keep && first.OnConflict != rule.Keep:
			if key := c.values.Disagreement(held.values); key != "" {
				return append(v, p.violation("plans", naming.Topic, name, "topic %q gets another %s here than from policy %s",
					name, key, first.Name))
			}
		}
	}
	return v
}

func planName(c choice) string {
	if c.plan == "" {
		return "no plan"
	}
	return "plan " + c.plan
}

// findRivalPlans tries the declared topics and names made to match the planning policies' globs, singly and in
// pairs. Any rivalry that it reports is real; one that it misses is refused when such a topic is created.
func (j *Judge) findRivalPlans() error {
	var globs []glob.Glob
	planners := 0
	for _, p := range j.policies {
		if p.Audit || p.DefaultPlan == nil && len(p.Assign) == 0 && len(p.declared) == 0 {
			continue
		}
		planners++
		globs = append(globs, p.Topics...)
		for _, a := range p.Assign {
			globs = append(globs, a.Topics)
		}
	}
	if planners < 2 {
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
		if v := j.judgeRivalPlans(nil, name); v != nil {
			return errors.New(v[0].Message + ": keep the policies apart with topics or except")
		}
	}
	return nil
}
