package topicchange

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/topicwarden/topicwarden/policy"
)

const (
	// noteLifetime is far longer than a healthy broker lags, and short because a note hides what others do to its topic.
	noteLifetime = 5 * time.Second
	// maxNotes bounds the ledger; the oldest go first.
	maxNotes = 20_000
)

type kind uint8

const (
	noteCreated kind = iota
	noteDeleted
	noteChanged
	noteReserved
)

type note struct {
	kind  kind
	name  string
	until time.Time
	// topic holds what became of a count or a config. A count that is not above zero says nothing.
	topic policy.Topic
	unset []string
}

// ledger makes one namespace's changes to topics see each other. It is safe for concurrent use.
//
// A change is judged on a look-up, and two things can make that stale: another change under way, and a broker that
// has not yet heard of one that the controller acknowledged. So changes hold a lock, and each is noted for a few
// seconds to correct what the brokers say. All names here are physical.
type ledger struct {
	held chan struct{}

	mu    sync.Mutex
	notes []note // oldest first
}

// newLedger returns an empty ledger.
func newLedger() *ledger { return &ledger{held: make(chan struct{}, 1)} }

// lock waits for the lock, which is held from before a look-up until the change has been noted. It reports false if
// ctx ends first.
func (l *ledger) lock(ctx context.Context) bool {
	select {
	case l.held <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

// unlock releases the lock.
func (l *ledger) unlock() { <-l.held }

// created notes a new topic.
func (l *ledger) created(name string, t policy.Topic) {
	l.add(note{kind: noteCreated, name: name, topic: t})
}

// deleted notes that a topic is gone.
func (l *ledger) deleted(name string) { l.add(note{kind: noteDeleted, name: name}) }

// reserved notes that a topic may have, or may soon have, this many partitions. Only addReservations heeds it.
func (l *ledger) reserved(name string, partitions int32) {
	l.add(note{kind: noteReserved, name: name, topic: policy.Topic{Partitions: partitions}})
}

// changed notes the differences between two states of a topic.
func (l *ledger) changed(name string, before, after policy.Topic) {
	n := note{kind: noteChanged, name: name, topic: policy.Topic{Configs: map[string]string{}}}
	if after.Partitions != before.Partitions {
		n.topic.Partitions = after.Partitions
	}
	if after.ReplicationFactor != before.ReplicationFactor {
		n.topic.ReplicationFactor = after.ReplicationFactor
	}
	for key, value := range after.Configs {
		if was, had := before.Configs[key]; !had || was != value {
			n.topic.Configs[key] = value
		}
	}
	for key := range before.Configs {
		if _, has := after.Configs[key]; !has {
			n.unset = append(n.unset, key)
		}
	}
	l.add(n)
}

func (l *ledger) add(n note) {
	l.mu.Lock()
	defer l.mu.Unlock()
	n.until = time.Now().Add(noteLifetime)
	l.forget()
	l.notes = append(l.notes, n)
}

func (l *ledger) forget() {
	now := time.Now()
	for len(l.notes) > 0 && (len(l.notes) > maxNotes || now.After(l.notes[0].until)) {
		l.notes = l.notes[1:]
	}
	if len(l.notes) == 0 {
		l.notes = nil
	}
}

// recentNotes is the notes of one moment. lock it before the look-up that it is to correct, so that none lapses between.
type recentNotes struct{ notes []note }

// recent returns the notes that have not lapsed.
func (l *ledger) recent() recentNotes {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.forget()
	return recentNotes{slices.Clip(l.notes)}
}

// correctCounts corrects partition counts by topic, and may add topics that were not asked about.
func (r recentNotes) correctCounts(counts map[string]int32) { r.count(counts, false) }

// addReservations is correctCounts with what is reserved.
func (r recentNotes) addReservations(counts map[string]int32) { r.count(counts, true) }

func (r recentNotes) count(counts map[string]int32, claims bool) {
	for _, n := range r.notes {
		switch partitions := n.topic.Partitions; {
		case n.kind == noteReserved && !claims:
		case n.kind == noteDeleted:
			delete(counts, n.name)
		case n.kind == noteCreated && partitions > 0:
			counts[n.name] = partitions
		case n.kind == noteCreated || partitions > 0:
			counts[n.name] = max(counts[n.name], partitions)
		}
	}
}

// correctStates corrects the states of topics, and may add topics that were not asked about. Those have no Defaults.
func (r recentNotes) correctStates(states map[string]policy.Topic) {
	read := maps.Clone(states)
	for _, n := range r.notes {
		t, exists := states[n.name]
		switch {
		case n.kind == noteDeleted:
			// If the brokers still show it, it may have been made anew elsewhere. If not, they will refuse the change.
			if states[n.name], exists = read[n.name]; !exists {
				delete(states, n.name)
			}
			continue
		case n.kind == noteCreated:
			t.Configs = n.topic.Configs
			if n.topic.Partitions > 0 {
				t.Partitions = n.topic.Partitions
			}
		case n.kind == noteChanged && exists:
			configs := map[string]string{}
			maps.Copy(configs, t.Configs)
			maps.Copy(configs, n.topic.Configs)
			for _, key := range n.unset {
				delete(configs, key)
			}
			t.Configs, t.Partitions = configs, max(t.Partitions, n.topic.Partitions)
		default:
			continue
		}
		if n.topic.ReplicationFactor > 0 {
			t.ReplicationFactor = n.topic.ReplicationFactor
		}
		states[n.name] = t
	}
}
