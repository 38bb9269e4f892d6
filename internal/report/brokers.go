// Package report joins activity to what the brokers know: who uses a topic, what it holds, what a namespace costs, and
// which grants would cover its clients.
package report

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// Brokers is what a cluster's brokers knew at one moment. It never changes.
type Brokers struct {
	At time.Time
	// Gaps are the parts that could not be read in full. What they would have told is left out, and is never zero.
	Gaps []Gap

	partitions       map[string]int32 // by physical name, as all of these are
	sizes            map[string]int64 // nil if they are not known
	starts, ends     kadm.ListedOffsets
	latest           kadm.ListedOffsets
	groups           kadm.ListedGroups
	committed        map[string]map[string]map[int32]kadm.OffsetResponse // by topic, group and partition
	groupsIncomplete bool
}

// Gap is something that the brokers would not tell.
type Gap struct {
	What string `json:"what"`
	// Err may hold physical names and brokers' addresses, so it is not for a tenant.
	Err error `json:"-"`
}

// ReadBrokers asks about the topics that some namespaces of one cluster see, and about every group, since one that
// bypasses the gateway reads a topic too. It fails only if the topics cannot be listed.
func ReadBrokers(ctx context.Context, client *kgo.Client, namespaces ...*snapshot.Namespace) (*Brokers, error) {
	partitions, err := cluster.CountPartitions(ctx, client)
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(partitions, func(physical string, _ int32) bool {
		return !slices.ContainsFunc(namespaces, func(ns *snapshot.Namespace) bool { return sees(ns, physical) })
	})
	b := &Brokers{At: time.Now().UTC().Truncate(time.Second), partitions: partitions}
	if len(partitions) == 0 { // kadm would take no names for all names
		return b, nil
	}
	admin, topics := kadm.NewClient(client), slices.Collect(maps.Keys(partitions))
	b.sizes, err = readSizes(ctx, admin)
	b.noteGap("sizes", err)

	// Commits are read before the ends, so that none is beyond its end.
	err = b.readGroups(ctx, admin)
	b.groupsIncomplete = err != nil
	b.noteGap("groups", err)

	var startsErr error
	b.starts, startsErr = admin.ListStartOffsets(ctx, topics...)
	b.ends, err = admin.ListEndOffsets(ctx, topics...)
	b.noteGap("offsets", cmp.Or(startsErr, err, b.starts.Error(), b.ends.Error()))
	b.latest, err = admin.ListMaxTimestampOffsets(ctx, topics...)
	b.noteGap("last records", cmp.Or(err, b.latest.Error()))
	return b, nil
}

func sees(ns *snapshot.Namespace, physical string) bool {
	_, seen := ns.Topics.Logical(physical)
	return seen
}

func (b *Brokers) noteGap(what string, err error) {
	if err != nil {
		b.Gaps = append(b.Gaps, Gap{what, err})
	}
}

// readSizes returns the bytes of each topic over all its replicas, or nil if any broker does not tell.
func readSizes(ctx context.Context, admin *kadm.Client) (map[string]int64, error) {
	brokers, err := admin.DescribeAllLogDirs(ctx, nil)
	if _, denied := errors.AsType[*kadm.AuthError](err); denied || err == nil && describesNoDir(brokers) {
		return nil, errors.New("the cluster's login needs Describe on the cluster")
	} else if err != nil {
		return nil, err
	}
	sizes := map[string]int64{}
	for _, dirs := range brokers {
		dirs.EachPartition(func(p kadm.DescribedLogDirPartition) { sizes[p.Topic] += p.Size })
	}
	return sizes, nil
}

// describesNoDir recognises a denial from before Kafka 3.2, whose reply had no error code.
func describesNoDir(brokers kadm.DescribedAllLogDirs) bool {
	for _, dirs := range brokers {
		if len(dirs) > 0 {
			return false
		}
	}
	return true
}

func (b *Brokers) readGroups(ctx context.Context, admin *kadm.Client) (err error) {
	b.groups, err = admin.ListGroups(ctx)
	b.committed = map[string]map[string]map[int32]kadm.OffsetResponse{}
	var withOffsets []string
	for name, g := range b.groups {
		if g.GroupType != "share" && g.ProtocolType != "share" {
			withOffsets = append(withOffsets, name)
		}
	}
	for name, group := range admin.FetchManyOffsets(ctx, withOffsets...) {
		if failed := cmp.Or(group.Err, group.Fetched.Error()); failed != nil && !errors.Is(failed, kerr.GroupIDNotFound) { // deleted just now
			err = fmt.Errorf("group %q: %w", name, failed)
		}
		for topic, offsets := range group.Fetched {
			if b.committed[topic] == nil {
				b.committed[topic] = map[string]map[int32]kadm.OffsetResponse{}
			}
			b.committed[topic][name] = offsets
		}
	}
	return err
}

// Storage is what the brokers hold for a namespace.
type Storage struct{ Bytes, Partitions int64 }

// ReadStorage measures some namespaces of one cluster with one listing. A read-only alias is somebody else's topic, and
// is not counted. If only the sizes cannot be read, it returns the partitions with the error.
func ReadStorage(ctx context.Context, client *kgo.Client, namespaces ...*snapshot.Namespace) (map[string]Storage, error) {
	partitions, err := cluster.CountPartitions(ctx, client)
	if err != nil {
		return nil, err
	}
	sizes, err := readSizes(ctx, kadm.NewClient(client))
	all := map[string]Storage{}
	for _, ns := range namespaces {
		var sum Storage
		for physical, count := range partitions {
			if logical, seen := ns.Topics.Logical(physical); seen && !ns.Topics.ReadOnly(logical) {
				sum.Bytes += sizes[physical]
				sum.Partitions += int64(count)
			}
		}
		all[ns.Name] = sum
	}
	return all, err
}
