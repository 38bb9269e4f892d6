package api

import (
	"reflect"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/event"
)

const (
	// debuggingConsumer is the lowest replica id that a client may give. From 0 up the broker takes the caller for
	// a follower, and -3 reads past the high watermark.
	debuggingConsumer = -2
	// sessionless is the epoch of a full Fetch that opens no session, and closes the one that it names (KIP-227).
	sessionless = -1
	// heldFetchBytes is the MaxBytes of a Fetch or ShareFetch whose reply is held whole.
	heldFetchBytes = 4 << 20
)

// incremental reports whether a Fetch with this session epoch continues a session.
func incremental(epoch int32) bool { return epoch != 0 && epoch != sessionless }

// fetch serves the requests that the data lane would not pass, and holds their replies whole.
func fetch(x *exchange, request *kmsg.FetchRequest) (kmsg.Response, error) {
	if x.pacing.takeTurnedAway() {
		reply := request.ResponseKind().(*kmsg.FetchResponse)
		reply.ThrottleMillis = x.ns.turnedAwayThrottle()
		if incremental(request.SessionEpoch) { // the broker has not seen this epoch, so the session cannot go on
			reply.ErrorCode = kerr.FetchSessionIDNotFound.Code
		}
		return reply, nil
	}
	if max(request.ReplicaID, request.ReplicaState.ID) >= 0 || min(request.ReplicaID, request.ReplicaState.ID) < debuggingConsumer {
		return x.refuseAll(x.reportOutOfScope(event.Refuse(kerr.ClusterAuthorizationFailed, "only brokers may fetch as replicas")))
	}
	x.readsUncommitted = x.noteIsolation(x.ns, request.IsolationLevel)
	if x.fetchSessionsStale {
		x.conn.AwaitReplies() // an earlier Fetch may be about to open one
		x.fetches.forgetSessions()
		x.fetchSessionsStale = false
	}
	for _, t := range request.Topics {
		x.fetches.namedAlias = x.fetches.namedAlias || x.ns.config.Topics.Aliased(t.Topic)
	}
	l := x.row.layouts[x.version]()
	if r := x.mapRequest(l.request, reflect.ValueOf(request).Elem()); r != nil {
		return refuseFetch(x, request, r)
	}
	if !x.fetches.owns(request.SessionID) {
		if incremental(request.SessionEpoch) {
			return refuseFetch(x, request, nil)
		}
		request.SessionID = 0
	}
	// The client would take an item that was left out to be in the session, and never send it again.
	if len(x.refused) > 0 {
		if incremental(request.SessionEpoch) {
			return refuseFetch(x, request, nil)
		}
		request.SessionEpoch = sessionless
	}
	request.MaxBytes = min(request.MaxBytes, x.ns.fetchLimit(heldFetchBytes))

	x.tracking.fetching(request.SessionEpoch, request.IsolationLevel != readCommitted)
	for _, t := range request.Topics {
		x.noteFetching(t.Topic, t.TopicID, request.SessionEpoch)
	}
	answer, err := x.forward(l, request)
	if err != nil {
		return nil, err
	}
	reply := answer.(*kmsg.FetchResponse)
	x.fetches.SessionOpened(reply.SessionID)
	paced := x.pacing.takeHeldReply()
	reply.ThrottleMillis = max(reply.ThrottleMillis, paced.throttleMillis)
	if paced.emptied {
		reply.Topics = nil
	}
	for _, t := range reply.Topics {
		for _, p := range t.Partitions {
			x.noteFetched(t.Topic, t.TopicID, len(p.RecordBatches))
		}
	}
	return reply, nil
}

// refuseFetch answers a Fetch that does not reach the broker. An incremental one loses its session, so that the
// client starts afresh with a full one, whose partitions can then carry r.
func refuseFetch(x *exchange, request *kmsg.FetchRequest, r *event.Refusal) (kmsg.Response, error) {
	if incremental(request.SessionEpoch) {
		reply := request.ResponseKind().(*kmsg.FetchResponse)
		reply.ErrorCode = kerr.FetchSessionIDNotFound.Code
		return reply, nil
	}
	reply, err := x.refuseAll(r)
	if err == nil {
		reply.(*kmsg.FetchResponse).ErrorCode = 0 // it is for session errors only
	}
	return reply, err
}
