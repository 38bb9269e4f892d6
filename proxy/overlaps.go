package proxy

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// imageClusterID is the cluster id that the apache/kafka image uses unless it is given one.
const imageClusterID = "5L6g3nShT-eMCtK--X86sw"

// checkOverlaps checks that entries of clusters which turn out to have one cluster id have disjoint namespaces, and
// records the result in g.overlaps. Neither of two that overlap is served, so that replicas agree whichever they reach
// first. The caller holds s.reloading.
//
// It does nothing unless an id has become known since its last call. An id that is known never changes: a cluster that
// takes another's place gets a new generation, and so a new proof.
func (g *generation) checkOverlaps() error {
	if len(g.clusters) == 1 {
		return nil
	}
	ids, entries := map[string]string{}, map[string][]string{}
	for name, u := range g.clusters {
		if id, _ := u.Health(); id != "" {
			ids[name] = id
			entries[id] = append(entries[id], name)
		}
	}
	if checked := g.overlaps.Load(); checked != nil && len(*checked) == len(ids) {
		return nil
	}
	namespaces := map[string][]*snapshot.Namespace{}
	for _, ns := range g.snapshot.Namespaces {
		if id := ids[ns.Cluster.Name]; len(entries[id]) > 1 {
			namespaces[id] = append(namespaces[id], ns)
		}
	}
	failed := map[string]error{}
	var all []error
	for id, onOneCluster := range namespaces {
		if err := snapshot.Overlap(onOneCluster); err != nil {
			failed[id] = sharedIDError(id, entries[id], err)
			all = append(all, failed[id])
		}
	}
	overlaps := map[string]error{}
	for name, id := range ids {
		overlaps[name] = failed[id]
	}
	g.overlaps.Store(&overlaps)
	return errors.Join(all...)
}

// sharedIDError explains an overlap between entries that have one cluster id.
func sharedIDError(id string, entries []string, overlap error) error {
	if id == imageClusterID {
		id += ", the apache/kafka image's default"
	}
	return fmt.Errorf("clusters %s have the one cluster id %s, and so are taken for one cluster. If they are not one, create each "+
		"with an id of its own (CLUSTER_ID for a container, from `kafka-storage.sh random-uuid`). Otherwise keep their namespaces apart: %w",
		strings.Join(slices.Sorted(slices.Values(entries)), " and "), id, overlap)
}

var errClusterIDUnknown = errors.New("it has not been reached yet, so it is not known to differ from the other clusters")

// checkServable returns nil if a cluster may be served, and otherwise the reason.
func (g *generation) checkServable(cluster string) error {
	if len(g.clusters) == 1 {
		return nil
	}
	if overlaps := g.overlaps.Load(); overlaps != nil {
		if err, known := (*overlaps)[cluster]; known {
			return err
		}
	}
	return errClusterIDUnknown
}
