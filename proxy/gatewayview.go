package proxy

import (
	"context"
	"fmt"
	"maps"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/activity"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// gatewayView is the server as an event.Gateway, for its observer. It keeps those methods out of Server's public API.
type gatewayView struct{ *Server }

func (v gatewayView) Snapshot() *snapshot.Snapshot { return v.live.Load().snapshot }

func (v gatewayView) Client(cluster string) *kgo.Client {
	if u := v.live.Load().clusters[cluster]; u != nil {
		return u.Client()
	}
	return nil
}

func (v gatewayView) ACLs(ctx context.Context, namespace string) (*access.ACLs, error) {
	if ns := v.live.Load().namespaces[namespace]; ns != nil {
		return ns.StoredACLs(ctx)
	}
	return nil, fmt.Errorf("there is no namespace %s", namespace)
}

func (v gatewayView) TopicID(namespace, logical string) (id [16]byte) {
	g := v.live.Load()
	if ns := g.namespaces[namespace]; ns != nil {
		physical, _ := ns.Config().Topics.Physical(logical) // an illegal name has no id
		id = g.clusters[ns.Config().Cluster.Name].TopicID(physical)
	}
	return id
}

func (v gatewayView) Status() event.Status {
	g := v.live.Load()
	v.mu.Lock()
	status := event.Status{Connections: maps.Clone(v.connsByNamespace), ConnectionLimit: min(g.snapshot.Limits.Connections, v.descriptorRoom(g))}
	v.mu.Unlock()
	status.BufferBytes = v.budget.InUse()
	status.DroppedLogLines = v.wiring.LogQueue.Dropped()

	if g.keyring != nil { // nil while New attaches the observer
		status.Certificates = g.keyring.Validities()
	}
	for _, settings := range g.snapshot.Clusters {
		u := g.clusters[settings.Name]
		if u == nil {
			continue
		}
		_, err := u.Health()
		c := event.ClusterStatus{Name: settings.Name, Up: err == nil}
		c.FailedLookups, c.FailedDials = u.Failures()
		if u.store != nil {
			c.HasStore, c.StoreUp = true, u.store.ACLs.Health() == nil
		}
		for _, node := range u.Nodes() {
			c.Brokers++
			if g.lacksPortFor(settings, node) {
				c.UnmappedBrokers++
			}
		}
		status.Clusters = append(status.Clusters, c)
	}
	return status
}

// lacksPortFor reports whether some listener of a cluster has no address for a broker.
func (g *generation) lacksPortFor(cluster *snapshot.Cluster, node int32) bool {
	for _, l := range g.listeners {
		if l.Cluster.Name != cluster.Name || !l.HasBrokerPorts() {
			continue
		}
		if _, err := g.brokerPort(l, node); err != nil {
			return true
		}
	}
	return false
}

// Activity implements event.Gateway.
func (v gatewayView) Activity(ctx context.Context, namespace string) (activity.Summary, error) {
	g := v.live.Load()
	ns := g.namespaces[namespace]
	if ns == nil || ns.Recorder() == nil {
		return activity.Summary{}, event.ErrNoActivity
	}
	own := v.withViolations(namespace, ns.Recorder().Summary(time.Now()))
	if shared := g.clusters[ns.Config().Cluster.Name].store; shared != nil {
		return shared.Activity.Read(ctx, namespace, v.replica, own)
	}
	return own, nil
}
