package proxy

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"sync/atomic"

	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// route is the listener and the broker that a port serves. It follows from the configuration and the cluster's brokers
// alone, so every replica has the same routes.
type route struct {
	listener string // its address
	node     int32  // or cluster.AnyBroker
}

// port is a bound address.
type port struct {
	net.Listener
	route          // zero while it serves nothing; changed under both s.binding and s.mu
	accepting bool // s.binding guards it
	// closed ends the accept loop. An embedder's listener need not return net.ErrClosed once it is closed.
	closed atomic.Bool
}

var errOutsideRanges = errors.New("its id is outside the listener's broker_ports; add a range that holds it, or use auto")

// brokerPort returns the port on which a listener without broker_hosts serves a broker, or why there is none.
func (g *generation) brokerPort(l *snapshot.Listener, node int32) (int, error) {
	number, ok := l.BrokerPort(node)
	if !ok {
		return 0, errOutsideRanges
	}
	// Under auto two ids can have one port. The lowest live one keeps it.
	for _, other := range g.clusters[l.Cluster.Name].Nodes() {
		if other == node {
			break
		}
		if taken, _ := l.BrokerPort(other); taken == number {
			return 0, fmt.Errorf("broker %d has its port, %d; give broker_ports.auto another number of ports", other, number)
		}
	}
	return number, nil
}

// addressOn is the address of a port on a listener's interface.
func addressOn(l *snapshot.Listener, number int) string {
	host, _ := splitAddress(l.Address)
	return net.JoinHostPort(host, strconv.Itoa(number))
}

func splitAddress(address string) (host string, port int) {
	host, number, _ := net.SplitHostPort(address) // the loader has checked it
	port, _ = strconv.Atoi(number)
	return host, port
}

// routes returns the routes that g needs by address, and the reason for each live broker that gets none.
func (g *generation) routes() (wanted map[string]route, unserved map[route]error) {
	wanted, unserved = map[string]route{}, map[route]error{}
	for _, l := range g.listeners {
		wanted[l.Address] = route{l.Address, cluster.AnyBroker}
		if !l.HasBrokerPorts() {
			continue
		}
		u := g.clusters[l.Cluster.Name]
		for _, node := range u.AbsentNodes() {
			if number, err := g.brokerPort(l, node); err == nil {
				wanted[addressOn(l, number)] = route{l.Address, node}
			}
		}
		for _, node := range u.Nodes() {
			if number, err := g.brokerPort(l, node); err == nil {
				wanted[addressOn(l, number)] = route{l.Address, node}
			} else {
				unserved[route{l.Address, node}] = err
			}
		}
	}
	return wanted, unserved
}

// serve opens the ports that g needs, makes g live, and closes the other ports. It fails only for a bootstrap address.
// In that case g is not live, and the only ports that it has closed are those with the same number as one that it had
// to bind. The caller holds s.reloading.
func (s *Server) serve(g *generation) error {
	s.binding.Lock()
	defer s.binding.Unlock()
	wanted, unserved := g.routes()
	unwanted := map[int][]string{} // by port number, since a port may be moving to another interface
	for address := range s.ports {
		if wanted[address] == (route{}) {
			_, number := splitAddress(address)
			unwanted[number] = append(unwanted[number], address)
		}
	}
	for address, r := range wanted {
		_, number := splitAddress(address)
		s.unbind(unwanted[number]...)
		if err := s.bind(address, r); err != nil && r.node == cluster.AnyBroker {
			return err
		} else if err != nil {
			unserved[r] = err
		}
	}

	s.mu.Lock()
	for address, p := range s.ports {
		s.setRoute(p, wanted[address])
	}
	s.live.Store(g)
	s.mu.Unlock()

	for _, addresses := range unwanted {
		s.unbind(addresses...)
	}
	s.logUnserved(unserved)
	return nil
}

// logUnserved logs the brokers that have lost their port, or never got one, since the last call.
func (s *Server) logUnserved(unserved map[route]error) {
	logged := s.unserved
	s.unserved = map[route]bool{}
	for r, err := range unserved {
		s.unserved[r] = true
		if !logged[r] {
			s.events.log.Error().Err(err).Str("listener", r.listener).Int32("broker", r.node).
				Msg("a broker cannot be served, so its partitions have no leader here")
		}
	}
}

// bind opens a port unless it is open. The port accepts nothing until setRoute. The caller holds s.binding.
func (s *Server) bind(address string, r route) error {
	if s.ports[address] != nil {
		return nil
	}
	listener, err := s.wiring.Listen(context.Background(), "tcp", address)
	if err != nil {
		return fmt.Errorf("listener %s: %w", r.listener, err)
	}
	s.mu.Lock()
	s.ports[address] = &port{Listener: listener}
	s.mu.Unlock()
	if r.node == cluster.AnyBroker {
		s.events.log.Info().Str("listener", address).Msg("listening")
	} else {
		s.events.log.Info().Str("listener", r.listener).Int32("broker", r.node).Str("address", address).Msg("serving a broker")
	}
	return nil
}

// setRoute says what a port serves, and accepts on it if the server runs. The caller holds s.binding and s.mu.
func (s *Server) setRoute(p *port, r route) {
	p.route = r
	if s.phase == running && !p.accepting {
		p.accepting = true
		s.workers.Go(func() { s.accept(p) })
	}
}

// unbind closes those of the ports that are open. The caller holds s.binding.
func (s *Server) unbind(addresses ...string) {
	for _, address := range addresses {
		if p := s.ports[address]; p != nil {
			p.closed.Store(true)
			_ = p.Close() // it is not used again either way
			s.mu.Lock()
			delete(s.ports, address)
			s.mu.Unlock()
		}
	}
}

var errReloaded = errors.New("the generation is no longer live")

// openRoute makes sure that one of g's routes is served. It waits for no reload unless the port is not open yet.
func (s *Server) openRoute(g *generation, address string, r route) error {
	if s.serves(address, r) {
		return nil
	}
	s.binding.Lock()
	defer s.binding.Unlock()
	switch {
	case s.phase == draining:
		return nil // this replica has closed its ports, but the others serve the same ones
	case s.live.Load() != g:
		return errReloaded
	}
	if err := s.bind(address, r); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.setRoute(s.ports[address], r)
	return nil
}

// serves reports whether a port is open for a route.
func (s *Server) serves(address string, r route) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.ports[address]
	return p != nil && p.route == r
}
