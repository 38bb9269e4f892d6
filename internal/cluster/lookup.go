package cluster

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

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

// defaultsTTL is how long the brokers' defaults are reused. They rarely change, but can without a restart.
const defaultsTTL = 2 * time.Second

// cached is a value that is reused for defaultsTTL.
type cached[V any] struct {
	mu    sync.Mutex
	value V
	until time.Time
}

// get returns the value, which it reads first if it is too old. An error is not kept.
func (c *cached[V]) get(read func() (V, error)) (V, error) {
	c.mu.Lock()
	value, fresh := c.value, time.Now().Before(c.until)
	c.mu.Unlock()
	if fresh {
		return value, nil
	}
	value, err := read()
	if err == nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.value, c.until = value, time.Now().Add(defaultsTTL)
	}
	return value, err
}

func (c *cached[V]) invalidate() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.until = time.Time{}
}

// Defaults returns a broker's settings for new topics. Where those are partial, it asks the controller too, under one of
// the namespace's names. Its map is shared: only read it.
func (c *Cluster) Defaults(ctx context.Context, ns *snapshot.Namespace) (Defaults, error) {
	defaults, err := c.defaults.get(func() (Defaults, error) { return c.router.readDefaults(ctx) })
	if err != nil {
		return Defaults{}, c.LookupFailed(err)
	}
	if !defaults.Partial {
		return defaults, nil
	}
	probed, err := c.probeDefaults(ctx, ns)
	if err != nil && !errors.Is(err, ErrCountsNotTold) {
		return Defaults{}, c.LookupFailed(err)
	}
	return defaults.completedBy(probed), nil
}

func (c *Cluster) probeDefaults(ctx context.Context, ns *snapshot.Namespace) (Defaults, error) {
	return c.probed.get(func() (Defaults, error) { return c.router.probeDefaults(ctx, ns.Topics.Pattern()) })
}

// ControllerCounts returns what a CreateTopics gets for counts of -1. It asks under one of the namespace's names. The
// error wraps ErrCountsNotTold if the controller answered without them.
func (c *Cluster) ControllerCounts(ctx context.Context, ns *snapshot.Namespace) (Counts, error) {
	probed, err := c.probeDefaults(ctx, ns)
	if errors.Is(err, ErrCountsNotTold) {
		c.countsWarning.Warn().Err(err).Msg("a default count that a rule or quota limits is sent as the broker's own, which may be lower " +
			"than the controller's; give the gateway's login Create and DescribeConfigs on topics")
		return Counts{}, err
	}
	if err != nil {
		return Counts{}, c.LookupFailed(err)
	}
	return probed.Counts, nil
}

// LookupFailed counts a failed look-up and names the cluster in its error.
func (c *Cluster) LookupFailed(err error) error {
	c.failedLookups.Add(1)
	return fmt.Errorf("look-up on cluster %s: %w", c.config.Name, err)
}
