// Package trail turns the gateway's decisions into the audit trail: it merges repeats, and writes the file.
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
	// repeatWindow is how long repeats are gathered into one entry.
	repeatWindow = time.Minute
	// maxGroups bounds the distinct entries whose repeats are being counted.
	maxGroups = 4096
)

// Trail reports a first occurrence at once, and its repeats as one entry a minute.
type Trail struct {
	emit func(*Entry)

	mu     sync.Mutex
	groups map[Entry]*repeatGroup // by identity
}

type repeatGroup struct {
	opened  time.Time
	repeats Entry // Count is zero while there are none
}

// New returns a trail that hands its entries to emit, one at a time. Emit must not block.
func New(emit func(*Entry)) *Trail { return &Trail{emit: emit, groups: map[Entry]*repeatGroup{}} }

// Record adds a decision, and returns it as an entry of its own.
func (t *Trail) Record(d event.Decision, now time.Time) Entry {
	e := newEntry(d, now)
	t.mu.Lock()
	defer t.mu.Unlock()
	if !e.mergeable() {
		t.emit(new(e))
		return e
	}
	key := e.identity()
	if g := t.groups[key]; g != nil {
		g.repeats = g.repeats.merge(e)
		return e
	}
	if len(t.groups) == maxGroups {
		// Under a flood of distinct entries fewer repeats are merged, but no first occurrence or count is lost.
		t.flush()
	}
	t.groups[key] = &repeatGroup{opened: now}
	t.emit(new(e))
	return e
}

// Tick reports the repeats of every window that has ended. An entry that was not repeated is forgotten, so its next
// occurrence is reported at once.
func (t *Trail) Tick(now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	maps.DeleteFunc(t.groups, func(_ Entry, g *repeatGroup) bool {
		if now.Sub(g.opened) < repeatWindow {
			return false
		}
		g.opened = now
		return !t.emitRepeats(g)
	})
}

// Flush reports all repeats now.
func (t *Trail) Flush() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.flush()
}

func (t *Trail) flush() {
	for _, g := range slices.SortedFunc(maps.Values(t.groups), func(a, b *repeatGroup) int { return a.opened.Compare(b.opened) }) {
		t.emitRepeats(g)
	}
	clear(t.groups)
}

// emitRepeats emits the group's repeats as one entry, and reports whether there were any.
func (t *Trail) emitRepeats(g *repeatGroup) bool {
	if g.repeats.Count == 0 {
		return false
	}
	g.repeats.Repeat = true
	t.emit(new(g.repeats))
	g.repeats = Entry{}
	return true
}

// mergeable reports whether repeats of e may be merged. Changes to topics may not, because create, delete, create must
// read in that order. DeleteRecords is the exception: Kafka Streams sends it twice a minute for as long as it runs.
func (e Entry) mergeable() bool { return e.Kind != event.TopicChange || e.API == "DeleteRecords" }

// identity returns e without the details that differ between repeats: the times, the count, the client's port, which
// changes when it reconnects, and the message about a Produce or DeleteRecords, which names a record or an offset.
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

// merge returns the entry that stands for both, with the later one's details.
func (e Entry) merge(later Entry) Entry {
	if e.Count > 0 {
		later.FirstTime = e.FirstTime
		later.Count += e.Count
	}
	return later
}
