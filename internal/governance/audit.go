package governance

import (
	"cmp"
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/naming"
	"github.com/topicwarden/topicwarden/policy"
)

// Audited is an existing topic or id as one namespace sees and judges it.
type Audited struct {
	Namespace string `json:"namespace"`
	Logical   string `json:"logical"`
	Physical  string `json:"physical,omitempty"`
	// Violations include a topic's drift from its plan. Those that a baseline lists are in Tolerated instead.
	Violations []Violation `json:"violations"`
	Tolerated  []Violation `json:"tolerated"`

	judgedName string // the name that rules see
}

// Compliant reports whether no rule is broken, not even one that a baseline tolerates.
func (a Audited) Compliant() bool { return len(a.Violations)+len(a.Tolerated) == 0 }

// Topic is an audited topic.
type Topic struct {
	Audited
	Plan string `json:"plan,omitempty"`
	// ReadOnly marks a read-only alias. It is not judged, since the namespace could not fix it.
	ReadOnly bool `json:"read_only,omitempty"`
}

// Audit judges every topic that some namespaces of one cluster see, and returns them all, compliant or not, by
// namespace and logical name. It reads a topic's state only if a rule looks at it, and changes nothing.
// It sees only what the login may describe: see cluster.RequireVisible.
func Audit(ctx context.Context, client *kgo.Client, namespaces []*snapshot.Namespace, progress Progress) ([]Topic, error) {
	existing, err := cluster.ListTopics(ctx, client)
	if err != nil {
		return nil, err
	}
	visibleTopics := make([][]Topic, len(namespaces))
	var governed []string
	for i, ns := range namespaces {
		visibleTopics[i] = visible(ns, existing)
		for _, t := range visibleTopics[i] {
			if t.needsState(ns) {
				governed = append(governed, t.Physical)
			}
		}
	}
	states, err := readTopics(ctx, client, governed, progress)
	if err != nil {
		return nil, err
	}

	var topics []Topic
	for i, ns := range namespaces {
		for _, t := range visibleTopics[i] {
			state, exists := states[t.Physical]
			if !exists && t.needsState(ns) {
				continue // deleted since it was listed
			}
			var untolerated, tolerated policy.Verdict
			if !t.ReadOnly {
				state.Name, t.Plan = t.judgedName, ns.Judge.Plan(t.judgedName).Name
				untolerated, tolerated = ns.Judge.Existing(state)
			}
			t.Violations, t.Tolerated = violations(untolerated), violations(tolerated)
			topics = append(topics, t)
		}
	}
	return topics, nil
}

// needsState reports whether judging the topic needs its counts and configs.
func (t Topic) needsState(ns *snapshot.Namespace) bool {
	return !t.ReadOnly && ns.Judge.Governs(t.judgedName)
}

// visible returns the physical topics that a namespace sees, sorted by logical name.
func visible(ns *snapshot.Namespace, physical []string) []Topic {
	var topics []Topic
	for _, a := range seenBy(ns, naming.Topic, physical) {
		topics = append(topics, Topic{Audited: a, ReadOnly: ns.Topics.ReadOnly(a.Logical)})
	}
	return topics
}

// seenBy returns the physical names of one kind that a namespace sees, not yet judged and sorted by logical name.
func seenBy(ns *snapshot.Namespace, kind naming.Kind, physical []string) []Audited {
	var seen []Audited
	mapper := ns.Mapper(kind)
	for _, name := range physical {
		if logical, ok := mapper.Logical(name); ok {
			seen = append(seen, Audited{Namespace: ns.Name, Logical: logical, Physical: name, judgedName: mapper.Judged(logical)})
		}
	}
	slices.SortFunc(seen, func(a, b Audited) int { return cmp.Compare(a.Logical, b.Logical) })
	return seen
}
