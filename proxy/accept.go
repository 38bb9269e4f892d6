package proxy

import (
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// reservedDescriptors are kept from clients: for the admin port, the audit file, webhooks, files that are read at a
// reload, and the 64 that splicing takes.
const reservedDescriptors = 192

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
	open := len(s.conns) + int(s.http.open.Load())
	var refused error
	switch limit := g.snapshot.Limits.Connections; {
	case s.phase == draining:
		refused = event.Fail(event.Shutdown, nil)
	case g.listeners[r.listener] == nil:
		refused = event.Fail(event.ConfigChanged, nil)
	case open >= limit:
		refused = event.Fail(event.TooManyConnections, fmt.Errorf("limits.connections is %d", limit))
	case open >= s.descriptorRoom(g):
		refused = event.Fail(event.TooManyConnections, fmt.Errorf("the limit of %d open files has room for no more; raise it", g.openFiles))
	case g.listeners[r.listener].Protocol != snapshot.Kafka && s.http.open.Load() >= maxHTTPConns:
		refused = event.Fail(event.TooManyConnections, fmt.Errorf("the HTTP listeners have the %d connections that they may", maxHTTPConns))
	case g.listeners[r.listener].Protocol != snapshot.Kafka:
		s.startHTTP(g.keyring.Authenticator(r.listener), r.listener, socket)
	default:
		c := s.newConn(g, r, socket)
		s.conns[c] = struct{}{}
		s.connsByNamespace[""]++
		s.workers.Add(1) // until deregister
		go c.start()
	}
	s.mu.Unlock()
	if refused != nil {
		resetOnClose(socket, true)
		_ = socket.Close() // nothing was written, so an error loses nothing
		s.events.Accepted(r.listener)
		s.events.connectionClosed(event.Client{Listener: r.listener, Address: socket.RemoteAddr().String()}, refused)
	}
}

// descriptorRoom is how many connections the process's limit on open files allows. Each takes two descriptors, and each
// port takes one and leads to a broker that the gateway's own client may connect to. The caller holds the server's lock.
func (s *Server) descriptorRoom(g *generation) int {
	return max(1, (g.openFiles-min(reservedDescriptors, g.openFiles/2))/2-len(s.ports))
}

// warnOfFewDescriptors warns if the limit on open files allows fewer connections than limits.connections.
func (s *Server) warnOfFewDescriptors(g *generation) {
	s.mu.Lock()
	room := s.descriptorRoom(g)
	s.mu.Unlock()
	if limit := g.snapshot.Limits.Connections; room < limit {
		s.events.log.Warn().Int("open_files", g.openFiles).Int("connections", room).
			Msgf("the limit on open files allows fewer connections than limits.connections, %d; lower that, or raise ulimit -n to %d",
				limit, g.openFiles+2*(limit-room)+reservedDescriptors)
	}
}
