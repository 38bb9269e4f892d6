package proxy

import (
	"errors"
	"fmt"

	"github.com/topicwarden/topicwarden/config"
	"github.com/topicwarden/topicwarden/internal/api"
	"github.com/topicwarden/topicwarden/internal/auth"
	"github.com/topicwarden/topicwarden/internal/diff"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// Reload puts another configuration in force. With an error nothing has changed. Connections stay up and get the
// new rules with their next request; only those whose listener, namespace, mapping or login is gone are closed.
func (s *Server) Reload(cfg *config.Config) error {
	before := s.live.Load().snapshot
	snap, err := snapshotOf(cfg)
	if err == nil {
		err = s.applySnapshot(snap)
	}
	if err == nil && !s.wiring.ServesAdmin { // The command logs this itself, and audits it too.
		diff.Compare(before, snap).Report().LogReload(s.events.log, snap.Hash)
	}
	s.events.Reloaded(err)
	s.wiring.LogQueue.Flush()
	return err
}

// applySnapshot builds a generation from snap and makes it the live one. With an error nothing has changed.
func (s *Server) applySnapshot(snap *snapshot.Snapshot) error {
	s.reloading.Lock()
	defer s.reloading.Unlock()
	before := s.live.Load()
	keyring, err := auth.NewKeyring(snap, before.keyring, s.events.log)
	if err != nil {
		return err
	}
	g, err := s.newGeneration(snap, keyring, before)
	if err != nil {
		return err
	}
	if err := g.checkOverlaps(); err != nil {
		g.eachClusterNotIn(before, (*upstreamCluster).close)
		return err
	}
	if err := s.swap(before, g); err != nil {
		return err
	}
	for _, warning := range snap.Warnings {
		s.events.log.Warn().Msg(warning)
	}
	s.warnOfIgnoredSettings(snap)
	s.warnOfFewDescriptors(g)
	if before.clusters == nil { // A reload's summary says where they change.
		auth.LogUpstreamPrincipals(snap, s.events.log)
	}
	return nil
}

// warnOfIgnoredSettings tells an embedder about settings that only the topicwarden command acts on.
func (s *Server) warnOfIgnoredSettings(snap *snapshot.Snapshot) {
	if s.wiring.ServesAdmin {
		return
	}
	if snap.Admin != (snapshot.Admin{}) {
		s.events.log.Warn().Msg("the admin settings are ignored: an embedded server has no admin port; use proxy.WithRegisterer and Server.Ready")
	}
	if snap.Audit.File != "" || len(snap.Audit.Webhooks) > 0 {
		s.events.log.Warn().Msg("the audit settings are ignored: an embedded server writes no audit trail; use proxy.WithHooks")
	}
}

// swap makes g live in place of before, and stops the connections that are not valid under it. Requests go on
// meanwhile: each checks its own connection against the generation that it finds. The caller holds s.reloading.
func (s *Server) swap(before, g *generation) error {
	if s.phase == draining {
		g.eachClusterNotIn(before, (*upstreamCluster).close)
		return errors.New("proxy: the server is shutting down")
	}
	if err := s.serve(g); err != nil {
		g.eachClusterNotIn(before, (*upstreamCluster).close)
		return errors.Join(err, s.serve(before))
	}
	before.eachClusterNotIn(g, s.closeLater)
	before.keyring.Retire(g.keyring)
	s.budget.Resize(g.snapshot.Limits.BufferMemory, g.snapshot.Limits.MaxRequest)
	for _, u := range g.clusters {
		s.startRefreshing(u)
	}
	for _, c := range s.openConns() {
		if err := c.checkStillValid(g); err != nil {
			c.stop(err)
		}
	}
	return nil
}

// checkStillValid returns nil if the connection may stay open under g, and otherwise the reason to close it. Any
// goroutine may call it.
func (c *conn) checkStillValid(g *generation) error {
	gone := func(format, name string) error { return event.Fail(event.ConfigChanged, fmt.Errorf(format, name)) }
	l := g.listeners[c.listener]
	if l == nil || l.Protocol != snapshot.Kafka {
		return gone("listener %s is gone", c.listener)
	}
	if g.clusters[l.Cluster.Name].origin != c.clusterOrigin {
		return gone("listener %s serves another cluster", c.listener)
	}
	if login := c.login.Load(); login != nil {
		err := login.Revalidate(g.keyring.Authenticator(c.listener))
		if refusal, ok := errors.AsType[*auth.Refusal](err); ok && refusal.Rule == auth.BlockedPrincipal {
			return event.Fail(event.Blocked, err)
		}
		if err != nil {
			return event.Fail(event.ConfigChanged, err)
		}
	}
	before := c.namespace.Load()
	if before == nil {
		return nil
	}
	name := before.Config().Name
	now := g.namespaces[name]
	if now == nil || now.Config().Cluster != l.Cluster || l.Namespace != nil && l.Namespace.Name != name {
		return gone("namespace %s is gone from this listener", name)
	}
	if !sameMapping(before, now) {
		return gone("namespace %s maps its names differently", name)
	}
	if identityOf(upstreamSettings(l, before)) != identityOf(upstreamSettings(l, now)) {
		return gone("namespace %s connects to the brokers as someone else", name)
	}
	return c.checkClientID(now)
}

func sameMapping(a, b *api.Namespace) bool {
	x, y := a.Config(), b.Config()
	return x.Topics.Equal(y.Topics) && x.Groups.Equal(y.Groups) && x.TransactionalIDs.Equal(y.TransactionalIDs)
}

// useLiveGeneration moves the connection to the live generation, for the request that it is about to handle. It fails
// if the connection is not valid there.
func (c *conn) useLiveGeneration() error {
	g := c.server.live.Load()
	if g == c.generation {
		return nil
	}
	if err := c.checkStillValid(g); err != nil {
		return err
	}
	c.generation, c.loginState.authenticator = g, g.keyring.Authenticator(c.listener)
	if before := c.namespace.Load(); before != nil {
		c.namespace.Store(g.namespaces[before.Config().Name])
	}
	return nil
}

// clusterRefreshed runs after each refresh of a cluster. It follows a cluster to its successor, brings the brokers'
// ports up to date, and stops serving entries that turn out to be one cluster with overlapping namespaces.
func (s *Server) clusterRefreshed() {
	s.reloading.Lock()
	defer s.reloading.Unlock()
	if s.phase == draining {
		return
	}
	if err := s.followSuccessors(); err != nil {
		s.events.log.Error().Err(err).Msg("the cluster that has taken another's place cannot be served yet")
	}
	g := s.live.Load()
	if err := g.checkOverlaps(); err != nil {
		s.events.log.Error().Err(err).Msg("these clusters are not served")
		overlaps := *g.overlaps.Load()
		for _, c := range s.openConns() {
			if l := g.listeners[c.listener]; l != nil && overlaps[l.Cluster.Name] != nil {
				c.stop(event.Fail(event.ConfigChanged, overlaps[l.Cluster.Name]))
			}
		}
	}
	_ = s.serve(g) // it fails only for a bootstrap address, and those are bound
}

// followSuccessors gives each cluster whose bootstrap addresses lead to another a new start, under the same
// configuration: its connections close, all that was known of it is dropped, and disjointness is proven again.
func (s *Server) followSuccessors() error {
	before := s.live.Load()
	for _, u := range before.clusters {
		if u.Successor() == nil {
			continue
		}
		g, err := s.newGeneration(before.snapshot, before.keyring, before)
		if err != nil {
			return err
		}
		return s.swap(before, g)
	}
	return nil
}
