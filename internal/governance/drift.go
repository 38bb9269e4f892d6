package governance

import (
	"slices"
	"strings"

	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/policy"
)

// undeclaredWithPlan returns the topics that have their plan by an assignment or by default.
func (p *planner) undeclaredWithPlan(declared []string) []Topic {
	return slices.DeleteFunc(slices.Clone(p.visibleTopics), func(t Topic) bool {
		_, isDeclared := slices.BinarySearch(declared, t.judgedName)
		return isDeclared || t.ReadOnly || p.ns.Judge.Plan(t.judgedName).Source == ""
	})
}

// planDrift plans to set the configs in which audit finds undeclared topics to differ from their plans. So what a
// baseline lists stays, and so does all under on_conflict: keep. Topics that are about to be deleted are left out.
func (p *planner) planDrift() {
	deleted := map[string]bool{}
	for _, step := range p.steps {
		deleted[step.Physical] = step.Action == Delete && step.Status == Planned
	}
	for _, t := range p.undeclared {
		if current, exists := p.states[t.Physical]; exists && !deleted[t.Physical] {
			current.Name = t.judgedName
			p.planDriftOf(t, current)
		}
	}
}

// planDriftOf is planDrift for one topic.
func (p *planner) planDriftOf(t Topic, current policy.Topic) {
	step := Step{Logical: t.Logical, Physical: t.Physical, Action: Configure, Changes: []Change{}, Violations: []Violation{}}
	plan := p.ns.Judge.Plan(current.Name)
	wanted := policy.Topic{Configs: map[string]string{}}
	untolerated, _ := p.ns.Judge.Existing(current)
	for _, v := range untolerated {
		key, isDrift := strings.CutPrefix(v.Rule, "plan.")
		value, isConfig := plan.Wanted.Configs[key]
		switch present, set := current.Configs[key]; {
		case !isDrift || !isConfig || v.Policy != plan.Policy:
		case p.ns.Topics.Aliased(t.Logical):
			p.keep(step, "it differs from its plan, but is an alias, whose topic may be another's; declare it to have it mended")
			return
		case set && rule.SameValue(key, present, value): // another config overrules it
			p.refuse(step, v.Message+"; apply removes no config")
		default:
			wanted.Configs[key] = value
		}
	}
	if len(wanted.Configs) > 0 {
		p.planAlteration(step, current, wanted)
	}
}
