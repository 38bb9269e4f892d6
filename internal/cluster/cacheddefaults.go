package cluster

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// defaultsTTL is how long the brokers' defaults are reused. They rarely change, but can without a restart.
const defaultsTTL = 2 * time.Second

// cached is a value that is reused for defaultsTTL.
type cached[V any] struct {
	mu    sync.Mutex
	value V
	until time.Time
}

// get returns the value, which it reads first if it is too old. An error is not kept.
func (c *cached[V]) get(read func() (V, error)) (V, error) {
	c.mu.Lock()
	value, fresh := c.value, time.Now().Before(c.until)
	c.mu.Unlock()
	if fresh {
		return value, nil
	}
	value, err := read()
	if err == nil {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.value, c.until = value, time.Now().Add(defaultsTTL)
	}
	return value, err
}

func (c *cached[V]) invalidate() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.until = time.Time{}
}

// Defaults returns a broker's settings for new topics. Where those are partial, it asks the controller too, under one of
// the namespace's names. Its map is shared: only read it.
func (c *Cluster) Defaults(ctx context.Context, ns *snapshot.Namespace) (Defaults, error) {
	defaults, err := c.defaults.get(func() (Defaults, error) { return c.router.readDefaults(ctx) })
	if err != nil {
		return Defaults{}, c.LookupFailed(err)
	}
	if !defaults.Partial {
		return defaults, nil
	}
	probed, err := c.probeDefaults(ctx, ns)
	if err != nil && !errors.Is(err, ErrCountsNotTold) {
		return Defaults{}, c.LookupFailed(err)
	}
	return defaults.completedBy(probed), nil
}

func (c *Cluster) probeDefaults(ctx context.Context, ns *snapshot.Namespace) (Defaults, error) {
	return c.probed.get(func() (Defaults, error) { return c.router.probeDefaults(ctx, ns.Topics.Pattern()) })
}

// ControllerCounts returns what a CreateTopics gets for counts of -1. It asks under one of the namespace's names. The
// error wraps ErrCountsNotTold if the controller answered without them.
func (c *Cluster) ControllerCounts(ctx context.Context, ns *snapshot.Namespace) (Counts, error) {
	probed, err := c.probeDefaults(ctx, ns)
	if errors.Is(err, ErrCountsNotTold) {
		c.countsWarning.Warn().Err(err).Msg("a default count that a rule or quota limits is sent as the broker's own, which may be lower " +
			"than the controller's; give the gateway's login Create and DescribeConfigs on topics")
		return Counts{}, err
	}
	if err != nil {
		return Counts{}, c.LookupFailed(err)
	}
	return probed.Counts, nil
}
