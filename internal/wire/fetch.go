package wire

import "encoding/binary"

// The versions of Fetch at which its layout changes.
const (
	fetchLogStart     = 5
	fetchSessions     = 7
	fetchLeaderEpoch  = 9
	fetchRack         = 11
	fetchFlexible     = 12
	fetchByID         = 13
	fetchReplicaState = 15
)

// FetchWalker reads a Fetch request, v4 to v18, in place. Call NextTopic until it returns false.
type FetchWalker struct {
	Walk
	// ReplicaID is -1 from v15, where a replica names itself in a tagged field, which sets NeedsFullDecode.
	ReplicaID               int32
	SessionID, SessionEpoch int32
	IsolationLevel          int8

	Topic     TopicRef
	Forgotten bool // the topic is leaving the session

	version           int16
	topics            int
	maxBytes, session []byte
}

// WalkFetch reads up to the first topic.
func WalkFetch(frame []byte, h *Header) FetchWalker {
	w := FetchWalker{
		Walk:    WalkRequest(frame, h, h.Version >= fetchFlexible),
		version: h.Version, ReplicaID: -1, SessionEpoch: -1,
	}
	if w.version < fetchReplicaState {
		w.ReplicaID = w.c.Int32()
	}
	w.c.Take(4 + 4) // wait, min bytes
	w.maxBytes = w.c.Take(4)
	if level := w.c.Take(1); len(level) == 1 {
		w.IsolationLevel = int8(level[0])
	}
	if w.version >= fetchSessions {
		at := w.c.at
		w.SessionID = w.c.Int32()
		w.session = frame[at:w.c.at]
		w.SessionEpoch = w.c.Int32()
	}
	w.topics = w.c.Count()
	return w
}

// NextTopic moves to the next topic, wanted or forgotten, past all its partitions.
func (w *FetchWalker) NextTopic() bool {
	if w.topics == 0 && !w.Forgotten && w.version >= fetchSessions {
		w.Forgotten = true
		w.topics = w.c.Count()
	}
	if w.topics == 0 {
		if w.version >= fetchRack {
			w.c.Text()
		}
		w.skipTags(1) // 0 is the cluster id
		return false
	}
	w.topics--
	w.Topic = w.c.topic(w.version >= fetchByID)
	partitions := w.c.Count()
	if w.Forgotten {
		w.c.Take(4 * partitions)
	} else {
		size := w.partitionSize()
		for range partitions {
			w.c.Take(size)
			w.skipTags(2) // a replica's directory and high watermark, which mean nothing from a consumer
		}
	}
	w.skipTags(0)
	return w.c.err == nil
}

func (w *FetchWalker) partitionSize() int {
	size := 4 + 8 + 4 // index, offset, max bytes
	if w.version >= fetchLogStart {
		size += 8
	}
	if w.version >= fetchLeaderEpoch {
		size += 4
	}
	if w.version >= fetchFlexible {
		size += 4 // last fetched epoch
	}
	return size
}

// ForgetSession sets the request's session id to none. The walk must have ended without an error.
func (w *FetchWalker) ForgetSession() { clear(w.session) }

// LimitBytes lowers the request's MaxBytes to n. The walk must have ended without an error.
func (w *FetchWalker) LimitBytes(n int32) {
	putInt32(w.maxBytes, min(n, int32(binary.BigEndian.Uint32(w.maxBytes))))
}
