package trail

import (
	"strings"
	"time"
	"unicode/utf8"

	"github.com/topicwarden/topicwarden/internal/event"
)

// Version is the format of an Entry. Within a version, fields are added but never renamed, removed or redefined.
const Version = 1

const (
	maxName    = 256
	maxMessage = 1024
)

// Entry is one line of the audit trail. It stands for Count occurrences between FirstTime and Time, none of
// which another entry counts.
type Entry struct {
	Version   int                `json:"version"`
	Time      time.Time          `json:"time"`
	FirstTime time.Time          `json:"first_time"`
	Count     uint64             `json:"count"`
	Repeat    bool               `json:"repeat"`           // an earlier entry reported the first occurrence
	Folded    bool               `json:"folded,omitempty"` // the occurrences were too many to list, and have no names
	Kind      event.DecisionKind `json:"kind"`
	Outcome   event.Outcome      `json:"outcome"`
	Namespace string             `json:"namespace,omitempty"`
	Borrower  string             `json:"borrower,omitempty"` // the client's namespace, if it borrows the topic from this one
	Principal string             `json:"principal,omitempty"`
	ClientID  string             `json:"client_id,omitempty"`
	Address   string             `json:"client_address,omitempty"`
	Listener  string             `json:"listener,omitempty"`
	Command   string             `json:"command,omitempty"` // set where a command, and no client, did it
	API       string             `json:"api,omitempty"`
	Resource  string             `json:"resource,omitempty"`
	Logical   string             `json:"logical_name,omitempty"`
	Physical  string             `json:"physical_name,omitempty"`
	Policy    string             `json:"policy,omitempty"`
	Rule      string             `json:"rule,omitempty"`
	Message   string             `json:"message,omitempty"`
}

func newEntry(d event.Decision, now time.Time) Entry {
	now = now.UTC().Truncate(time.Millisecond)
	return Entry{
		Version: Version, Time: now, FirstTime: now, Count: 1,
		Kind: d.Kind, Outcome: d.Outcome, API: d.API, Resource: d.Resource, Policy: d.Policy, Rule: d.Rule,
		Namespace: d.Client.Namespace, Borrower: d.Borrower, Listener: d.Client.Listener, Address: d.Client.Address,
		Principal: truncate(d.Client.Principal, maxName),
		ClientID:  truncate(d.Client.ID, maxName),
		Logical:   truncate(d.Logical, maxName),
		Physical:  truncate(d.Physical, maxName),
		Message:   truncate(d.Message, maxMessage),
	}
}

// truncate bounds a peer's text. It always copies, since the text may point into a frame that is about to be reused.
func truncate(text string, limit int) string {
	if len(text) <= limit {
		return strings.Clone(text)
	}
	end := limit
	for end > limit-utf8.UTFMax && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + "…"
}
