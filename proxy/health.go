package proxy

import (
	"errors"
	"fmt"
	"time"

	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// Ready is nil when each cluster's brokers are known, some can be mapped, and the ports of those are open. Otherwise it
// says why not, without any broker's address.
func (s *Server) Ready() error {
	s.mu.Lock()
	phase := s.phase
	s.mu.Unlock()
	switch phase {
	case bound:
		return errors.New("not started")
	case draining:
		return errors.New("shutting down")
	case running:
	}
	g := s.live.Load()
	mapped := map[string]int{} // by cluster, over all of its listeners
	for _, l := range g.snapshot.Listeners {
		count, err := s.checkListener(g, l)
		if err != nil {
			return err
		}
		mapped[l.Cluster.Name] += count
	}
	for _, ns := range g.snapshot.Namespaces {
		if u := g.clusters[ns.Cluster.Name]; ns.Access != nil && u.store != nil && !u.store.ACLs.Loaded() {
			return fmt.Errorf("the ACLs in the store of cluster %s have not been read yet; see the log", ns.Cluster.Name)
		}
	}
	for name, count := range mapped {
		if count == 0 {
			return fmt.Errorf("no broker of cluster %s has a port; add their ids, %v, to broker_ports", name, g.clusters[name].Nodes())
		}
	}
	return nil
}

// checkListener returns how many brokers a listener maps, or why it is not ready.
func (s *Server) checkListener(g *generation, l *snapshot.Listener) (mapped int, err error) {
	u := g.clusters[l.Cluster.Name]
	if id, _ := u.Health(); id == "" {
		return 0, fmt.Errorf("the brokers of cluster %s are not known yet", l.Cluster.Name)
	}
	if g.checkServable(l.Cluster.Name) != nil {
		return 0, fmt.Errorf("the namespaces of cluster %s are not proven disjoint from another entry's; see the log", l.Cluster.Name)
	}
	if !l.HasBrokerPorts() {
		return len(u.Nodes()), nil
	}
	for _, node := range u.Nodes() {
		number, err := g.brokerPort(l, node)
		if err != nil {
			continue
		}
		if address := addressOn(l, number); !s.serves(address, route{l.Address, node}) {
			return 0, fmt.Errorf("the port of broker %d, %s, is not open", node, address)
		}
		mapped++
	}
	return mapped, nil
}

// warnOfCertificates logs each listener's certificate that is not valid, or soon will not be.
func (s *Server) warnOfCertificates(now time.Time) {
	for listener, validity := range s.live.Load().keyring.Validities() {
		if warning := validity.Warning(listener, now); warning != "" {
			s.events.log.Warn().Msg(warning)
		}
	}
}
