package cluster

import (
	"context"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/policy"
)

// A look-up that fails or is denied returns an error, so that no caller can take it for "absent".

// idsPerRequest keeps look-ups of topic ids cheap for the broker. Kafka's time grows faster than the square of the
// unknown ids in one request: to a tenth of a second for 300, and nine seconds for 2,000.
const idsPerRequest = 50

// ResolveIDs asks for the names of topic ids. Afterwards TopicName knows those that exist.
func (c *Cluster) ResolveIDs(ctx context.Context, ids [][16]byte) error {
	for some := range slices.Chunk(ids, idsPerRequest) {
		topics := make([]kmsg.MetadataRequestTopic, len(some))
		for i, id := range some {
			topics[i].TopicID = id
		}
		if _, err := c.describe(ctx, topics); err != nil {
			return err
		}
	}
	return nil
}

// Topics is ReadTopics with the gateway's own client.
func (c *Cluster) Topics(ctx context.Context, physical []string) (map[string]policy.Topic, error) {
	topics, err := c.router.readTopics(ctx, physical)
	if err != nil {
		return nil, c.LookupFailed(err)
	}
	return topics, nil
}

// NamespaceTopics returns the partition counts of a namespace's topics, by physical name. It takes a listing of the
// whole cluster, which it shares with the other callers of the moment.
func (c *Cluster) NamespaceTopics(ctx context.Context, ns *snapshot.Namespace) (map[string]int32, error) {
	if err := c.router.requireVisible(ctx, ns); err != nil {
		return nil, c.LookupFailed(err)
	}
	all, err := c.listings.Do(ctx, func() (map[string]int32, error) {
		shared, cancel := context.WithTimeout(context.Background(), LookupTimeout)
		defer cancel()
		return c.router.countPartitions(shared)
	})
	if err != nil {
		return nil, c.LookupFailed(err)
	}
	own := map[string]int32{}
	for physical, partitions := range all {
		if _, ours := ns.Topics.Logical(physical); ours {
			own[physical] = partitions
		}
	}
	return own, nil
}

// Existing returns the partition counts of those topics that exist.
func (c *Cluster) Existing(ctx context.Context, physical []string) (map[string]int32, error) {
	return c.describe(ctx, metadataTopics(physical))
}

// describe asks for the metadata of topics, and returns the partition counts of those that exist.
func (c *Cluster) describe(ctx context.Context, topics []kmsg.MetadataRequestTopic) (map[string]int32, error) {
	reply, err := c.learn(c.router.metadata(ctx, topics))
	if err != nil {
		return nil, c.LookupFailed(err)
	}
	existing := make(map[string]int32, len(reply.Topics))
	for _, t := range reply.Topics {
		switch t.ErrorCode {
		case kerr.UnknownTopicOrPartition.Code, kerr.UnknownTopicID.Code:
		case 0:
			if t.Topic != nil {
				existing[*t.Topic] = int32(len(t.Partitions))
			}
		default:
			return nil, c.LookupFailed(topicError(t))
		}
	}
	return existing, nil
}

// topicError is the error of an entry in Metadata. For a denial it says which right is missing.
func topicError(t kmsg.MetadataResponseTopic) error {
	err := kerr.ErrorForCode(t.ErrorCode)
	if t.ErrorCode == kerr.TopicAuthorizationFailed.Code && t.Topic != nil {
		return fmt.Errorf("the cluster's login needs Describe on the topic %q: %w", *t.Topic, err)
	}
	return err
}

// ProtocolType is a classic group's protocol type; empty for a group of another kind, or one that does not exist.
func (c *Cluster) ProtocolType(ctx context.Context, physical string) (string, error) {
	request := kmsg.NewPtrDescribeGroupsRequest()
	request.Groups = []string{physical}
	reply, err := request.RequestWith(ctx, c.client)
	if err != nil {
		return "", c.LookupFailed(err)
	}
	for _, g := range reply.Groups {
		if g.ErrorCode != 0 && g.ErrorCode != kerr.GroupIDNotFound.Code {
			return "", c.LookupFailed(kerr.ErrorForCode(g.ErrorCode))
		}
		if g.Group == physical {
			return g.ProtocolType, nil
		}
	}
	return "", nil
}

// LookupFailed counts a failed look-up and names the cluster in its error.
func (c *Cluster) LookupFailed(err error) error {
	c.failedLookups.Add(1)
	return fmt.Errorf("look-up on cluster %s: %w", c.config.Name, err)
}
