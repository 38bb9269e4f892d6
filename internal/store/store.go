// Package store keeps what replicas have in common in Kafka topics of their own. Every replica reads each topic from its
// start, so there is no leader, lock or peer discovery.
package store

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/topicwarden/topicwarden/internal/cluster"
)

// Store is one cluster's store. It is safe for concurrent use.
type Store struct {
	ACLs     *ACLs
	Activity *Activity
	Rates    *Rates
}

// New makes no connection: Run does. It returns nil for a cluster without a store.
func New(c *cluster.Cluster, log zerolog.Logger) (*Store, error) {
	if c.Config().Store == "" {
		return nil, nil
	}
	// The three clients have the same settings, so either all can be made or none.
	acls, aclsErr := newACLs(c, log)
	activity, activityErr := newActivity(c, log)
	rates, ratesErr := newRates(c, log)
	if err := cmp.Or(aclsErr, activityErr, ratesErr); err != nil {
		return nil, err
	}
	return &Store{acls, activity, rates}, nil
}

func (s *Store) topics() []*topic { return []*topic{s.ACLs.topic, s.Activity.topic, s.Rates.topic} }

// Inherit starts s, which must not be running yet, with what was read of the same topics under earlier settings.
// Either may be nil.
func (s *Store) Inherit(earlier *Store) {
	if s != nil && earlier != nil && s.ACLs.topic.name == earlier.ACLs.topic.name {
		s.ACLs.inherit(earlier.ACLs)
	}
}

// Run makes the topics that are missing and follows them, until ctx ends.
func (s *Store) Run(ctx context.Context) {
	var running sync.WaitGroup
	for _, t := range s.topics() {
		running.Go(func() { t.run(ctx) })
	}
	running.Wait()
}

// Close ends the store's clients.
func (s *Store) Close() {
	for _, t := range s.topics() {
		t.client.Close()
	}
}

// sleep waits until d has passed or ctx ends.
func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}
