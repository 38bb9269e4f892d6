package topicchange

import (
	"maps"
	"slices"

	"github.com/topicwarden/topicwarden/policy"
)

// defaultsChange is one broker's defaults for topics on either side of a change, and the keys that differ.
type defaultsChange struct {
	before, after map[string]string
	keys          []string
}

func newDefaultsChange(before, after map[string]string) defaultsChange {
	c := defaultsChange{before: before, after: after}
	for _, key := range slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after))) {
		was, had := before[key]
		if is, has := after[key]; (is != was || has != had) && !slices.Contains(c.keys, key) {
			c.keys = append(c.keys, key)
		}
	}
	return c
}

func (c defaultsChange) equal(other defaultsChange) bool {
	return maps.Equal(c.before, other.before) && maps.Equal(c.after, other.after)
}

// affects reports whether the topic follows one of the changed defaults, as opposed to setting them all itself.
func (c defaultsChange) affects(t policy.Topic) bool {
	return slices.ContainsFunc(c.keys, func(key string) bool { _, set := t.Configs[key]; return !set })
}

// withDefaults returns the topic as it is under side, which is c.before or c.after.
func (c defaultsChange) withDefaults(t policy.Topic, side map[string]string) policy.Topic {
	defaults := map[string]string{}
	maps.Copy(defaults, t.Defaults) // for the keys that no broker setting is known for
	for _, key := range c.keys {
		delete(defaults, key)
	}
	maps.Copy(defaults, side)
	t.Defaults = defaults
	return t
}
