package api

import (
	"context"
	"reflect"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/batch"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/wire"
	"github.com/topicwarden/topicwarden/policy"
)

// forwardProduce is Forward for a Produce.
func (s *Session) forwardProduce(ctx context.Context, ns *Namespace, h *wire.Header, frame []byte, out *wire.Writer, p *pending) (bool, error) {
	if s.fences.mayHaveLifted(ns) {
		return false, nil
	}
	w := wire.WalkProduce(frame, h)
	if !w.TransactionalID.Null {
		physical, ok := s.cleanTransactionalID(ns, w.TransactionalID.Value)
		if !ok {
			return false, nil
		}
		s.tracking.use(attempt{access.Write, access.TransactionalID, s.lastTransactionalID.logical}, 0)
		p.rename(w.TransactionalID, physical)
	}
	judge := s.newRecordJudge(ctx, ns, w.Acks, len(frame))
	for w.NextTopic() {
		if slices.Contains(s.unknownIDs, w.Topic.ID) {
			return false, nil
		}
		passes := p.checkTopic(&judge, ns, s.permissions.rights, &w)
		if !passes {
			return false, ctx.Err()
		}
	}
	if w.Err() != nil || w.NeedsFullDecode {
		return false, nil
	}

	millis := s.produceThrottle(ns)
	if w.Acks != 0 {
		if err := s.conn.Enqueue(frame, Forwarded{Namespace: ns, Key: h.Key, Version: h.Version, CorrelationID: h.CorrelationID, throttleMillis: millis}); err != nil {
			return false, err
		}
	} else {
		s.conn.ExpectNoReply(frame)
		ns.traffic.Request(event.Request{Key: h.Key, In: len(frame)})
		s.Transferred(h.Key, len(frame), 0)
	}
	w.Emit(out, p.edits)
	s.reportAudited(ns, kmsg.Produce, p)
	p.countWrites(&s.tracking)
	return true, nil
}

// checkTopic walks one topic's partitions, adds their edits and counts to p, and reports whether nothing about them is
// refused or in doubt.
func (p *pending) checkTopic(judge *recordJudge, ns *Namespace, rights *access.Rights, w *wire.ProduceWalker) bool {
	topic := p.resolveTopic(ns, &w.Topic)
	if topic == nil || !p.permits(rights, access.Write, topic) {
		return false
	}
	if topic.fence != snapshot.FenceNone || !topic.takesRecords() || topic.writeVerdict.Refusal() != nil {
		return false
	}
	p.addAudited(topic, topic.writeVerdict)
	var counts []int32
	if topic.needsCounts() {
		if counts = ns.cluster.PartitionCounts(topic.physical); counts == nil {
			return false
		}
	}
	for w.NextPartition() {
		records, largest := batch.Totals(w.Records)
		for rules := topic; rules != nil; rules = rules.ownerRules {
			tooLarge := rules.batchLimit.Exceeded(largest)
			if tooLarge.Refusal() != nil {
				return false
			}
			p.addAudited(topic, tooLarge)
			if rules.produceRules != nil {
				verdict, err := judge.check(rules, w.Partition, counts, w.Records)
				if err != nil || verdict.Refusal() != nil {
					return false
				}
				p.addAudited(topic, verdict)
			}
		}
		p.addWrite(ns, topic, w.Partition, records, len(w.Records))
	}
	return true
}

// addAudited keeps the violations of a verdict for reporting, in case the frame passes.
func (p *pending) addAudited(t *topic, v policy.Verdict) {
	if v != nil {
		p.audits = append(p.audits, auditedVerdict{t, v})
	}
}

// needsCounts reports whether an enforced rule needs the topic's partition count.
func (t *topic) needsCounts() bool {
	return t.produceRules.Enforced().NeedsPartitionCount() || t.ownerRules != nil && t.ownerRules.needsCounts()
}

// topicMeter counts the writes to a topic. It is replaced when the topic has more partitions than it was made for.
type topicMeter struct {
	event.TopicMeter
	partitions int32
}

// addWrite keeps a partition's records for counting. Those of a topic or partition that is not known to exist get no
// meter, so that a client cannot make up metric series.
func (p *pending) addWrite(ns *Namespace, topic *topic, partition int32, records, bytes int) {
	s := topic.meter.Load()
	if s == nil || partition >= s.partitions {
		counts := ns.cluster.PartitionCounts(topic.physical)
		if counts == nil || partition >= counts[0] {
			p.writes = append(p.writes, write{topic: topic, bytes: bytes})
			return
		}
		s = &topicMeter{ns.traffic.Topic(topic.logical, counts[0]), counts[0]}
		topic.meter.Store(s)
	}
	p.writes = append(p.writes, write{topic, s.TopicMeter, partition, records, bytes})
}

func (p *pending) countWrites(t *tracking) {
	for _, w := range p.writes {
		t.use(attempt{access.Write, access.Topic, w.topic.logical}, w.bytes)
		if w.meter != nil {
			w.meter.Wrote(w.partition, w.records, w.bytes)
		}
	}
}

// produceReply maps the reply to a data-lane Produce in place, and queues it on out.
func (s *Session) produceReply(f *Forwarded, frame []byte, out *wire.Writer) (int, error) {
	p := s.table.pendings.Get()
	defer s.table.pendings.put(p)
	w := wire.WalkProduceReply(frame, f.Version)
	for w.NextTopic() {
		if w.Topic.ByID {
			w.NeedsFullDecode = w.NeedsFullDecode || f.Namespace.isForeign(w.Topic.ID)
			continue
		}
		logical, ok := f.Namespace.config.Topics.Logical(w.Topic.Name.Value)
		w.NeedsFullDecode = w.NeedsFullDecode || !ok
		p.rename(w.Topic.Name, logical)
	}
	if w.Err() != nil {
		return 0, BadReply(f.Key, f.Version, w.Err())
	}
	if w.NeedsFullDecode {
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
	x.mapReplyStruct(x.row.layouts[f.Version]().reply, reflect.ValueOf(reply).Elem())
	reply.ThrottleMillis = max(reply.ThrottleMillis, f.throttleMillis)
	encoded, err := EncodeReply(f.CorrelationID, reply, len(frame))
	out.Queue(encoded)
	return len(encoded), err
}
