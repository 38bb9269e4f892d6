package report

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/activity"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/naming"
)

// Topic is a topic as one namespace names it, with all who use it. It names other namespaces' clients and groups, so a
// tenant gets only what Own leaves.
type Topic struct {
	Namespace  string `json:"namespace"`
	Name       string `json:"name"`
	Physical   string `json:"physical,omitempty"`
	Partitions int32  `json:"partitions"`
	// Bytes counts every replica. Records is the span of the offsets, which compaction and transactions make larger than
	// the number of records. Either is nil if the brokers did not tell.
	Bytes   *int64 `json:"bytes_stored"`
	Records *int64 `json:"records"`
	// LastRecord is the greatest timestamp among the records that are kept.
	LastRecord time.Time `json:"last_record,omitzero"`
	Groups     []Group   `json:"groups"`

	Writers []User `json:"writers"`
	Readers []User `json:"readers"`
	// LastUsed is when a client last did more than describe it.
	LastUsed time.Time `json:"last_used,omitzero"`
	// WatchedSince is the time from which no use through the gateway is missing. It is zero if there is none.
	WatchedSince time.Time `json:"watched_since,omitzero"`

	brokersToldAll bool // of its last record and its groups
}

// User is a client that writes or reads a topic, with the times and bytes of that alone.
type User struct {
	Namespace string `json:"namespace"`
	activity.Client
	activity.Seen
	Bytes int64 `json:"bytes"`
}

// Group is a group that has committed offsets of a topic.
type Group struct {
	// Namespace is the group's own. It is empty, and Name is the physical one, for a group that bypasses the gateway.
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	State     string `json:"state,omitempty"`
	// Lag is the sum over Offsets. It is nil if the end of some partition is not known.
	Lag     *int64   `json:"lag"`
	Offsets []Offset `json:"offsets"`
}

// Offset is a group's place in one partition.
type Offset struct {
	Partition int32  `json:"partition"`
	Committed int64  `json:"committed"`
	Lag       *int64 `json:"lag"`
}

// Reaching returns a namespace and all others that may see one of its topics, by borrow, alias or scope: cluster.
func Reaching(config *snapshot.Snapshot, ns *snapshot.Namespace) []*snapshot.Namespace {
	all := []*snapshot.Namespace{ns}
	for _, other := range config.Namespaces {
		if other != ns && other.Cluster == ns.Cluster && (reaches(ns, other) || reaches(other, ns)) {
			all = append(all, other)
		}
	}
	return all
}

// reaches reports whether from may see a topic of to: by an alias, a borrow or scope: cluster.
func reaches(from, to *snapshot.Namespace) bool {
	if from.Topics.HasAliases() {
		for _, alias := range from.Topics.Aliases() {
			if sees(to, alias.Name) {
				return true
			}
		}
	}
	return from.Scope == snapshot.ScopeCluster && from.Topics.Pattern() == naming.Pattern{}
}

// Topics lists a namespace's topics by name. Summaries has, by name, the activity of the namespaces that Reaching
// returns. One that it lacks counts as never watched.
func (b *Brokers) Topics(config *snapshot.Snapshot, ns *snapshot.Namespace, summaries map[string]activity.Summary) []Topic {
	reaching, byPhysical := Reaching(config, ns), map[string]*Topic{}
	for physical := range b.partitions {
		if logical, seen := ns.Topics.Logical(physical); seen {
			t := b.topic(physical)
			t.Namespace, t.Name, t.WatchedSince = ns.Name, logical, watchedSince(physical, reaching, summaries)
			for _, group := range slices.Sorted(maps.Keys(b.committed[physical])) {
				if g := b.group(physical, group); len(g.Offsets) > 0 {
					g.Namespace, g.Name = groupName(config, ns, group)
					t.Groups = append(t.Groups, g)
				}
			}
			byPhysical[physical] = &t
		}
	}
	for _, from := range reaching {
		for _, c := range summaries[from.Name].Clients {
			for _, use := range c.Uses {
				if physical, err := from.Topics.Physical(use.Name); use.Type == access.Topic && err == nil && byPhysical[physical] != nil {
					byPhysical[physical].add(User{from.Name, c.Client, use.Seen, use.Bytes}, use.Operation)
				}
			}
		}
	}
	topics := make([]Topic, 0, len(byPhysical))
	for _, t := range byPhysical {
		topics = append(topics, *t)
	}
	slices.SortFunc(topics, func(a, b Topic) int { return cmp.Compare(a.Name, b.Name) })
	return topics
}

func (t *Topic) add(user User, operation access.Operation) {
	switch operation {
	case access.Describe, access.DescribeConfigs:
		return
	case access.Write:
		t.Writers = append(t.Writers, user)
	case access.Read:
		t.Readers = append(t.Readers, user)
	}
	t.LastUsed = later(t.LastUsed, user.Last)
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// watchedSince returns the time from which every namespace that sees a topic has been watched, or zero if one never
// was.
func watchedSince(physical string, reaching []*snapshot.Namespace, summaries map[string]activity.Summary) (since time.Time) {
	for _, ns := range reaching {
		if summary := summaries[ns.Name]; sees(ns, physical) {
			if summary.Since().IsZero() {
				return time.Time{}
			}
			since = later(since, summary.Since())
		}
	}
	return since
}

// groupName returns a group's namespace and its name there.
func groupName(config *snapshot.Snapshot, asking *snapshot.Namespace, physical string) (namespace, name string) {
	owner := config.Owner(asking.Cluster, naming.Group, physical)
	if asking.Scope != snapshot.ScopeCluster {
		if logical, seen := asking.Groups.Logical(physical); seen {
			return asking.Name, logical
		}
	}
	for _, ns := range []*snapshot.Namespace{cmp.Or(owner, asking), asking} {
		if logical, seen := ns.Groups.Logical(physical); seen {
			return ns.Name, logical
		}
	}
	return "", physical
}

func offsetOf(listed kadm.ListedOffsets, physical string, partition int32) (kadm.ListedOffset, bool) {
	offset, found := listed.Lookup(physical, partition)
	return offset, found && offset.Err == nil
}

func (b *Brokers) topic(physical string) Topic {
	t := Topic{
		Physical: physical, Partitions: b.partitions[physical], brokersToldAll: !b.groupsIncomplete,
		Groups: []Group{}, Writers: []User{}, Readers: []User{},
	}
	if b.sizes != nil {
		t.Bytes = new(b.sizes[physical])
	}
	records, counted := int64(0), true
	for partition := range t.Partitions {
		start, hasStart := offsetOf(b.starts, physical, partition)
		end, hasEnd := offsetOf(b.ends, physical, partition)
		records, counted = records+end.Offset-start.Offset, counted && hasStart && hasEnd
		if latest, told := offsetOf(b.latest, physical, partition); told && latest.Timestamp >= 0 {
			t.LastRecord = later(t.LastRecord, time.UnixMilli(min(latest.Timestamp, lastMilli)).UTC())
		} else if !hasStart || !hasEnd || end.Offset > start.Offset {
			t.brokersToldAll = false
		}
	}
	if counted {
		t.Records = &records
	}
	return t
}

// lastMilli ends the year 9999. A producer can send a later timestamp, but JSON cannot spell it.
const lastMilli = 253402300799999

func (b *Brokers) group(topic, physical string) Group {
	g, offsets := Group{State: b.groups[physical].State}, b.committed[topic][physical]
	sum, counted := int64(0), true
	for _, partition := range slices.Sorted(maps.Keys(offsets)) {
		o := Offset{Partition: partition, Committed: offsets[partition].At}
		if o.Committed < 0 {
			continue
		}
		start, _ := offsetOf(b.starts, topic, partition)
		if end, told := offsetOf(b.ends, topic, partition); told {
			o.Lag = new(max(end.Offset-max(o.Committed, start.Offset), 0))
			sum += *o.Lag
		}
		g.Offsets, counted = append(g.Offsets, o), counted && o.Lag != nil
	}
	if counted {
		g.Lag = &sum
	}
	return g
}

// Own returns the topic without its physical name, and without the clients and groups of other namespaces.
func (t Topic) Own() Topic {
	foreign := func(u User) bool { return u.Namespace != t.Namespace }
	t.Physical, t.LastUsed, t.WatchedSince = "", time.Time{}, time.Time{}
	t.Writers, t.Readers = slices.DeleteFunc(slices.Clone(t.Writers), foreign), slices.DeleteFunc(slices.Clone(t.Readers), foreign)
	t.Groups = slices.DeleteFunc(slices.Clone(t.Groups), func(g Group) bool { return g.Namespace != t.Namespace })
	return t
}

// Verdict says whether a topic has been used.
type Verdict string

const (
	// Used means that the gateway or the brokers show a use.
	Used Verdict = "used"
	// Unused means that both have the whole period in view, and show none.
	Unused Verdict = "unused"
	// Undecided means that neither shows a use, but one of them could have missed it.
	Undecided Verdict = "undecided"
)

// UseSince judges the period from a time until now. Any committed offset counts as a use: it has no time, and brokers
// drop those of a group that has been empty for a week.
func (t Topic) UseSince(from time.Time) Verdict {
	switch {
	case !t.LastUsed.Before(from) || !t.LastRecord.Before(from) || len(t.Groups) > 0:
		return Used
	case t.WatchedSince.IsZero() || t.WatchedSince.After(from) || !t.brokersToldAll:
		return Undecided
	default:
		return Unused
	}
}
