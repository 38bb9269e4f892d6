package api

import (
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/naming"
	"github.com/topicwarden/topicwarden/policy"
)

// topic is everything that follows from a topic's name alone.
type topic struct {
	namePair
	// judgedName is the name that the rules see.
	judgedName   string
	readOnly     policy.Verdict
	writeVerdict policy.Verdict
	// uncommittedVerdict is on reading it with the isolation level read_uncommitted.
	uncommittedVerdict policy.Verdict
	batchLimit         policy.BatchLimit
	produceRules       *policy.ProduceRules
	// ownerRules is set for a topic that is borrowed for writing. It has the owner's batchLimit and produceRules.
	ownerRules   *topic
	fence        snapshot.Fence
	meter        atomic.Pointer[topicMeter]
	auditLookups rateLimiter // see auditLookupBurst
	cachedID     [16]byte    // its key in topicCache.byID, under that cache's locks
}

// topic maps and judges a logical name. It does not allocate for a name that it has seen, and does not keep logical,
// which may be part of a frame.
func (ns *Namespace) topic(logical string) (*topic, error) {
	if known := ns.topics.named(logical); known != nil {
		return known, nil
	}

	logical = strings.Clone(logical)
	physical, err := ns.config.Topics.Physical(logical)
	if err != nil {
		return nil, err
	}
	borrow, borrowed := ns.config.Borrows[logical]
	if borrowed && borrow.Owner == nil {
		return nil, fmt.Errorf("topic %q is %w: it is borrowed from %s, which does not share it", logical, naming.ErrForeign, borrow.From)
	}
	decided := newTopic(ns.config, namePair{logical, physical}, ns.config.Topics.Judged(logical))
	decided.uncommittedVerdict = ns.config.Judge.ReadUncommitted(decided.judgedName)
	decided.fence = ns.snapshot.FenceOn(ns.config, naming.Topic, physical)
	if borrowed {
		decided.borrow(borrow)
	} else if ns.config.Topics.ReadOnly(logical) {
		decided.readOnly = readOnlyVerdict(logical)
	}
	ns.topics.add(decided)
	return decided, nil
}

// newTopic returns a topic with the write rules that a namespace has for the name judged.
func newTopic(ns *snapshot.Namespace, name namePair, judged string) *topic {
	return &topic{
		namePair: name, judgedName: judged,
		writeVerdict: ns.Judge.Write(judged), batchLimit: ns.Judge.BatchLimit(judged), produceRules: ns.Judge.Produce(judged),
	}
}

// topicByID is topic by id. It returns nil for an id that is foreign, or that the cluster's cache does not know.
func (ns *Namespace) topicByID(id [16]byte) *topic {
	if known := ns.topics.withID(id); known != nil {
		return known
	}
	physical, ok := ns.cluster.TopicName(id)
	if !ok {
		return nil
	}
	logical, ok := ns.config.Topics.Logical(physical)
	if !ok {
		return nil
	}
	decided, err := ns.topic(logical)
	if err != nil {
		return nil
	}
	ns.topics.addID(id, decided)
	return decided
}

// isForeign reports an id that is known to be another namespace's. An unknown one belongs to no topic that exists, so
// a reply may hold it: a group's assignment names a deleted topic for a while.
func (ns *Namespace) isForeign(id [16]byte) bool {
	physical, known := ns.cluster.TopicName(id)
	if !known {
		return false
	}
	_, ours := ns.config.Topics.Logical(physical)
	return !ours
}
