package topicchange

import (
	"context"
	"errors"
	"time"

	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/policy"
)

// lockTimeout is how long a request waits for the namespace's earlier changes: as long as Java waits for a reply.
const lockTimeout = 30 * time.Second

// Review is the judging of one request. It makes each look-up once, for all of the request's topics, and only if one
// of them needs it. After a look-up has failed it tries no other.
type Review struct {
	ctx       context.Context
	ns        *Namespace
	judge     *policy.Judge
	exchange  Exchange
	principal string

	mentions map[string]int // how often the request names each logical topic
	locked   bool           // it holds the ledger's lock
	failure  *event.Refusal // of the look-up that failed

	// What has been looked up so far. The maps are by physical name.
	defaults      *cluster.Defaults
	existing      map[string]int32 // partition counts
	states        map[string]policy.Topic
	usage         *usage
	counts        *cluster.Counts // the controller's
	countsGuessed bool

	unseen []*note // the changes that End waits for

	autoCreateUnknown bool // see brokerAutoCreates
}

// Review starts the judging of a request. The caller calls End once the reply has been recorded.
func (n *Namespace) Review(ctx context.Context, x Exchange, principal string) *Review {
	return &Review{ctx: ctx, ns: n, judge: n.config.Judge, exchange: x, principal: principal, mentions: map[string]int{}}
}

// End waits for the brokers to show what the request changed, and then lets the namespace's next change be judged.
func (r *Review) End() {
	if r.locked {
		defer r.ns.ledger.unlock()
	}
	r.awaitVisible()
}

// lock keeps the namespace's other judged changes waiting until End.
func (r *Review) lock() *event.Refusal {
	if r.locked {
		return nil
	}
	if r.failure != nil {
		return r.failure
	}
	ctx, cancel := context.WithTimeout(r.ctx, lockTimeout)
	defer cancel()
	r.locked = r.ns.ledger.lock(ctx)
	if r.locked {
		return nil
	}
	return r.lookup(func(context.Context) error {
		return errors.New("an earlier change to the namespace's topics has not been answered")
	})
}

// lookup runs a look-up, unless an earlier one has failed.
func (r *Review) lookup(ask func(context.Context) error) *event.Refusal {
	if r.failure == nil {
		r.failure = r.exchange.Lookup(ask)
	}
	return r.failure
}

// mentioned returns the physical names of the request's topics whose judged names pass the filter.
func (r *Review) mentioned(filter func(judged string) bool) []string {
	var names []string
	for logical := range r.mentions {
		if t, legal := r.ns.names(logical); legal && filter(t.Judged) {
			names = append(names, t.Physical)
		}
	}
	return names
}

// brokerDefaults returns what the brokers give a topic whose creator does not say.
func (r *Review) brokerDefaults() (cluster.Defaults, *event.Refusal) {
	if r.defaults != nil {
		return *r.defaults, nil
	}
	var defaults cluster.Defaults
	failure := r.lookup(func(ctx context.Context) (err error) {
		defaults, err = r.ns.cluster.Defaults(ctx, r.ns.config)
		return err
	})
	if failure == nil {
		r.defaults = &defaults
	}
	return defaults, failure
}

// existingTopics returns the partition counts of those of the request's topics that exist.
func (r *Review) existingTopics() (map[string]int32, *event.Refusal) {
	if r.existing != nil {
		return r.existing, nil
	}
	var failure *event.Refusal
	r.existing, failure = r.readPartitionCounts(r.mentioned(func(string) bool { return true }))
	return r.existing, failure
}

// readPartitionCounts asks which of some topics exist, and how many partitions they have.
func (r *Review) readPartitionCounts(physical []string) (counts map[string]int32, failure *event.Refusal) {
	recent := r.ns.ledger.recent()
	failure = r.lookup(func(ctx context.Context) (err error) {
		counts, err = r.ns.cluster.Existing(ctx, physical)
		return err
	})
	if failure == nil {
		recent.correctCounts(counts, false)
	}
	return counts, failure
}

// governedStates returns the states of those of the request's topics that exist and that some rule looks at. It takes
// the lock, so that they stay true until End.
func (r *Review) governedStates() (map[string]policy.Topic, *event.Refusal) {
	if r.states != nil {
		return r.states, nil
	}
	if failure := r.lock(); failure != nil {
		return nil, failure
	}
	recent := r.ns.ledger.recent()
	states, failure := r.readStates(r.mentioned(r.tracksState))
	if failure != nil {
		return nil, failure
	}
	recent.correctStates(states)
	r.states = states
	return states, nil
}

// readStates returns what the brokers say of some topics.
func (r *Review) readStates(physical []string) (states map[string]policy.Topic, failure *event.Refusal) {
	failure = r.lookup(func(ctx context.Context) (err error) {
		states, err = r.ns.cluster.Topics(ctx, physical)
		return err
	})
	return states, failure
}

// listTopics returns the partition count of every topic of the namespace.
func (r *Review) listTopics() (counts map[string]int32, failure *event.Refusal) {
	failure = r.lookup(func(ctx context.Context) (err error) {
		counts, err = r.ns.cluster.NamespaceTopics(ctx, r.ns.config)
		return err
	})
	return counts, failure
}

// reportChange puts a change that the broker has made in the audit trail.
func (r *Review) reportChange(t Topic, what string) {
	d := r.exchange.Decision(event.TopicChange, t)
	d.Message = what
	r.ns.observer.Decided(d)
}
