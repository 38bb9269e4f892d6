package api

import (
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/store"
)

// produceRate is the limit on this replica's writes now. Zero is unlimited.
func (ns *Namespace) produceRate() snapshot.Rate {
	return ns.ownRate(ns.config.ProduceRate, &ns.produceShare)
}

// fetchRate is the limit on this replica's reads now. Zero is unlimited.
func (ns *Namespace) fetchRate() snapshot.Rate {
	return ns.ownRate(ns.config.FetchRate, &ns.fetchShare)
}

// ownRate returns this replica's part of a quota: all of it, unless the replicas share it.
func (ns *Namespace) ownRate(quota snapshot.Rate, share *rateShare) snapshot.Rate {
	if !ns.config.SharedRates {
		return quota
	}
	return quota - snapshot.Rate(float64(quota)*math.Float64frombits(share.ceded.Load()))
}

// rateShare is this replica's share of a rate. It is a fraction, so that it still holds when a reload changes the rate. The
// zero value is the whole rate.
type rateShare struct {
	ceded atomic.Uint64 // the bits of the fraction that is left to the other replicas
}

// set works out the share from what each of the other replicas demands of the quota.
func (s *rateShare) set(quota snapshot.Rate, others []int64) {
	ceded := float64(int64(quota)-fairShare(int64(quota), others)) / float64(max(quota, 1))
	s.ceded.Store(math.Float64bits(max(ceded, 0)))
}

// TakeDemand returns what the namespace's clients have wanted of this replica in the time since the last call.
func (ns *Namespace) TakeDemand(elapsed time.Duration, now time.Time) store.Demand {
	return store.Demand{
		Produce: ns.produced.takeDemand(ns.produceRate(), ns.config.ProduceRate, elapsed, now),
		Fetch:   ns.fetched.takeDemand(ns.fetchRate(), ns.config.FetchRate, elapsed, now),
	}
}

// takeDemand returns the bytes a second that the limiter has let through since the last call. Clients that use nearly
// all of their share may want any amount more, so their demand is the whole quota.
func (m *rateLimiter) takeDemand(share, quota snapshot.Rate, elapsed time.Duration, now time.Time) int64 {
	if quota == 0 {
		return 0
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.payOff(share, now)
	used := m.paid / elapsed.Seconds()
	m.paid = 0
	switch {
	case used >= 0.9*float64(share):
		return int64(quota)
	case used < float64(quota)/1000: // such as a waiting consumer's empty replies, which are not worth a record a second
		return 0
	}
	return int64(used)
}

// ShareRates sets this replica's shares from the demands of the other replicas.
func (ns *Namespace) ShareRates(others []map[string]store.Demand) {
	var produce, fetch []int64
	for _, demands := range others {
		d := demands[ns.config.Name]
		produce, fetch = append(produce, d.Produce), append(fetch, d.Fetch)
	}
	ns.produceShare.set(ns.config.ProduceRate, produce)
	ns.fetchShare.set(ns.config.FetchRate, fetch)
}

// fairShare is the max-min share of a quota that a replica would get if it wanted all of it. One that wants less uses
// less, and the others see that in its demand. So the shares in use add up to the quota, and a light replica has room to grow.
func fairShare(quota int64, others []int64) int64 {
	slices.Sort(others)
	for i, demand := range others {
		if equal := quota / int64(len(others)-i+1); demand >= equal {
			return max(equal, 1)
		}
		quota -= max(demand, 0)
	}
	return quota
}
