// Package proxy runs the gateway: it listens for Kafka clients, and stands between each of them and a broker.
//
// An embedder loads a configuration with package config, and runs a [Server]. The settings under admin, audit and
// log belong to the topicwarden command. A Server ignores them, and logs a warning if admin or audit is set; use
// [WithRegisterer], [WithHooks] and [WithLogger] in their place.
package proxy

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/topicwarden/topicwarden/config"
	"github.com/topicwarden/topicwarden/internal/api"
	"github.com/topicwarden/topicwarden/internal/auth"
	"github.com/topicwarden/topicwarden/internal/brokerauth"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/metrics"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/wire"
)

// Server is a gateway. Its methods are safe for concurrent use.
type Server struct {
	wiring       event.Wiring
	events       *eventLog
	metrics      *metrics.Metrics // nil without WithRegisterer
	table        *api.Table
	budget       *wire.Budget
	loginBackoff auth.LoginBackoff
	iamDials     brokerauth.Pacer
	listings     listingGroups
	http         *httpServer
	spareListing spareListing
	epoch        time.Time // what uptime counts from
	replica      string    // names this run of this replica in the store

	ticks atomic.Uint32 // calls of runPeriodicTasks
	live  atomic.Pointer[generation]
	// reloading is held through a whole reload, and no request takes it. It is locked first.
	reloading sync.Mutex
	origins   int // the last upstreamCluster.origin; reloading guards it
	// binding is held while ports open and close. A request takes it only for a port that is not open. It is locked
	// before mu.
	binding  sync.Mutex
	unserved map[route]bool // brokers for which the lack of a port has been logged; binding guards it
	// workers are the goroutines that accept, refresh clusters and serve connections.
	workers sync.WaitGroup

	used      atomic.Bool // Run or Close has been called; the first of them drains
	closeOnce sync.Once
	closing   chan struct{} // closed by Close
	drained   chan struct{} // closed when the last connection has gone
	stopped   chan struct{} // closed when everything has been released

	// mu is for short work only, since requests take it.
	mu               sync.Mutex
	phase            phase            // changed under all three locks
	ports            map[string]*port // by the address that they are bound to; changed under binding too
	conns            map[*conn]struct{}
	connsByNamespace map[string]int // open connections; "" counts those that have no namespace yet
	connsByPrincipal map[principal]int
}

// phase is where a server is in its life: bound by New, running in Run, and then draining for good.
type phase uint8

const (
	bound phase = iota
	running
	draining
)

// New binds the listeners' bootstrap addresses. It does not need Kafka to be up. Clients that connect before
// [Server.Run] wait. Run or [Server.Close] must follow, to release the addresses.
func New(cfg *config.Config, options ...Option) (*Server, error) {
	snap, err := snapshotOf(cfg)
	if err != nil {
		return nil, err
	}
	s := &Server{
		wiring: applyOptions(options), table: api.NewTable(), epoch: time.Now(), replica: rand.Text(), http: newHTTPServer(),
		budget:  wire.NewBudget(snap.Limits.BufferMemory, snap.Limits.MaxRequest),
		closing: make(chan struct{}), drained: make(chan struct{}), stopped: make(chan struct{}),
		ports: map[string]*port{}, conns: map[*conn]struct{}{}, connsByNamespace: map[string]int{}, connsByPrincipal: map[principal]int{},
	}
	defer s.wiring.LogQueue.Flush()
	if s.wiring.Registerer != nil {
		s.metrics = metrics.New()
		s.wiring.Observer = event.Tee(s.wiring.Observer, s.metrics)
	}
	s.events = newEventLog(s.wiring)
	s.live.Store(&generation{snapshot: snap})
	s.events.Attach(gatewayView{s})
	if err := s.registerMetrics(); err != nil {
		return nil, err
	}
	if err := s.applySnapshot(snap); err != nil {
		s.unregisterMetrics()
		return nil, err
	}
	return s, nil
}

func (s *Server) registerMetrics() error {
	if s.metrics == nil {
		return nil
	}
	if err := s.wiring.Registerer.Register(s.metrics.Registry); err != nil {
		return fmt.Errorf("proxy: registering the topicwarden_* metrics: %w", err)
	}
	return nil
}

// unregisterMetrics may be called only once, and only if registerMetrics worked: a registry tells collectors apart by
// their metrics' names, so any other call could remove another server's.
func (s *Server) unregisterMetrics() {
	if s.metrics != nil {
		s.wiring.Registerer.Unregister(s.metrics.Registry)
	}
}

// snapshotOf returns the compiled settings inside a Config.
func snapshotOf(cfg *config.Config) (*snapshot.Snapshot, error) {
	snap := snapshot.Open((*snapshot.Sealed)(cfg))
	if snap == nil || snap.WithoutSecrets {
		return nil, errors.New("proxy: the configuration must come from config.Load or config.Parse")
	}
	return snap, nil
}

// Run serves until ctx ends or [Server.Close] is called. It then drains: it stops listening, gives the requests in
// flight limits.drain_timeout to finish, and returns nil once every connection and goroutine is gone. A Server runs
// once: Run returns an error if Run or Close was called before.
func (s *Server) Run(ctx context.Context) error {
	first := s.used.CompareAndSwap(false, true)
	if !first {
		return errors.New("proxy: the server has already run or been closed")
	}
	s.start()
	s.serveUntilStopped(ctx)
	s.drain()
	return nil
}

// Close stops the server as the end of Run's context does, and returns when it has drained and released its ports,
// its connections to the brokers and its metrics. It may be called before, during or after [Server.Run], and more
// than once. The error is always nil.
func (s *Server) Close() error {
	s.closeOnce.Do(func() { close(s.closing) })
	first := s.used.CompareAndSwap(false, true)
	if first {
		s.drain()
	}
	<-s.stopped
	return nil
}

// serveUntilStopped does the periodic work until ctx ends or Close is called.
func (s *Server) serveUntilStopped(ctx context.Context) {
	ticker := time.NewTicker(wire.ReclaimEvery)
	defer ticker.Stop()
	hourly := time.Tick(time.Hour)
	var sample <-chan time.Time
	if s.metrics != nil {
		sample = time.Tick(metrics.SampleEvery)
	}
	for {
		select {
		case <-ticker.C:
			s.runPeriodicTasks()
		case now := <-hourly:
			s.warnOfCertificates(now)
		case now := <-sample:
			s.metrics.Sample(now)
		case <-ctx.Done():
			return
		case <-s.closing:
			return
		}
	}
}

// start begins to refresh the clusters and to accept connections.
func (s *Server) start() {
	s.reloading.Lock()
	defer s.reloading.Unlock()
	s.enter(running)
	g := s.live.Load()
	for _, u := range g.clusters {
		s.startRefreshing(u)
	}
	_ = s.serve(g) // it fails only for a bootstrap address, and New has bound those
}

// enter moves the server to a phase. The caller holds s.reloading.
func (s *Server) enter(next phase) {
	s.binding.Lock()
	defer s.binding.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.phase = next
}

// runPeriodicTasks frees unused buffers, flushes the log and closes idle connections, so that no request has to set a
// timer.
func (s *Server) runPeriodicTasks() {
	s.ticks.Add(1)
	s.budget.Reclaim()
	s.events.flushIfDue()
	now, idle := s.uptime(), s.live.Load().snapshot.Limits.IdleTimeout
	s.mu.Lock()
	defer s.mu.Unlock()
	for c := range s.conns {
		c.checkProgress(now, idle)
	}
}

// openConns returns the connections of this moment, for work that is too long for the server's lock.
func (s *Server) openConns() []*conn {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.AppendSeq(make([]*conn, 0, len(s.conns)), maps.Keys(s.conns))
}

// uptime is the monotonic clock that connections measure with.
func (s *Server) uptime() time.Duration { return time.Since(s.epoch) }

// connCount counts the connections that have not finished closing.
func (s *Server) connCount() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.conns)
}
