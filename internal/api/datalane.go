package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/wire"
	"github.com/topicwarden/topicwarden/policy"
)

func dataAPIs() []row {
	reply := fieldRoles{"Topics.Topic": topicName, "Topics.TopicID": topicID, "Brokers.Host": brokerHost}
	return []row{{
		key: kmsg.Produce, min: 3, max: 13, writes: true, retryCode: kerr.NotLeaderForPartition.Code, serve: handle(produce),
		needs:   needs{transactionalID: access.Write, topic: access.Write},
		request: fieldRoles{"TransactionID": transactionalID, "Topics.Topic": topicName, "Topics.TopicID": topicID},
		reply:   reply,
		note:    "Judged. Advertised from v0, as Kafka 4 does, or older librdkafka stops compressing",
	}, {
		key: kmsg.Fetch, min: 4, max: 18, alwaysForwards: true, retryCode: kerr.NotLeaderForPartition.Code, serve: handle(fetch),
		needs:   needs{topic: access.Read, unchecked: []string{"ForgottenTopics"}},
		request: fieldRoles{}.with(nameOrID(), "Topics", "ForgottenTopics"),
		reply:   reply,
		note:    "A session belongs to its connection. Replicas may not fetch",
	}}
}

// Forwarded is a data-lane request that waits for its reply, which is mapped under the same snapshot.
type Forwarded struct {
	Namespace      *Namespace
	Key, Version   int16
	CorrelationID  int32      // the client's
	Editor         *Editor    // of a control request that is mapped in place
	throttleMillis int32      // of a Produce
	paced          pacedReply // of a Fetch
}

// pending is what the data lane will do with a frame: edit names, count writes and report violations. None of it is
// done until the whole frame has passed.
type pending struct {
	edits  []wire.Edit
	writes []write
	audits []auditedVerdict
	denied []attempt // in audit mode
}

// write is one partition's records, to be counted.
type write struct {
	topic          *topic
	meter          event.TopicMeter
	partition      int32
	records, bytes int
}

// auditedVerdict is a verdict to be reported that refuses nothing.
type auditedVerdict struct {
	topic   *topic
	verdict policy.Verdict
}

type pendingPool struct{ wire.FreeList[pending] }

// put empties p and keeps it for reuse, unless it has grown large.
func (pool *pendingPool) put(p *pending) {
	const most = 16_384 // entries worth keeping
	if cap(p.edits)+cap(p.writes)+cap(p.audits)+cap(p.denied) > most {
		return
	}
	clear(p.edits)
	clear(p.writes)
	clear(p.audits)
	clear(p.denied)
	p.edits, p.writes, p.audits, p.denied = p.edits[:0], p.writes[:0], p.audits[:0], p.denied[:0]
	pool.Put(p)
}

// rename adds the edit that replaces a name in the frame.
func (p *pending) rename(old wire.Text, name string) {
	if old.Value != name {
		p.edits = append(p.edits, wire.Edit{Old: old, New: name})
	}
}

// resolveTopic returns the topic that ref names, and adds the edit of its name. It returns nil if the control lane must
// decide.
func (p *pending) resolveTopic(ns *Namespace, ref *wire.TopicRef) *topic {
	if ref.ByID {
		return ns.topicByID(ref.ID)
	}
	named, err := ns.topic(ref.Name.Value)
	if err != nil {
		return nil
	}
	p.rename(ref.Name, named.physical)
	return named
}

// permits reports whether an operation on a topic may go on. A denial that is not enforced is kept for reporting.
func (p *pending) permits(rights *access.Rights, operation access.Operation, t *topic) bool {
	if rights.Allows(operation, access.Topic, t.logical) {
		return true
	}
	p.denied = append(p.denied, attempt{operation, access.Topic, t.logical})
	return !rights.Enforced()
}

// reportAudited reports the violations and denials that were let through.
func (s *Session) reportAudited(ns *Namespace, key kmsg.Key, p *pending) {
	for _, a := range p.audits {
		s.report(ns, key, a.verdict, a.topic.namePair)
	}
	for _, a := range p.denied {
		ns.observer.Decided(s.denial(ns, key, a, false))
	}
}

// Forward queues a checked request on out if the data lane can pass it. If not, the frame is unchanged and is for
// Serve. Forward waits for no look-up but an audited partitioner's, and allocates nothing for topics that it has seen.
func (s *Session) Forward(ctx context.Context, ns *Namespace, h *wire.Header, frame []byte, out *wire.Writer) (forwarded bool, err error) {
	s.noteFences(ns)
	key := kmsg.Key(h.Key)
	s.track(ns, key)
	s.judgeClient(ns)
	if key != kmsg.Produce && key != kmsg.Fetch || s.pacing.turnedAway || s.judgedClient.verdict.Refusal() != nil {
		return false, nil
	}
	s.reportClient(ns, key)
	p := s.table.pendings.Get()
	defer s.table.pendings.put(p)
	if key == kmsg.Produce {
		return s.forwardProduce(ctx, ns, h, frame, out, p)
	}
	return s.forwardFetch(ns, h, frame, out, p)
}

// Reply queues on out the reply that is next in the reader, of size bytes, and returns the size that it leaves with.
func (s *Session) Reply(f *Forwarded, in *wire.Reader, size int, out *wire.Writer) (int, error) {
	if kmsg.Key(f.Key) == kmsg.Fetch {
		return s.streamFetchReply(f, in, size, out)
	}
	frame, err := in.Peek(size)
	if err != nil {
		return 0, err
	}
	in.Discard(size)
	return s.produceReply(f, frame, out)
}
