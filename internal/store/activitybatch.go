package store

import (
	"context"
	"encoding/json"
	"hash/maphash"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/topicwarden/topicwarden/internal/activity"
)

// Batch collects one replica's records for a write.
type Batch struct {
	activity *Activity
	replica  string
	values   map[activityKey][]byte // nil removes the key
}

// NewBatch starts a write of a replica's records.
func (a *Activity) NewBatch(replica string) *Batch {
	return &Batch{a, replica, map[activityKey][]byte{}}
}

func (b *Batch) key(namespace, kind string, page int) activityKey {
	return activityKey{activityVersion, namespace, b.replica, kind, page}
}

func (b *Batch) put(key activityKey, part activity.Summary) {
	b.values[key], _ = json.Marshal(part) // it holds nothing that JSON lacks
}

// AddUsage adds a namespace's days and recent violations.
func (b *Batch) AddUsage(namespace string, s activity.Summary) {
	b.put(b.key(namespace, kindUsage, 0), activity.Summary{Began: s.Began, Forgot: s.Forgot, Days: s.Days})
	if len(s.Violations) > 0 {
		b.put(b.key(namespace, kindViolations, 0), activity.Summary{Violations: s.Violations})
	}
}

// AddClients adds all of a namespace's clients.
func (b *Batch) AddClients(namespace string, clients []activity.ClientActivity) {
	pages := paginate(clients)
	for i, page := range pages {
		b.put(b.key(namespace, kindClients, i), activity.Summary{Clients: page})
	}
	b.activity.writing.Lock()
	defer b.activity.writing.Unlock()
	for i := len(pages); b.activity.written[b.key(namespace, kindClients, i)] != 0; i++ {
		b.values[b.key(namespace, kindClients, i)] = nil
	}
}

// paginate splits clients into pages. A client whose uses go on to the next page is there again, without its totals.
func paginate(clients []activity.ClientActivity) (pages [][]activity.ClientActivity) {
	room := 0
	for _, c := range clients {
		for rest, first := c.Uses, true; first || len(rest) > 0; first = false {
			if room <= 0 {
				pages, room = append(pages, nil), usesPerPage
			}
			taken := min(len(rest), room)
			c.Uses, rest, room = rest[:taken], rest[taken:], room-taken-4 // a client has four texts
			pages[len(pages)-1] = append(pages[len(pages)-1], c)
			c.In, c.Out = 0, 0
		}
	}
	return pages
}

// Write stores those of the records that differ from what was last written.
func (b *Batch) Write(ctx context.Context) error {
	a := b.activity
	a.writing.Lock()
	defer a.writing.Unlock()
	var records []*kgo.Record
	for key, value := range b.values {
		if value != nil && a.written[key] == maphash.Bytes(a.seed, value) {
			continue
		}
		encoded, _ := json.Marshal(key)
		records = append(records, &kgo.Record{Key: encoded, Value: value})
	}
	if err := a.topic.produce(ctx, records); err != nil {
		for key := range a.written {
			a.written[key] = 1 // the topic may have been made anew, so all is written again
		}
		return err
	}
	for key, value := range b.values {
		if a.written[key] = maphash.Bytes(a.seed, value); value == nil {
			delete(a.written, key)
		}
	}
	return nil
}
