package topicchange

import (
	"maps"
	"slices"
	"time"

	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/policy"
)

// note is a change that the controller has accepted, and that a broker may not show yet.
type note struct {
	kind  noteKind
	name  string // physical
	until time.Time
	// Before is set for a change to configs or to the replication factor. A count that is not above zero is not known.
	before, after policy.Topic
}

type noteKind uint8

const (
	noteCreated noteKind = iota
	noteChanged
	noteDeleted
	// noteReserved is partitions that a topic may have, or may soon have. Only quotas count them.
	noteReserved
)

// applyTo corrects a broker's account of a changed topic. It replaces only the values that are still as they were
// before the change: any other value is newer than the note, and was set through another replica.
func (n *note) applyTo(t policy.Topic) policy.Topic {
	t.Partitions = max(t.Partitions, n.addedPartitions())
	if n.after.ReplicationFactor > 0 && t.ReplicationFactor == n.before.ReplicationFactor {
		t.ReplicationFactor = n.after.ReplicationFactor
	}
	configs := map[string]string{}
	maps.Copy(configs, t.Configs)
	for _, key := range slices.Concat(slices.Collect(maps.Keys(n.before.Configs)), slices.Collect(maps.Keys(n.after.Configs))) {
		if sameConfig(key, n.before, n.after) || !sameConfig(key, n.before, t) {
			continue
		}
		if value, set := n.after.Configs[key]; set {
			configs[key] = value
		} else {
			delete(configs, key)
		}
	}
	t.Configs = configs
	return t
}

// sameConfig reports whether two topics both leave a key unset, or set it to what a broker takes for one value.
func sameConfig(key string, a, b policy.Topic) bool {
	first, inFirst := a.Configs[key]
	second, inSecond := b.Configs[key]
	return inFirst == inSecond && rule.SameValue(key, first, second)
}

// addedPartitions returns the partition count that the note brings about, or zero if it leaves the count alone.
func (n *note) addedPartitions() int32 {
	if n.after.Partitions <= n.before.Partitions {
		return 0
	}
	return n.after.Partitions
}

// shownBy reports whether a broker that gives these states has heard of the change.
func (n *note) shownBy(states map[string]policy.Topic) bool {
	t, exists := states[n.name]
	if n.kind != noteChanged {
		return exists == (n.kind == noteCreated)
	}
	corrected := n.applyTo(t)
	return exists && corrected.Partitions == t.Partitions && maps.Equal(corrected.Configs, t.Configs)
}
