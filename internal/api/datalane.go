package api

import (
	"context"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/wire"
	"github.com/topicwarden/topicwarden/policy"
)

func dataAPIs() []row {
	reply := places{"Topics.Topic": topicName, "Topics.TopicID": topicID, "Brokers.Host": brokerHost}
	return []row{{
		key: kmsg.Produce, min: 3, max: 13, writes: true, retry: kerr.NotLeaderForPartition.Code, serve: handle(produce),
		request: places{"TransactionID": transactionalID, "Topics.Topic": topicName, "Topics.TopicID": topicID},
		reply:   reply,
		note:    "Judged. Advertised from v0, as Kafka 4 does, or older librdkafka stops compressing",
	}, {
		key: kmsg.Fetch, min: 4, max: 18, alwaysAsks: true, retry: kerr.NotLeaderForPartition.Code, serve: handle(fetch),
		request: places{}.with(nameOrID(), "Topics", "ForgottenTopics"),
		reply:   reply,
		note:    "A session belongs to its connection. Replicas may not fetch",
	}}
}

// Forwarded is a data-lane request that waits for its reply, which is mapped with the same tenant.
type Forwarded struct {
	Namespace      *Namespace
	Key, Version   int16
	CorrelationID  int32 // the client's
	throttleMillis int32
}

// plan is what the data lane means to do with a frame. Nothing is done until the whole frame has passed.
type plan struct {
	edits  []wire.Edit
	writes []write
	audits []audit
}

type write struct {
	spread         event.TopicMeter
	partition      int32
	records, bytes int
}

type audit struct {
	topic   *topic
	verdict policy.Verdict
}

type planPool struct{ wire.FreeList[plan] }

func (pool *planPool) put(p *plan) {
	const most = 16_384 // entries worth keeping
	if cap(p.edits)+cap(p.writes)+cap(p.audits) > most {
		return
	}
	clear(p.edits)
	clear(p.writes)
	clear(p.audits)
	p.edits, p.writes, p.audits = p.edits[:0], p.writes[:0], p.audits[:0]
	pool.Put(p)
}

func (p *plan) rename(old wire.Text, name string) {
	if old.Value != name {
		p.edits = append(p.edits, wire.Edit{Old: old, New: name})
	}
}

// known returns the topic that ref names and plans its renaming, or nil if it takes the control lane to tell.
func (p *plan) known(t *Namespace, ref *wire.TopicRef) *topic {
	if ref.ByID {
		return t.topicByID(ref.ID)
	}
	named, err := t.topic(ref.Name.Value)
	if err != nil {
		return nil
	}
	p.rename(ref.Name, named.physical)
	return named
}

// Forward queues an admitted request on out if the data lane can pass it. If not, the frame is unchanged and is for
// Serve. Forward never waits for a look-up, and allocates nothing for topics that it has seen.
func (s *Session) Forward(ctx context.Context, t *Namespace, h *wire.Header, frame []byte, out *wire.Writer) (forwarded bool, err error) {
	key := kmsg.Key(h.Key)
	if key != kmsg.Produce && key != kmsg.Fetch {
		return false, nil
	}
	p := s.table.plans.Get()
	defer s.table.plans.put(p)
	if key == kmsg.Produce {
		return s.forwardProduce(ctx, t, h, frame, out, p)
	}
	return s.forwardFetch(t, h, frame, out, p)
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
