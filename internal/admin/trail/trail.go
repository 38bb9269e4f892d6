// Package trail turns the gateway's decisions into the audit trail: it merges repeats, folds floods into counts, and
// writes the file.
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
	// maxNamespaceGroups bounds the distinct entries that one namespace has at a time. The rest are folded.
	maxNamespaceGroups = 1000
	// Once all namespaces together have maxGroups, the bound for each is assuredGroups.
	maxGroups     = 8192
	assuredGroups = 100
)

// Trail reports a first occurrence at once, and its repeats as one entry a minute. What a namespace does beyond its
// share of distinct entries is folded into one entry a minute for each API and rule.
type Trail struct {
	emit func(*Entry)

	mu           sync.Mutex
	groups       map[Entry]*repeatGroup // by identity
	perNamespace map[string]int         // how many groups each has
}

type repeatGroup struct {
	opened  time.Time
	repeats Entry // Count is zero while there are none
}

// New returns a trail that hands its entries to emit, one at a time. Emit must not block.
func New(emit func(*Entry)) *Trail {
	return &Trail{emit: emit, groups: map[Entry]*repeatGroup{}, perNamespace: map[string]int{}}
}

// Record adds a decision, and returns it as an entry of its own, which is folded if the trail has folded it.
func (t *Trail) Record(d event.Decision, now time.Time) Entry {
	e := newEntry(d, now)
	t.mu.Lock()
	defer t.mu.Unlock()
	if !e.mergeable() {
		t.emit(new(e))
		return e
	}
	g := t.groups[e.identity()]
	switch {
	case g != nil:
	case t.hasRoom(e.Namespace):
		t.group(e, now)
		t.emit(new(e))
		return e
	case e.Kind == event.TopicChange: // A flood must not hide which topic was truncated.
		t.emit(new(e))
		return e
	default:
		e.Folded, e.Logical, e.Physical, e.Message = true, "", "", ""
		g = t.group(e, now)
	}
	g.repeats = g.repeats.merge(e)
	return e
}

func (t *Trail) hasRoom(namespace string) bool {
	held := t.perNamespace[namespace]
	return held < assuredGroups || held < maxNamespaceGroups && len(t.groups) < maxGroups
}

// group returns the group that counts e, and opens it if there is none.
func (t *Trail) group(e Entry, now time.Time) *repeatGroup {
	key := e.identity()
	g := t.groups[key]
	if g == nil {
		g = &repeatGroup{opened: now}
		t.groups[key] = g
		t.perNamespace[e.Namespace]++
	}
	return g
}

// Tick reports the repeats of every window that has ended. An entry that was not repeated is forgotten, so its next
// occurrence is reported at once.
func (t *Trail) Tick(now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for key, g := range t.groups {
		if now.Sub(g.opened) < repeatWindow {
			continue
		}
		g.opened = now
		repeated := t.emitRepeats(g)
		if !repeated {
			delete(t.groups, key)
			t.perNamespace[key.Namespace]--
		}
	}
}

// Flush reports all repeats now.
func (t *Trail) Flush() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, g := range slices.SortedFunc(maps.Values(t.groups), func(a, b *repeatGroup) int { return a.opened.Compare(b.opened) }) {
		t.emitRepeats(g)
	}
	clear(t.groups)
	clear(t.perNamespace)
}

// emitRepeats emits the group's repeats as one entry, and reports whether there were any.
func (t *Trail) emitRepeats(g *repeatGroup) bool {
	if g.repeats.Count == 0 {
		return false
	}
	g.repeats.Repeat = !g.repeats.Folded
	t.emit(new(g.repeats))
	g.repeats = Entry{}
	return true
}

// mergeable reports whether repeats of e may be merged. Changes may not, because create, delete, create must read in
// that order. The exceptions are what applications send all day: Kafka Streams' DeleteRecords, and the OffsetCommit of
// a consumer that connects anew for each.
func (e Entry) mergeable() bool {
	isChange := e.Kind == event.TopicChange || e.Kind == event.GroupChange || e.Kind == event.ACLChange ||
		e.Kind == event.SchemaChange || e.Kind == event.Reload
	return !isChange || e.API == "DeleteRecords" || e.API == "OffsetCommit"
}

// identity returns e without the details that differ between repeats: the times, the count, the client's port, which
// changes when it reconnects, and the message about a Produce, DeleteRecords or OffsetCommit, which names a record or
// an offset. A folded entry's identity holds nothing that a peer chooses, so there can only be a few.
func (e Entry) identity() Entry {
	e.Time, e.FirstTime, e.Count = time.Time{}, time.Time{}, 0
	if e.Folded {
		e.Principal, e.ClientID, e.Address = "", "", ""
	}
	if host, _, err := net.SplitHostPort(e.Address); err == nil {
		e.Address = host
	}
	if e.API == "Produce" || e.API == "DeleteRecords" || e.API == "OffsetCommit" && e.Kind == event.GroupChange {
		e.Message = ""
	}
	return e
}

// merge returns the entry that stands for both, with the later one's details. A folded entry says who the client was
// only as far as all its occurrences agree.
func (e Entry) merge(later Entry) Entry {
	if e.Count == 0 {
		return later
	}
	later.FirstTime = e.FirstTime
	later.Count += e.Count
	if e.Folded {
		later.Principal = ifSame(e.Principal, later.Principal)
		later.ClientID = ifSame(e.ClientID, later.ClientID)
		later.Address = ifSame(e.Address, later.Address)
	}
	return later
}

func ifSame(a, b string) string {
	if a != b {
		return ""
	}
	return a
}
