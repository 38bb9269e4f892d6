package cluster

import (
	"context"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/policy"
)

// CountPartitions returns the partition count of every topic that the login may describe, except Kafka's internal
// ones, by physical name. It takes one request.
func CountPartitions(ctx context.Context, client *kgo.Client) (map[string]int32, error) {
	return newRouter(client).countPartitions(ctx)
}

// CountPartitionsWithIDs also returns the topics' ids, which are zero where the brokers have none.
func CountPartitionsWithIDs(ctx context.Context, client *kgo.Client) (map[string]int32, map[string][16]byte, error) {
	metadata, err := newRouter(client).metadata(ctx, nil)
	if err != nil {
		return nil, nil, err
	}
	ids := make(map[string][16]byte, len(metadata.Topics))
	for _, t := range metadata.Topics {
		if t.Topic != nil {
			ids[*t.Topic] = t.TopicID
		}
	}
	return countsIn(metadata), ids, nil
}

func (r *router) countPartitions(ctx context.Context) (map[string]int32, error) {
	metadata, err := r.metadata(ctx, nil)
	if err != nil {
		return nil, err
	}
	return countsIn(metadata), nil
}

func countsIn(metadata *kmsg.MetadataResponse) map[string]int32 {
	counts := make(map[string]int32, len(metadata.Topics))
	for _, t := range metadata.Topics {
		if t.Topic != nil && !t.IsInternal {
			counts[*t.Topic] = int32(len(t.Partitions))
		}
	}
	return counts
}

// UsageOf adds up the topics and partitions in counts that count toward a namespace's quotas. A read-only alias does
// not: it is somebody else's topic.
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
