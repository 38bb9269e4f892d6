package proxy

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/wire"
)

// drainGrace is how long a draining connection still takes requests. A client would not resend those with acks=0 that
// are already on their way.
const drainGrace = 100 * time.Millisecond

// drain stops the server and releases all that it has. It runs once.
func (s *Server) drain() {
	defer close(s.stopped)
	s.reloading.Lock()
	s.enter(draining)
	s.binding.Lock()
	s.unbind(slices.Collect(maps.Keys(s.ports))...)
	s.binding.Unlock()
	conns := s.openConns()
	for _, c := range conns {
		c.stopAfter(drainGrace, event.Fail(event.Shutdown, nil))
	}
	s.events.log.Info().Int("connections", len(conns)).Msg("draining")
	s.reloading.Unlock()

	g := s.live.Load()
	httpDeadline, cancel := context.WithTimeout(context.Background(), g.snapshot.Limits.DrainTimeout)
	defer cancel()
	s.workers.Go(func() { s.http.stop(httpDeadline) })
	deadline := time.NewTimer(g.snapshot.Limits.DrainTimeout)
	defer deadline.Stop()
	poll := time.NewTicker(10 * time.Millisecond)
	defer poll.Stop()
	periodic := time.NewTicker(wire.ReclaimEvery)
	defer periodic.Stop()
	for s.connCount() > 0 {
		select {
		case <-poll.C:
		case <-periodic.C:
			s.runPeriodicTasks()
		case <-deadline.C:
			s.abortAll()
		}
	}

	close(s.drained)
	for _, u := range g.clusters {
		s.writeLastActivity(u)
		u.close()
	}
	g.keyring.Retire(nil)
	s.workers.Wait()
	s.budget.Close()
	s.events.flush()
	s.wiring.LogQueue.Flush()
	s.unregisterMetrics()
}

// abortAll closes the connections that are still open when limits.drain_timeout has passed.
func (s *Server) abortAll() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.events.log.Warn().Int("connections", len(s.conns)).Msg("limits.drain_timeout has passed; closing the rest")
	for c := range s.conns {
		c.abort(event.Fail(event.Shutdown, nil))
	}
}
