// Package activity records which client has written, read or joined what, for each namespace and within bounds. It does no I/O.
package activity

import (
	"cmp"
	"encoding/json"
	"iter"
	"slices"
	"time"

	"github.com/topicwarden/topicwarden/internal/access"
)

const (
	// Retention is how long a client, a use or a day is remembered.
	Retention = 100 * 24 * time.Hour
	// LastSeenEvery is how often clients are stored of which nothing has changed but that they are still there.
	LastSeenEvery = 5 * time.Minute
)

// The JSON of the types in this file is part of the store's format and of the admin port's. Fields are only ever added.

// Summary is a namespace's activity.
type Summary struct {
	// Began is when watching began, and Forgot when a use was last forgotten for lack of room. See Since.
	Began  time.Time `json:"began,omitzero"`
	Forgot time.Time `json:"forgot,omitzero"`
	// AsOf is when the other replicas' part was last read from the store. It is zero if this is one replica's alone.
	AsOf    time.Time        `json:"as_of,omitzero"`
	Clients []ClientActivity `json:"clients,omitempty"`
	Days    []Day            `json:"days,omitempty"`
	// Violations has each replica's recent violations, as a list of audit entries.
	Violations []json.RawMessage `json:"violations,omitempty"`
}

// Client tells one client from another. But for Principal and Host it is the peer's own text.
type Client struct {
	Principal string `json:"principal"`
	ID        string `json:"client_id,omitempty"`
	Software  string `json:"software,omitempty"`
	Version   string `json:"software_version,omitempty"`
	Host      string `json:"address,omitempty"`
	// Folded marks the sum of a principal's clients for which there was no room. It has no other field but Principal.
	Folded bool `json:"folded,omitempty"`
}

// Name is the principal and the client id, or the one of them that tells anything.
func (c Client) Name() string {
	switch {
	case c.ID == "":
		return c.Principal
	case c.Principal == access.Anonymous:
		return c.ID
	}
	return c.Principal + " (" + c.ID + ")"
}

// Seen is when something happened first and last, to the second.
type Seen struct {
	First time.Time `json:"first_seen"`
	Last  time.Time `json:"last_seen"`
}

// ClientActivity is what one client has done.
type ClientActivity struct {
	Client
	Seen
	// In and Out are the bytes of all its requests and replies.
	In   int64 `json:"bytes_in"`
	Out  int64 `json:"bytes_out"`
	Uses []Use `json:"uses,omitempty"`
}

// Action is an operation on a resource, by its logical name. To consume a topic, or to be in a group, is to Read it.
type Action struct {
	Operation access.Operation    `json:"operation"`
	Type      access.ResourceType `json:"resource_type"`
	Name      string              `json:"name"`
}

// Use is an action that a client has done.
type Use struct {
	Action
	Seen
	// Bytes are those of the record batches that were written or fetched.
	Bytes int64 `json:"bytes,omitempty"`
	// LastUncommitted is when the topic was last fetched with the isolation level read_uncommitted.
	LastUncommitted time.Time `json:"last_uncommitted,omitzero"`
}

// Day is a namespace's usage on one day, in UTC.
type Day struct {
	Date string `json:"date"`
	In   int64  `json:"bytes_in"`
	Out  int64  `json:"bytes_out"`
	// Stored and Partitions are the most that was seen that day. Stored counts every replica of a partition.
	Stored     int64 `json:"bytes_stored,omitempty"`
	Partitions int64 `json:"partitions,omitempty"`
}

// Since is the time from which no use is missing. It is zero if the namespace has never been watched.
func (s *Summary) Since() time.Time {
	if s.Began.IsZero() {
		return time.Time{}
	}
	return slices.MaxFunc([]time.Time{s.Began, s.Forgot, time.Now().Add(-Retention)}, time.Time.Compare)
}

// Merge adds up the summaries of several replicas, or the parts of one, within the bounds of a Recorder.
func Merge(parts iter.Seq[Summary]) Summary {
	r := NewRecorder(time.Time{})
	var violations []json.RawMessage
	for part := range parts {
		r.add(part)
		violations = append(violations, part.Violations...)
	}
	sum := r.Summary(time.Now())
	sum.Violations = violations
	return sum
}

// sort gives a summary one order, so that equal ones have equal bytes.
func (s *Summary) sort() {
	slices.SortFunc(s.Clients, func(a, b ClientActivity) int {
		return cmp.Or(cmp.Compare(a.Principal, b.Principal), cmp.Compare(a.ID, b.ID), cmp.Compare(a.Host, b.Host),
			cmp.Compare(a.Software, b.Software), cmp.Compare(a.Version, b.Version), a.First.Compare(b.First))
	})
	for _, c := range s.Clients {
		slices.SortFunc(c.Uses, func(a, b Use) int {
			return cmp.Or(cmp.Compare(a.Type, b.Type), cmp.Compare(a.Name, b.Name), cmp.Compare(a.Operation, b.Operation))
		})
	}
}
