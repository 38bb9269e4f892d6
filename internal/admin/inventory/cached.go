package inventory

import (
	"context"
	"errors"
	"sync"
	"time"
)

const (
	// A failure is kept for minAge. A result is kept for minAge, or for ageFactor times as long as it took to get if
	// that is longer. So a large cluster is asked less often, and spends at most a twentieth of the time answering.
	minAge    = 10 * time.Second
	ageFactor = 20
	maxAge    = 5 * time.Minute

	// maxWait is how long readers wait for a look-up before they use the previous result.
	maxWait       = 2 * time.Second
	lookupTimeout = time.Minute
)

var errPending = errors.New("the brokers have not answered yet")

// cached shares one look-up among any number of readers. Nothing is looked up while nobody reads.
type cached[T any] struct {
	lookUp func(context.Context) (T, error)
	minAge time.Duration

	mu       sync.Mutex
	value    T
	err      error
	expires  time.Time
	busy     bool
	waitDone <-chan struct{} // closed once the latest look-up has ended or has outlasted maxWait
}

func newCached[T any](lookUp func(context.Context) (T, error)) *cached[T] {
	return &cached[T]{lookUp: lookUp, minAge: minAge, err: errPending}
}

// start begins a look-up if one is due. The channel is closed when it ends, or after maxWait.
func (c *cached[T]) start() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.busy && !time.Now().Before(c.expires) {
		waiting, release := context.WithTimeout(context.Background(), maxWait)
		c.busy, c.waitDone = true, waiting.Done()
		go c.refresh(release)
	}
	return c.waitDone
}

func (c *cached[T]) get() (T, error) {
	<-c.start()
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.value, c.err
}

// refresh outlives the reader that started it. It ends at the latest when the gateway closes its client.
func (c *cached[T]) refresh(release func()) {
	defer release()
	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	started := time.Now()
	value, err := c.lookUp(ctx)
	age := c.minAge
	if err == nil {
		age = min(max(age, ageFactor*time.Since(started)), maxAge)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	c.value, c.err, c.expires, c.busy = value, err, time.Now().Add(age), false
}
