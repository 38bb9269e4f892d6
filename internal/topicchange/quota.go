package topicchange

import (
	"maps"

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

// quotaUsage returns the namespace's usage. It takes the lock, so that no other request adds to it until End.
func (r *Review) quotaUsage() (*usage, *event.Refusal) {
	if r.usage != nil {
		return r.usage, nil
	}
	if failure := r.lock(); failure != nil {
		return nil, failure
	}
	recent := r.ns.ledger.recent()
	counts, failure := r.listTopics()
	if failure != nil {
		return nil, failure
	}
	reserved := maps.Clone(counts)
	recent.correctCounts(counts)
	recent.addReservations(reserved)
	r.existing, r.usage = counts, &usage{partitions: reserved, total: cluster.UsageOf(r.ns.config, reserved)}
	return r.usage, nil
}

// increase is what the usage would grow by if the topic had this many partitions.
func (u *usage) increase(t Topic, partitions int32) policy.Usage {
	counted, isCounted := u.partitions[t.Physical]
	more := policy.Usage{Partitions: max(int(partitions)-int(counted), 0)}
	if !isCounted {
		more.Topics = 1
	}
	return more
}

// verdict judges whether the quotas leave room for the topic to have this many partitions.
func (u *usage) verdict(judge *policy.Judge, t Topic, partitions int32) policy.Verdict {
	return judge.Quota(t.Judged, u.total, u.increase(t, partitions))
}

// add counts a topic that has been allowed against the request's later ones.
func (u *usage) add(t Topic, partitions int32) {
	more := u.increase(t, partitions)
	u.total.Topics += more.Topics
	u.total.Partitions += more.Partitions
	u.partitions[t.Physical] = max(u.partitions[t.Physical], partitions)
}

// reserve has later requests count what this one was allowed for a topic, which the brokers may not show yet.
func (r *Review) reserve(logical string) {
	t, legal := r.ns.names(logical)
	if !legal || r.usage == nil {
		return
	}
	if partitions, counted := r.usage.partitions[t.Physical]; counted {
		r.ns.ledger.reserved(t.Physical, partitions)
	}
}

// reserveAll is for a request whose reply never came, so that the broker may have done any of it.
func (r *Review) reserveAll() {
	for logical := range r.mentions {
		r.reserve(logical)
	}
}
