package topicchange

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/topicwarden/topicwarden/policy"
)

const (
	// noteLifetime is far longer than a healthy broker lags.
	noteLifetime = 5 * time.Second
	// maxNotes bounds a ledger; the oldest go first.
	maxNotes = 20_000
)

// ledger makes one namespace's changes to topics see each other. It is safe for concurrent use.
//
// A change is judged on a look-up, and two things can make that stale: another change under way, and a broker that has
// not yet heard of one that the controller accepted. So changes hold a lock, and each has a note until the broker shows it.
type ledger struct {
	held chan struct{}

	mu    sync.Mutex
	notes []*note // oldest first
}

func newLedger() *ledger { return &ledger{held: make(chan struct{}, 1)} }

// lock waits for the lock, which is held from before a look-up until the change is visible. It reports false if ctx
// ends first.
func (l *ledger) lock(ctx context.Context) bool {
	select {
	case l.held <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

func (l *ledger) unlock() { <-l.held }

func (l *ledger) add(n *note) {
	l.mu.Lock()
	defer l.mu.Unlock()
	n.until = time.Now().Add(noteLifetime)
	l.notes = append(l.notes, n)
	l.dropExpired()
}

// remove drops the notes that the brokers have caught up with, and the earlier ones about the same topics.
func (l *ledger) remove(shown func(*note) bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.notes = withoutThrough(l.notes, shown)
}

// withoutThrough returns the notes without those that match, and without the earlier ones about the same topics.
func withoutThrough(notes []*note, match func(*note) bool) (kept []*note) {
	matched := map[string]bool{}
	for _, n := range slices.Backward(notes) {
		if match(n) {
			matched[n.name] = true
		}
		if !matched[n.name] {
			kept = append(kept, n)
		}
	}
	slices.Reverse(kept)
	return kept
}

func (l *ledger) dropExpired() {
	now := time.Now()
	for len(l.notes) > 0 && (len(l.notes) > maxNotes || now.After(l.notes[0].until)) {
		l.notes = l.notes[1:]
	}
	if len(l.notes) == 0 {
		l.notes = nil
	}
}

// recentNotes is a ledger's notes at one moment.
type recentNotes []*note

// recent returns the notes that correct a look-up. Call it before the look-up, so that none expires in between. It
// leaves out what preceded a topic's deletion. The deletion itself corrects nothing, because a topic that the broker
// still shows may have been created again through another replica.
func (l *ledger) recent() recentNotes {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.dropExpired()
	return withoutThrough(l.notes, func(n *note) bool { return n.kind == noteDeleted })
}

// correctCounts raises partition counts, by topic, to what was noted. It may add topics that were not asked about.
func (notes recentNotes) correctCounts(counts map[string]int32, withReserved bool) {
	for _, n := range notes {
		if n.kind == noteReserved && !withReserved || n.kind == noteChanged && n.addedPartitions() == 0 {
			continue
		}
		counts[n.name] = max(counts[n.name], n.after.Partitions)
	}
}

// correctStates corrects the states of topics. It may add topics that were not asked about, which have no Defaults.
func (notes recentNotes) correctStates(states map[string]policy.Topic) {
	for _, n := range notes {
		switch t, exists := states[n.name]; {
		case n.kind == noteCreated && !exists:
			states[n.name] = policy.Topic{Partitions: n.after.Partitions, ReplicationFactor: n.after.ReplicationFactor, Configs: n.after.Configs}
		case n.kind == noteChanged && exists:
			states[n.name] = n.applyTo(t)
		}
	}
}
