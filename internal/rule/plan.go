package rule

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/topicwarden/topicwarden/internal/glob"
	"sync"
)

// OnConflict says who wins where a topic and its plan give one key different values.
type OnConflict uint8

// The ways to settle a conflict.
const (
	Override OnConflict = iota // the plan wins
	Reject                     // the topic is refused
	Keep                       // the topic wins
)

// Values are what a plan or a topology asks of a topic.
type Values struct {
	Partitions        int32 // zero: not given
	ReplicationFactor int16 // zero: not given
	Configs           map[string]string
	Keys              []string // of Configs, sorted
}

// newValues compiles a JulieOps config map, which holds the two counts among the topic configs.
func newValues(config map[string]string) (Values, error) {
	v := Values{Configs: map[string]string{}}
	for _, key := range slices.Sorted(maps.Keys(config)) {
		text := config[key]
		if key != PartitionsKey && key != ReplicationFactorKey {
			// Keys are not checked against Kafka's, so a value that is not a valid amount is left for the broker to judge.
			if plain, err := plainValue(key, text); err == nil {
				text = plain
			}
			v.Configs[key] = text
			v.Keys = append(v.Keys, key)
			continue
		}
		if strings.TrimSpace(text) == "-1" { // the broker's default
			continue
		}
		n, err := parseCount(key, text)
		if err != nil {
			return Values{}, err
		}
		if key == PartitionsKey {
			v.Partitions = int32(n)
		} else {
			v.ReplicationFactor = int16(n)
		}
	}
	return v, nil
}

// WithDefaults returns a copy of v in which whatever v does not set comes from defaults.
func (v *Values) WithDefaults(defaults *Values) *Values {
	merged := &Values{Partitions: v.Partitions, ReplicationFactor: v.ReplicationFactor, Configs: map[string]string{}}
	if merged.Partitions == 0 {
		merged.Partitions = defaults.Partitions
	}
	if merged.ReplicationFactor == 0 {
		merged.ReplicationFactor = defaults.ReplicationFactor
	}
	maps.Copy(merged.Configs, defaults.Configs)
	maps.Copy(merged.Configs, v.Configs)
	merged.Keys = slices.Sorted(maps.Keys(merged.Configs))
	return merged
}

// ConflictingKey returns a key to which v and other give different values, or "".
func (v *Values) ConflictingKey(other *Values) string {
	if v.Partitions != 0 && other.Partitions != 0 && v.Partitions != other.Partitions {
		return PartitionsKey
	}
	if v.ReplicationFactor != 0 && other.ReplicationFactor != 0 && v.ReplicationFactor != other.ReplicationFactor {
		return ReplicationFactorKey
	}
	for _, key := range v.Keys {
		if value, ok := other.Configs[key]; ok && !SameValue(key, v.Configs[key], value) {
			return key
		}
	}
	return ""
}

// Plan is a named set of topic configs.
type Plan struct {
	Name string
	Values
}

// NewPlan compiles a plan from a JulieOps config map.
func NewPlan(name string, config map[string]string) (*Plan, error) {
	values, err := newValues(config)
	if err != nil {
		return nil, fmt.Errorf("plan %s: %w", name, err)
	}
	return &Plan{Name: name, Values: values}, nil
}

// Assignment gives a plan to the topics that match a glob.
type Assignment struct {
	Topics glob.Glob
	Plan   *Plan
}

// Topology is the topics that JulieOps descriptors declare.
type Topology struct {
	Topics map[string]Declared // by full name
	// Prefixes are the name prefixes that the topology manages, each ending in its separator. An undeclared topic
	// under one of them may be deleted.
	Prefixes []string
	// Spared and SparedPrefixes are the topics that the descriptors account for without declaring them.
	Spared         map[string]bool
	SparedPrefixes []string
	// ListsTopics is set if some project has a list of topics, even an empty one.
	ListsTopics bool
	// Warnings say where JulieOps would read the descriptors differently.
	Warnings []string

	mergeOnce [Keep + 1]sync.Once // by OnConflict
	merged    [Keep + 1]Merged
}

// Merged is a topology's topics, each with its own config and its plan put together.
type Merged struct {
	Values    map[string]*Values // by full name
	Conflicts []string           // under Reject, the topics whose config differs from their plan, sorted
}

// Merge puts each topic's config and plan together as onConflict says. It does so once, however many policies and
// namespaces share the topology.
func (t *Topology) Merge(onConflict OnConflict) Merged {
	m := &t.merged[onConflict]
	t.mergeOnce[onConflict].Do(func() {
		m.Values = make(map[string]*Values, len(t.Topics))
		for name, topic := range t.Topics {
			switch {
			case topic.Plan == nil:
				m.Values[name] = &topic.Own
			case onConflict == Keep:
				m.Values[name] = topic.Own.WithDefaults(&topic.Plan.Values)
			default:
				m.Values[name] = topic.Plan.WithDefaults(&topic.Own)
				if onConflict == Reject && topic.Plan.ConflictingKey(&topic.Own) != "" {
					m.Conflicts = append(m.Conflicts, name)
				}
			}
		}
		slices.Sort(m.Conflicts)
	})
	return *m
}

// AccountsFor reports whether the topology declares or spares a topic.
func (t *Topology) AccountsFor(name string) bool {
	_, declared := t.Topics[name]
	return declared || t.Spared[name] ||
		slices.ContainsFunc(t.SparedPrefixes, func(prefix string) bool { return strings.HasPrefix(name, prefix) })
}

// Declared is one topic of a topology.
type Declared struct {
	Plan *Plan  // nil: none
	Own  Values // the config that the descriptor gives the topic itself
}

// NewDeclared compiles a declared topic from its plan, which may be nil, and its JulieOps config map.
func NewDeclared(plan *Plan, config map[string]string) (Declared, error) {
	own, err := newValues(config)
	return Declared{Plan: plan, Own: own}, err
}

// String is the setting's value.
func (o OnConflict) String() string { return [...]string{"override", "reject", "keep"}[o] }
