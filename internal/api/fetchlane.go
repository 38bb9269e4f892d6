package api

import (
	"errors"
	"math"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/activity"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/wire"
)

// forwardFetch is Forward for a Fetch.
func (s *Session) forwardFetch(ns *Namespace, h *wire.Header, frame []byte, out *wire.Writer, p *pending) (bool, error) {
	w := wire.WalkFetch(frame, h)
	uncommitted := s.noteIsolation(ns, w.IsolationLevel)
	if s.fetchSessionsStale || s.fetches.namedAlias && incremental(w.SessionEpoch) {
		return false, nil
	}
	anyID := ns.hasEveryTopic()
	s.tracking.fetching(w.SessionEpoch, w.IsolationLevel != readCommitted)
	for w.NextTopic() {
		// Where any id passes, a rule in audit mode judges those that are known.
		if w.Topic.ByID && anyID && (!uncommitted || ns.topicByID(w.Topic.ID) == nil) {
			if ns.recorder != nil && !w.Forgotten {
				s.tracking.readID(ns, w.Topic.ID, w.SessionEpoch)
			}
			continue
		}
		topic := p.resolveTopic(ns, &w.Topic)
		if topic == nil || !w.Forgotten && (topic.fence == snapshot.FenceAll || !p.permits(s.permissions.rights, access.Read, topic)) {
			return false, nil
		}
		if !w.Topic.ByID && ns.config.Topics.Aliased(topic.logical) {
			return false, nil // the reply's length cannot be known before all its names are
		}
		if w.Forgotten {
			continue
		}
		if uncommitted {
			if topic.uncommittedVerdict.Refusal() != nil {
				return false, nil
			}
			p.addAudited(topic, topic.uncommittedVerdict)
		}
		s.tracking.read(topic.logical, w.SessionEpoch)
	}
	if w.Err() != nil || w.NeedsFullDecode || w.ReplicaID >= 0 || w.ReplicaID < debuggingConsumer {
		return false, nil
	}
	if !s.fetches.owns(w.SessionID) {
		if incremental(w.SessionEpoch) {
			return false, nil
		}
		w.ForgetSession()
	}
	w.LimitBytes(ns.fetchLimit(math.MaxInt32))
	f := Forwarded{Namespace: ns, Key: h.Key, Version: h.Version, CorrelationID: h.CorrelationID}
	if err := s.conn.Enqueue(frame, f); err != nil {
		return false, err
	}
	w.Emit(out, p.edits)
	s.reportAudited(ns, kmsg.Fetch, p)
	return true, nil
}

// streamFetchReply passes the reply to a data-lane Fetch on as it arrives, and maps its names on the way.
func (s *Session) streamFetchReply(f *Forwarded, in *wire.Reader, size int, out *wire.Writer) (int, error) {
	prefix, suffix := f.Namespace.config.Topics.Affixes()
	s.fetches.ns, s.fetches.meter = f.Namespace, s.tracking.meter.Load()
	if f.paced.emptied {
		return s.emptyFetchReply(f, in, size, f.paced.throttleMillis, out)
	}
	reply := wire.FetchReply{
		Version: f.Version, CorrelationID: f.CorrelationID, ThrottleMillis: f.paced.throttleMillis,
		Affix: len(prefix) + len(suffix), Names: &s.fetches,
	}
	size, err := reply.Stream(in, out, size)
	if errors.Is(err, wire.ErrMalformed) || errors.Is(err, wire.ErrForeignTopic) {
		err = BadReply(f.Key, f.Version, err)
	}
	return size, err
}

// emptyFetchReply drops the reply to a data-lane Fetch, and sends one without topics in its place.
func (s *Session) emptyFetchReply(f *Forwarded, in *wire.Reader, size int, millis int32, out *wire.Writer) (int, error) {
	session, err := wire.DropFetchReply(in, f.Version, size)
	if err != nil {
		return 0, err
	}
	s.fetches.SessionOpened(session)
	encoded, err := EncodeReply(f.CorrelationID, &kmsg.FetchResponse{Version: f.Version, ThrottleMillis: millis, SessionID: session}, 0)
	out.Queue(encoded)
	return len(encoded), err
}

// fetchState is a connection's fetch sessions, and what wire.FetchReply asks while it streams a reply.
//
// A broker finds a session by its id alone, so whoever guesses one could read from it or close it. A connection may
// use only the sessions that it opened. Clients start a new one after a reconnect anyway.
type fetchState struct {
	ns       *Namespace        // of the reply being streamed
	meter    *activity.Meter   // of its client, or nil
	topic    *activity.Counter // of the topic being streamed, or nil
	sessions [4]atomic.Int32   // the latest; a client has one for each broker
	next     atomic.Uint32
	// namedAlias means that a session may hold an alias by name, which its later requests need not repeat. It belongs to
	// the handler.
	namedAlias bool
}

// Logical maps the name of the next topic in the reply, and reports whether it is the namespace's.
func (f *fetchState) Logical(physical string) (string, bool) {
	logical, ours := f.ns.config.Topics.Logical(physical)
	if ours {
		f.startTopic(logical)
	}
	return logical, ours
}

// Foreign reports whether the id of the next topic in the reply is another namespace's.
func (f *fetchState) Foreign(id [16]byte) bool {
	f.topic = nil
	if f.meter != nil {
		if t := f.ns.topicByID(id); t != nil {
			f.startTopic(t.logical)
			return false
		}
	}
	return f.ns.isForeign(id)
}

func (f *fetchState) startTopic(logical string) {
	f.topic = nil
	if f.meter != nil {
		f.topic = f.meter.Use(activity.Action{Operation: access.Read, Type: access.Topic, Name: logical}, 0, time.Now())
	}
}

// Records counts bytes of the current topic's records as the client's activity.
func (f *fetchState) Records(bytes int) { f.meter.Add(f.topic, bytes) }

// SessionOpened notes a session that the broker has given this connection.
func (f *fetchState) SessionOpened(session int32) {
	if !f.owns(session) {
		f.sessions[f.next.Add(1)%uint32(len(f.sessions))].Store(session)
	}
}

func (f *fetchState) forgetSessions() {
	for i := range f.sessions {
		f.sessions[i].Store(0)
	}
}

// owns reports whether this connection may use a session. Zero is no session.
func (f *fetchState) owns(session int32) bool {
	for i := range f.sessions {
		if f.sessions[i].Load() == session {
			return true
		}
	}
	return session == 0
}
