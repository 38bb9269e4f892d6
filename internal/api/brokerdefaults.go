package api

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/naming"
	"github.com/topicwarden/topicwarden/policy"
)

// allBrokers is the resource of the settings that the brokers share.
const allBrokers = ""

// topicsPerLookup lets a cluster of any size be read within the look-ups' time limit.
const topicsPerLookup = 500

// brokerChanges judges one request's changes to brokers' configs, by what becomes of the topics that follow them.
// Only a namespace that maps nothing gets that far, so logical and physical names are the same.
type brokerChanges struct {
	*changes                           // the request's topics, which are judged first
	layers   map[string]cluster.Layers // by node
	governed map[string]policy.Topic   // every topic whose state some rule looks at
	moving   map[string]bool           // the resources whose defaults for topics the request alters
}

func (c *changes) onBrokers() *brokerChanges {
	return &brokerChanges{changes: c, moving: map[string]bool{}}
}

// judge calls edit on a copy of the resource's dynamic settings. Where the policies only audit, nothing is refused.
func (b *brokerChanges) judge(resource string, edit func(settings map[string]string) *refusal) *refusal {
	if !b.ns.whole || !b.ns.config.JudgesConfigs {
		return nil
	}
	if r := b.refusal(resource, edit); b.ns.config.EnforcesConfigs {
		return r
	}
	return nil
}

func (b *brokerChanges) refusal(resource string, edit func(map[string]string) *refusal) *refusal {
	if b.layers == nil && b.failed == nil && b.takeTurn() {
		b.failed = b.lookup(func(ctx context.Context) (err error) {
			b.layers, err = b.ns.cluster.Layers(ctx)
			return err
		})
	}
	if b.layers == nil {
		return b.failed
	}
	affected := b.affectedBy(resource)
	if len(affected) == 0 {
		return refuse(kerr.InvalidRequest, fmt.Sprintf("no live broker has the node id %q", resource))
	}
	var shifts []shift
	for _, before := range affected {
		after := before
		settings := layerOf(&after, resource)
		*settings = maps.Clone(*settings)
		if r := edit(*settings); r != nil {
			return r
		}
		maps.DeleteFunc(*settings, func(key, _ string) bool { return !cluster.SetsTopicDefault(key) })
		b.moving[resource] = b.moving[resource] || !maps.Equal(*settings, *layerOf(&before, resource))
		if s := newShift(before.TopicDefaults(), after.TopicDefaults()); len(s.keys) > 0 && !slices.ContainsFunc(shifts, s.equal) {
			shifts = append(shifts, s)
		}
	}
	if len(shifts) == 0 {
		return nil
	}
	if b.governed == nil && b.failed == nil {
		b.governed, b.failed = b.readGoverned()
	}
	if b.governed == nil {
		return b.failed
	}
	return b.conclude(resource, b.violations(shifts))
}

// affectedBy adds to all brokers one with no settings of its own, as the next to join will be.
func (b *brokerChanges) affectedBy(resource string) (affected []cluster.Layers) {
	for _, node := range slices.Sorted(maps.Keys(b.layers)) {
		if covers(resource, node) {
			affected = append(affected, b.layers[node])
		}
	}
	if resource == allBrokers {
		newcomer := affected[0]
		newcomer.Own = nil
		affected = append(affected, newcomer)
	}
	return affected
}

func covers(resource, node string) bool { return resource == allBrokers || resource == node }

func layerOf(l *cluster.Layers, resource string) *map[string]string {
	if resource == allBrokers {
		return &l.Shared
	}
	return &l.Own
}

func (b *brokerChanges) readGoverned() (map[string]policy.Topic, *refusal) {
	recent := b.ns.ledger.Recent()
	counts, r := b.census()
	if r != nil {
		return nil, r
	}
	ungoverned := func(name string) bool { return !b.ns.config.Judge.Governs(name) }
	states := map[string]policy.Topic{}
	for names := range slices.Chunk(slices.DeleteFunc(slices.Collect(maps.Keys(counts)), ungoverned), topicsPerLookup) {
		read, r := b.statesOf(names)
		if r != nil {
			return nil, r
		}
		maps.Copy(states, read)
	}
	recent.States(states)
	return states, nil
}

// violations returns what the shifts would break, in the order of the topics' names.
func (b *brokerChanges) violations(shifts []shift) (all policy.Verdict) {
	for _, name := range slices.Sorted(maps.Keys(b.governed)) {
		// The broker may carry out either part of a request without the other, so a topic is judged as it is now
		// and as the request would leave it.
		possible := []policy.Topic{b.governed[name]}
		if own, altered := b.passed[name]; altered {
			possible = append(possible, own.after)
		}
		for _, state := range possible {
			state.Name = name
			for _, s := range shifts {
				if s.reaches(state) {
					all = append(all, b.ns.config.Judge.Change(s.under(state, s.before), s.under(state, s.after), b.Client.Principal)...)
				}
			}
		}
	}
	return all
}

// conclude reports each broken rule once, under its first topic: one change can reach every topic of a cluster.
func (b *brokerChanges) conclude(resource string, violations policy.Verdict) (r *refusal) {
	refused := violations.Refusal() != nil
	for len(violations) > 0 {
		first, topics := violations[0], map[string]bool{}
		violations = slices.DeleteFunc(violations, func(v policy.Violation) bool {
			same := v.Policy == first.Policy && v.Rule == first.Rule
			if same {
				topics[v.Name] = true
			}
			return same
		})
		if refused && first.Audit {
			continue
		}
		first.Message = fmt.Sprintf("this change to %s would break a rule on %d of the topics that follow its defaults; the first: %s",
			brokerName(resource), len(topics), first.Message)
		if broken := b.judged(policy.Verdict{first}, namePair{first.Name, first.Name}, kerr.PolicyViolation); r == nil {
			r = broken
		}
	}
	return r
}

func brokerName(resource string) string {
	if resource == allBrokers {
		return "the shared broker config"
	}
	return "broker " + resource
}

// made reports a change that the controller has accepted. It holds back the reply, and the namespace's next change,
// until the brokers show it, since that change is judged on what they say.
func (b *brokerChanges) made(resource, what string) {
	d := b.decision(b.row.key, event.TopicChange, naming.Topic, namePair{})
	d.Message = fmt.Sprintf("defaults for topics in %s %s", brokerName(resource), what)
	b.ns.observer.Decided(d)
	if !b.moving[resource] {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(b.ctx), cluster.LookupTimeout) // the client may hang up first
	defer cancel()
	b.ns.cluster.AwaitLayers(ctx, func(node string, now cluster.Layers) bool {
		before, known := b.layers[node]
		return known && covers(resource, node) && maps.Equal(*layerOf(&now, resource), *layerOf(&before, resource))
	})
}
