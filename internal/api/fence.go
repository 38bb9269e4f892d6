package api

import (
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/naming"
)

// errFenceRetry closes a connection on which a later batch could overtake one that a fence has turned back.
var errFenceRetry = event.Fail(event.ConfigChanged, errors.New("a fence has turned batches back, and they must be sent again in order"))

// fences is what a connection remembers of the fences that it has met.
type fences struct {
	// sessionsUnder is the namespace under which the fetch and share sessions were last made to start afresh.
	sessionsUnder *Namespace
	// refusedUnder is the namespace under which a batch was turned back, or nil.
	refusedUnder *Namespace
}

// noteFences ends the open fetch and share sessions after a reload that may have fenced one of their topics.
func (s *Session) noteFences(ns *Namespace) {
	if ns.snapshot.HighestFence == snapshot.FenceAll && s.fences.sessionsUnder != ns {
		s.fences.sessionsUnder, s.fetchSessionsStale, s.shareSessionStale = ns, true, true
	}
}

// mayHaveLifted reports whether there has been a reload since a fence turned a batch back. The client may have sent
// the next batch before it heard of that.
func (f *fences) mayHaveLifted(ns *Namespace) bool {
	return f.refusedUnder != nil && f.refusedUnder != ns
}

// stops reports whether a fence stops this API on a name of that kind. Clients may always describe things, leave a
// group and end a transaction. Offsets are the group's, whichever topic they are for.
func (r *row) stops(fence snapshot.Fence, kind naming.Kind) bool {
	switch {
	case fence == snapshot.FenceNone:
		return false
	case kind == naming.Topic:
		return r.writes || fence == snapshot.FenceAll && (r.key == kmsg.Fetch || r.key == kmsg.ShareFetch)
	case fence != snapshot.FenceAll || r.key == kmsg.LeaveGroup || r.key == kmsg.EndTxn || r.key == kmsg.Produce:
		return false
	}
	needed := r.needs.group
	if kind == naming.TransactionalID {
		needed = r.needs.transactionalID
	}
	return needed != access.Describe && needed != access.DescribeConfigs
}

// fenceCode is an error on which clients of this API wait and try again.
func (r *row) fenceCode() *kerr.Error {
	switch {
	case r.key == kmsg.Produce:
		return kerr.NotEnoughReplicas
	case r.key == kmsg.Fetch || r.key == kmsg.ShareFetch || r.key == kmsg.ShareAcknowledge:
		return kerr.NotLeaderForPartition
	case r.key == kmsg.Heartbeat || r.key == kmsg.SyncGroup: // Java throws on COORDINATOR_LOAD_IN_PROGRESS in these
		return kerr.CoordinatorNotAvailable
	case r.writes && r.key != kmsg.AddPartitionsToTxn:
		return kerr.RequestTimedOut
	}
	return kerr.CoordinatorLoadInProgress
}

// refuseFenced refuses a name whose fence stops this API.
func (x *exchange) refuseFenced(fence snapshot.Fence, kind naming.Kind, name namePair) *event.Refusal {
	if !x.row.stops(fence, kind) {
		return nil
	}
	if x.row.key == kmsg.Produce {
		x.fences.refusedUnder = x.ns
	}
	r := x.enforceFence(kind, name, x.row.fenceCode())
	r.WholeRequest = x.row.key == kmsg.AddPartitionsToTxn // a broker adds all partitions or none
	return r
}

// enforceFence reports that a fence has stopped the request, and returns the refusal.
func (x *exchange) enforceFence(kind naming.Kind, name namePair, code *kerr.Error) *event.Refusal {
	message := fmt.Sprintf("%s %.300q is behind a fence; try again once that is lifted", kind, name.logical)
	return x.enforce(namespaceVerdict(event.RuleFence, kind, message), name, code)
}
