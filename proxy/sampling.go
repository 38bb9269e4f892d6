package proxy

import (
	"context"
	"time"

	"github.com/topicwarden/topicwarden/internal/report"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

const (
	firstSampleAfter = 5 * time.Second
	sampleEvery      = time.Hour
	// sampleTimeout bounds one sample, and is the wait before another if the topics could not be listed.
	sampleTimeout = time.Minute
)

// sampleStorage records what a cluster holds for each namespace, until ctx ends.
func (s *Server) sampleStorage(ctx context.Context, u *upstreamCluster) {
	warned := false
	for wait := firstSampleAfter; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
		listed, err := s.sampleOnce(ctx, u)
		if err != nil && !warned && ctx.Err() == nil {
			s.events.log.Warn().Err(err).Str("cluster", u.Config().Name).Msg("storage cannot be measured, so usage will lack it")
		}
		warned, wait = err != nil, sampleTimeout
		if listed {
			wait = sampleEvery
		}
	}
}

// sampleOnce measures each namespace's storage, and reports whether the topics could be listed. It uses a client of its
// own, so that no look-up waits behind its listings.
func (s *Server) sampleOnce(ctx context.Context, u *upstreamCluster) (listed bool, err error) {
	var namespaces []*snapshot.Namespace
	served := s.namespacesOn(u)
	for _, ns := range served {
		if ns.Recorder() != nil {
			namespaces = append(namespaces, ns.Config())
		}
	}
	if _, down := u.Health(); len(namespaces) == 0 || down != nil { // an outage is logged already
		return false, nil
	}
	client, err := u.NewClient()
	if err != nil {
		return false, err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, sampleTimeout)
	defer cancel()
	storage, err := report.ReadStorage(ctx, client, namespaces...)
	for _, ns := range served {
		if held, measured := storage[ns.Config().Name]; measured {
			ns.Recorder().Sampled(held.Bytes, held.Partitions, time.Now())
		}
	}
	return storage != nil, err
}
