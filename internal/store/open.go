package store

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// openTimeout is how long a command waits for a topic to be read to its end.
const openTimeout = time.Minute

var errAbsent = errors.New("it does not exist")

// OpenACLs is for commands, which create no topic. It reads a cluster's ACLs, and follows them until stop is called.
// They are nil if the cluster has no store, or no gateway has made its topic yet.
func OpenACLs(ctx context.Context, config *snapshot.Cluster) (acls *ACLs, stop func(), err error) {
	if config.Store == "" {
		return nil, func() {}, nil
	}
	c, err := cluster.New(config, nil, nil, zerolog.Nop(), nil)
	if err != nil {
		return nil, nil, err
	}
	defer c.Close()
	if acls, err = newACLs(c, zerolog.Nop()); err != nil {
		return nil, nil, err
	}
	stop, err = acls.topic.open(ctx)
	if errors.Is(err, errAbsent) {
		return nil, func() {}, nil
	}
	return acls, stop, err
}

// ReadACLs reads a namespace's ACLs once, for a command. A store that no replica has made yet has none, and is not made.
func ReadACLs(ctx context.Context, ns *snapshot.Namespace) (*access.ACLs, error) {
	acls, stop, err := OpenACLs(ctx, ns.Cluster)
	if acls == nil || err != nil {
		return nil, err
	}
	defer stop()
	return acls.Of(ns.StoreKey())
}

// ReadActivity reads the activity in a cluster's store once, for a command. It fails if no replica has made the topic yet.
func ReadActivity(ctx context.Context, config *snapshot.Cluster) (*Activity, error) {
	c, err := cluster.New(config, nil, nil, zerolog.Nop(), nil)
	if err != nil {
		return nil, err
	}
	defer c.Close()
	a, err := newActivity(c, zerolog.Nop())
	if err != nil {
		return nil, err
	}
	a.topic.demand()
	stop, err := a.topic.open(ctx)
	if err != nil {
		return nil, err
	}
	stop()
	return a, nil
}

// open reads an existing topic to its end, and follows it until stop is called. After an error its client is closed.
func (t *topic) open(ctx context.Context) (stop func(), err error) {
	t.neverCreate = true
	if _, err := t.locate(ctx); err != nil {
		t.client.Close()
		return nil, fmt.Errorf("the store's topic %s: %w", t.name, err)
	}
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { t.run(ctx) })
	stop = func() {
		cancel()
		running.Wait()
		t.client.Close()
	}
	reading, cancelReading := context.WithTimeout(ctx, openTimeout)
	defer cancelReading()
	if err := t.await(reading, 0); err != nil {
		stop()
		return nil, err
	}
	return stop, nil
}
