// Package proxy runs the gateway: it listens for Kafka clients, and stands between each of them and a broker.
//
// An embedder loads a configuration with package config, and runs a [Server]. The settings under admin, audit and
// log belong to the topicwarden command; a Server does not read them.
package proxy

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/topicwarden/topicwarden/config"
	"github.com/topicwarden/topicwarden/internal/api"
	"github.com/topicwarden/topicwarden/internal/auth"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/wire"
)

// Server is a gateway. Its methods are safe for concurrent use.
type Server struct {
	journal *journal
	table   *api.Table
	budget  *wire.Budget
	brake   auth.LoginBackoff
	epoch   time.Time // what clock counts from

	ticks atomic.Uint32 // calls of tend
	live  atomic.Pointer[generation]
	// reloading is held through a whole reload, and before mu.
	reloading sync.Mutex
	// workers are the goroutines that accept, watch clusters and serve connections.
	workers sync.WaitGroup
	drained chan struct{} // closed when the last connection has gone

	mu      sync.Mutex
	phase   phase
	ports   map[string]*port // by the address that they are bound to
	conns   map[*conn]struct{}
	members map[string]int // connections by namespace
}

type phase uint8

const (
	bound phase = iota
	running
	draining
)

// Option changes how [New] builds a Server.
type Option func(*event.Wiring)

// WithLogger has refusals, closed connections and changes in the clusters logged. The default is silence.
func WithLogger(log zerolog.Logger) Option {
	return func(w *event.Wiring) { w.Log = log }
}

// New binds the listeners' bootstrap addresses. It does not need Kafka to be up. [Server.Run] must follow, since
// that is what releases them; clients that connect before it wait.
func New(cfg *config.Config, options ...Option) (*Server, error) {
	snap, err := open(cfg)
	if err != nil {
		return nil, err
	}
	wiring := event.Wiring{Log: zerolog.Nop(), Observer: event.NopObserver{}}
	for _, option := range options {
		option(&wiring)
	}
	s := &Server{
		journal: newJournal(wiring), table: api.NewTable(), epoch: time.Now(), drained: make(chan struct{}),
		budget: wire.NewBudget(snap.Limits.BufferMemory, snap.Limits.MaxRequest),
		ports:  map[string]*port{}, conns: map[*conn]struct{}{}, members: map[string]int{},
	}
	s.live.Store(&generation{snapshot: snap})
	s.journal.Attach(view{s})
	if err := s.install(snap); err != nil {
		return nil, err
	}
	return s, nil
}

func open(cfg *config.Config) (*snapshot.Snapshot, error) {
	snap := snapshot.Open((*snapshot.Sealed)(cfg))
	if snap == nil {
		return nil, errors.New("proxy: the configuration must come from config.Load or config.Parse")
	}
	return snap, nil
}

// Run serves until ctx ends. It then drains: it stops listening, gives the requests in flight limits.drain_timeout
// to finish, and returns once every connection and goroutine is gone. A Server runs once.
func (s *Server) Run(ctx context.Context) error {
	if err := s.start(); err != nil {
		return err
	}
	ticker := time.NewTicker(wire.ReclaimEvery)
	defer ticker.Stop()
	for ctx.Err() == nil {
		select {
		case <-ticker.C:
			s.tend()
		case <-ctx.Done():
		}
	}
	s.drain(ticker.C)
	return nil
}

func (s *Server) start() error {
	s.reloading.Lock()
	defer s.reloading.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.phase != bound {
		return errors.New("proxy: the server has already run")
	}
	s.phase = running
	for _, u := range s.live.Load().clusters {
		s.watch(u)
	}
	for _, p := range s.ports {
		s.workers.Go(func() { s.accept(p) })
	}
	return nil
}

// tend does the server's periodic work, so that no request has to set a timer.
func (s *Server) tend() {
	s.ticks.Add(1)
	s.budget.Reclaim()
	s.journal.tend()
	now, idle := s.clock(), s.live.Load().snapshot.Limits.IdleTimeout
	s.mu.Lock()
	defer s.mu.Unlock()
	for c := range s.conns {
		c.checkProgress(now, idle)
	}
}

func (s *Server) clock() time.Duration { return time.Since(s.epoch) }

// open counts the connections that have not finished closing.
func (s *Server) open() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.conns)
}
