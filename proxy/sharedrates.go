package proxy

import (
	"context"
	"time"

	"github.com/topicwarden/topicwarden/internal/api"
	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/internal/store"
)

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
