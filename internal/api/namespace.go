package api

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/topicwarden/topicwarden/internal/activity"
	"github.com/topicwarden/topicwarden/internal/batch"
	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/registry"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/store"
	"github.com/topicwarden/topicwarden/internal/topicchange"
	"github.com/topicwarden/topicwarden/naming"
	"github.com/topicwarden/topicwarden/policy"
)

// maxLookups is how many look-ups one namespace has under way, so that it cannot crowd out the others.
const maxLookups = 8

// Namespace is a namespace as it is served under one snapshot. It owns the verdicts that hold under that snapshot, so
// a reload needs no invalidation. It is safe for concurrent use.
type Namespace struct {
	config      *snapshot.Namespace
	snapshot    *snapshot.Snapshot
	cluster     *cluster.Cluster
	store       *store.Store       // nil if the cluster has none
	recorder    *activity.Recorder // nil where activity is not kept; it outlives a reload
	registry    *registry.Client   // nil if the cluster has none
	storeKey    snapshot.StoreKey
	changes     *topicchange.Namespace
	observer    event.Observer
	traffic     event.Traffic
	seesCluster bool // it maps nothing, and may administer the whole cluster
	clientRules clientRules
	topics      *topicCache
	workers     *batch.Share
	*limiters
}

// limiters bound what a namespace's connections do together. They outlive a reload.
type limiters struct {
	rates
	auditResumes       atomic.Int64 // in Unix nanoseconds; see auditBackoff
	lookupSlots        chan struct{}
	regexLock          chan struct{} // see withRegexLock
	aclLock            chan struct{} // see changeACLs
	aclListing         sync.Mutex    // keeps listings of its ACLs to one core
	schemaLookups      rateLimiter
	schemaAuditResumes atomic.Int64 // as auditResumes, after the registry has failed
}

// Upstream is what a namespace's cluster has. Only Cluster is never nil.
type Upstream struct {
	Cluster  *cluster.Cluster
	Store    *store.Store
	Registry *registry.Client
}

// NewNamespace prepares a namespace for serving. Before is the same namespace before a reload, or nil.
func NewNamespace(s *snapshot.Snapshot, config *snapshot.Namespace, up Upstream, o event.Observer, cache *Cache, before *Namespace) *Namespace {
	if before == nil {
		before = &Namespace{limiters: &limiters{lookupSlots: make(chan struct{}, maxLookups), regexLock: make(chan struct{}, 1), aclLock: make(chan struct{}, 1)}}
	}
	var recorder *activity.Recorder
	if up.Store != nil || s.Admin.Activity {
		recorder = cmp.Or(before.recorder, activity.NewRecorder(time.Now()))
	}
	return &Namespace{
		recorder: recorder, config: config, snapshot: s, cluster: up.Cluster, store: up.Store, registry: up.Registry, storeKey: config.StoreKey(), observer: o, traffic: o.Traffic(config.Name),
		changes: topicchange.NewNamespace(config, up.Cluster, o, before.changes), limiters: before.limiters,
		seesCluster: config.SeesCluster(),
		clientRules: clientRulesOf(config),
		topics:      cache.newPart(),
		workers:     batch.NewShare(len(s.Namespaces)),
	}
}

// Config is the namespace's settings.
func (ns *Namespace) Config() *snapshot.Namespace { return ns.config }

// Recorder has the namespace's activity on this replica. It is nil where none is kept.
func (ns *Namespace) Recorder() *activity.Recorder { return ns.recorder }

// Traffic is the namespace's meter.
func (ns *Namespace) Traffic() event.Traffic { return ns.traffic }

// hasEveryTopic reports whether every topic is the namespace's and open to every client, so that a topic id need not
// be looked up.
func (ns *Namespace) hasEveryTopic() bool {
	return ns.config.Topics.Whole() && ns.config.Access == nil && ns.snapshot.HighestFence == snapshot.FenceNone && !ns.clientRules.enforced
}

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

// lookup runs ask, which uses the gateway's own client, and returns the retriable refusal if it fails.
func (x *exchange) lookup(ask func(context.Context) error) *event.Refusal {
	if err := x.ns.lookup(x.ctx, cluster.LookupTimeout, ask); err != nil {
		return x.lookupFailed(err)
	}
	return nil
}

// lookup runs ask as one of the namespace's look-ups. The timeout includes the wait for its turn.
func (ns *Namespace) lookup(ctx context.Context, timeout time.Duration, ask func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	select {
	case ns.lookupSlots <- struct{}{}:
		defer func() { <-ns.lookupSlots }()
	case <-ctx.Done():
		return ns.cluster.LookupFailed(errors.New("the namespace has too many look-ups under way"))
	}
	return ask(ctx)
}
