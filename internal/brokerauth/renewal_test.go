package brokerauth

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"
)

// issuer numbers its credentials, which last an hour. It takes a second to answer.
type issuer struct {
	down   atomic.Bool
	issued atomic.Int32
}

func (i *issuer) fetch(context.Context) (int32, time.Time, error) {
	time.Sleep(time.Second)
	if i.down.Load() {
		return 0, time.Time{}, errors.New("down")
	}
	return i.issued.Add(1), time.Now().Add(time.Hour), nil
}

func TestACredentialIsSharedRenewedEarlyAndOutlastsAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var from issuer
		c := &credential[int32]{fetch: from.fetch, log: zerolog.Nop()}
		wantAtOnce := func(when string, want int32) {
			t.Helper()
			start := time.Now()
			if got, err := c.get(t.Context()); got != want || err != nil || time.Since(start) > 0 {
				t.Errorf("%s: got %d, %v after %v; want %d", when, got, err, time.Since(start), want)
			}
		}
		var logins sync.WaitGroup
		for range 100 {
			logins.Go(func() { _, _ = c.get(t.Context()) })
		}
		logins.Wait()
		wantAtOnce("after many logins", 1)

		time.Sleep(31 * time.Minute)
		from.down.Store(true)
		wantAtOnce("after half its life with no login", 2)
		time.Sleep(58 * time.Minute)
		wantAtOnce("late in the outage", 2)
		time.Sleep(2 * time.Minute)
		if _, err := c.get(t.Context()); err == nil {
			t.Error("an expired credential was handed out")
		}
		from.down.Store(false)
		time.Sleep(time.Minute)
		wantAtOnce("after the outage", 3)

		c.renewAfter(refetchPause)
		time.Sleep(2 * time.Second)
		c.renewAfter(refetchPause)
		time.Sleep(2 * time.Second)
		wantAtOnce("after two refusals by a broker", 4)

		c.stop()
		time.Sleep(2 * time.Hour)
		if n := from.issued.Load(); n != 4 {
			t.Errorf("%d were issued by two hours after stop", n)
		}
	})
}
