// Package trail turns the gateway's decisions into the audit trail: it folds repeats, and writes the file.
package trail

import (
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/topicwarden/topicwarden/internal/event"
)

const (
	// foldWindow is how long repeats are gathered into one entry.
	foldWindow = time.Minute
	// maxFolds bounds the different things whose repeats are being counted.
	maxFolds = 4096
)

// Trail reports a first occurrence at once, and its repeats as one entry a minute.
type Trail struct {
	emit func(*Entry)

	mu    sync.Mutex
	folds map[Entry]*fold // by identity
}

type fold struct {
	opened  time.Time
	repeats Entry // Count is zero while there are none
}

// New returns a trail that hands its entries to emit, one at a time. Emit must not block.
func New(emit func(*Entry)) *Trail { return &Trail{emit: emit, folds: map[Entry]*fold{}} }

// Record adds a decision, and returns it as an entry of its own.
func (t *Trail) Record(d event.Decision, now time.Time) Entry {
	e := newEntry(d, now)
	t.mu.Lock()
	defer t.mu.Unlock()
	if !e.foldable() {
		t.emit(new(e))
		return e
	}
	key := e.identity()
	if f := t.folds[key]; f != nil {
		f.repeats = f.repeats.plus(e)
		return e
	}
	if len(t.folds) == maxFolds {
		// A flood of different things costs folding, never a first occurrence or a count.
		t.flush()
	}
	t.folds[key] = &fold{opened: now}
	t.emit(new(e))
	return e
}

// Tick reports the repeats of every window that has ended. What had none is forgotten, and so is new next time.
func (t *Trail) Tick(now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.folds, func(_ Entry, f *fold) bool {
		if now.Sub(f.opened) < foldWindow {
			return false
		}
		f.opened = now
		return !t.report(f)
	})
}

// Flush reports all repeats now.
func (t *Trail) Flush() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.flush()
}

func (t *Trail) flush() {
	for _, f := range slices.SortedFunc(maps.Values(t.folds), func(a, b *fold) int { return a.opened.Compare(b.opened) }) {
		t.report(f)
	}
	clear(t.folds)
}

func (t *Trail) report(f *fold) bool {
	if f.repeats.Count == 0 {
		return false
	}
	f.repeats.Repeat = true
	t.emit(new(f.repeats))
	f.repeats = Entry{}
	return true
}

// foldable keeps changes to topics apart, because create, delete, create must read in that order. Truncation is
// the exception: Kafka Streams does it twice a minute for as long as it runs.
func (e Entry) foldable() bool { return e.Kind != event.TopicChange || e.API == "DeleteRecords" }

// identity is what repeats have in common. A client comes back from another port, and the message about a
// Produce names the record.
func (e Entry) identity() Entry {
	e.Time, e.FirstTime, e.Count = time.Time{}, time.Time{}, 0
	if host, _, err := net.SplitHostPort(e.Address); err == nil {
		e.Address = host
	}
	if e.API == "Produce" || e.API == "DeleteRecords" {
		e.Message = ""
	}
	return e
}

// plus is the entry that stands for both, with the later one's details.
func (e Entry) plus(later Entry) Entry {
	if e.Count > 0 {
		later.FirstTime = e.FirstTime
		later.Count += e.Count
	}
	return later
}
