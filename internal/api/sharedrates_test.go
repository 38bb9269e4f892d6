package api

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/store"
)

func TestAReplicasShareIsWhatTheOthersLeaveOrAnEqualPart(t *testing.T) {
	for want, others := range map[int64][]int64{
		900: nil,
		800: {50, 50, 0},
		425: {900, 50},
		300: {900, 400},
	} {
		if got := fairShare(900, others); got != want {
			t.Errorf("beside %v: got %d, want %d", others, got, want)
		}
	}
}

const sharedQuota = 1_000_000

func sharingNamespace(produce, fetch snapshot.Rate, l *limiters) *Namespace {
	return &Namespace{config: &snapshot.Namespace{Name: "a", ProduceRate: produce, FetchRate: fetch, SharedRates: true}, limiters: l}
}

// fleet is replicas of one namespace on a clock of its own.
type fleet struct {
	replicas []*Namespace
	now      time.Time
}

// second offers each replica a load, in percent of the quota, and then has them exchange their demands. It returns what each let through.
func (f *fleet) second(offered []int) []int {
	const steps = 100
	passed := make([]int, len(f.replicas))
	for range steps {
		f.now = f.now.Add(time.Second / steps)
		for i, ns := range f.replicas {
			for range offered[i] {
				const size = sharedQuota / 100 / steps
				if _, ok := ns.produced.reserve(ns.produceRate(), size, burst, f.now); ok {
					passed[i] += size
				}
			}
		}
	}
	var demands []map[string]store.Demand
	for _, ns := range f.replicas {
		demands = append(demands, map[string]store.Demand{"a": ns.TakeDemand(time.Second, f.now)})
	}
	for i, ns := range f.replicas {
		ns.ShareRates(slices.Delete(slices.Clone(demands), i, i+1))
		passed[i] = int(math.Round(float64(passed[i]) * 100 / sharedQuota))
	}
	return passed
}

func TestReplicasTotalTheQuotaAsTheirLoadsChange(t *testing.T) {
	f := fleet{now: time.Unix(1e9, 0)}
	for range 3 {
		f.replicas = append(f.replicas, sharingNamespace(sharedQuota, 0, new(limiters)))
	}
	for _, c := range []struct{ offered, want []int }{
		{[]int{180, 10, 10}, []int{80, 10, 10}},
		{[]int{90, 5, 5}, []int{90, 5, 5}},
		{[]int{10, 180, 10}, []int{10, 80, 10}},
		{[]int{200, 200, 200}, []int{33, 33, 33}},
		{[]int{20, 30, 0}, []int{20, 30, 0}},
		{[]int{100, 100, 20}, []int{40, 40, 20}},
		{[]int{100, 100}, []int{50, 50}}, // the third is lost
		{[]int{300, 0}, []int{100, 0}},
	} {
		f.replicas = f.replicas[:len(c.offered)]
		const settling = 3
		for second := range settling + 5 {
			if got := f.second(c.offered); second >= settling && !slices.Equal(got, c.want) {
				t.Errorf("offered %v%%, in second %d: got %v, want %v", c.offered, second, got, c.want)
			}
		}
	}
}

func TestAShareFollowsAReloadWithoutTheStore(t *testing.T) {
	before := sharingNamespace(1000, 0, new(limiters))
	before.ShareRates([]map[string]store.Demand{{"a": {Produce: 1000}}})
	after := sharingNamespace(4000, 3000, before.limiters)
	if before.produceRate() != 500 || before.fetchRate() != 0 || after.produceRate() != 2000 || after.fetchRate() != 3000 {
		t.Errorf("produce and fetch were %d and %d, and are %d and %d", before.produceRate(), before.fetchRate(), after.produceRate(), after.fetchRate())
	}
}

func TestAWaitingConsumerIsNoDemand(t *testing.T) {
	ns, now := sharingNamespace(0, sharedQuota, new(limiters)), time.Unix(1e9, 0)
	for bytes, want := range map[int]int64{100: 0, 5000: 5000} {
		ns.fetched.reserve(ns.fetchRate(), bytes, burst, now)
		now = now.Add(time.Second)
		if got := ns.TakeDemand(time.Second, now).Fetch; got != want {
			t.Errorf("%d bytes a second are a demand of %d, want %d", bytes, got, want)
		}
	}
}
