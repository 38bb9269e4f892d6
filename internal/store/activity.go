package store

import (
	"cmp"
	"context"
	"encoding/json"
	"hash/maphash"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/topicwarden/topicwarden/internal/activity"
	"github.com/topicwarden/topicwarden/internal/cluster"
)

const (
	// activityVersion is the version of the activity topic's records. Every later release reads this one.
	activityVersion = 1
	// usesPerPage bounds a record, to under a broker's limit of 1 MB even if JSON escapes every byte of every text.
	usesPerPage = 500
	// maxHeld bounds the bytes of clients and violations that a reader holds for one namespace. The oldest go first.
	maxHeld = 16 << 20
)

// The kinds of record. The value of each is an activity.Summary with only those parts.
const (
	kindUsage      = "usage"
	kindClients    = "clients"
	kindViolations = "violations"
)

// activityKey is a record's key. A replica writes its own totals again and again, so that compaction keeps only the last.
type activityKey struct {
	Version   int    `json:"version"`
	Namespace string `json:"namespace"`
	Replica   string `json:"replica"`
	Kind      string `json:"kind"`
	Page      int    `json:"page,omitempty"`
}

// Activity is what every replica, running or gone, has recorded on a cluster.
type Activity struct {
	topic *topic

	writing sync.Mutex
	written map[activityKey]uint64 // a hash of the value, so that what has not changed is not written again
	seed    maphash.Seed

	mu                sync.Mutex
	namespaces        map[string]*heldRecords
	asOf, lastWritten time.Time
}

// heldRecords are the last records of one namespace. They are decoded only when they are asked for.
type heldRecords struct {
	byKey  map[activityKey]heldRecord
	bytes  int       // of all but usage, which is small and never dropped
	forgot time.Time // of the newest record that was dropped
}

type heldRecord struct {
	value []byte
	at    time.Time
}

func newActivity(c *cluster.Cluster, log zerolog.Logger) (a *Activity, err error) {
	a = &Activity{written: map[activityKey]uint64{}, seed: maphash.MakeSeed(), namespaces: map[string]*heldRecords{}}
	a.topic, err = newTopic(topicSpec{name: c.Config().Store + ".activity", onDemand: true, configs: map[string]string{
		"cleanup.policy": "compact,delete", "unclean.leader.election.enable": "false",
		"retention.ms": strconv.FormatInt(activity.Retention.Milliseconds(), 10),
		"segment.ms":   "3600000", // only a closed segment is compacted
	}}, a, c, log)
	return a, err
}

// Read returns a namespace's activity on all replicas. For the replica that asks, if any, own stands in for what it has
// stored. The first call starts to follow the topic. It fails, and returns own, if ctx ends before the topic has
// been read once. After that it gives what was last read, and says when.
func (a *Activity) Read(ctx context.Context, namespace, replica string, own activity.Summary) (activity.Summary, error) {
	a.topic.demand()
	if err := a.topic.await(ctx, 0); err != nil {
		return own, err
	}
	return a.merged(namespace, replica, own), nil
}

// Of returns a namespace's activity as it was last read.
func (a *Activity) Of(namespace string) activity.Summary {
	return a.merged(namespace, "", activity.Summary{})
}

// LastWritten is when the newest record that has been read was written. It is zero if there is none.
func (a *Activity) LastWritten() time.Time {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.lastWritten
}

// merged adds up a namespace's stored records, with own in place of those of replica.
func (a *Activity) merged(namespace, replica string, own activity.Summary) activity.Summary {
	a.mu.Lock()
	held, asOf := cmp.Or(a.namespaces[namespace], new(heldRecords)), a.asOf
	records, forgot := maps.Clone(held.byKey), held.forgot
	a.mu.Unlock()
	sum := activity.Merge(func(yield func(activity.Summary) bool) {
		_ = yield(own) && yield(activity.Summary{Forgot: forgot})
		for key, record := range records {
			var part activity.Summary
			if key.Replica != replica && json.Unmarshal(record.value, &part) == nil {
				yield(part)
			}
		}
	})
	sum.AsOf = asOf
	return sum
}

// Namespaces returns the names of all that have activity, among them those that no config has any more.
func (a *Activity) Namespaces() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Sorted(maps.Keys(a.namespaces))
}

// restart keeps what is held: each record replaces its own, and the old ones are still true.
func (a *Activity) restart() {}

// add skips a record that it does not understand. A later release may write other kinds.
func (a *Activity) add(record *kgo.Record) {
	var key activityKey
	if json.Unmarshal(record.Key, &key) != nil || key.Version != activityVersion {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	if record.Timestamp.After(a.lastWritten) {
		a.lastWritten = record.Timestamp.UTC()
	}
	if a.namespaces[key.Namespace] == nil {
		a.namespaces[key.Namespace] = &heldRecords{byKey: map[activityKey]heldRecord{}}
	}
	held := a.namespaces[key.Namespace]
	held.remove(key)
	if record.Value == nil {
		return
	}
	held.byKey[key] = heldRecord{slices.Clone(record.Value), record.Timestamp}
	if key.Kind != kindUsage {
		held.bytes += len(record.Value)
	}
	if held.bytes > maxHeld {
		held.dropOldest()
	}
}

func (h *heldRecords) remove(key activityKey) {
	if key.Kind != kindUsage {
		h.bytes -= len(h.byKey[key].value)
	}
	delete(h.byKey, key)
}

// dropOldest drops what has expired, and then the oldest clients and violations until a quarter of maxHeld is free.
func (h *heldRecords) dropOldest() {
	for _, key := range slices.SortedFunc(maps.Keys(h.byKey), func(a, b activityKey) int { return h.byKey[a].at.Compare(h.byKey[b].at) }) {
		record := h.byKey[key]
		expired := time.Since(record.at) > activity.Retention
		if !expired && (key.Kind == kindUsage || h.bytes <= maxHeld*3/4) {
			continue
		}
		if key.Kind == kindClients && record.at.After(h.forgot) {
			h.forgot = record.at.UTC()
		}
		h.remove(key)
	}
}

func (a *Activity) publish() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.asOf = time.Now().UTC().Truncate(time.Second)
}
