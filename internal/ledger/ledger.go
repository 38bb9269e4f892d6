// Package ledger makes one namespace's changes to topics see each other.
//
// A change is judged on a look-up, and two things can make that stale: another change under way, and a broker that
// has not yet heard of one that the controller acknowledged. So changes take turns, and each is noted for a few
// seconds and laid over what the brokers say. All names here are physical.
package ledger

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/topicwarden/topicwarden/policy"
)

const (
	// memory is far longer than a healthy broker lags, and short because a note hides what others do to its topic.
	memory = 5 * time.Second
	// maxNotes bounds the ledger; the oldest go first.
	maxNotes = 20_000
)

type kind uint8

const (
	created kind = iota
	deleted
	changed
	reserved
)

type note struct {
	kind  kind
	name  string
	until time.Time
	// topic holds what became of a count or a config. A count that is not above zero says nothing.
	topic policy.Topic
	unset []string
}

// Ledger is safe for concurrent use.
type Ledger struct {
	turn chan struct{}

	mu    sync.Mutex
	notes []note // oldest first
}

// New returns an empty ledger.
func New() *Ledger { return &Ledger{turn: make(chan struct{}, 1)} }

// Take waits for the turn, which is held from before a look-up until the change has been noted. It reports false if
// ctx ends first.
func (l *Ledger) Take(ctx context.Context) bool {
	select {
	case l.turn <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

// Release gives the turn back.
func (l *Ledger) Release() { <-l.turn }

// Created notes a new topic.
func (l *Ledger) Created(name string, t policy.Topic) {
	l.add(note{kind: created, name: name, topic: t})
}

// Deleted notes that a topic is gone.
func (l *Ledger) Deleted(name string) { l.add(note{kind: deleted, name: name}) }

// Reserved notes that a topic may have, or may soon have, this many partitions. Only Claims heeds it.
func (l *Ledger) Reserved(name string, partitions int32) {
	l.add(note{kind: reserved, name: name, topic: policy.Topic{Partitions: partitions}})
}

// Changed notes the differences between two states of a topic.
func (l *Ledger) Changed(name string, before, after policy.Topic) {
	n := note{kind: changed, name: name, topic: policy.Topic{Configs: map[string]string{}}}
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

func (l *Ledger) add(n note) {
	l.mu.Lock()
	defer l.mu.Unlock()
	n.until = time.Now().Add(memory)
	l.forget()
	l.notes = append(l.notes, n)
}

func (l *Ledger) forget() {
	now := time.Now()
	for len(l.notes) > 0 && (len(l.notes) > maxNotes || now.After(l.notes[0].until)) {
		l.notes = l.notes[1:]
	}
	if len(l.notes) == 0 {
		l.notes = nil
	}
}

// Recent is the notes of one moment. Take it before the look-up that it is to correct, so that none lapses between.
type Recent struct{ notes []note }

// Recent returns the notes that have not lapsed.
func (l *Ledger) Recent() Recent {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.forget()
	return Recent{slices.Clip(l.notes)}
}

// Counts corrects partition counts by topic, and may add topics that were not asked about.
func (r Recent) Counts(counts map[string]int32) { r.count(counts, false) }

// Claims is Counts with what is reserved.
func (r Recent) Claims(counts map[string]int32) { r.count(counts, true) }

func (r Recent) count(counts map[string]int32, claims bool) {
	for _, n := range r.notes {
		switch partitions := n.topic.Partitions; {
		case n.kind == reserved && !claims:
		case n.kind == deleted:
			delete(counts, n.name)
		case n.kind == created && partitions > 0:
			counts[n.name] = partitions
		case n.kind == created || partitions > 0:
			counts[n.name] = max(counts[n.name], partitions)
		}
	}
}

// States corrects the states of topics, and may add topics that were not asked about. Those have no Defaults.
func (r Recent) States(states map[string]policy.Topic) {
	read := maps.Clone(states)
	for _, n := range r.notes {
		t, exists := states[n.name]
		switch {
		case n.kind == deleted:
			// If the brokers still show it, it may have been made anew elsewhere. If not, they will refuse the change.
			if states[n.name], exists = read[n.name]; !exists {
				delete(states, n.name)
			}
			continue
		case n.kind == created:
			t.Configs = n.topic.Configs
			if n.topic.Partitions > 0 {
				t.Partitions = n.topic.Partitions
			}
		case n.kind == changed && exists:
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
