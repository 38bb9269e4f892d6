package trail

import (
	"container/list"
	"sync"
)

// KeptPerNamespace is a limit for each namespace, so that a noisy one cannot push out another's entries.
const KeptPerNamespace = 100

// Recent remembers each namespace's latest distinct entries, each with a count that is up to date. The zero
// value is ready to use.
type Recent struct {
	mu         sync.Mutex
	namespaces map[string]*latest
}

type latest struct {
	order      list.List // of *Entry, newest first
	byIdentity map[Entry]*list.Element
}

// Add counts e with its earlier occurrences.
func (r *Recent) Add(e Entry) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.namespaces == nil {
		r.namespaces = map[string]*latest{}
	}
	l := r.namespaces[e.Namespace]
	if l == nil {
		l = &latest{byIdentity: map[Entry]*list.Element{}}
		r.namespaces[e.Namespace] = l
	}
	key := e.identity()
	if known := l.byIdentity[key]; known != nil {
		earlier := known.Value.(*Entry)
		*earlier = earlier.merge(e)
		l.order.MoveToFront(known)
		return
	}
	l.byIdentity[key] = l.order.PushFront(new(e))
	if l.order.Len() > KeptPerNamespace {
		delete(l.byIdentity, l.order.Remove(l.order.Back()).(*Entry).identity())
	}
}

// List returns a namespace's entries, newest first.
func (r *Recent) List(namespace string) []Entry {
	r.mu.Lock()
	defer r.mu.Unlock()
	entries := []Entry{}
	if l := r.namespaces[namespace]; l != nil {
		for at := l.order.Front(); at != nil; at = at.Next() {
			entries = append(entries, *at.Value.(*Entry))
		}
	}
	return entries
}

// Combine adds up the entries that several replicas have of the same thing. It takes and returns the newest first.
func Combine(entries []Entry) (combined []Entry) {
	positions := map[Entry]int{}
	for _, e := range entries {
		i, known := positions[e.identity()]
		if !known {
			positions[e.identity()], combined = len(combined), append(combined, e)
			continue
		}
		if combined[i].FirstTime.Before(e.FirstTime) {
			e.FirstTime = combined[i].FirstTime
		}
		combined[i] = e.merge(combined[i])
	}
	return combined
}
