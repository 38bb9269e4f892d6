package store

import (
	"context"
	"sync"

	"github.com/rs/zerolog"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// ReadACLs reads a namespace's ACLs once, for a command. A store that no replica has made yet has none, and is not made.
func ReadACLs(ctx context.Context, ns *snapshot.Namespace) (*access.ACLs, error) {
	c, err := cluster.New(ns.Cluster, nil, nil, zerolog.Nop(), func() {})
	if err != nil {
		return nil, err
	}
	defer c.Close()
	a, err := newACLs(c, zerolog.Nop())
	if err != nil {
		return nil, err
	}
	defer a.topic.client.Close()
	if existing, err := c.Existing(ctx, []string{a.topic.name}); err != nil || len(existing) == 0 {
		return nil, err
	}
	var reading sync.WaitGroup
	defer reading.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	reading.Go(func() { a.topic.run(ctx) })
	if err := a.AwaitLoaded(ctx); err != nil {
		return nil, err
	}
	return a.Of(ns.StoreKey())
}
