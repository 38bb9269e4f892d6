package api

import (
	"cmp"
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
)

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
