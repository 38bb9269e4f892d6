package store

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/testkit"
)

// startRates returns a replica's Rates once it follows the topic.
func startRates(t *testing.T, kafka *kfake.Cluster) *Rates {
	c, err := cluster.New(&snapshot.Cluster{Bootstrap: kafka.ListenAddrs(), Store: "store"}, nil, nil, zerolog.Nop(), nil)
	testkit.Must(t, err)
	defer c.Close()
	r, err := newRates(c, zerolog.Nop())
	testkit.Must(t, err)
	t.Cleanup(r.topic.client.Close)
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() { r.topic.run(t.Context()) })
	r.topic.demand()
	testkit.Eventually(t, r.topic.health)
	return r
}

func TestADemandCountsUntilItsReplicaIsSilentAndThroughAnOutage(t *testing.T) {
	kafka, err := kfake.NewCluster(kfake.NumBrokers(1))
	testkit.Must(t, err)
	t.Cleanup(kafka.Close)
	var down atomic.Bool
	kafka.ControlKey(kmsg.ListOffsets.Int16(), func(kmsg.Request) (kmsg.Response, error, bool) {
		kafka.KeepControl()
		return nil, errors.New("the store is down"), down.Load()
	})
	busy, idle := startRates(t, kafka), startRates(t, kafka)
	publish := func() {
		others, err := busy.Exchange(t.Context(), "busy", map[string]Demand{"a": {Produce: 7}})
		if err != nil || others != nil {
			t.Fatalf("the only replica with a demand sees %v, %v", others, err)
		}
	}
	wantExchanges := func(when string, want int) {
		t.Helper()
		for counted := range want + 1 {
			others, err := idle.Exchange(t.Context(), "idle", nil)
			testkit.Must(t, err)
			if counts := len(others) == 1 && others[0]["a"] == (Demand{Produce: 7}); counts != (counted < want) {
				t.Errorf("%s, after %d exchanges: got %v", when, counted, others)
			}
		}
	}
	publish()
	wantExchanges("a lost replica", demandLife)

	publish()
	testkit.Must(t, idle.topic.catchUp(t.Context()))
	down.Store(true)
	for range 2 * demandLife {
		ctx, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
		if others, err := idle.Exchange(ctx, "idle", nil); err == nil {
			t.Errorf("without the store: got %v and no error", others)
		}
		cancel()
	}
	down.Store(false)
	wantExchanges("an outage", demandLife+1)

	if written := kafka.PartitionInfo("store.rates", 0).HighWatermark; written != 2 {
		t.Errorf("%d records were written, want the busy replica's two", written)
	}
}
