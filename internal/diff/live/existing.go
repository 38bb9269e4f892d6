// Package live adds to a comparison of two configs what only the clusters can tell: what exists, and who uses it.
package live

import (
	"context"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/internal/diff"
	"github.com/topicwarden/topicwarden/internal/governance"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/naming"
)

// Comparison is a comparison that can read the clusters.
type Comparison struct{ *diff.Comparison }

const breaking = true // as Add's first argument

// liveCluster is one cluster, with its namespaces under each config.
type liveCluster struct {
	client     *kgo.Client
	olds, news []*snapshot.Namespace
}

// AddExisting adds what the change does to what is on the clusters now. It reads each with the earlier config's login,
// or with the later one's if the cluster is new, and changes nothing.
func (c Comparison) AddExisting(ctx context.Context) error {
	var done []*snapshot.Cluster
	for _, entry := range slices.Concat(c.Old.Clusters, c.New.Clusters) {
		if slices.ContainsFunc(done, func(other *snapshot.Cluster) bool { return diff.SameCluster(entry, other) }) {
			continue
		}
		done = append(done, entry)
		if err := c.addCluster(ctx, entry); err != nil {
			return fmt.Errorf("cluster %s (%s): %w", entry.Name, entry.Bootstrap[0], err)
		}
	}
	return nil
}

func (c Comparison) addCluster(ctx context.Context, entry *snapshot.Cluster) error {
	within := func(s *snapshot.Snapshot) []*snapshot.Namespace {
		return slices.DeleteFunc(slices.Clone(s.Namespaces), func(ns *snapshot.Namespace) bool { return !diff.SameCluster(entry, ns.Cluster) })
	}
	client, err := cluster.NewClient(entry)
	if err != nil {
		return err
	}
	defer client.Close()
	on := liveCluster{client, within(c.Old), within(c.New)}
	if err := cluster.RequireVisible(ctx, client, on.olds...); err != nil {
		return err
	}
	// Each check reads what it needs of the cluster, and adds what it finds.
	for _, check := range []func(context.Context, liveCluster) error{c.checkTopics, c.checkGroups, c.checkIDRules, c.checkQuotas} {
		if err := check(ctx, on); err != nil {
			return err
		}
	}
	return nil
}

func (c Comparison) checkTopics(ctx context.Context, on liveCluster) error {
	var sides [2][]governance.Audited
	for i, namespaces := range [][]*snapshot.Namespace{on.olds, on.news} {
		topics, err := governance.Audit(ctx, on.client, namespaces, nil)
		if err != nil {
			return err
		}
		for _, topic := range topics {
			sides[i] = append(sides[i], topic.Audited)
		}
	}
	c.compareVisible("topic", sides[0], sides[1])
	c.compareOffences("topic", sides[0], sides[1])
	return nil
}

func (c Comparison) checkGroups(ctx context.Context, on liveCluster) error {
	groups, err := governance.ListGroups(ctx, on.client)
	if err != nil {
		return fmt.Errorf("listing groups: %w", err)
	}
	seen := func(namespaces []*snapshot.Namespace) (all []governance.Audited) {
		for _, ns := range namespaces {
			for _, physical := range groups {
				if logical, ok := ns.Mapper(naming.Group).Logical(physical); ok {
					all = append(all, governance.Audited{Namespace: ns.Name, Logical: logical, Physical: physical})
				}
			}
		}
		return all
	}
	c.compareVisible("group", seen(on.olds), seen(on.news))
	return nil
}

func (c Comparison) checkIDRules(ctx context.Context, on liveCluster) error {
	var sides [2]map[string][]governance.Audited
	for i, namespaces := range [][]*snapshot.Namespace{on.olds, on.news} {
		ids, err := governance.AuditIDs(ctx, on.client, namespaces, false)
		if err != nil {
			return err
		}
		sides[i] = map[string][]governance.Audited{}
		for _, id := range ids {
			sides[i][id.Kind] = append(sides[i][id.Kind], id.Audited)
		}
	}
	for kind, now := range sides[1] {
		c.compareOffences(kind, sides[0][kind], now)
	}
	return nil
}

// checkQuotas reports a quota that is new or lower, and that a namespace is over already.
func (c Comparison) checkQuotas(ctx context.Context, on liveCluster) error {
	counts, err := cluster.CountPartitions(ctx, on.client)
	if err != nil {
		return err
	}
	for _, now := range on.news {
		was := c.Old.Namespace(now.Name)
		if was == nil || was.Judge.Limits() == now.Judge.Limits() {
			continue
		}
		check := func(noun string, before, after, used int) {
			if after != 0 && used > after && (before == 0 || after < before) {
				c.Add(breaking, diff.Quotas, now.Name, "it has %d %s, and quotas.%[2]s would be %d: it could add none", used, noun, after)
			}
		}
		used := cluster.UsageOf(now, counts)
		check("topics", was.Rules.MaxTopics, now.Rules.MaxTopics, used.Topics)
		check("partitions", was.Rules.MaxPartitions, now.Rules.MaxPartitions, used.Partitions)
	}
	return nil
}

// seenName is a physical name that a namespace sees.
type seenName struct{ namespace, physical string }

// index returns topics or ids by namespace and physical name, and for each physical name the namespaces that see it.
func index(all []governance.Audited) (byName map[seenName]governance.Audited, seenBy map[string][]string) {
	byName, seenBy = map[seenName]governance.Audited{}, map[string][]string{}
	for _, a := range all {
		byName[seenName{a.Namespace, a.Physical}], seenBy[a.Physical] = a, append(seenBy[a.Physical], a.Namespace)
	}
	return byName, seenBy
}

// compareVisible reports the topics or groups that vanish from a namespace, change their name or appear in it.
func (c Comparison) compareVisible(noun string, was, now []governance.Audited) {
	before, seenBefore := index(was)
	after, _ := index(now)
	for _, a := range was {
		if later, stays := after[seenName{a.Namespace, a.Physical}]; !stays {
			c.Add(breaking, diff.Existing, a.Namespace, "%s %q (%s) would vanish", noun, a.Logical, a.Physical)
		} else if later.Logical != a.Logical {
			c.Add(breaking, diff.Existing, a.Namespace, "%s %q (%s) would be called %q", noun, a.Logical, a.Physical, later.Logical)
		}
	}
	for _, a := range now {
		if _, known := before[seenName{a.Namespace, a.Physical}]; known {
			continue
		}
		losers := slices.DeleteFunc(slices.Clone(seenBefore[a.Physical]), func(name string) bool { return after[seenName{name, a.Physical}].Physical != "" })
		if len(losers) > 0 {
			c.Add(breaking, diff.Existing, a.Namespace, "%s %s would change hands: it comes from %s, as %q", noun, a.Physical, diff.ListSome(losers, 5), a.Logical)
		} else { // such as the data of an earlier team of the same name
			c.Add(breaking, diff.Existing, a.Namespace, "%s %s exists already, and would appear as %q", noun, a.Physical, a.Logical)
		}
	}
}

// compareOffences reports the violations that are new, or newly enforced.
func (c Comparison) compareOffences(noun string, was, now []governance.Audited) {
	before, _ := index(was)
	for _, a := range now {
		for _, v := range a.Violations {
			known := func(old governance.Violation) bool {
				return old.Rule == v.Rule && old.Message == v.Message && (old.Enforced || !v.Enforced)
			}
			if !slices.ContainsFunc(before[seenName{a.Namespace, a.Physical}].Violations, known) {
				c.Add(v.Enforced, diff.Existing, a.Namespace, "%s %q would start to offend: %s", noun, a.Logical, v.Message)
			}
		}
	}
}
