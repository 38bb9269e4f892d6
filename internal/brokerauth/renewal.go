package brokerauth

import (
	"context"
	"sync"
	"time"

	"github.com/rs/zerolog"
)

const (
	fetchTimeout  = 8 * time.Second // less than dialTimeout, so that a login that waits reports the issuer's error
	minFetchPause = time.Second
	maxRetryPause = 30 * time.Second
	// refetchPause is how old a credential must be before a broker's refusal has it replaced. Issuers limit and bill
	// their tokens, and a wrong audience is refused for ever.
	refetchPause = 10 * time.Second
	// rereadEvery is how often a credential that has no expiry is fetched again.
	rereadEvery = 5 * time.Minute
)

// credential is a token or a set of AWS keys that all connections share. It is first fetched when a login needs it.
// From then until stop, a timer renews it halfway through its life, and keeps trying while the issuer is down. So a
// login waits for the issuer only if there is no valid credential.
type credential[T any] struct {
	fetch func(context.Context) (value T, expiry time.Time, err error) // a zero expiry is none
	log   zerolog.Logger

	mu       sync.Mutex
	value    T
	held     bool // a fetch has succeeded
	expiry   time.Time
	tried    time.Time     // when the last fetch ended
	err      error         // of the last fetch
	pause    time.Duration // between fetches that fail
	fetching chan struct{} // closed when the running fetch ends; nil if none runs
	timer    *time.Timer
	stopped  bool
}

// get returns the credential.
func (c *credential[T]) get(ctx context.Context) (value T, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.valid() && time.Since(c.tried) >= minFetchPause {
		done := c.startFetch()
		c.mu.Unlock()
		select {
		case <-done:
		case <-ctx.Done():
			err = ctx.Err()
		}
		c.mu.Lock()
	}
	if err == nil && !c.valid() {
		err = c.err // If that is nil, the credential was expired on arrival by our clock. The broker's clock decides.
	}
	return c.value, err
}

func (c *credential[T]) valid() bool {
	return c.held && (c.expiry.IsZero() || time.Now().Before(c.expiry))
}

// startFetch starts a fetch unless one runs, and returns its channel. The caller holds the lock.
func (c *credential[T]) startFetch() <-chan struct{} {
	if c.fetching == nil {
		c.fetching = make(chan struct{})
		go c.runFetch()
	}
	return c.fetching
}

// runFetch has a context of its own: many logins share the outcome, so one client's hanging up must not end it.
func (c *credential[T]) runFetch() {
	ctx, cancel := context.WithTimeout(context.Background(), fetchTimeout)
	defer cancel()
	value, expiry, err := c.fetch(ctx)

	c.mu.Lock()
	defer c.mu.Unlock()
	close(c.fetching)
	c.fetching, c.tried, c.err = nil, time.Now(), err
	if err == nil {
		c.value, c.held, c.expiry, c.pause = value, true, expiry, 0
	} else {
		c.pause = min(max(2*c.pause, minFetchPause), maxRetryPause)
		c.log.Warn().Err(err).Bool("earlier_still_valid", c.valid()).Msg("the gateway cannot get credentials for its login")
	}
	if c.timer != nil {
		c.timer.Stop()
	}
	if !c.stopped {
		c.timer = time.AfterFunc(c.untilNextFetch(), func() { c.renewAfter(0) })
	}
}

func (c *credential[T]) untilNextFetch() time.Duration {
	switch left := time.Until(c.expiry); {
	case c.err == nil && left > 0:
		return max(left/2, minFetchPause)
	case c.err == nil:
		return rereadEvery
	case left > 0: // Try more often as the expiry nears.
		return min(c.pause, max(left/8, minFetchPause))
	}
	return c.pause
}

// renewAfter starts a fetch if the last one is at least this old.
func (c *credential[T]) renewAfter(age time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.stopped && time.Since(c.tried) >= age {
		c.startFetch()
	}
}

// stop ends the early renewals. A later get still fetches if it must.
func (c *credential[T]) stop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stopped = true
	if c.timer != nil {
		c.timer.Stop()
	}
}
