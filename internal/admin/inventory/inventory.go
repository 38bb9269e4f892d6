// Package inventory tells the console and the metrics what exists on the brokers, without letting either decide
// how often the brokers are asked.
package inventory

import (
	"context"
	"fmt"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/topicwarden/topicwarden/internal/activity"
	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/governance"
	"github.com/topicwarden/topicwarden/internal/report"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/policy"
)

// Inventory looks things up with the gateway's own clients.
type Inventory struct {
	gateway event.Gateway

	mu   sync.Mutex
	view *View
}

// New returns an inventory that has looked up nothing yet.
func New(g event.Gateway) *Inventory { return &Inventory{gateway: g} }

// View is the brokers' topics as one configuration maps and judges them. Its methods take that configuration's
// namespaces, and wait for the brokers for two seconds at most.
type View struct {
	*snapshot.Snapshot
	counts   map[*snapshot.Cluster]*cached[topicCounts]
	audits   map[*snapshot.Namespace]*cached[[]governance.Topic]
	brokers  map[*snapshot.Cluster]*cached[*report.Brokers]
	activity map[*snapshot.Namespace]*cached[activity.Summary]
}

// topicCounts is the outcome of one listing, which serves all of a cluster's namespaces.
type topicCounts struct {
	partitions map[string]int32 // by physical name
	ids        map[string][16]byte
	usage      map[*snapshot.Namespace]policy.Usage
}

// Live returns the view of the live configuration.
func (inv *Inventory) Live() *View {
	inv.mu.Lock()
	defer inv.mu.Unlock()
	live := inv.gateway.Snapshot()
	if inv.view != nil && inv.view.Snapshot == live {
		return inv.view
	}
	inv.view = &View{
		Snapshot: live, counts: map[*snapshot.Cluster]*cached[topicCounts]{}, activity: map[*snapshot.Namespace]*cached[activity.Summary]{},
		audits: map[*snapshot.Namespace]*cached[[]governance.Topic]{}, brokers: map[*snapshot.Cluster]*cached[*report.Brokers]{},
	}
	members := map[*snapshot.Cluster][]*snapshot.Namespace{}
	for _, ns := range live.Namespaces {
		members[ns.Cluster] = append(members[ns.Cluster], ns)
		inv.view.activity[ns] = cachedActivity(inv.gateway, ns)
		inv.view.audits[ns] = onCluster(inv.gateway, ns.Cluster, func(ctx context.Context, client *kgo.Client) ([]governance.Topic, error) {
			if err := cluster.RequireVisible(ctx, client, ns); err != nil {
				return nil, err
			}
			return governance.Audit(ctx, client, []*snapshot.Namespace{ns}, nil)
		})
	}
	for c, namespaces := range members {
		inv.view.counts[c] = onCluster(inv.gateway, c, func(ctx context.Context, client *kgo.Client) (topicCounts, error) {
			return countTopics(ctx, client, namespaces)
		})
		inv.view.brokers[c] = onCluster(inv.gateway, c, func(ctx context.Context, client *kgo.Client) (*report.Brokers, error) {
			return report.ReadBrokers(ctx, client, namespaces...)
		})
	}
	return inv.view
}

// onCluster returns a cached look-up that runs with the gateway's client for cluster c.
func onCluster[T any](g event.Gateway, c *snapshot.Cluster, lookUp func(context.Context, *kgo.Client) (T, error)) *cached[T] {
	return newCached(func(ctx context.Context) (T, error) {
		client := g.Client(c.Name)
		if client == nil {
			var none T
			return none, fmt.Errorf("the gateway is not connected to cluster %s", c.Name)
		}
		return lookUp(ctx, client)
	})
}

func countTopics(ctx context.Context, client *kgo.Client, namespaces []*snapshot.Namespace) (topicCounts, error) {
	partitions, ids, err := cluster.CountPartitionsWithIDs(ctx, client)
	if err != nil {
		return topicCounts{}, err
	}
	hidden, err := cluster.UndescribableNamespaces(ctx, client, namespaces...)
	if err != nil {
		return topicCounts{}, err
	}
	c := topicCounts{partitions, ids, map[*snapshot.Namespace]policy.Usage{}}
	for _, ns := range namespaces {
		if hidden[ns] == nil {
			c.usage[ns] = cluster.UsageOf(ns, partitions)
		}
	}
	return c, nil
}

// Usage counts the topics and partitions of some namespaces. One that could not be counted is left out.
func (v *View) Usage(namespaces []*snapshot.Namespace) map[*snapshot.Namespace]policy.Usage {
	for _, ns := range namespaces {
		v.counts[ns.Cluster].start() // so that the waits for several clusters overlap
	}
	usage := map[*snapshot.Namespace]policy.Usage{}
	for _, ns := range namespaces {
		c, err := v.counts[ns.Cluster].get()
		if used, counted := c.usage[ns]; err == nil && counted {
			usage[ns] = used
		}
	}
	return usage
}

// Topic is an existing topic, judged.
type Topic struct {
	governance.Topic
	Partitions int32    `json:"partitions,omitempty"` // zero: not known yet
	ID         [16]byte `json:"-"`
}

// Topics lists a namespace's topics by logical name.
func (v *View) Topics(ns *snapshot.Namespace) ([]Topic, error) {
	v.counts[ns.Cluster].start()
	judged, err := v.audits[ns].get()
	if err != nil {
		return nil, err
	}
	counted, _ := v.counts[ns.Cluster].get() // the list is of use without the counts
	topics := make([]Topic, len(judged))
	for i, t := range judged {
		topics[i] = Topic{t, counted.partitions[t.Physical], counted.ids[t.Physical]}
	}
	return topics, nil
}

// Exists reports whether a namespace's cluster is known to have a topic.
func (v *View) Exists(ns *snapshot.Namespace, physical string) bool {
	counted, _ := v.counts[ns.Cluster].get()
	return counted.partitions[physical] > 0
}
