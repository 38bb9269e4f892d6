package topicchange

import (
	"time"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/policy"
)

// usage is what counts towards a namespace's quotas: the topics that exist, those that are reserved, and those that
// this request has been allowed so far.
type usage struct {
	partitions map[string]int32 // by physical name
	total      policy.Usage
}

// recentUsageTTL is how long a listing is good enough to refuse auto-creations.
const recentUsageTTL = 10 * time.Second

// recentUsage is the total of a namespace's last listing.
type recentUsage struct {
	total policy.Usage
	until time.Time
}

// lockForQuota takes the lock if the namespace has a quota, so that no other request changes its usage until End.
func (r *Review) lockForQuota() *event.Refusal {
	if !r.judge.HasQuota() {
		return nil
	}
	return r.lock()
}

// quotaUsage returns the namespace's usage. The caller holds the lock.
func (r *Review) quotaUsage() (*usage, *event.Refusal) {
	if r.usage != nil {
		return r.usage, nil
	}
	recent := r.ns.ledger.recent()
	counts, failure := r.listTopics()
	if failure != nil {
		return nil, failure
	}
	recent.correctCounts(counts, true)
	r.usage = &usage{partitions: counts, total: cluster.UsageOf(r.ns.config, counts)}
	r.ns.recentUsage.Store(&recentUsage{r.usage.total, time.Now().Add(recentUsageTTL)})
	return r.usage, nil
}

// enforceQuota refuses a topic if the quotas leave no room for it to have this many partitions. Otherwise it counts the
// topic against the request's later ones.
func (r *Review) enforceQuota(t Topic, partitions int32) *event.Refusal {
	used, failure := r.quotaUsage()
	if failure != nil {
		return failure
	}
	counted, isCounted := used.partitions[t.Physical]
	more := policy.Usage{Partitions: max(int(partitions)-int(counted), 0)}
	if !isCounted {
		more.Topics = 1
	}
	if refusal := r.exchange.Enforce(r.judge.Quota(t.Judged, used.total, more), t, kerr.PolicyViolation); refusal != nil {
		return refusal
	}
	used.total.Topics += more.Topics
	used.total.Partitions += more.Partitions
	used.partitions[t.Physical] = max(counted, partitions)
	return nil
}

// enforceRecentUsage refuses a new topic for which the last listing left no room. A producer asks for a missing topic
// again and again, and would otherwise cost a listing of the whole cluster each time.
func (r *Review) enforceRecentUsage(t Topic, partitions int32) *event.Refusal {
	recent := r.ns.recentUsage.Load()
	if recent == nil || time.Now().After(recent.until) {
		return nil
	}
	verdict := r.judge.Quota(t.Judged, recent.total, policy.Usage{Topics: 1, Partitions: int(partitions)})
	return r.exchange.Enforce(verdict, t, kerr.PolicyViolation)
}

// reserve has later requests count what this one was allowed for a topic, which the brokers may not show yet.
func (r *Review) reserve(logical string) {
	t, legal := r.ns.names(logical)
	if !legal || r.usage == nil {
		return
	}
	if partitions, counted := r.usage.partitions[t.Physical]; counted {
		r.ns.ledger.add(&note{kind: noteReserved, name: t.Physical, after: policy.Topic{Partitions: partitions}})
	}
}

// reserveAll is for a request whose reply never came, so that the broker may have done any of it.
func (r *Review) reserveAll() {
	for logical := range r.mentions {
		r.reserve(logical)
	}
}
