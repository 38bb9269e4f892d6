package api

import (
	"context"
	"errors"
	"maps"
	"time"

	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/policy"
)

// turnTimeout is how long a request waits for the namespace's earlier changes: as long as Java waits for a reply.
const turnTimeout = 30 * time.Second

// admission is what one request needs to know to judge its topics. Each look-up is made once, and only if some
// topic needs it. After one has failed no other is tried, and failed is the answer.
type admission struct {
	*exchange
	mentions map[string]int // how often the request names each logical topic
	hasTurn  bool
	failed   *refusal

	// The maps are by physical name.
	defaults *cluster.Defaults
	existing map[string]int32
	states   map[string]policy.Topic
	claimed  map[string]int32 // every topic that counts towards a quota, this request's included
	used     policy.Usage
}

// admissionOf starts the judging of a request's items. The caller calls end once it has noted the outcome.
func admissionOf[Item any](x *exchange, items []Item, topicOf func(Item) (logical string, isTopic bool)) *admission {
	a := &admission{exchange: x, mentions: map[string]int{}}
	for _, item := range items {
		if name, ok := topicOf(item); ok {
			a.mentions[name]++
		}
	}
	return a
}

func (a *admission) end() {
	if a.hasTurn {
		a.ns.ledger.Release()
	}
}

// takeTurn keeps the namespace's other judged changes out until end.
func (a *admission) takeTurn() bool {
	if !a.hasTurn && a.failed == nil {
		ctx, cancel := context.WithTimeout(a.ctx, turnTimeout)
		defer cancel()
		if a.hasTurn = a.ns.ledger.Take(ctx); !a.hasTurn {
			a.failed = a.lookupFailed(errors.New("an earlier change to the namespace's topics has not been answered"))
		}
	}
	return a.hasTurn
}

// mentioned returns the physical names of the request's topics whose judged names are wanted.
func (a *admission) mentioned(wanted func(judged string) bool) []string {
	var names []string
	for logical := range a.mentions {
		if t, err := a.ns.topic(logical); err == nil && wanted(t.judged) {
			names = append(names, t.physical)
		}
	}
	return names
}

func (a *admission) readDefaults() bool {
	if a.defaults == nil && a.failed == nil {
		a.failed = a.lookup(func(ctx context.Context) error {
			defaults, err := a.ns.cluster.Defaults(ctx)
			if err == nil {
				a.defaults = &defaults
			}
			return err
		})
	}
	return a.defaults != nil
}

func (a *admission) readExisting() bool {
	if a.existing == nil && a.failed == nil {
		a.failed = a.lookup(func(ctx context.Context) error {
			recent := a.ns.ledger.Recent()
			counts, err := a.ns.cluster.Existing(ctx, a.mentioned(func(string) bool { return true }))
			if err != nil {
				return err
			}
			a.existing = make(map[string]int32, len(counts))
			for name, partitions := range counts {
				a.existing[name] = int32(partitions)
			}
			recent.Counts(a.existing)
			return nil
		})
	}
	return a.existing != nil
}

// exists is for a topic that is no item of the request.
func (a *admission) exists(t *topic) (exists, known bool) {
	one := admission{exchange: a.exchange, mentions: map[string]int{t.logical: 1}, failed: a.failed}
	known = one.readExisting()
	_, exists = one.existing[t.physical]
	a.failed = one.failed
	return exists, known
}

func (a *admission) readStates() bool {
	if a.states == nil && a.failed == nil && a.takeTurn() {
		recent := a.ns.ledger.Recent()
		if a.states, a.failed = a.statesOf(a.mentioned(a.ns.config.Judge.Governs)); a.failed == nil {
			recent.States(a.states)
		}
	}
	return a.states != nil
}

// statesOf is what the brokers say of some topics.
func (x *exchange) statesOf(physical []string) (states map[string]policy.Topic, failed *refusal) {
	failed = x.lookup(func(ctx context.Context) (err error) {
		if states, err = cluster.ReadTopics(ctx, x.ns.cluster.Client(), physical); err != nil {
			return x.ns.cluster.LookupFailed(err)
		}
		return nil
	})
	return states, failed
}

// census is the partition counts that the brokers give, with every topic of the namespace among them.
func (x *exchange) census() (counts map[string]int32, failed *refusal) {
	failed = x.lookup(func(ctx context.Context) error {
		err := cluster.RequireVisible(ctx, x.ns.cluster.Client(), x.ns.config)
		if err == nil {
			counts, err = cluster.CountPartitions(ctx, x.ns.cluster.Client())
		}
		if err != nil {
			return x.ns.cluster.LookupFailed(err)
		}
		return nil
	})
	return counts, failed
}

// readUsage settles existing too.
func (a *admission) readUsage() bool {
	if a.claimed == nil && a.failed == nil && a.takeTurn() {
		recent := a.ns.ledger.Recent()
		var counts map[string]int32
		if counts, a.failed = a.census(); a.failed == nil {
			a.existing, a.claimed = counts, maps.Clone(counts)
			recent.Counts(a.existing)
			recent.Claims(a.claimed)
			a.used = cluster.UsageOf(a.ns.config, a.claimed)
		}
	}
	return a.claimed != nil
}

// adding is what a topic of this many partitions takes beyond what it holds. It follows readUsage.
func (a *admission) adding(t *topic, partitions int32) policy.Usage {
	held, counted := a.claimed[t.physical]
	more := policy.Usage{Partitions: max(int(partitions)-int(held), 0)}
	if !counted {
		more.Topics = 1
	}
	return more
}

func (a *admission) quota(t *topic, partitions int32) policy.Verdict {
	return a.ns.config.Judge.Quota(t.judged, a.used, a.adding(t, partitions))
}

// claim counts an admitted topic against the request's later ones.
func (a *admission) claim(t *topic, partitions int32) {
	more := a.adding(t, partitions)
	a.used.Topics += more.Topics
	a.used.Partitions += more.Partitions
	a.claimed[t.physical] = max(a.claimed[t.physical], partitions)
}

// reserve keeps a claim beyond this request, for a topic that has come about or yet may.
func (a *admission) reserve(logical string) {
	if t, err := a.ns.topic(logical); err == nil {
		if partitions, ok := a.claimed[t.physical]; ok {
			a.ns.ledger.Reserved(t.physical, partitions)
		}
	}
}

// reserveAll is for a request whose reply never came.
func (a *admission) reserveAll() {
	for logical := range a.mentions {
		a.reserve(logical)
	}
}
