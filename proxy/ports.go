package proxy

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// route is where a port leads. It follows from the configuration alone, so every replica has the same routes.
type route struct {
	listener string // its address
	node     int32  // or cluster.AnyBroker
}

// port is a bound address. The server's lock guards its route, and every function of this file that takes a
// generation needs that lock.
type port struct {
	net.Listener
	route
	// closed ends the accept loop. An embedder's listener need not return net.ErrClosed once it is closed.
	closed atomic.Bool
}

// addressOf is where a listener serves a broker that has a port of its own.
func addressOf(l *snapshot.Listener, node int32) (string, bool) {
	number, ok := l.BrokerPort(node)
	host, _ := splitAddress(l.Address)
	return net.JoinHostPort(host, strconv.Itoa(number)), ok
}

func splitAddress(address string) (host string, port int) {
	host, number, _ := net.SplitHostPort(address) // the loader has checked it
	port, _ = strconv.Atoi(number)
	return host, port
}

// bindAll makes the ports those of g. It fails only for a bootstrap address, and then closes no port that was not
// in its way.
func (s *Server) bindAll(g *generation) error {
	wanted := map[string]route{}
	for _, l := range g.listeners {
		wanted[l.Address] = route{l.Address, cluster.AnyBroker}
		for _, node := range g.clusters[l.Cluster.Name].Nodes() {
			if address, ok := addressOf(l, node); ok {
				wanted[address] = route{l.Address, node}
			}
		}
	}
	for _, l := range g.listeners {
		_, number := splitAddress(l.Address)
		for address := range s.ports {
			if _, other := splitAddress(address); other == number && wanted[address] == (route{}) {
				s.unbind(address) // the same port on another interface
			}
		}
		if err := s.bind(l.Address, wanted[l.Address]); err != nil {
			return err
		}
	}
	for address, p := range s.ports {
		if p.route = wanted[address]; p.route == (route{}) {
			s.unbind(address)
		}
	}
	s.bindBrokers(g)
	return nil
}

func (s *Server) bindBrokers(g *generation) {
	for _, l := range g.listeners {
		for _, node := range g.clusters[l.Cluster.Name].Nodes() {
			s.bindBroker(g, l, node)
		}
	}
}

// bindBroker reports whether the listener serves a broker, and logs once why not.
func (s *Server) bindBroker(g *generation, l *snapshot.Listener, node int32) bool {
	if l.BrokerHosts != "" {
		return true
	}
	r := route{l.Address, node}
	address, ok := addressOf(l, node)
	err := errors.New("its id is outside the listener's broker_ports; add a range that holds it")
	if ok {
		err = s.bind(address, r)
	}
	if err != nil && !g.reported[r] && s.phase != draining {
		g.reported[r] = true
		s.journal.log.Error().Err(err).Str("listener", l.Address).Int32("broker", node).
			Msg("a broker cannot be served, so its partitions have no leader here")
	}
	return err == nil
}

func (s *Server) bind(address string, r route) error {
	if s.ports[address] != nil {
		return nil
	}
	if s.phase == draining {
		return net.ErrClosed
	}
	listener, err := s.wiring.Listen(context.Background(), "tcp", address)
	if err != nil {
		return fmt.Errorf("listener %s: %w", r.listener, err)
	}
	p := &port{Listener: listener, route: r}
	s.ports[address] = p
	if s.phase == running {
		s.workers.Go(func() { s.accept(p) })
	}
	if r.node == cluster.AnyBroker {
		s.journal.log.Info().Str("listener", address).Msg("listening")
	} else {
		s.journal.log.Info().Str("listener", r.listener).Int32("broker", r.node).Str("address", address).Msg("serving a broker")
	}
	return nil
}

func (s *Server) unbind(address string) {
	s.ports[address].closed.Store(true)
	_ = s.ports[address].Close() // it is not used again either way
	delete(s.ports, address)
}

// Advertise never gives out a port that is not bound.
func (c *conn) Advertise(node int32) (host string, port int32, ok bool) {
	s := c.server
	s.mu.Lock()
	defer s.mu.Unlock()
	g := s.live.Load()
	l := g.listeners[c.listener]
	if l == nil {
		return "", 0, false
	}
	_, own := splitAddress(l.Address)
	shift := 0
	if l.AdvertisedPort != 0 {
		shift = l.AdvertisedPort - own
	}
	if l.BrokerHosts != "" {
		return strings.ReplaceAll(l.BrokerHosts, "{id}", strconv.Itoa(int(node))), int32(own + shift), true
	}
	number, ok := l.BrokerPort(node)
	// A draining replica has closed its ports, but the others serve the same ones.
	if !s.bindBroker(g, l, node) && (!ok || s.phase != draining) {
		return "", 0, false
	}
	if host = l.AdvertisedHost; host == "" {
		host = c.localHost
	}
	return host, int32(number + shift), true
}

// accept runs until the port is closed.
func (s *Server) accept(p *port) {
	for {
		socket, err := p.Accept()
		switch {
		case err == nil:
			s.admit(p, socket)
		case p.closed.Load(), errors.Is(err, net.ErrClosed):
			return
		default: // out of descriptors, most likely; the connections that are open go on
			s.journal.trouble("cannot accept connections", event.Client{Listener: p.Addr().String()}, err)
			time.Sleep(50 * time.Millisecond)
		}
	}
}

// admit tracks a connection from the moment that it is accepted, so that no reload or drain can miss it.
func (s *Server) admit(p *port, socket net.Conn) {
	s.mu.Lock()
	g, r := s.live.Load(), p.route
	var refused error
	switch limit := g.snapshot.Limits.Connections; {
	case s.phase == draining:
		refused = event.Fail(event.Shutdown, nil)
	case g.listeners[r.listener] == nil:
		refused = event.Fail(event.ConfigChanged, nil)
	case len(s.conns) >= limit:
		refused = event.Fail(event.TooManyConnections, fmt.Errorf("limits.connections is %d", limit))
	default:
		c := s.newConn(g, r, socket)
		s.conns[c] = struct{}{}
		s.members[""]++
		s.workers.Add(1) // until forget
		go c.open()
	}
	s.mu.Unlock()
	if refused != nil {
		_ = socket.Close() // nothing was said on it
		s.journal.Accepted(r.listener)
		s.journal.closed(event.Client{Listener: r.listener, Address: socket.RemoteAddr().String()}, refused)
	}
}
