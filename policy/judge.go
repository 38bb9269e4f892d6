// Package policy turns rules into verdicts. One [Judge] serves the wire and the explain, audit and apply commands,
// so they cannot disagree. It does no I/O and knows nothing of Kafka's protocol.
//
// Every name here is a logical one: what the client says, without the namespace's prefix or suffix.
package policy

import (
	"errors"
	"fmt"
	"iter"

	"github.com/topicwarden/topicwarden/internal/glob"
	"github.com/topicwarden/topicwarden/internal/rule"
)

// Judge holds one namespace's policies and quotas. It never changes, and is safe for concurrent use. Apart from
// evaluating CEL and merging a plan into a client's own configs, it allocates nothing for what passes.
type Judge struct {
	namespace rule.Namespace
	policies  []*member
}

// member is a policy as it applies in one namespace.
type member struct {
	*rule.Policy
	conventions [3]rule.Convention // by naming.Kind, with the namespace's values filled in
	declared    map[string]choice
}

// NewJudge builds the judge of one namespace. It reports every mistake that shows only when the policies and the
// namespace are put together.
//
// It is not for outside use, because its parameter's type is internal. Get a judge from config.Config.Judge.
func NewJudge(ns rule.Namespace) (*Judge, error) {
	j := &Judge{namespace: ns}
	var mistakes []error
	for _, settings := range ns.Policies {
		p := &member{Policy: settings}
		for kind, convention := range []rule.Convention{p.Naming, p.Groups, p.TransactionalIDs} {
			var err error
			if p.conventions[kind], err = convention.For(&ns); err != nil {
				mistakes = append(mistakes, fmt.Errorf("policy %s: %w", p.Name, err))
			}
		}
		mistakes = append(mistakes, p.declare()...)
		j.policies = append(j.policies, p)
	}
	if err := errors.Join(append(mistakes, j.findRivalPlans())...); err != nil {
		return nil, err
	}
	return j, nil
}

// Exempt reports whether a topic is outside all policies, as a framework's own topics are.
func (j *Judge) Exempt(name string) bool { return glob.Any(j.namespace.Exempt, name) }

// applying yields the policies that cover a topic.
func (j *Judge) applying(name string) iter.Seq[*member] {
	return func(yield func(*member) bool) {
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

// Governs reports whether some rule or plan looks at more of this topic than its name. If none does, Change
// passes whatever it is given. Quotas are apart: see HasQuota.
func (j *Judge) Governs(name string) bool { return j.governs(name, true) }

// Enforces is Governs without the policies that only audit. Where it is false, a failed look-up refuses nothing.
func (j *Judge) Enforces(name string) bool { return j.governs(name, false) }

func (j *Judge) governs(name string, auditing bool) bool {
	for p := range j.applying(name) {
		if (auditing || !p.Audit) && (p.limitsState() || p.Produce.ForbidsGrowth() || j.choose(p, name).values != nil) {
			return true
		}
	}
	return false
}

// NeedsState reports whether the verdict of Create can depend on the broker's defaults.
func (j *Judge) NeedsState(name string) bool {
	for p := range j.applying(name) {
		// An enforced plan sets its values, while an audited one is compared with what the topic gets without it.
		if p.limitsState() || p.Audit && j.choose(p, name).values != nil {
			return true
		}
	}
	return false
}

func (p *member) limitsState() bool {
	return p.Partitions.Key() != "" || p.ReplicationFactor.Key() != "" || len(p.Configs) > 0 || len(p.Expressions) > 0
}

// Create applies the topic's plan and judges the topic that would result, its name included.
func (j *Judge) Create(c Creation) Outcome {
	out := Outcome{Topic: c.Topic}
	for p := range j.applying(c.Name) {
		if chosen := j.choose(p, c.Name); chosen.values != nil && !p.Audit {
			p.applyPlan(chosen, c.Assigned, &out)
		}
	}
	s := state{Topic: out.Topic, principal: c.Principal, requested: true}
	if s.Partitions == -1 {
		s.Partitions = c.DefaultPartitions
	}
	if s.ReplicationFactor == -1 {
		s.ReplicationFactor = c.DefaultReplicationFactor
	}
	out.Verdict = j.judgeState(j.Name(c.Name), &s)
	return out
}

// Change judges an alteration of an existing topic. Values that it leaves alone are not held against it.
func (j *Judge) Change(before, after Topic, principal string) Verdict {
	return j.judgeState(nil, &state{Topic: after, before: before, changed: true, principal: principal, requested: true})
}

// Existing judges a topic as it stands, drift from its plan included. What a baseline tolerates is returned as
// known. CEL rules that read the principal are left out, since nobody is asking.
func (j *Judge) Existing(t Topic) (fresh, known Verdict) {
	for _, v := range j.judgeState(j.Name(t.Name), &state{Topic: t}) {
		tolerated := false
		for _, p := range j.policies {
			tolerated = tolerated || p.Name == v.Policy && j.tolerates(p, t.Name, v.Rule)
		}
		if tolerated {
			known = append(known, v)
		} else {
			fresh = append(fresh, v)
		}
	}
	return fresh, known
}

func (j *Judge) judgeState(v Verdict, s *state) Verdict {
	for p := range j.applying(s.Name) {
		v = p.judgePlan(v, j.choose(p, s.Name), s)
		v = p.judgeBounds(v, s)
		v = p.judgeGrowth(v, s)
		v = j.judgeExpressions(v, p, s)
	}
	return v
}

func (j *Judge) tolerates(p *member, topic, broken string) bool {
	return p.Baseline[rule.Offence{Namespace: j.namespace.Name, Topic: topic, Rule: broken}]
}
