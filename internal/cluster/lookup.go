package cluster

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A look-up that fails or is denied returns an error, so that no caller can take it for "absent".

// ResolveIDs asks for the names of topic ids. Afterwards TopicName knows those that exist.
func (c *Cluster) ResolveIDs(ctx context.Context, ids [][16]byte) error {
	topics := make([]kmsg.MetadataRequestTopic, len(ids))
	for i, id := range ids {
		topics[i].TopicID = id
	}
	_, err := c.describe(ctx, topics)
	return err
}

// Existing returns the partition counts of those topics that exist.
func (c *Cluster) Existing(ctx context.Context, physical []string) (map[string]int, error) {
	return c.describe(ctx, metadataTopics(physical))
}

// describe asks for the metadata of topics, and returns the partition counts of those that exist.
func (c *Cluster) describe(ctx context.Context, topics []kmsg.MetadataRequestTopic) (map[string]int, error) {
	reply, err := c.metadata(ctx, topics)
	if err != nil {
		return nil, c.LookupFailed(err)
	}
	existing := make(map[string]int, len(reply.Topics))
	for _, t := range reply.Topics {
		switch t.ErrorCode {
		case kerr.UnknownTopicOrPartition.Code, kerr.UnknownTopicID.Code:
		case 0:
			if t.Topic != nil {
				existing[*t.Topic] = len(t.Partitions)
			}
		default:
			return nil, c.LookupFailed(kerr.ErrorForCode(t.ErrorCode))
		}
	}
	return existing, nil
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

type cachedDefaults struct {
	mu    sync.Mutex
	value Defaults
	until time.Time
}

func (d *cachedDefaults) invalidate() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.until = time.Time{}
}

// Defaults are what a new topic gets where nobody says otherwise. Its map is shared: only read it.
func (c *Cluster) Defaults(ctx context.Context) (Defaults, error) {
	d := &c.defaults
	d.mu.Lock()
	value, fresh := d.value, time.Now().Before(d.until)
	d.mu.Unlock()
	if fresh {
		return value, nil
	}
	value, err := ReadDefaults(ctx, c.client)
	if err != nil {
		return Defaults{}, c.LookupFailed(err)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.value, d.until = value, time.Now().Add(defaultsTTL)
	return value, nil
}

// LookupFailed counts a failed look-up and names the cluster in its error.
func (c *Cluster) LookupFailed(err error) error {
	c.failedLookups.Add(1)
	return fmt.Errorf("look-up on cluster %s: %w", c.config.Name, err)
}
