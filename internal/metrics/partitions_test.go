package metrics

import (
	"slices"
	"strconv"
	"testing"
	"time"
)

func TestSkewIsTheBusiestPartitionOverTheMean(t *testing.T) {
	m := New()
	orders := m.Traffic("acme").Topic("orders", 2)
	orders.Wrote(0, 30, 300)
	orders.Wrote(1, 10, 100)
	expect(t, m, "topic_skew_ratio", `{namespace="acme",topic="orders"} 1.5`)
	expect(t, m, "partition_bytes_total",
		`{namespace="acme",partition="0",topic="orders"} 300`, `{namespace="acme",partition="1",topic="orders"} 100`)
}

func TestSkewForgetsOldWrites(t *testing.T) {
	m, now := New(), time.Now()
	orders := m.Traffic("acme").Topic("orders", 2)
	orders.Wrote(0, 1000, 1)
	m.Sample(now)
	m.Sample(now.Add(10 * skewHalfLife))
	orders.Wrote(0, 100, 1)
	orders.Wrote(1, 100, 1)
	if skew := m.Writes("acme", "orders").Skew; skew > 1.01 {
		t.Errorf("skew %v, want about 1", skew)
	}
}

func TestAPartitionThatDoesNotExistGetsNoSeries(t *testing.T) {
	m := New()
	orders := m.Traffic("acme").Topic("orders", 2)
	orders.Wrote(-1, 1, 1)
	orders.Wrote(2, 2, 1)
	orders.Wrote(0, -5, 1)
	expect(t, m, "partition_records_total")
	expect(t, m, "untracked_records_total", `{namespace="acme"} 3`)
}

func TestGrowthKeepsCountsAndReachesEarlierMeters(t *testing.T) {
	m := New()
	early := m.Traffic("acme").Topic("orders", 1)
	early.Wrote(0, 5, 1)
	m.Traffic("acme").Topic("orders", 2)
	early.Wrote(1, 7, 1)
	if got := m.Writes("acme", "orders").Records; !slices.Equal(got, []uint64{5, 7}) {
		t.Errorf("records %v", got)
	}
}

func TestSeriesAreCappedAndIdleTopicsMakeRoom(t *testing.T) {
	m, now := New(), time.Now()
	big := m.Traffic("acme").Topic("big", maxPartitions-1)
	late := m.Traffic("acme").Topic("late", 2)
	big.Wrote(0, 1, 1)
	late.Wrote(0, 4, 1)
	if m.Writes("acme", "late") != nil {
		t.Fatal("a topic beyond the cap has series")
	}

	m.Sample(now)
	m.Sample(now.Add(idleExpiry))
	late.Wrote(1, 6, 1)
	big.Wrote(0, 9, 1)
	expect(t, m, "partition_records_total",
		`{namespace="acme",partition="0",topic="late"} 0`, `{namespace="acme",partition="1",topic="late"} 6`)
	expect(t, m, "untracked_records_total", `{namespace="acme"} 13`)

	m.Sample(now.Add(2 * idleExpiry))
	m.Sample(now.Add(3 * idleExpiry))
	big.Wrote(0, 2, 1)
	if w := m.Writes("acme", "big"); w == nil || w.Records[0] != 2 {
		t.Error("an expired topic did not come back with its next write")
	}
}

func TestNamespacesThatWantAllSeriesEndWithEqualShares(t *testing.T) {
	m := New()
	namespaces := []string{"a", "b", "c", "d"}
	var meters []*topicMeter
	for _, namespace := range namespaces {
		for i := range maxPartitions / 100 {
			meters = append(meters, m.Traffic(namespace).Topic(strconv.Itoa(i), 100).(*topicMeter))
		}
	}
	evictions := m.writes.evictions.Load()
	for _, meter := range meters {
		meter.Wrote(0, 1, 1)
	}
	for _, namespace := range namespaces {
		if got := m.writes.holders[namespace].partitions; got != maxPartitions/len(namespaces) || m.Writes(namespace, "0") == nil {
			t.Errorf("%s has %d partitions, which must include its first topic's", namespace, got)
		}
	}
	if m.writes.room != 0 || m.writes.evictions.Load() != evictions {
		t.Errorf("room for %d is left, and writes caused %d more evictions", m.writes.room, m.writes.evictions.Load()-evictions)
	}
}
