package proxy

import (
	"context"
	"encoding/json"
	"time"

	"github.com/topicwarden/topicwarden/internal/activity"
	"github.com/topicwarden/topicwarden/internal/api"
	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/store"
)

// This file is what a replica tells the others through the store, and learns from them. No request waits for it.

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

// Activity implements event.Gateway.
func (v gatewayView) Activity(ctx context.Context, namespace string) (activity.Summary, error) {
	g := v.live.Load()
	ns := g.namespaces[namespace]
	if ns == nil || ns.Recorder() == nil {
		return activity.Summary{}, event.ErrNoActivity
	}
	own := v.withViolations(namespace, ns.Recorder().Summary(time.Now()))
	if shared := g.clusters[ns.Config().Cluster.Name].store; shared != nil {
		return shared.Activity.Read(ctx, namespace, v.replica, own)
	}
	return own, nil
}

// shareRates exchanges demands with the other replicas until ctx ends. While that fails, the last shares hold.
func (s *Server) shareRates(ctx context.Context, u *upstreamCluster) {
	const failuresToWarn = 3 // the first always fails, since it only starts the reading
	last, failures := time.Now(), 0
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(store.DemandEvery): // a ticker would start the next exchange right after a slow one
		}
		now := time.Now()
		err := s.exchangeDemands(ctx, u, now.Sub(last), now)
		if failures++; err == nil {
			failures = 0
		} else if failures == failuresToWarn && ctx.Err() == nil {
			s.events.log.Warn().Err(err).Msg("rates cannot be shared with the other replicas; the last shares hold")
		}
		last = now
	}
}

func (s *Server) exchangeDemands(ctx context.Context, u *upstreamCluster, elapsed time.Duration, now time.Time) error {
	var sharing []*api.Namespace
	own := map[string]store.Demand{}
	for _, ns := range s.namespacesOn(u) {
		if !ns.Config().SharedRates {
			continue
		}
		sharing = append(sharing, ns)
		if demand := ns.TakeDemand(elapsed, now); demand != (store.Demand{}) {
			own[ns.Config().Name] = demand
		}
	}
	if len(sharing) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, cluster.LookupTimeout)
	defer cancel()
	others, err := u.store.Rates.Exchange(ctx, s.replica, own)
	if err != nil {
		return err
	}
	for _, ns := range sharing {
		ns.ShareRates(others)
	}
	return nil
}
