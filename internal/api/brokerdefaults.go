package api

import (
	"context"
	"maps"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/policy"
)

// judgeBroker judges a change to a broker's configs, or to those that all share, by what becomes of the topics that
// follow them. Edit is as for judge, and gets the resource's dynamic settings as Configs. It comes after the
// request's topics have been judged.
func (c *changes) judgeBroker(resource string, edit func(*policy.Topic) *refusal) *refusal {
	if !c.tenant.whole {
		return nil // mapping refuses it
	}
	r := c.brokerRefusal(resource, edit)
	if !c.tenant.ns.Enforced {
		return nil
	}
	return r
}

func (c *changes) brokerRefusal(resource string, edit func(*policy.Topic) *refusal) *refusal {
	if _, err := strconv.ParseInt(resource, 10, 32); err != nil && resource != "" {
		return refuse(kerr.InvalidRequest, "a broker is named by its node id")
	}
	states, ok := c.governedTopics()
	if !ok || len(states) == 0 {
		return c.failed
	}
	var layer cluster.Layer
	if c.failed = c.lookup(func(ctx context.Context) (err error) {
		if layer, err = cluster.ReadLayer(ctx, c.tenant.cluster.Client(), resource); err != nil {
			return c.tenant.cluster.LookupFailed(err)
		}
		return nil
	}); c.failed != nil {
		return c.failed
	}
	edited := policy.Topic{Configs: maps.Clone(layer.Set)}
	if r := edit(&edited); r != nil {
		return r
	}
	change := newDefaultsChange(layer.TopicDefaults(layer.Set), layer.TopicDefaults(edited.Configs))
	for _, name := range slices.Sorted(maps.Keys(states)) {
		// The broker may carry out either part of a request without the other, so a topic is judged as it is now
		// and as the request would leave it.
		possible := []policy.Topic{states[name]}
		if own, altered := c.passed[name]; altered {
			possible = append(possible, own.after)
		}
		for _, state := range possible {
			if before, after, follows := change.of(state); follows {
				verdict := c.tenant.ns.Judge.Change(before, after, c.Client.Principal)
				if r := c.judged(verdict, namePair{name, name}, kerr.PolicyViolation); r != nil {
					return r
				}
			}
		}
	}
	return nil
}

// governedTopics reads every topic whose state some rule looks at. The namespace maps nothing.
func (c *changes) governedTopics() (map[string]policy.Topic, bool) {
	if c.governed == nil && c.failed == nil && c.takeTurn() {
		ungoverned := func(name string) bool { return !c.tenant.ns.Judge.Governs(name) }
		c.failed = c.lookup(func(ctx context.Context) error {
			client, recent := c.tenant.cluster.Client(), c.tenant.ledger.Recent()
			names, err := cluster.ListTopics(ctx, client, c.tenant.ns)
			if err != nil {
				return c.tenant.cluster.LookupFailed(err)
			}
			states, err := cluster.ReadTopics(ctx, client, slices.DeleteFunc(names, ungoverned))
			if err != nil {
				return c.tenant.cluster.LookupFailed(err)
			}
			recent.States(states)
			maps.DeleteFunc(states, func(name string, _ policy.Topic) bool { return ungoverned(name) })
			for name, state := range states {
				state.Name = name
				states[name] = state
			}
			c.governed = states
			return nil
		})
	}
	return c.governed, c.failed == nil
}

// defaultsChange is the topics' defaults on either side of a change to a broker, and the keys that differ.
type defaultsChange struct {
	before, after map[string]string
	keys          []string
}

func newDefaultsChange(before, after map[string]string) defaultsChange {
	d := defaultsChange{before: before, after: after}
	for _, key := range slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after))) {
		was, had := before[key]
		if is, has := after[key]; (is != was || has != had) && !slices.Contains(d.keys, key) {
			d.keys = append(d.keys, key)
		}
	}
	return d
}

// of returns a topic on either side of the change, unless it sets every changed key itself.
func (d defaultsChange) of(t policy.Topic) (before, after policy.Topic, follows bool) {
	if !slices.ContainsFunc(d.keys, func(key string) bool { _, set := t.Configs[key]; return !set }) {
		return t, t, false
	}
	under := func(defaults map[string]string) policy.Topic {
		state := t
		state.Defaults = map[string]string{}
		maps.Copy(state.Defaults, t.Defaults) // for the keys that no broker setting is known for
		for _, key := range d.keys {
			delete(state.Defaults, key)
		}
		maps.Copy(state.Defaults, defaults)
		return state
	}
	return under(d.before), under(d.after), true
}
