package api

import (
	"maps"
	"slices"

	"github.com/topicwarden/topicwarden/policy"
)

// shift is one broker's defaults for topics on either side of a change, and the keys that differ.
type shift struct {
	before, after map[string]string
	keys          []string
}

func newShift(before, after map[string]string) shift {
	s := shift{before: before, after: after}
	for _, key := range slices.Concat(slices.Collect(maps.Keys(before)), slices.Collect(maps.Keys(after))) {
		was, had := before[key]
		if is, has := after[key]; (is != was || has != had) && !slices.Contains(s.keys, key) {
			s.keys = append(s.keys, key)
		}
	}
	return s
}

func (s shift) equal(o shift) bool {
	return maps.Equal(s.before, o.before) && maps.Equal(s.after, o.after)
}

// reaches is false for a topic that sets every changed key itself.
func (s shift) reaches(t policy.Topic) bool {
	return slices.ContainsFunc(s.keys, func(key string) bool { _, set := t.Configs[key]; return !set })
}

// under returns a topic as it is under the defaults of one side.
func (s shift) under(t policy.Topic, side map[string]string) policy.Topic {
	defaults := map[string]string{}
	maps.Copy(defaults, t.Defaults) // for the keys that no broker setting is known for
	for _, key := range s.keys {
		delete(defaults, key)
	}
	maps.Copy(defaults, side)
	t.Defaults = defaults
	return t
}
