package api

import (
	"context"
	"fmt"
	"reflect"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/topicwarden/topicwarden/internal/kmsgfields/kmsgtest"
	"github.com/topicwarden/topicwarden/internal/wire"
)

func example(r *row, version int16, seed int) kmsg.Request {
	return rapid.Custom(func(t *rapid.T) kmsg.Request {
		request := r.key.Request()
		request.SetVersion(version)
		rapid.Bool().Draw(t, "a generator must draw, and some requests have no fields")
		kmsgtest.Fill(t, request, kmsgtest.Options{})
		return request
	}).Example(seed)
}

// errorCodes counts the error codes of a reply, by value.
func errorCodes(v reflect.Value, counts map[int64]int) {
	switch v.Kind() {
	case reflect.Slice:
		for _, item := range v.Seq2() {
			errorCodes(item, counts)
		}
	case reflect.Struct:
		for field, value := range v.Fields() {
			if field.Name == "ErrorCode" {
				counts[value.Int()]++
			}
			errorCodes(value, counts)
		}
	default:
	}
}

func TestAnAPIOutOfReachGetsAWellFormedRefusalAndIsNotForwarded(t *testing.T) {
	s, ns, conn := newTestSession(t, "{environment}.{topic}")
	for _, r := range s.table.rows {
		for version := r.min; version <= r.max && r.audience != everyone; version++ {
			refused := 0
			for seed := range 8 {
				request := example(r, version, seed)
				h, frame := encode(t, request)
				reply, err := s.Serve(t.Context(), ns, h, frame)
				if err != nil || len(conn.calls) > 0 {
					t.Fatalf("%s v%d: forwarded %v: %v", r.key.Name(), version, conn.calls, err)
				}
				encoded, _ := EncodeReply(1, reply, 0)
				decoded, codes := request.ResponseKind(), map[int64]int{}
				if err := DecodeReply(encoded, decoded); err != nil {
					t.Fatal(err)
				}
				errorCodes(reflect.ValueOf(decoded).Elem(), codes)
				refused += codes[int64(r.denied().Code)]
			}
			if refused == 0 {
				t.Errorf("%s v%d: no reply holds the error", r.key.Name(), version)
			}
		}
	}
}

// FuzzServe holds that no request makes the control lane panic, and that what it answers can be encoded.
func FuzzServe(f *testing.F) {
	s, ns, _ := newTestSession(f, "{environment}.{topic}")
	for _, r := range s.table.rows {
		for _, version := range []int16{r.min, r.max} {
			_, frame := encode(f, example(r, version, 1))
			f.Add(frame)
		}
	}
	f.Fuzz(func(t *testing.T, frame []byte) {
		h, err := wire.ParseHeader(frame)
		if err != nil || s.table.CheckHeader(&h, len(frame)) != nil {
			return
		}
		session := s.table.NewSession(new(fakeConn), s.Client)
		if reply, _ := session.Serve(t.Context(), ns, &h, frame); reply != nil {
			if _, err := EncodeReply(1, reply, 0); err != nil && len(frame) < 1<<15 {
				t.Fatal(err)
			}
		}
	})
}

func TestErrorTextsLoseTheirPhysicalNames(t *testing.T) {
	for _, c := range []struct{ pattern, last, text, want string }{
		{"{environment}.{topic}", "orders", "Topic 'dev.orders' already exists.", "Topic 'orders' already exists."},
		{"{environment}.{topic}", "dev.x", "no dev.dev.x-3 in dev.dev.x.", "no dev.x-3 in dev.x."},
		{"{environment}.{topic}", "a", "missing dev.ab, dev.a and dev.c.", "missing ab, a and c."},
		{"{topic}-{environment}", "a", "for partition a-dev-12 and b-dev-0, b-dev.", "for partition a-12 and b-0, b."},
		{"{environment}.{topic}", "a.b", "Topic 'dev.a.b' collides with existing topic: dev.a_b", "Topic 'a.b' collides with existing topic: a_b"},
		{"{environment}.{topic}", "a", "Topic 'dev.a' collides with existing topic: dev_a", "Topic 'a' collides with existing topic"},
		{"{environment}.{topic}", "a", "cannot reach kafka-1.internal", "the broker's message is withheld, since it holds a broker's address"},
	} {
		s, ns, _ := newTestSession(t, c.pattern)
		ns.cluster.LearnBroker(1, "kafka-1.internal", 9092)
		x := &exchange{Session: s, ns: ns}
		if _, r := x.anyTopic(c.last); r != nil {
			t.Fatal(r.Message)
		}
		if got := x.logicalErrorText(c.text); got != c.want {
			t.Errorf("%q became %q, want %q", c.text, got, c.want)
		}
	}
}

// BenchmarkMetadata rewrites a reply for all topics, half of which are another namespace's.
func BenchmarkMetadata(b *testing.B) {
	for _, topics := range []int{1_000, 10_000} {
		s, ns, conn := newTestSession(b, "{environment}.{topic}")
		reply := &kmsg.MetadataResponse{Version: 12, Brokers: []kmsg.MetadataResponseBroker{{Host: "kafka", Port: 9092}}}
		for i := range topics {
			partition := kmsg.MetadataResponseTopicPartition{Replicas: []int32{0, 1, 2}, ISR: []int32{0, 1, 2}}
			reply.Topics = append(reply.Topics, kmsg.MetadataResponseTopic{
				Topic:   kmsg.StringPtr(fmt.Sprint([]string{"dev", "test"}[i%2], ".topic-", i)),
				TopicID: [16]byte{1, byte(i), byte(i >> 8)}, Partitions: []kmsg.MetadataResponseTopicPartition{partition, partition, partition},
			})
		}
		conn.reply, _ = EncodeReply(1, reply, 0)
		request := &kmsg.MetadataRequest{Version: 12}
		h, frame := encode(b, request)
		for name, answer := range map[string]func() (kmsg.Response, error){
			"gateway": func() (kmsg.Response, error) { return s.Serve(context.Background(), ns, h, frame) },
			"kmsg":    func() (kmsg.Response, error) { return conn.Call(request) },
		} {
			b.Run(fmt.Sprintf("%s/topics=%d", name, topics), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					reply, err := answer()
					if err == nil {
						_, err = EncodeReply(1, reply, len(conn.reply))
					}
					if err != nil {
						b.Fatal(err)
					}
				}
			})
		}
	}
}
