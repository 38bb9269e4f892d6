package wire_test

import (
	"fmt"
	"net"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/wire"
)

// Each walker is measured with its edits and its output, beside kmsg decoding, renaming and encoding the same
// frame: 16 topics by name, of one partition with 1 KiB of records.

// repeatingConn is a connection that reads the same frame for ever and discards what is written.
type repeatingConn struct {
	net.Conn
	frame []byte
	at    int
}

func (l *repeatingConn) Read(b []byte) (int, error) {
	n := copy(b, l.frame[l.at:])
	l.at = (l.at + n) % len(l.frame)
	return n, nil
}

func (*repeatingConn) Write(b []byte) (int, error) { return len(b), nil }

type decodable interface {
	UnsafeReadFrom([]byte) error
	AppendTo([]byte) []byte
}

func benchmarkAgainstKmsg(b *testing.B, frame []byte, m decodable, walk func(*link, []wire.Edit)) {
	b.Run("walker", func(b *testing.B) {
		conn := &repeatingConn{frame: frame}
		l, edits := newLink(conn, conn, wire.NewReplyReader), make([]wire.Edit, 0, 16)
		defer l.close(b)
		b.ReportAllocs()
		for b.Loop() {
			walk(l, edits)
			if err := l.out.Flush(); err != nil {
				b.Fatal(err)
			}
		}
	})
	b.Run("kmsg", func(b *testing.B) {
		body := m.AppendTo(nil)
		out := make([]byte, 0, len(body))
		b.ReportAllocs()
		for b.Loop() {
			if err := m.UnsafeReadFrom(body); err != nil {
				b.Fatal(err)
			}
			out = m.AppendTo(out[:0])
		}
	})
}

func sixteenTopics[T any](topic func(name string) T) []T {
	topics := make([]T, 16)
	for i := range topics {
		topics[i] = topic(fmt.Sprint(prefix, "orders-", i))
	}
	return topics
}

func BenchmarkProduce(b *testing.B) {
	request := &kmsg.ProduceRequest{Version: 12, Topics: sixteenTopics(func(name string) kmsg.ProduceRequestTopic {
		return kmsg.ProduceRequestTopic{Topic: name, Partitions: []kmsg.ProduceRequestTopicPartition{{Records: make([]byte, 1024)}}}
	})}
	frame := requestFrame(request)
	h := header(b, frame)
	benchmarkAgainstKmsg(b, frame, request, func(l *link, edits []wire.Edit) {
		w := wire.WalkProduce(frame, h)
		for w.NextTopic() {
			edits = append(edits, wire.Edit{Old: w.Topic.Name, New: prefix + "orders"})
			for w.NextPartition() {
				continue
			}
		}
		w.Emit(l.out, edits)
	})
}

func BenchmarkProduceReply(b *testing.B) {
	reply := &kmsg.ProduceResponse{Version: 12, Topics: sixteenTopics(func(name string) kmsg.ProduceResponseTopic {
		return kmsg.ProduceResponseTopic{Topic: name, Partitions: []kmsg.ProduceResponseTopicPartition{kmsg.NewProduceResponseTopicPartition()}}
	})}
	frame := replyFrame(reply, 7)
	benchmarkAgainstKmsg(b, frame, reply, func(l *link, edits []wire.Edit) {
		w := wire.WalkProduceReply(frame, 12)
		for w.NextTopic() {
			edits = append(edits, wire.Edit{Old: w.Topic.Name, New: w.Topic.Name.Value[len(prefix):]})
		}
		w.Emit(l.out, edits)
	})
}

func BenchmarkFetch(b *testing.B) {
	request := kmsg.NewPtrFetchRequest()
	request.Version, request.Topics = 12, sixteenTopics(func(name string) kmsg.FetchRequestTopic {
		return kmsg.FetchRequestTopic{Topic: name, Partitions: []kmsg.FetchRequestTopicPartition{kmsg.NewFetchRequestTopicPartition()}}
	})
	frame := requestFrame(request)
	h := header(b, frame)
	benchmarkAgainstKmsg(b, frame, request, func(l *link, edits []wire.Edit) {
		w := wire.WalkFetch(frame, h)
		for w.NextTopic() {
			edits = append(edits, wire.Edit{Old: w.Topic.Name, New: prefix + "orders"})
		}
		w.Emit(l.out, edits)
	})
}

// The walker's side includes reading the frame into a buffer.
func BenchmarkFetchReply(b *testing.B) {
	reply := &kmsg.FetchResponse{Version: 12, Topics: sixteenTopics(func(name string) kmsg.FetchResponseTopic {
		partition := kmsg.NewFetchResponseTopicPartition()
		partition.RecordBatches = make([]byte, 1024)
		return kmsg.FetchResponseTopic{Topic: name, Partitions: []kmsg.FetchResponseTopicPartition{partition}}
	})}
	names := new(prefixed)
	benchmarkAgainstKmsg(b, replyFrame(reply, 7), reply, func(l *link, _ []wire.Edit) {
		if _, err := l.streamFetchReply(12, names); err != nil {
			b.Fatal(err)
		}
	})
}
