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

	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/testkit"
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

		c.stop()
		time.Sleep(2 * time.Hour)
		if n := from.issued.Load(); n != 3 {
			t.Errorf("%d were issued by two hours after stop", n)
		}
	})
}

func TestATokenThatBrokersRefuseIsReplacedButNotEachTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var issued atomic.Int32
		token := &credential[string]{log: zerolog.Nop(), fetch: func(context.Context) (string, time.Time, error) {
			issued.Add(1)
			return "token", time.Now().Add(time.Hour), nil
		}}
		defer token.stop()
		mechanism := watchedBearer{bearer(snapshot.OAuthClient{}, token.get), token}
		for _, answer := range []string{"", `{"status":"invalid_token"}`} {
			for range 15 {
				session, _, err := mechanism.Authenticate(t.Context(), "")
				testkit.Must(t, err)
				_, _, _ = session.Challenge([]byte(answer))
				time.Sleep(time.Second)
			}
		}
		if n := issued.Load(); n != 3 {
			t.Errorf("%d tokens were issued, want the first and two in 15 seconds of refusals", n)
		}
	})
}
