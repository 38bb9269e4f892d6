package cluster

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/policy"
)

// probeTopic is in the name of a topic that is only asked about, never created.
const probeTopic = "topicwarden-probe"

// CountPartitions returns the partition count of every topic that the login may describe, but for the brokers' own,
// by physical name. It fails if topics of a namespace in complete would be left out.
func CountPartitions(ctx context.Context, client *kgo.Client, complete ...*snapshot.Namespace) (map[string]int32, error) {
	if err := checkVisible(ctx, client, complete); err != nil {
		return nil, err
	}
	metadata, err := readMetadata(ctx, client, nil)
	if err != nil {
		return nil, err
	}
	counts := make(map[string]int32, len(metadata.Topics))
	for _, t := range metadata.Topics {
		if t.Topic != nil && !t.IsInternal {
			counts[*t.Topic] = int32(len(t.Partitions))
		}
	}
	return counts, nil
}

// checkVisible asks for a made-up topic of each namespace, and for its aliases. A listing leaves out what the login
// may not describe without a word, but a topic that is asked for by name is denied, whether it exists or not.
func checkVisible(ctx context.Context, client *kgo.Client, namespaces []*snapshot.Namespace) error {
	if len(namespaces) == 0 {
		return nil
	}
	standsFor := map[string]string{}
	for _, ns := range namespaces {
		pattern := ns.Topics.Pattern()
		standsFor[pattern.Prefix+probeTopic+pattern.Suffix] = fmt.Sprintf("the topics %s of namespace %s",
			pattern.Prefix+"*"+pattern.Suffix, ns.Name)
		for _, alias := range ns.Topics.Aliases() {
			standsFor[alias.Name] = fmt.Sprintf("topic %s, an alias in namespace %s", alias.Name, ns.Name)
		}
	}
	metadata, err := readMetadata(ctx, client, slices.Sorted(maps.Keys(standsFor)))
	if err != nil {
		return err
	}
	for _, t := range metadata.Topics {
		if t.Topic != nil && t.ErrorCode == kerr.TopicAuthorizationFailed.Code {
			return fmt.Errorf("the cluster's login needs Describe on %s: %w", standsFor[*t.Topic], kerr.TopicAuthorizationFailed)
		}
	}
	return nil
}

// WithQuota returns those namespaces whose topics must all be counted.
func WithQuota(namespaces ...*snapshot.Namespace) []*snapshot.Namespace {
	return slices.DeleteFunc(slices.Clone(namespaces), func(ns *snapshot.Namespace) bool { return !ns.Judge.HasQuota() })
}

// UsageOf is a namespace's share of those counts, as its quotas see it. A read-only alias is somebody else's topic.
func UsageOf(ns *snapshot.Namespace, counts map[string]int32) policy.Usage {
	var used policy.Usage
	for physical, partitions := range counts {
		if logical, ok := ns.Topics.Logical(physical); ok && !ns.Topics.ReadOnly(logical) {
			used.Topics++
			used.Partitions += int(partitions)
		}
	}
	return used
}
