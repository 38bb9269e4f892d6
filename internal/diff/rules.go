package diff

import (
	"maps"
	"slices"
	"strings"

	"github.com/topicwarden/topicwarden/internal/glob"
	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// rulesOf returns a policy's settings, but for those that say where and how it applies.
func (c *Comparison) rulesOf(p *rule.Policy) settings {
	if c.policies[p] == nil {
		s := settingsOf(p, "", "Name", "Team", "Audit", "Topics", "Except")
		if p.Produce != nil { // Each header, and each part that needs a schema, is a rule of its own.
			delete(s, "produce")
			delete(s, "produce.headers")
			delete(s, "produce.schemas")
			for _, part := range p.Produce.Schemas {
				s["produce.schema."+part.String()] = "required"
			}
			for _, header := range p.Produce.Headers {
				s["produce.headers."+header] = "on"
			}
		}
		c.policies[p] = s
	}
	return c.policies[p]
}

// isException reports whether a setting lifts a rule.
func (e edit) isException() bool {
	return e.under("naming.existing_topics", "produce.allow_growth") || e.key == "plans.on_conflict" && e.now == "keep"
}

// liftsRule reports whether the edit adds an exception.
func (e edit) liftsRule() bool { return e.now != "" && e.isException() }

// isRule reports whether removing a setting drops a rule. A setting is one unless it is listed here.
func (e edit) isRule() bool {
	return !e.isException() && !strings.HasSuffix(e.key, ".example") && !e.under("baseline.", "topology.topics.", "plans.describe", "plans.on_conflict")
}

func (c *Comparison) compareRules(was, now *snapshot.Namespace) {
	named := func(ns *snapshot.Namespace) map[string]*rule.Policy {
		all := map[string]*rule.Policy{}
		for _, p := range ns.Rules.Policies {
			all[p.Name] = p
		}
		return all
	}
	olds, news := named(was), named(now)
	for _, name := range keysOf(olds, news) {
		before, after := olds[name], news[name]
		// dropped reports whether a setting of the earlier policy was an enforced rule that no policy has taken over.
		dropped := func(key string) bool {
			return !before.Audit && edit{key: key}.isRule() && !slices.ContainsFunc(now.Rules.Policies, func(other *rule.Policy) bool {
				if other.Audit || c.rulesOf(other)[key] != c.rulesOf(before)[key] {
					return false
				}
				_, narrower := findUncovered(before, was, other, now)
				return !narrower && (other == after || !slices.ContainsFunc(edits(c.rulesOf(before), c.rulesOf(other)), edit.liftsRule))
			})
		}
		anyDropped := func() bool { return slices.ContainsFunc(slices.Collect(maps.Keys(c.rulesOf(before))), dropped) }
		switch {
		case before == nil:
			c.Add(harmless, Rules, now.Name, "policy %s applies, in %s mode: %s", name, modeOf(after), ListSome(keysOf(c.rulesOf(after), nil), 12))
			continue
		case after == nil:
			c.Add(anyDropped(), Rules, now.Name, "policy %s no longer applies", name)
			continue
		case before.Audit != after.Audit:
			c.Add(anyDropped(), Rules, now.Name, "policy %s goes from %s to %s mode", name, modeOf(before), modeOf(after))
		}
		if topic, found := findUncovered(before, was, after, now); found {
			c.Add(anyDropped(), Rules, now.Name, "policy %s no longer covers some topics%s", name, suchAs(topic))
		}
		if topic, found := findUncovered(after, now, before, was); found {
			c.Add(harmless, Rules, now.Name, "policy %s covers more topics%s", name, suchAs(topic))
		}
		if maps.Equal(c.rulesOf(before), c.rulesOf(after)) {
			continue
		}
		for _, e := range edits(c.rulesOf(before), c.rulesOf(after)) {
			area := Rules
			if e.under("plans.", "topology") {
				area = Plans
			}
			if !e.under("baseline.") || e.under("baseline."+now.Name+".") {
				c.Add(e.now == "" && dropped(e.key) || e.liftsRule() && !before.Audit, area, now.Name, "policy %s: %s", name, e)
			}
		}
	}
}

func modeOf(p *rule.Policy) string {
	if p.Audit {
		return "audit"
	}
	return "enforce"
}

// findUncovered looks for a topic that p covers in its namespace, and q does not in its own.
func findUncovered(p *rule.Policy, in *snapshot.Namespace, q *rule.Policy, other *snapshot.Namespace) (topic string, found bool) {
	topicsOf := func(p *rule.Policy) []glob.Glob {
		if len(p.Topics) == 0 {
			return []glob.Glob{glob.All()}
		}
		return p.Topics
	}
	spared := slices.Concat(p.Except, in.Rules.Exempt)
	for _, g := range topicsOf(p) {
		if topic, found := glob.Find([]glob.Glob{g}, slices.Concat(spared, topicsOf(q))); found {
			return topic, true
		}
		for _, except := range slices.Concat(q.Except, other.Rules.Exempt) {
			if slices.Contains(spared, except) {
				continue
			}
			if topic, found := glob.Find([]glob.Glob{g, except}, spared); found {
				return topic, true
			}
		}
	}
	return "", false
}
