package api

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/ledger"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/policy"
)

const (
	// maxCachedTopics bounds a tenant's verdicts, by name and by id. What is pushed out is decided again.
	maxCachedTopics = 32_768
	// maxLookups is how many look-ups one namespace has under way, so that it cannot crowd out the others.
	maxLookups = 8
)

// Namespace is a namespace under one snapshot. It owns the verdicts that hold under that snapshot, so a reload needs
// no invalidation. It is safe for concurrent use.
type Namespace struct {
	config   *snapshot.Namespace
	snapshot *snapshot.Snapshot
	cluster  *cluster.Cluster
	observer event.Observer
	traffic  event.Traffic
	whole    bool // it sees, and may administer, the whole cluster
	*lasting

	mu     sync.RWMutex
	byName map[string]*topic
	byID   map[[16]byte]*topic
}

// lasting is the part of a tenant that outlives a reload.
type lasting struct {
	produced, fetched meter
	lookups           chan struct{}
	regexes           chan struct{} // see inRegexTurn
	ledger            *ledger.Ledger
	awaited           awaited
}

// NewNamespace prepares a namespace for serving. Before is its tenant under the snapshot being replaced, or nil.
func NewNamespace(s *snapshot.Snapshot, ns *snapshot.Namespace, c *cluster.Cluster, o event.Observer, before *Namespace) *Namespace {
	t := &Namespace{
		config: ns, snapshot: s, cluster: c, observer: o, traffic: o.Traffic(ns.Name),
		whole:  ns.Topics.Whole() && ns.Groups.Whole() && ns.TransactionalIDs.Whole(),
		byName: map[string]*topic{}, byID: map[[16]byte]*topic{},
	}
	if before != nil {
		t.lasting = before.lasting
	} else {
		t.lasting = &lasting{lookups: make(chan struct{}, maxLookups), regexes: make(chan struct{}, 1), ledger: ledger.New()}
	}
	return t
}

// Config is what the tenant was made from.
func (t *Namespace) Config() *snapshot.Namespace { return t.config }

// Traffic is the namespace's meter.
func (t *Namespace) Traffic() event.Traffic { return t.traffic }

// topic is everything that follows from a topic's name alone.
type topic struct {
	namePair
	judged   string
	readOnly policy.Verdict
	write    policy.Verdict
	limit    policy.BatchLimit
	rules    *policy.ProduceRules
	spread   atomic.Pointer[spread]
}

// topic does not allocate for a name that it has seen, and does not keep logical, which may be part of a frame.
func (t *Namespace) topic(logical string) (*topic, error) {
	t.mu.RLock()
	known := t.byName[logical]
	t.mu.RUnlock()
	if known != nil {
		return known, nil
	}

	logical = strings.Clone(logical)
	physical, err := t.config.Topics.Physical(logical)
	if err != nil {
		return nil, err
	}
	judge, judged := t.config.Judge, t.config.Topics.Judged(logical)
	decided := &topic{
		namePair: namePair{logical, physical}, judged: judged,
		write: judge.Write(judged), limit: judge.BatchLimit(judged), rules: judge.Produce(judged),
	}
	if t.config.Topics.ReadOnly(logical) {
		decided.readOnly = readOnlyVerdict(logical)
	}
	remember(t, t.byName, logical, decided)
	return decided, nil
}

// topicByID returns nil for an id that is foreign, or that the cluster's cache does not know.
func (t *Namespace) topicByID(id [16]byte) *topic {
	t.mu.RLock()
	known := t.byID[id]
	t.mu.RUnlock()
	if known != nil {
		return known
	}
	physical, ok := t.cluster.TopicName(id)
	if !ok {
		return nil
	}
	logical, ok := t.config.Topics.Logical(physical)
	if !ok {
		return nil
	}
	decided, err := t.topic(logical)
	if err != nil {
		return nil
	}
	remember(t, t.byID, id, decided)
	return decided
}

func remember[Key comparable](t *Namespace, cache map[Key]*topic, key Key, decided *topic) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for other := range cache {
		if len(cache) < maxCachedTopics {
			break
		}
		delete(cache, other)
	}
	cache[key] = decided
}

// foreign reports an id that is known to be another namespace's. An unknown one belongs to no topic that exists, so
// a reply may hold it: a group's assignment names a deleted topic for a while.
func (t *Namespace) foreign(id [16]byte) bool {
	physical, known := t.cluster.TopicName(id)
	if !known {
		return false
	}
	_, ours := t.config.Topics.Logical(physical)
	return !ours
}

// lookup runs ask, which uses the gateway's own client, and returns the retriable refusal if it fails.
func (x *exchange) lookup(ask func(context.Context) error) *refusal {
	ctx, cancel := context.WithTimeout(x.ctx, cluster.LookupTimeout)
	defer cancel()
	select {
	case x.ns.lookups <- struct{}{}:
		defer func() { <-x.ns.lookups }()
	case <-ctx.Done():
		return x.lookupFailed(x.ns.cluster.LookupFailed(errors.New("the namespace has too many look-ups under way")))
	}
	if err := ask(ctx); err != nil {
		return x.lookupFailed(err)
	}
	return nil
}
