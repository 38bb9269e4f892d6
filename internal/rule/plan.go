package rule

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/topicwarden/topicwarden/internal/glob"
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

// String is the setting's value.
func (o OnConflict) String() string { return [...]string{"override", "reject", "keep"}[o] }
