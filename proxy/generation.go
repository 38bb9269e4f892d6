package proxy

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/topicwarden/topicwarden/internal/api"
	"github.com/topicwarden/topicwarden/internal/auth"
	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// generation is one snapshot of the configuration, with the keys, clusters and namespaces that serve it. A reload
// builds another and swaps it in.
type generation struct {
	snapshot   *snapshot.Snapshot
	keyring    *auth.Keyring
	listeners  map[string]*snapshot.Listener // by address
	clusters   map[string]*upstreamCluster
	namespaces map[string]*api.Namespace
	verdicts   api.Cache

	// The server's lock guards the rest.
	overlaps   map[string]error // by cluster: why it is not served
	checkedIDs int              // how many cluster ids were known when overlaps was computed
	reported   map[route]bool   // brokers for which the lack of a port has been logged
}

// upstreamCluster is a cluster and the goroutine that refreshes it. It lasts through reloads that leave its settings
// alone.
type upstreamCluster struct {
	*cluster.Cluster
	// origin is the settings under which this Kafka cluster was first configured. It survives a reload that keeps a
	// bootstrap address, so comparing it tells changed settings from a different cluster.
	origin *snapshot.Cluster
	stop   context.CancelFunc // nil until startRefreshing
}

// newGeneration builds the generation for snap, and reuses what it can of the one before.
func (s *Server) newGeneration(snap *snapshot.Snapshot, before *generation) (*generation, error) {
	keyring, err := auth.NewKeyring(snap, before.keyring, s.events.log)
	if err != nil {
		return nil, err
	}
	g := &generation{
		snapshot: snap, keyring: keyring, listeners: map[string]*snapshot.Listener{}, clusters: map[string]*upstreamCluster{},
		namespaces: map[string]*api.Namespace{}, reported: map[route]bool{},
	}
	for _, l := range snap.Listeners {
		g.listeners[l.Address] = l
	}
	for _, c := range snap.Clusters {
		u, err := s.newUpstream(c, before.clusters[c.Name])
		if err != nil {
			g.eachClusterNotIn(before, (*upstreamCluster).close)
			return nil, err
		}
		g.clusters[c.Name] = u
	}
	for _, ns := range snap.Namespaces {
		g.namespaces[ns.Name] = api.NewNamespace(snap, ns, g.clusters[ns.Cluster.Name].Cluster, s.events, &g.verdicts, before.namespaces[ns.Name])
	}
	return g, nil
}

// newUpstream returns before if its settings are unchanged. Otherwise it makes a new cluster, which starts with what
// before knew if the two share a bootstrap address.
func (s *Server) newUpstream(settings *snapshot.Cluster, before *upstreamCluster) (*upstreamCluster, error) {
	if before != nil && reflect.DeepEqual(before.Config(), settings) {
		return before, nil
	}
	c, err := cluster.New(settings, s.wiring.Dial, s.events.log, s.clusterRefreshed)
	if err != nil {
		return nil, err
	}
	u := &upstreamCluster{Cluster: c, origin: settings}
	if before != nil && slices.ContainsFunc(settings.Bootstrap, func(address string) bool {
		return slices.Contains(before.Config().Bootstrap, address)
	}) {
		u.origin = before.origin
		c.Inherit(before.Cluster)
	}
	return u, nil
}

// startRefreshing starts a cluster's refresh goroutine, if the server runs and it has none yet. The caller holds the
// server's lock.
func (s *Server) startRefreshing(u *upstreamCluster) {
	if u.stop == nil && s.phase == running {
		ctx, stop := context.WithCancel(context.Background())
		u.stop = stop
		s.workers.Go(func() { u.Run(ctx) })
	}
}

func (u *upstreamCluster) close() {
	if u.stop != nil {
		u.stop()
	}
	u.Close()
}

// closeLater closes a cluster that a reload has replaced, once the requests that still use it have had time for their
// look-ups: a failed look-up would cost a producer its connection.
func (s *Server) closeLater(u *upstreamCluster) {
	s.workers.Go(func() {
		select {
		case <-time.After(2 * cluster.LookupTimeout):
		case <-s.drained:
		}
		u.close()
	})
}

func (g *generation) eachClusterNotIn(other *generation, do func(*upstreamCluster)) {
	for name, u := range g.clusters {
		if other.clusters[name] != u {
			do(u)
		}
	}
}

// checkOverlaps checks that entries of clusters which turn out to have one cluster id have disjoint namespaces, and
// records the result in g.overlaps. Neither of two that overlap is served, so that replicas agree whichever they reach
// first. It does nothing unless an id has become known since its last call.
func (g *generation) checkOverlaps() error {
	if len(g.clusters) == 1 {
		return nil
	}
	ids, entries := map[string]string{}, map[string]int{}
	for name, u := range g.clusters {
		if id, _ := u.Health(); id != "" {
			ids[name] = id
			entries[id]++
		}
	}
	if g.overlaps != nil && len(ids) == g.checkedIDs {
		return nil
	}
	namespaces := map[string][]*snapshot.Namespace{}
	for _, ns := range g.snapshot.Namespaces {
		if id := ids[ns.Cluster.Name]; entries[id] > 1 {
			namespaces[id] = append(namespaces[id], ns)
		}
	}
	failed := map[string]error{}
	var all []error
	for id, onOneCluster := range namespaces {
		if err := snapshot.Overlap(onOneCluster); err != nil {
			failed[id] = fmt.Errorf("entries of clusters have the one cluster id %s: %w", id, err)
			all = append(all, failed[id])
		}
	}
	g.overlaps, g.checkedIDs = map[string]error{}, len(ids)
	for name, id := range ids {
		g.overlaps[name] = failed[id]
	}
	return errors.Join(all...)
}

var errClusterIDUnknown = errors.New("it has not been reached yet, so it is not known to differ from the other clusters")

// checkServable returns nil if a cluster may be served, and otherwise the reason. The caller holds the server's lock.
func (g *generation) checkServable(cluster string) error {
	err, known := g.overlaps[cluster]
	if !known && len(g.clusters) > 1 {
		return errClusterIDUnknown
	}
	return err
}
