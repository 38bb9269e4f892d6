package proxy

import (
	"context"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/topicwarden/topicwarden/internal/api"
	"github.com/topicwarden/topicwarden/internal/auth"
	"github.com/topicwarden/topicwarden/internal/brokerauth"
	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/internal/registry"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/store"
)

// generation is one snapshot of the configuration, with the keys, clusters and namespaces that serve it. A reload
// builds another and swaps it in.
type generation struct {
	brokerNames brokerNames
	snapshot    *snapshot.Snapshot
	keyring     *auth.Keyring
	listeners   map[string]*snapshot.Listener // by address
	clusters    map[string]*upstreamCluster
	namespaces  map[string]*api.Namespace
	verdicts    api.Cache
	openFiles   int // the process's limit on descriptors

	// overlaps has the clusters whose id is known, each with the reason why it is not served, or nil.
	overlaps atomic.Pointer[map[string]error]
}

// upstreamCluster is a cluster and the goroutine that refreshes it. It lasts through reloads that leave its settings
// alone.
type upstreamCluster struct {
	*cluster.Cluster
	// origin numbers the Kafka cluster behind the settings. It survives a reload that keeps a bootstrap address, so
	// comparing it tells changed settings from a different cluster.
	origin   int
	stop     context.CancelFunc // nil until startRefreshing
	versions versionsCache
	store    *store.Store     // nil if it has none
	registry *registry.Client // nil if it has none
	// startSampling is called wherever activity is kept, which a reload can turn on.
	startSampling func()
}

// newGeneration builds the generation for snap, and reuses what it can of the one before.
func (s *Server) newGeneration(snap *snapshot.Snapshot, keyring *auth.Keyring, before *generation) (*generation, error) {
	g := &generation{
		snapshot: snap, keyring: keyring, listeners: map[string]*snapshot.Listener{}, clusters: map[string]*upstreamCluster{},
		namespaces: map[string]*api.Namespace{}, openFiles: openFileLimit(),
	}
	for _, l := range snap.Listeners {
		g.listeners[l.Address] = l
	}
	for _, c := range snap.Clusters {
		u, err := s.newUpstream(c, keyring.Login(c.Upstream), before.clusters[c.Name])
		if err != nil {
			g.eachClusterNotIn(before, (*upstreamCluster).close)
			return nil, err
		}
		g.clusters[c.Name] = u
	}
	for _, ns := range snap.Namespaces {
		u := g.clusters[ns.Cluster.Name]
		g.namespaces[ns.Name] = api.NewNamespace(snap, ns, api.Upstream{Cluster: u.Cluster, Store: u.store, Registry: u.registry}, s.events, &g.verdicts, before.namespaces[ns.Name])
	}
	return g, nil
}

// newUpstream returns the cluster for settings. Before is the one of that name before a reload, or nil. It is reused
// unless its settings or its cluster id have changed. A new one inherits what before knew if the two share a bootstrap
// address and the cluster id is the same.
func (s *Server) newUpstream(settings *snapshot.Cluster, login *brokerauth.Login, before *upstreamCluster) (*upstreamCluster, error) {
	if before != nil && before.Successor() == nil && reflect.DeepEqual(before.Config(), settings) {
		return before, nil
	}
	c, err := cluster.New(settings, login, s.wiring.Dial, s.events.log, s.clusterRefreshed)
	if err != nil {
		return nil, err
	}
	s.origins++
	u := &upstreamCluster{Cluster: c, origin: s.origins}
	if u.registry, err = registry.NewClient(settings.Registry, s.wiring.Dial, s.events.log); err == nil {
		u.store, err = store.New(c, s.events.log)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	sharesAddress := before != nil && slices.ContainsFunc(settings.Bootstrap, func(address string) bool {
		return slices.Contains(before.Config().Bootstrap, address)
	})
	switch {
	case !sharesAddress:
	case before.Successor() != nil:
		_ = c.LearnBrokers(before.Successor()) // so that their ports stay open; a new cluster takes any id
	default:
		u.origin = before.origin
		c.Inherit(before.Cluster)
		u.store.Inherit(before.store)
	}
	return u, nil
}

// startRefreshing starts a cluster's refresh goroutine, if the server runs and it has none yet. The caller holds
// s.reloading.
func (s *Server) startRefreshing(u *upstreamCluster) {
	if u.stop == nil && s.phase == running {
		ctx, stop := context.WithCancel(context.Background())
		u.stop = stop
		s.workers.Go(func() { u.Run(ctx) })
		if u.store != nil {
			s.workers.Go(func() { u.store.Run(ctx) })
			s.workers.Go(func() { s.publishActivity(ctx, u) })
			s.workers.Go(func() { s.shareRates(ctx, u) })
		}
		u.startSampling = sync.OnceFunc(func() { s.workers.Go(func() { s.sampleStorage(ctx, u) }) })
	}
	if s.phase == running && (u.store != nil || s.live.Load().snapshot.Admin.Activity) {
		u.startSampling()
	}
}

func (u *upstreamCluster) close() {
	if u.stop != nil {
		u.stop()
	}
	if u.store != nil {
		u.store.Close()
	}
	u.registry.Close()
	u.Close()
}

// closeLater closes a cluster that a reload has replaced, once the requests that still use it have had time for their
// look-ups: a failed look-up would cost a producer its connection.
func (s *Server) closeLater(u *upstreamCluster) {
	if u.stop != nil {
		u.stop()
	}
	s.workers.Go(func() {
		select {
		case <-time.After(2 * cluster.LookupTimeout):
		case <-s.drained:
		}
		u.close()
	})
}

// eachClusterNotIn calls do with each of g's clusters that other has dropped or replaced.
func (g *generation) eachClusterNotIn(other *generation, do func(*upstreamCluster)) {
	for name, u := range g.clusters {
		if other.clusters[name] != u {
			do(u)
		}
	}
}
