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

// generation is a snapshot, ready to serve. A reload builds another and swaps it in.
type generation struct {
	snapshot  *snapshot.Snapshot
	guard     *auth.Keyring
	listeners map[string]*snapshot.Listener // by address
	clusters  map[string]*upstream
	tenants   map[string]*api.Namespace

	// The server's lock guards the rest.
	overlaps map[string]error // by cluster: why it is not served
	proven   int              // how many clusters' ids overlaps has taken into account
	reported map[route]bool   // brokers whose want of a port has been logged
}

// upstream is a cluster and the goroutine that watches it. It lasts through reloads that leave its settings alone.
type upstream struct {
	*cluster.Cluster
	// lineage is shared by upstreams that are one cluster under changing settings.
	lineage *snapshot.Cluster
	stop    context.CancelFunc // nil until it is watched
}

func (s *Server) newGeneration(snap *snapshot.Snapshot, before *generation) (*generation, error) {
	guard, err := auth.NewKeyring(snap, before.guard, s.journal.log)
	if err != nil {
		return nil, err
	}
	g := &generation{
		snapshot: snap, guard: guard, listeners: map[string]*snapshot.Listener{}, clusters: map[string]*upstream{},
		tenants: map[string]*api.Namespace{}, reported: map[route]bool{},
	}
	for _, l := range snap.Listeners {
		g.listeners[l.Address] = l
	}
	for _, c := range snap.Clusters {
		u, err := s.newUpstream(c, before.clusters[c.Name])
		if err != nil {
			g.eachClusterNotIn(before, (*upstream).close)
			return nil, err
		}
		g.clusters[c.Name] = u
	}
	for _, ns := range snap.Namespaces {
		g.tenants[ns.Name] = api.NewNamespace(snap, ns, g.clusters[ns.Cluster.Name].Cluster, s.journal, before.tenants[ns.Name])
	}
	return g, nil
}

func (s *Server) newUpstream(settings *snapshot.Cluster, before *upstream) (*upstream, error) {
	if before != nil && reflect.DeepEqual(before.Config(), settings) {
		return before, nil
	}
	c, err := cluster.New(settings, s.wiring.Dial, s.journal.log, s.clusterRefreshed)
	if err != nil {
		return nil, err
	}
	u := &upstream{Cluster: c, lineage: settings}
	if before != nil && slices.ContainsFunc(settings.Bootstrap, func(address string) bool {
		return slices.Contains(before.Config().Bootstrap, address)
	}) {
		u.lineage = before.lineage
		c.Inherit(before.Cluster)
	}
	return u, nil
}

// watch needs the server's lock.
func (s *Server) watch(u *upstream) {
	if u.stop == nil && s.phase == running {
		ctx, stop := context.WithCancel(context.Background())
		u.stop = stop
		s.workers.Go(func() { u.Run(ctx) })
	}
}

func (u *upstream) close() {
	if u.stop != nil {
		u.stop()
	}
	u.Close()
}

// retire closes an upstream that a reload has replaced, once the requests that pinned it have had time for their
// look-ups: one that failed would cost a producer its connection.
func (s *Server) retire(u *upstream) {
	s.workers.Go(func() {
		select {
		case <-time.After(2 * cluster.LookupTimeout):
		case <-s.drained:
		}
		u.close()
	})
}

func (g *generation) eachClusterNotIn(other *generation, do func(*upstream)) {
	for name, u := range g.clusters {
		if other.clusters[name] != u {
			do(u)
		}
	}
}

// prove checks that entries of clusters which turn out to be one cluster have disjoint namespaces. Neither of two
// that overlap is served, so that replicas agree whichever they reach first.
func (g *generation) prove() error {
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
	if g.overlaps != nil && len(ids) == g.proven {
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
	for id, together := range namespaces {
		if err := snapshot.Overlap(together); err != nil {
			failed[id] = fmt.Errorf("entries of clusters have the one cluster id %s: %w", id, err)
			all = append(all, failed[id])
		}
	}
	g.overlaps, g.proven = map[string]error{}, len(ids)
	for name, id := range ids {
		g.overlaps[name] = failed[id]
	}
	return errors.Join(all...)
}

var errUnproven = errors.New("it has not been reached yet, so it is not known to differ from the other clusters")

// mayServe says why a cluster is not served. It needs the server's lock.
func (g *generation) mayServe(cluster string) error {
	err, known := g.overlaps[cluster]
	if !known && len(g.clusters) > 1 {
		return errUnproven
	}
	return err
}
