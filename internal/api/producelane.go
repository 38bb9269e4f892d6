package api

import (
	"context"
	"reflect"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/batch"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/wire"
	"github.com/topicwarden/topicwarden/policy"
)

func (s *Session) forwardProduce(ctx context.Context, t *Namespace, h *wire.Header, frame []byte, out *wire.Writer, p *plan) (bool, error) {
	w := wire.WalkProduce(frame, h)
	if !w.TransactionalID.Null {
		physical, ok := s.transactorFor(t, w.TransactionalID.Value)
		if !ok {
			return false, nil
		}
		p.rename(w.TransactionalID, physical)
	}
	for w.NextTopic() {
		if slices.Contains(s.unknownIDs, w.Topic.ID) || !p.passTopic(ctx, t, &w) {
			return false, ctx.Err()
		}
	}
	if w.Err() != nil || w.Unusual {
		return false, nil
	}

	millis := s.throttle(t, kmsg.Produce, len(frame))
	if w.Acks != 0 {
		if err := s.conn.Enqueue(frame, Forwarded{t, h.Key, h.Version, h.CorrelationID, millis}); err != nil {
			return false, err
		}
	} else {
		t.traffic.Request(event.Request{Key: h.Key, In: len(frame)})
	}
	w.Emit(out, p.edits)
	for _, a := range p.audits {
		s.report(t, kmsg.Produce, a.verdict, a.topic.namePair)
	}
	p.countWrites()
	return true, nil
}

// passTopic walks one topic's partitions, and reports whether nothing about them is refused or in doubt.
func (p *plan) passTopic(ctx context.Context, t *Namespace, w *wire.ProduceWalker) bool {
	topic := p.known(t, &w.Topic)
	if topic == nil || topic.readOnly != nil || !p.pass(topic, topic.write) {
		return false
	}
	var counts []int32
	if topic.needsCounts() {
		if counts = t.cluster.PartitionCounts(topic.physical); counts == nil {
			return false
		}
	}
	for w.NextPartition() {
		records, largest := batch.Totals(w.Records)
		if !p.pass(topic, topic.limit.Exceeded(largest)) {
			return false
		}
		if topic.rules != nil {
			verdict, err := batch.Check(topic.rules, w.Acks, w.Partition, counts, w.Records)
			// Inflating all of a request's batches can take far longer than a drain may.
			if err != nil || !p.pass(topic, verdict) || ctx.Err() != nil {
				return false
			}
		}
		p.write(t, topic, w.Partition, records, len(w.Records))
	}
	return true
}

// pass reports whether a verdict lets the request through, and plans to report what is only audited.
func (p *plan) pass(t *topic, v policy.Verdict) bool {
	if v == nil {
		return true
	}
	p.audits = append(p.audits, audit{t, v})
	return v.Refusal() == nil
}

func (t *topic) needsCounts() bool { return t.rules != nil && t.rules.NeedsPartitionCount() }

// spread is a topic's meter, with the partition count that it was asked for under.
type spread struct {
	event.TopicMeter
	partitions int32
}

// write plans to count a partition's records. Those of a topic or partition that is not known to exist are not
// counted, so that a client cannot make up series.
func (p *plan) write(t *Namespace, topic *topic, partition int32, records, bytes int) {
	s := topic.spread.Load()
	if s == nil || partition >= s.partitions {
		counts := t.cluster.PartitionCounts(topic.physical)
		if counts == nil || partition >= counts[0] {
			return
		}
		s = &spread{t.traffic.Topic(topic.logical, counts[0]), counts[0]}
		topic.spread.Store(s)
	}
	p.writes = append(p.writes, write{s.TopicMeter, partition, records, bytes})
}

func (p *plan) countWrites() {
	for _, w := range p.writes {
		w.spread.Wrote(w.partition, w.records, w.bytes)
	}
}

func (s *Session) produceReply(f *Forwarded, frame []byte, out *wire.Writer) (int, error) {
	p := s.table.plans.Get()
	defer s.table.plans.put(p)
	w := wire.WalkProduceReply(frame, f.Version)
	for w.NextTopic() {
		if w.Topic.ByID {
			w.Unusual = w.Unusual || f.Namespace.foreign(w.Topic.ID)
			continue
		}
		logical, ok := f.Namespace.config.Topics.Logical(w.Topic.Name.Value)
		w.Unusual = w.Unusual || !ok
		p.rename(w.Topic.Name, logical)
	}
	if w.Err() != nil {
		return 0, BadReply(f.Key, f.Version, w.Err())
	}
	if w.Unusual {
		return s.unusualProduceReply(f, frame, out)
	}
	wire.SetReplyCorrelation(frame, f.CorrelationID)
	w.Throttle(f.throttleMillis)
	return w.Emit(out, p.edits), nil
}

// unusualProduceReply maps a reply that holds error texts or broker addresses.
func (s *Session) unusualProduceReply(f *Forwarded, frame []byte, out *wire.Writer) (int, error) {
	reply := &kmsg.ProduceResponse{Version: f.Version}
	if err := DecodeReply(frame, reply); err != nil {
		return 0, err
	}
	x := &exchange{Session: s, ctx: context.Background(), ns: f.Namespace, row: s.table.row(f.Key), version: f.Version}
	x.structOut(x.row.layouts[f.Version]().reply, reflect.ValueOf(reply).Elem())
	reply.ThrottleMillis = max(reply.ThrottleMillis, f.throttleMillis)
	encoded, err := EncodeReply(f.CorrelationID, reply, len(frame))
	out.Queue(encoded)
	return len(encoded), err
}
