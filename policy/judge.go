// Package policy turns rules into verdicts. One [Judge] serves the proxy and the explain, audit and apply commands,
// so they cannot disagree. It does no I/O and knows nothing of Kafka's protocol.
//
// Every name here is a logical one: the name that the client uses, without the namespace's prefix or suffix.
package policy

import (
	"errors"
	"fmt"
	"iter"

	"github.com/topicwarden/topicwarden/internal/glob"
	"github.com/topicwarden/topicwarden/internal/rule"
)

// Judge holds one namespace's policies and quotas. It never changes, and is safe for concurrent use. Apart from
// evaluating CEL and copying a plan's configs into a result, it allocates nothing for what passes.
type Judge struct {
	namespace rule.Namespace
	policies  []*appliedPolicy
}

// appliedPolicy is a policy as it applies in one namespace.
type appliedPolicy struct {
	*rule.Policy
	conventions    [4]rule.Convention      // by naming.Kind or clientID, with the namespace's values filled in
	declaredValues map[string]*rule.Values // of all the topology's topics; shared with other policies and namespaces
}

// NewJudge builds the judge of one namespace. It reports every mistake that shows only when the policies and the
// namespace are put together.
//
// It is not for outside use, because its parameter's type is internal. Get a judge from config.Config.Judge.
func NewJudge(ns rule.Namespace) (*Judge, error) {
	j := &Judge{namespace: ns}
	var mistakes []error
	for _, settings := range ns.Policies {
		p := &appliedPolicy{Policy: settings}
		for kind, convention := range []rule.Convention{p.Naming, p.Groups, p.TransactionalIDs, p.Clients.ID} {
			filled, err := convention.ForNamespace(&ns)
			if err != nil {
				mistakes = append(mistakes, fmt.Errorf("policy %s: %w", p.Name, err))
			}
			p.conventions[kind] = filled
		}
		mistakes = append(mistakes, p.resolveDeclared()...)
		j.policies = append(j.policies, p)
	}
	if err := errors.Join(append(mistakes, j.findPlanConflict())...); err != nil {
		return nil, err
	}
	return j, nil
}

// Exempt reports whether a topic is outside all policies, as a framework's own topics are.
func (j *Judge) Exempt(name string) bool { return glob.Any(j.namespace.Exempt, name) }

// policiesFor yields the policies that cover a topic. An exempt topic has none.
func (j *Judge) policiesFor(name string) iter.Seq[*appliedPolicy] {
	return func(yield func(*appliedPolicy) bool) {
		if j.Exempt(name) {
			return
		}
		for _, p := range j.policies {
			if p.Covers(name) && !yield(p) {
				return
			}
		}
	}
}

// Governs reports whether some rule or plan looks at this topic's counts or configs. If none does, Change passes
// whatever it is given. Quotas are not considered: see HasQuota.
func (j *Judge) Governs(name string) bool { return j.governs(name, true) }

// Enforces is Governs without the policies that only audit. Where it is false, a failed look-up refuses nothing.
func (j *Judge) Enforces(name string) bool { return j.governs(name, false) }

func (j *Judge) governs(name string, includeAudited bool) bool {
	for p := range j.policiesFor(name) {
		if (includeAudited || !p.Audit) && (p.hasStateRules() || p.Produce.ForbidsGrowth() || j.choosePlan(p, name).values != nil) {
			return true
		}
	}
	return false
}

// NeedsState reports whether the verdict of Create can depend on the broker's defaults.
func (j *Judge) NeedsState(name string) bool {
	for p := range j.policiesFor(name) {
		// An enforced plan sets its values, while an audited one is compared with what the topic gets without it.
		if p.hasStateRules() || p.Audit && j.choosePlan(p, name).values != nil {
			return true
		}
	}
	return false
}

// hasStateRules reports whether the policy has bounds or CEL rules, which read a topic's counts and configs.
func (p *appliedPolicy) hasStateRules() bool {
	return p.Partitions.Key() != "" || p.ReplicationFactor.Key() != "" || len(p.Configs) > 0 || len(p.Expressions) > 0
}

// Create applies the topic's plan and judges the topic that would result, its name included.
func (j *Judge) Create(c Creation) Outcome {
	out := Outcome{Topic: c.Topic}
	for p := range j.policiesFor(c.Name) {
		if chosen := j.choosePlan(p, c.Name); chosen.values != nil && !p.Audit {
			p.applyPlan(chosen, c.Assigned, &out)
		}
	}
	s := judgedTopic{Topic: out.Topic, principal: c.Principal, fromClient: true}
	if s.Partitions == -1 {
		s.Partitions = c.DefaultPartitions
	}
	if s.ReplicationFactor == -1 {
		s.ReplicationFactor = c.DefaultReplicationFactor
	}
	out.Verdict = j.judgeTopic(j.Name(c.Name), &s)
	return out
}

// Change judges an alteration of an existing topic. Values that the alteration leaves alone are not judged.
// Where a baseline lists the topic under a bound or a plan's value, a number may move toward it in steps.
func (j *Judge) Change(before, after Topic, principal string) Verdict {
	return j.judgeTopic(nil, &judgedTopic{Topic: after, before: before, isChange: true, principal: principal, fromClient: true})
}

// Existing judges a topic as it stands, including where it differs from its plan. The violations that a baseline lists
// are returned separately, as tolerated. CEL rules that read the principal are skipped, since there is no client.
func (j *Judge) Existing(t Topic) (violations, tolerated Verdict) {
	for _, v := range j.judgeTopic(j.Name(t.Name), &judgedTopic{Topic: t}) {
		listed := false
		for _, p := range j.policies {
			listed = listed || p.Name == v.Policy && j.inBaseline(p, t.Name, v.Rule)
		}
		if listed {
			tolerated = append(tolerated, v)
		} else {
			violations = append(violations, v)
		}
	}
	return violations, tolerated
}

// judgeTopic adds to v the violations of a topic's counts and configs, under every policy that covers it.
func (j *Judge) judgeTopic(v Verdict, s *judgedTopic) Verdict {
	for p := range j.policiesFor(s.Name) {
		v = j.judgePlan(v, p, s)
		v = j.judgeBounds(v, p, s)
		v = p.judgeGrowth(v, s)
		v = j.judgeExpressions(v, p, p.Expressions, s)
	}
	return v
}

// inBaseline reports whether the policy's baseline lets this topic break this rule.
func (j *Judge) inBaseline(p *appliedPolicy, topic, ruleName string) bool {
	return p.Baseline[rule.BaselineEntry{Namespace: j.namespace.Name, Topic: topic, Rule: ruleName}]
}
