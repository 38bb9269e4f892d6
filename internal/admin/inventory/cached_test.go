package inventory

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// slowLookUp is a look-up that lasts a while and returns how many there have been.
func slowLookUp(d time.Duration, err error) (*cached[int32], *atomic.Int32) {
	var lookups atomic.Int32
	return newCached(func(context.Context) (int32, error) {
		n := lookups.Add(1)
		time.Sleep(d)
		return n, err
	}), &lookups
}

func TestReadersDoNotDecideHowOftenTheBrokersAreAsked(t *testing.T) {
	for name, c := range map[string]struct {
		takes time.Duration
		err   error
		want  int32
	}{
		"quick":   {time.Millisecond, nil, 6},
		"failing": {time.Millisecond, errors.New("denied"), 6},
		"slow":    {1500 * time.Millisecond, nil, 2},
	} {
		synctest.Test(t, func(t *testing.T) {
			cache, lookups := slowLookUp(c.takes, c.err)
			end := time.Now().Add(59 * time.Second)
			var readers sync.WaitGroup
			for range 20 {
				readers.Go(func() {
					for ; time.Now().Before(end); time.Sleep(100 * time.Millisecond) {
						if _, err := cache.get(); !errors.Is(err, c.err) {
							t.Errorf("%s: got %v", name, err)
						}
					}
				})
			}
			readers.Wait()
			time.Sleep(time.Hour)
			if got := lookups.Load(); got != c.want {
				t.Errorf("%s: %d look-ups in a minute, want %d", name, got, c.want)
			}
		})
	}
}

func TestSlowBrokersDelayAReaderOnlyBriefly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache, _ := slowLookUp(30*time.Second, nil)
		started := time.Now()
		for range 3 {
			if _, err := cache.get(); !errors.Is(err, errPending) || time.Since(started) != maxWait {
				t.Errorf("got %v after %v", err, time.Since(started))
			}
		}
		time.Sleep(time.Hour)
		if n, err := cache.get(); n != 1 || err != nil {
			t.Errorf("got %v, %v; want the previous result", n, err)
		}
		time.Sleep(time.Hour)
	})
}
