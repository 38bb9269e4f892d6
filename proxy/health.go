package proxy

import (
	"errors"
	"fmt"
	"maps"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// Ready is nil when the brokers are known and the ports of those that can be mapped are open. Otherwise it says why
// not, without any broker's address.
func (s *Server) Ready() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch s.phase {
	case bound:
		return errors.New("not started")
	case draining:
		return errors.New("shutting down")
	case running:
	}
	g := s.live.Load()
	for _, l := range g.snapshot.Listeners {
		u := g.clusters[l.Cluster.Name]
		if id, _ := u.Health(); id == "" {
			return fmt.Errorf("the brokers of cluster %s are not known yet", l.Cluster.Name)
		}
		if g.checkServable(l.Cluster.Name) != nil {
			return fmt.Errorf("the namespaces of cluster %s are not proven disjoint from another entry's; see the log", l.Cluster.Name)
		}
		for _, node := range u.Nodes() {
			if address, ok := addressOf(l, node); ok && s.ports[address] == nil {
				return fmt.Errorf("the port of broker %d, %s, is not open", node, address)
			}
		}
	}
	return nil
}

// gatewayView is the server as an event.Gateway, for its observer. It keeps those methods out of Server's public API.
type gatewayView struct{ *Server }

func (v gatewayView) Snapshot() *snapshot.Snapshot { return v.live.Load().snapshot }

func (v gatewayView) Client(cluster string) *kgo.Client {
	if u := v.live.Load().clusters[cluster]; u != nil {
		return u.Client()
	}
	return nil
}

func (v gatewayView) Status() event.Status {
	v.mu.Lock()
	status := event.Status{Connections: maps.Clone(v.connsByNamespace)}
	v.mu.Unlock()
	status.BufferBytes = v.budget.InUse()
	status.DroppedLogLines = v.wiring.LogQueue.Dropped()

	g := v.live.Load()
	for _, settings := range g.snapshot.Clusters {
		u := g.clusters[settings.Name]
		if u == nil {
			continue
		}
		_, err := u.Health()
		c := event.ClusterStatus{Name: settings.Name, Up: err == nil}
		c.FailedLookups, c.FailedDials = u.Failures()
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
		if _, ok := l.BrokerPort(node); l.Cluster == cluster && l.BrokerHosts == "" && !ok {
			return true
		}
	}
	return false
}
