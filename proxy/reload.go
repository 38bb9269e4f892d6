package proxy

import (
	"errors"
	"fmt"

	"github.com/topicwarden/topicwarden/config"
	"github.com/topicwarden/topicwarden/internal/api"
	"github.com/topicwarden/topicwarden/internal/auth"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// Reload puts another configuration in force. With an error nothing has changed. Connections stay up and get the
// new rules with their next request; only those whose listener, namespace, mapping or login is gone are closed.
func (s *Server) Reload(cfg *config.Config) error {
	snap, err := open(cfg)
	if err == nil {
		err = s.install(snap)
	}
	s.journal.Reloaded(err)
	return err
}

func (s *Server) install(snap *snapshot.Snapshot) error {
	s.reloading.Lock()
	defer s.reloading.Unlock()
	before := s.live.Load()
	g, err := s.newGeneration(snap, before)
	if err != nil {
		return err
	}
	if err := s.swap(before, g); err != nil {
		g.eachClusterNotIn(before, (*upstream).close)
		return err
	}
	before.eachClusterNotIn(g, s.retire)
	for _, warning := range snap.Warnings {
		s.journal.log.Warn().Msg(warning)
	}
	s.warnOfIgnoredSettings(snap)
	auth.LogUpstreamPrincipals(snap, s.journal.log)
	return nil
}

// warnOfIgnoredSettings tells an embedder about settings that only the topicwarden command acts on.
func (s *Server) warnOfIgnoredSettings(snap *snapshot.Snapshot) {
	if s.wiring.ServesAdmin {
		return
	}
	if snap.Admin != (snapshot.Admin{}) {
		s.journal.log.Warn().Msg("the admin settings are ignored: an embedded server has no admin port; use proxy.WithRegisterer and Server.Ready")
	}
	if snap.Audit.File != "" || len(snap.Audit.Webhooks) > 0 {
		s.journal.log.Warn().Msg("the audit settings are ignored: an embedded server writes no audit trail; use proxy.WithHooks")
	}
}

func (s *Server) swap(before, g *generation) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.phase == draining {
		return errors.New("proxy: the server is shutting down")
	}
	if err := g.prove(); err != nil {
		return err
	}
	if err := s.bindAll(g); err != nil {
		return errors.Join(err, s.bindAll(before))
	}
	s.live.Store(g)
	s.budget.Resize(g.snapshot.Limits.BufferMemory, g.snapshot.Limits.MaxRequest)
	for _, u := range g.clusters {
		s.watch(u)
	}
	for c := range s.conns {
		if err := c.holds(g); err != nil {
			c.stop(err)
		}
	}
	return nil
}

// holds says whether the connection may stay under g. Any goroutine may ask.
func (c *conn) holds(g *generation) error {
	gone := func(format, name string) error { return event.Fail(event.ConfigChanged, fmt.Errorf(format, name)) }
	l := g.listeners[c.listener]
	if l == nil {
		return gone("listener %s is gone", c.listener)
	}
	if g.clusters[l.Cluster.Name].lineage != c.lineage {
		return gone("listener %s serves another cluster", c.listener)
	}
	if login := c.login.Load(); login != nil {
		if err := login.Revalidate(g.guard.Authenticator(c.listener)); err != nil {
			return event.Fail(event.ConfigChanged, err)
		}
	}
	before := c.tenant.Load()
	if before == nil {
		return nil
	}
	name := before.Config().Name
	now := g.tenants[name]
	if now == nil || now.Config().Cluster != l.Cluster || l.Namespace != nil && l.Namespace.Name != name {
		return gone("namespace %s is gone from this listener", name)
	}
	if !mapsAlike(before, now) {
		return gone("namespace %s maps its names differently", name)
	}
	if upstreamUser(wayIn(l, before)) != upstreamUser(wayIn(l, now)) {
		return gone("namespace %s connects to the brokers as someone else", name)
	}
	return nil
}

func mapsAlike(a, b *api.Namespace) bool {
	x, y := a.Config(), b.Config()
	return x.Topics.Equal(y.Topics) && x.Groups.Equal(y.Groups) && x.TransactionalIDs.Equal(y.TransactionalIDs)
}

// pin moves the connection to the live generation, for the request that it is about to handle.
func (c *conn) pin() error {
	g := c.server.live.Load()
	if g == c.generation {
		return nil
	}
	if err := c.holds(g); err != nil {
		return err
	}
	c.generation, c.gate.door = g, g.guard.Authenticator(c.listener)
	if before := c.tenant.Load(); before != nil {
		c.tenant.Store(g.tenants[before.Config().Name])
	}
	return nil
}

// clusterRefreshed opens the ports of new brokers, and finds clusters that turn out to be one.
func (s *Server) clusterRefreshed() {
	s.mu.Lock()
	defer s.mu.Unlock()
	g := s.live.Load()
	if err := g.prove(); err != nil {
		s.journal.log.Error().Err(err).Msg("these clusters are not served")
		for c := range s.conns {
			if l := g.listeners[c.listener]; l != nil && g.overlaps[l.Cluster.Name] != nil {
				c.stop(event.Fail(event.ConfigChanged, g.overlaps[l.Cluster.Name]))
			}
		}
	}
	s.bindBrokers(g)
}
