package proxy

import (
	"context"
	"encoding/json"
	"time"

	"github.com/topicwarden/topicwarden/internal/activity"
	"github.com/topicwarden/topicwarden/internal/api"
	"github.com/topicwarden/topicwarden/internal/cluster"
)

// This file writes a replica's activity to the store. No request waits for it.

const (
	// activityEvery is how often what has changed is written. A replica that is killed loses that much.
	activityEvery = 10 * time.Second
	// lastWriteTimeout bounds the write of activity at shutdown.
	lastWriteTimeout = 2 * time.Second
)

// namespacesOn returns the live namespaces of a cluster.
func (s *Server) namespacesOn(u *upstreamCluster) (on []*api.Namespace) {
	for _, ns := range s.live.Load().namespaces {
		if ns.Config().Cluster.Name == u.Config().Name {
			on = append(on, ns)
		}
	}
	return on
}

// publishActivity writes this replica's activity to a cluster's store until ctx ends.
func (s *Server) publishActivity(ctx context.Context, u *upstreamCluster) {
	ticker := time.NewTicker(activityEvery)
	defer ticker.Stop()
	var lastWhole time.Time
	failing := false
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		whole := failing || time.Since(lastWhole) >= activity.LastSeenEvery
		if whole {
			lastWhole = time.Now()
		}
		err := s.writeActivity(ctx, u, whole, cluster.LookupTimeout)
		if err != nil && !failing && ctx.Err() == nil {
			s.events.log.Warn().Err(err).Msg("activity cannot be written to the store; it is kept, and tried again")
		}
		failing = err != nil
	}
}

// writeActivity writes each namespace's usage, and its clients if whole is set or they have changed.
func (s *Server) writeActivity(ctx context.Context, u *upstreamCluster, whole bool, timeout time.Duration) error {
	batch, now := u.store.Activity.NewBatch(s.replica), time.Now()
	for _, ns := range s.namespacesOn(u) {
		name, recorder := ns.Config().Name, ns.Recorder()
		if recorder == nil { // a reload has just taken the store away
			continue
		}
		batch.AddUsage(name, s.withViolations(name, recorder.Usage(now)))
		if changed := recorder.TakeChanged(); changed || whole {
			batch.AddClients(name, recorder.Summary(now).Clients)
		}
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	return batch.Write(ctx)
}

// writeLastActivity writes what a replica that has drained has not written yet.
func (s *Server) writeLastActivity(u *upstreamCluster) {
	if _, down := u.Health(); u.store == nil || down != nil {
		return
	}
	if err := s.writeActivity(context.Background(), u, true, lastWriteTimeout); err != nil {
		s.events.log.Warn().Err(err).Msg("the last activity could not be written to the store")
	}
}

func (s *Server) withViolations(namespace string, summary activity.Summary) activity.Summary {
	if s.wiring.Violations == nil {
		return summary
	}
	if recent := s.wiring.Violations(namespace); recent != nil {
		summary.Violations = []json.RawMessage{recent}
	}
	return summary
}
