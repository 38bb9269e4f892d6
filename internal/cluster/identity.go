package cluster

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// A Cluster stands for one Kafka cluster, the first whose id it sees, and learns nothing from another. When the
// bootstrap addresses come to lead elsewhere it names a successor, and its owner makes a new Cluster for that.

// checkBootstrapEvery is how often the bootstrap addresses are checked though no reply has named another cluster.
const checkBootstrapEvery = time.Minute

// idOf is the cluster id in a reply, or empty if its version or its broker has none.
func idOf(reply *kmsg.MetadataResponse) string {
	if reply.ClusterID == nil {
		return ""
	}
	return *reply.ClusterID
}

// CheckID fails if the id in a reply is another cluster's, and then has the bootstrap addresses checked. An empty id
// passes.
func (c *Cluster) CheckID(id string) error {
	if own := c.brokers.settleID(id); id != "" && id != own {
		c.sawOtherID.Store(true)
		c.refreshSoon()
		return fmt.Errorf("a broker of cluster %s has the cluster id %s, where it was %s", c.config.Name, id, own)
	}
	return nil
}

// HasID reports whether the cluster is known to have this id.
func (c *Cluster) HasID(id string) bool { return id != "" && id == c.brokers.settleID("") }

// settleID returns the cluster's id, which becomes id if it has none yet.
func (b *brokers) settleID(id string) string {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.clusterID == "" {
		b.clusterID = id
	}
	return b.clusterID
}

// Successor is nil until the bootstrap addresses lead to another cluster, and then it is that one's Metadata.
func (c *Cluster) Successor() *kmsg.MetadataResponse { return c.successor.Load() }

// checkBootstrap finds out where the bootstrap addresses lead now. Another cluster becomes the successor only if none
// of them leads to this one, so that a list with one wrong address does not move clients to and fro.
func (c *Cluster) checkBootstrap(ctx context.Context) {
	own := c.brokers.settleID("")
	if own == "" {
		return
	}
	var other *kmsg.MetadataResponse
	var strays []string
	stillHere := false
	for i, reply := range c.askBootstrap(ctx) {
		switch {
		case reply == nil || idOf(reply) == "":
		case idOf(reply) == own:
			stillHere = true
		default:
			other, strays = reply, append(strays, c.config.Bootstrap[i])
			c.brokers.avoid(c.config.Bootstrap[i])
		}
	}
	if other == nil {
		return
	}
	line := c.log.Error().Str("cluster_id", own).Str("other_cluster_id", idOf(other)).Strs("addresses", strays)
	if stillHere {
		line.Msg("some bootstrap addresses lead to another cluster, and are avoided; correct them")
		return
	}
	line.Msg("the cluster id has changed: the bootstrap addresses lead to another cluster, which is served from now on")
	c.successor.Store(other)
	c.changed()
}

// askBootstrap returns the Metadata of each bootstrap address, or nil for one that does not answer.
func (c *Cluster) askBootstrap(ctx context.Context) []*kmsg.MetadataResponse {
	ctx, cancel := context.WithTimeout(ctx, LookupTimeout)
	defer cancel()
	// This closes the connections to them, so that their names are resolved again. The client has accepted them before.
	_ = c.client.UpdateSeedBrokers(c.config.Bootstrap...)
	replies := make([]*kmsg.MetadataResponse, len(c.config.Bootstrap))
	var asking sync.WaitGroup
	for i, seed := range c.client.SeedBrokers() {
		asking.Go(func() {
			if reply, err := (&kmsg.MetadataRequest{Topics: metadataTopics(nil)}).RequestWith(ctx, seed); err == nil {
				replies[i] = reply
			}
		})
	}
	asking.Wait()
	return replies
}
