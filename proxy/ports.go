package proxy

import (
	"cmp"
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

// route is the listener and the broker that a port serves. It follows from the configuration alone, so every replica
// has the same routes.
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

// bindAll opens the ports that g needs and closes the others. It fails only for a bootstrap address. In that case the
// only ports that it has closed are those with the same number as one that it had to bind.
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
		p.route = wanted[address]
		if p.route == (route{}) {
			s.unbind(address)
		}
	}
	s.bindBrokers(g)
	return nil
}

// bindBrokers opens the missing ports of all known brokers.
func (s *Server) bindBrokers(g *generation) {
	for _, l := range g.listeners {
		for _, node := range g.clusters[l.Cluster.Name].Nodes() {
			s.bindBroker(g, l, node)
		}
	}
}

// bindBroker opens a broker's port on a listener, if it needs one. It reports whether the listener serves the broker,
// and logs once why not.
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
		s.events.log.Error().Err(err).Str("listener", l.Address).Int32("broker", node).
			Msg("a broker cannot be served, so its partitions have no leader here")
	}
	return err == nil
}

// bind opens a port unless it is open, and accepts on it if the server runs.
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
		s.events.log.Info().Str("listener", address).Msg("listening")
	} else {
		s.events.log.Info().Str("listener", r.listener).Int32("broker", r.node).Str("address", address).Msg("serving a broker")
	}
	return nil
}

func (s *Server) unbind(address string) {
	s.ports[address].closed.Store(true)
	_ = s.ports[address].Close() // it is not used again either way
	delete(s.ports, address)
}

// Advertise returns the address at which the client is to reach a broker through the gateway. It opens the port first,
// so that a running server never gives out one that is not bound. It is part of api.Conn.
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
	served := s.bindBroker(g, l, node)
	// A draining replica has closed its ports, but the others serve the same ones.
	servedByOthers := ok && s.phase == draining
	if !served && !servedByOthers {
		return "", 0, false
	}
	return cmp.Or(l.AdvertisedHost, c.localHost), int32(number + shift), true
}

// accept takes connections until the port is closed.
func (s *Server) accept(p *port) {
	for {
		socket, err := p.Accept()
		switch {
		case err == nil:
			s.startConn(p, socket)
		case p.closed.Load(), errors.Is(err, net.ErrClosed):
			return
		default: // out of descriptors, most likely; the connections that are open go on
			s.events.warn("cannot accept connections", event.Client{Listener: p.Addr().String()}, err)
			time.Sleep(50 * time.Millisecond)
		}
	}
}

// startConn serves an accepted socket, or closes it if the server cannot take it. The connection is registered before
// its goroutine starts, so that no reload or drain can miss it.
func (s *Server) startConn(p *port, socket net.Conn) {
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
		s.connsByNamespace[""]++
		s.workers.Add(1) // until deregister
		go c.start()
	}
	s.mu.Unlock()
	if refused != nil {
		_ = socket.Close() // nothing was written, so an error loses nothing
		s.events.Accepted(r.listener)
		s.events.connectionClosed(event.Client{Listener: r.listener, Address: socket.RemoteAddr().String()}, refused)
	}
}
