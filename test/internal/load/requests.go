package load

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/record"
	"github.com/topicwarden/topicwarden/internal/record/recordtest"
)

// recordSize keeps the broker's work per byte, which is not the subject, small.
const recordSize = 4096

// Spec describes a load.
type Spec struct {
	// API is kmsg.Produce, kmsg.Fetch, kmsg.Metadata, kmsg.OffsetCommit or kmsg.Heartbeat.
	// For the last two, each connection is the only member of a new group.
	API kmsg.Key
	// Topics are all named in each request, with one partition each: the
	// connection's number modulo the topic's count. A Heartbeat has none.
	Topics []string
	// AllTopics makes Metadata ask for all topics, and expect as many as Topics.
	AllTopics bool
	// Bytes is the size of the values in a produced batch, or of the records
	// in a Fetch reply, which always starts at offset 0. A Fetch of 0 expects
	// empty partitions.
	Bytes int
	// ByID names the topics of a Fetch by id (v17) instead of by name (v12).
	ByID bool

	Connections, InFlight int
}

// request builds what one connection sends.
func (s Spec) request(topics []kmsg.MetadataResponseTopic, connection int, m member) kmsg.Request {
	partitionOf := func(t kmsg.MetadataResponseTopic) int32 { return int32(connection % max(len(t.Partitions), 1)) }
	switch s.API {
	case kmsg.Produce:
		request := &kmsg.ProduceRequest{Version: 12, Acks: 1, TimeoutMillis: int32(timeout.Milliseconds())}
		records := batch(s.Bytes)
		for _, t := range topics {
			request.Topics = append(request.Topics, kmsg.ProduceRequestTopic{
				Topic: *t.Topic, Partitions: []kmsg.ProduceRequestTopicPartition{{Partition: partitionOf(t), Records: records}},
			})
		}
		return request
	case kmsg.Fetch:
		request := kmsg.NewPtrFetchRequest()
		request.Version, request.ReplicaID, request.MaxBytes = 12, -1, int32(max(s.Bytes, 1))
		if s.ByID {
			request.Version = 17
		}
		for _, t := range topics {
			partition := kmsg.NewFetchRequestTopicPartition()
			partition.Partition, partition.PartitionMaxBytes = partitionOf(t), request.MaxBytes
			request.Topics = append(request.Topics, kmsg.FetchRequestTopic{
				Topic: *t.Topic, TopicID: t.TopicID, Partitions: []kmsg.FetchRequestTopicPartition{partition},
			})
		}
		return request
	case kmsg.OffsetCommit:
		request := &kmsg.OffsetCommitRequest{Version: 9, Group: m.group, MemberID: m.id, Generation: m.generation}
		for _, t := range topics {
			partition := kmsg.NewOffsetCommitRequestTopicPartition()
			partition.Partition = partitionOf(t)
			request.Topics = append(request.Topics, kmsg.OffsetCommitRequestTopic{
				Topic: *t.Topic, Partitions: []kmsg.OffsetCommitRequestTopicPartition{partition},
			})
		}
		return request
	case kmsg.Heartbeat:
		return &kmsg.HeartbeatRequest{Version: 4, Group: m.group, MemberID: m.id, Generation: m.generation}
	default:
		request := &kmsg.MetadataRequest{Version: metadataVersion}
		if !s.AllTopics {
			for _, t := range topics {
				request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: t.Topic})
			}
		}
		return request
	}
}

func batch(size int) []byte {
	values := make([]byte, size)
	_, _ = rand.Read(values) // never fails
	var records []kmsg.Record
	for ; len(values) > 0; values = values[min(len(values), recordSize):] {
		records = append(records, kmsg.Record{Value: values[:min(len(values), recordSize)]})
	}
	return recordtest.Wrap(record.None, len(records), recordtest.Encode(records...), func(b *kmsg.RecordBatch) {
		b.FirstTimestamp = time.Now().UnixMilli() // or retention would take the batch at once
		b.MaxTimestamp = b.FirstTimestamp
	})
}

// check returns the payload bytes that a reply stands for. A reply that is
// short fails too, or a proxy could look cheap by doing less.
func (s Spec) check(reply kmsg.Response) (int, error) {
	entries, fetched, err := tally(reply)
	switch {
	case err != nil:
		return 0, fmt.Errorf("a %s reply holds an error: %w", s.API.Name(), err)
	case entries != len(s.Topics):
		return 0, fmt.Errorf("a %s reply answers for %d topics, not %d", s.API.Name(), entries, len(s.Topics))
	case s.API == kmsg.Produce:
		return s.Bytes * entries, nil
	case fetched < s.Bytes/2:
		return 0, fmt.Errorf("a Fetch reply has %d bytes of records, not about %d", fetched, s.Bytes)
	}
	return fetched, nil
}

// tally counts a reply's entries and record bytes, and finds its first error.
func tally(reply kmsg.Response) (entries, fetched int, err error) {
	note := func(code int16, message *string) { err = cmp.Or(err, replyError(code, message)) }
	switch reply := reply.(type) {
	case *kmsg.ProduceResponse:
		for _, t := range reply.Topics {
			for _, p := range t.Partitions {
				entries++
				note(p.ErrorCode, p.ErrorMessage)
			}
		}
	case *kmsg.FetchResponse:
		note(reply.ErrorCode, nil)
		for _, t := range reply.Topics {
			for _, p := range t.Partitions {
				entries++
				fetched += len(p.RecordBatches)
				note(p.ErrorCode, nil)
			}
		}
	case *kmsg.OffsetCommitResponse:
		for _, t := range reply.Topics {
			for _, p := range t.Partitions {
				entries++
				note(p.ErrorCode, nil)
			}
		}
	case *kmsg.HeartbeatResponse:
		note(reply.ErrorCode, nil)
	case *kmsg.MetadataResponse:
		for _, t := range reply.Topics {
			entries++
			note(t.ErrorCode, t.Topic)
			for _, p := range t.Partitions {
				note(p.ErrorCode, t.Topic)
			}
		}
	}
	return entries, fetched, err
}
