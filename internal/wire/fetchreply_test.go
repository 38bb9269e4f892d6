package wire_test

import (
	"bytes"
	"errors"
	"io"
	"math"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/topicwarden/topicwarden/internal/kmsgfields/kmsgtest"
	"github.com/topicwarden/topicwarden/internal/wire"
)

type prefixed struct {
	foreign [16]byte
	session int32
}

func (*prefixed) Logical(physical string) (string, bool) { return strings.CutPrefix(physical, prefix) }
func (p *prefixed) Foreign(id [16]byte) bool             { return id == p.foreign && id != [16]byte{} }
func (*prefixed) Records(int)                            {}
func (p *prefixed) SessionOpened(session int32)          { p.session = session }

func (l *link) streamFetchReply(version int16, names *prefixed) (int, error) {
	size, err := l.in.Next(wire.MinReply, math.MaxInt32)
	if err != nil {
		return 0, err
	}
	reply := wire.FetchReply{Version: version, CorrelationID: 99, ThrottleMillis: 5, Affix: len(prefix), Names: names}
	size, err = reply.Stream(l.in, l.out, size)
	return size, errors.Join(err, l.out.Flush())
}

// drawFetchReply returns the broker's frame, and kmsg's encoding of what the client should make of it.
func drawFetchReply(t *rapid.T, version int16, maxBytes int) (frame, want []byte, session int32) {
	reply := &kmsg.FetchResponse{Version: version}
	kmsgtest.Fill(t, reply, kmsgtest.Options{Tagged: true, MaxBytes: maxBytes})
	for i := range reply.Brokers {
		reply.Brokers[i].Host = "real-broker.invalid"
	}
	physical := *reply
	physical.Topics = nil
	for _, topic := range reply.Topics {
		topic.Topic = prefix + topic.Topic
		physical.Topics = append(physical.Topics, topic)
	}
	reply.Brokers, reply.ThrottleMillis = nil, max(reply.ThrottleMillis, 5)
	return replyFrame(&physical, 7), replyFrame(reply, 99), reply.SessionID
}

func checkFetchReply(t *rapid.T, version int16, got, want []byte) {
	if bytes.Contains(got, []byte(prefix)) || bytes.Contains(got, []byte("real-broker")) {
		t.Fatalf("a physical name or a broker's address got through")
	}
	again, err := wire.ReadFrame(bytes.NewReader(got), len(got))
	if err != nil || len(again) != len(got) {
		t.Fatalf("the length is not that of the %d bytes sent: %v", len(got), err)
	}
	reply := &kmsg.FetchResponse{Version: version}
	body, _ := wire.ReplyBody(got, reply.IsFlexible())
	if err := reply.ReadFrom(body); err != nil {
		t.Fatalf("kmsg cannot read it: %v", err)
	}
	reply.UnknownTags.Each(func(_ uint32, blanked []byte) {
		if len(bytes.Trim(blanked, "\x00")) > 0 {
			t.Fatalf("a tagged field is not blank")
		}
	})
	reply.UnknownTags = kmsg.Tags{}
	if !bytes.Equal(replyFrame(reply, wire.ReplyCorrelation(got)), want) {
		t.Fatalf("kmsg reads another reply than the broker's, renamed")
	}
}

func TestStreamedFetchReplyEqualsKmsg(t *testing.T) {
	eachVersion(t, kmsg.Fetch, 4, func(t *rapid.T, version int16) {
		frame, want, session := drawFetchReply(t, version, 3000)
		conn := &memoryConn{in: frame, step: rapid.SampledFrom([]int{0, 7, 1000}).Draw(t, "bytes a read")}
		l, names := newLink(conn, conn, wire.NewReplyReader), new(prefixed)
		defer l.close(t)
		if size, err := l.streamFetchReply(version, names); err != nil || size != len(conn.out) || names.session != session {
			t.Fatalf("size %d of %d, session %d of %d: %v", size, len(conn.out), names.session, session, err)
		}
		checkFetchReply(t, version, conn.out, want)
	})
}

// On Linux this is the path that splices.
func TestLargeFetchRepliesCrossTCPWhole(t *testing.T) {
	broker, from := tcpPair(t)
	to, client := tcpPair(t)
	l := newLink(from, to, wire.NewReplyReader)
	defer l.close(t)
	rapid.Check(t, func(t *rapid.T) {
		version := rapid.Int16Range(4, 18).Draw(t, "version")
		frame, want, _ := drawFetchReply(t, version, 300_000)
		received := make(chan []byte)
		go func() { _, _ = broker.Write(frame) }()
		go func() {
			got, _ := wire.ReadFrame(client, len(frame))
			received <- got
		}()
		if _, err := l.streamFetchReply(version, new(prefixed)); err != nil {
			t.Fatalf("%v", err)
		}
		checkFetchReply(t, version, <-received, want)
	})
}

func TestStreamingHoldsLittleOfALargeReply(t *testing.T) {
	reply := &kmsg.FetchResponse{Version: 17, Topics: []kmsg.FetchResponseTopic{{
		Partitions: []kmsg.FetchResponseTopicPartition{{RecordBatches: make([]byte, 20<<20)}},
	}}}
	conn := &memoryConn{in: replyFrame(reply, 7)}
	l := newLink(conn, conn, wire.NewReplyReader)
	defer l.close(t)
	if _, err := l.streamFetchReply(17, new(prefixed)); err != nil || l.budget.InUse() > 256<<10 {
		t.Errorf("%d bytes held: %v", l.budget.InUse(), err)
	}
}

func TestAForeignTopicEndsTheStreamUnsent(t *testing.T) {
	secret := [16]byte([]byte("sixteen bytes id"))
	for _, version := range []int16{11, 12, 13} {
		conn := &memoryConn{in: replyFrame(&kmsg.FetchResponse{Version: version, Topics: []kmsg.FetchResponseTopic{{
			Topic: "sixteen.other.topic", TopicID: secret,
			Partitions: []kmsg.FetchResponseTopicPartition{{RecordBatches: []byte("sixteen records")}},
		}}}, 7)}
		l := newLink(conn, conn, wire.NewReplyReader)
		_, err := l.streamFetchReply(version, &prefixed{foreign: secret})
		if !errors.Is(err, wire.ErrForeignTopic) || bytes.Contains(conn.out, []byte("sixteen")) {
			t.Errorf("v%d: sent %q: %v", version, conn.out, err)
		}
		l.close(t)
	}
}

// FuzzReplyWalkers checks that no reply makes a walker panic, or send other than the length that it announced.
func FuzzReplyWalkers(f *testing.F) {
	for version := int16(4); version <= 18; version++ {
		f.Add(version, rapid.Custom(func(t *rapid.T) []byte {
			frame, _, _ := drawFetchReply(t, version, 10)
			return frame
		}).Example(int(version)))
	}
	f.Add(int16(10), replyFrame(&kmsg.ProduceResponse{Version: 10, Topics: make([]kmsg.ProduceResponseTopic, 2)}, 7))
	f.Fuzz(func(t *testing.T, version int16, frame []byte) {
		w := wire.WalkProduceReply(frame, version)
		for w.NextTopic() {
			continue
		}
		if w.Err() == nil {
			w.Throttle(0)
		}

		conn := &memoryConn{in: frame}
		l := newLink(conn, conn, wire.NewReplyReader)
		defer l.close(t)
		size, err := l.streamFetchReply(version, new(prefixed))
		if err == nil && size != len(conn.out) {
			t.Fatalf("announced %d bytes and sent %d", size, len(conn.out))
		}
		for _, known := range []error{io.EOF, wire.ErrMalformed, wire.ErrForeignTopic, wire.ErrLooksLikeTLS, wire.ErrLooksLikeProxy} {
			if errors.Is(err, known) {
				return
			}
		}
		if err != nil {
			t.Fatal(err)
		}
	})
}
