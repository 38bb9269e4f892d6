// Package topicchange judges the requests that create, grow, alter or delete topics. It looks up what each topic is
// now, works out what it would become, asks package policy for a verdict, and records what the broker then did.
//
// It neither maps names nor forwards anything. For each request, package api starts a [Review], removes the items that
// it refuses, relays the rest, and hands it the reply. Names in requests and replies are logical here.
package topicchange

import (
	"context"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/policy"
)

// Exchange is what a review needs from the request that it judges.
type Exchange interface {
	// Topic maps a logical name. It reports and refuses one that the client may not use.
	Topic(logical string) (Topic, *event.Refusal)
	// Enforce reports a verdict's violations. If one is enforced, it returns a refusal with this error code.
	Enforce(v policy.Verdict, t Topic, code *kerr.Error) *event.Refusal
	// Lookup runs a look-up within the namespace's limits. If it fails, the refusal is one that the client retries.
	Lookup(func(context.Context) error) *event.Refusal
	// Decision starts an audit entry about a topic, with the client and the API filled in.
	Decision(event.DecisionKind, Topic) event.Decision
}

// Topic is a topic's names.
type Topic struct {
	Logical, Physical string
	// Judged is the name that the rules see.
	Judged string
	// ReadOnly is the violation of changing the topic if it is a read-only alias, and otherwise nil.
	ReadOnly policy.Verdict
}

// Namespace is what the reviews of one namespace share. It is safe for concurrent use.
type Namespace struct {
	config   *snapshot.Namespace
	cluster  *cluster.Cluster
	observer event.Observer

	recentUsage atomic.Pointer[recentUsage] // nil after a deletion

	// These outlive a reload.
	ledger   *ledger
	expected *expectedTopics
}

// NewNamespace prepares a namespace for reviews. Before is the same namespace before a reload, or nil.
func NewNamespace(config *snapshot.Namespace, c *cluster.Cluster, o event.Observer, before *Namespace) *Namespace {
	if before == nil {
		before = &Namespace{ledger: newLedger(), expected: new(expectedTopics)}
	}
	return &Namespace{config: config, cluster: c, observer: o, ledger: before.ledger, expected: before.expected}
}

// names maps a logical name without reporting anything. It returns false for a name that is not legal in the namespace.
func (n *Namespace) names(logical string) (Topic, bool) {
	physical, err := n.config.Topics.Physical(logical)
	if err != nil {
		return Topic{}, false
	}
	return Topic{Logical: logical, Physical: physical, Judged: n.config.Topics.Judged(logical)}, true
}
