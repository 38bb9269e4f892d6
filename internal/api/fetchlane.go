package api

import (
	"errors"
	"math"
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/wire"
)

// fetchByID is the first version of Fetch that has topic ids in place of names.
const fetchByID = 13

func (s *Session) forwardFetch(t *Namespace, h *wire.Header, frame []byte, out *wire.Writer, p *plan) (bool, error) {
	if h.Version < fetchByID && t.config.Topics.HasAliases() {
		return false, nil // the reply's length cannot be known before all its names are
	}
	w := wire.WalkFetch(frame, h)
	anyID := t.config.Topics.Whole()
	for w.NextTopic() {
		if (!w.Topic.ByID || !anyID) && p.known(t, &w.Topic) == nil {
			return false, nil
		}
	}
	if w.Err() != nil || w.Unusual || w.ReplicaID >= 0 || w.ReplicaID < debuggingConsumer {
		return false, nil
	}
	if !s.fetches.owns(w.SessionID) {
		if incremental(w.SessionEpoch) {
			return false, nil
		}
		w.ForgetSession()
	}
	w.LimitBytes(t.fetchLimit(math.MaxInt32))
	if err := s.conn.Enqueue(frame, Forwarded{Namespace: t, Key: h.Key, Version: h.Version, CorrelationID: h.CorrelationID}); err != nil {
		return false, err
	}
	w.Emit(out, p.edits)
	return true, nil
}

func (s *Session) streamFetchReply(f *Forwarded, in *wire.Reader, size int, out *wire.Writer) (int, error) {
	prefix, suffix := f.Namespace.config.Topics.Affixes()
	s.fetches.tenant = f.Namespace
	reply := wire.FetchReply{
		Version: f.Version, CorrelationID: f.CorrelationID, ThrottleMillis: s.throttle(f.Namespace, kmsg.Fetch, size),
		Affix: len(prefix) + len(suffix), Names: &s.fetches,
	}
	size, err := reply.Stream(in, out, size)
	if errors.Is(err, wire.ErrMalformed) || errors.Is(err, wire.ErrForeignTopic) {
		err = BadReply(f.Key, f.Version, err)
	}
	return size, err
}

// fetchNames is a connection's part in streaming Fetch replies, and its fetch sessions.
//
// A broker finds a session by its id alone, so whoever guesses one could read from it or close it. A connection may
// use only the sessions that it opened. Clients start a new one after a reconnect anyway.
type fetchNames struct {
	tenant   *Namespace      // of the reply being streamed
	sessions [4]atomic.Int32 // the latest; a client has one for each broker
	next     atomic.Uint32
}

func (f *fetchNames) Logical(physical string) (string, bool) {
	return f.tenant.config.Topics.Logical(physical)
}

func (f *fetchNames) Foreign(id [16]byte) bool { return f.tenant.foreign(id) }

func (f *fetchNames) Opened(session int32) {
	if !f.owns(session) {
		f.sessions[f.next.Add(1)%uint32(len(f.sessions))].Store(session)
	}
}

func (f *fetchNames) owns(session int32) bool {
	for i := range f.sessions {
		if f.sessions[i].Load() == session {
			return true
		}
	}
	return session == 0
}
