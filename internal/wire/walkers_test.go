package wire_test

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/topicwarden/topicwarden/internal/kmsgfields/kmsgtest"
	"github.com/topicwarden/topicwarden/internal/wire"
)

const prefix = "acme.dev."

// eachVersion checks a property at every version from the first that the gateway serves to kmsg's newest.
func eachVersion(t *testing.T, key kmsg.Key, first int16, property func(*rapid.T, int16)) {
	for version := first; version <= key.Request().MaxVersion(); version++ {
		t.Run(fmt.Sprint("v", version), rapid.MakeCheck(func(t *rapid.T) { property(t, version) }))
	}
}

// parsed is what a parser makes of a frame, in a form that can be compared.
type parsed []string

func (s *parsed) add(values ...any) { *s = append(*s, fmt.Sprintln(values...)) }

func walkProduce(frame []byte, h *wire.Header) (w wire.ProduceWalker, s parsed, edits []wire.Edit) {
	w = wire.WalkProduce(frame, h)
	s.add(w.TransactionalID.Null, w.TransactionalID.Value, w.Acks)
	if !w.TransactionalID.Null {
		edits = append(edits, wire.Edit{Old: w.TransactionalID, New: prefix + w.TransactionalID.Value})
	}
	for w.NextTopic() {
		s.add(w.Topic.Name.Value, w.Topic.ID)
		if !w.Topic.ByID {
			edits = append(edits, wire.Edit{Old: w.Topic.Name, New: prefix + w.Topic.Name.Value})
		}
		for w.NextPartition() {
			s.add(w.Partition, string(w.Records))
		}
	}
	return w, s, edits
}

func parsedProduce(request *kmsg.ProduceRequest) (s parsed) {
	if id := request.TransactionID; id == nil {
		s.add(true, "", request.Acks)
	} else {
		s.add(false, *id, request.Acks)
	}
	for _, t := range request.Topics {
		s.add(t.Topic, t.TopicID)
		for _, p := range t.Partitions {
			s.add(p.Partition, string(p.Records))
		}
	}
	return s
}

func TestProduceWalkerEqualsKmsg(t *testing.T) {
	eachVersion(t, kmsg.Produce, 3, func(t *rapid.T, version int16) {
		request := &kmsg.ProduceRequest{Version: version}
		kmsgtest.Fill(t, request, kmsgtest.Options{UnknownTags: true, MaxBytes: 1500})
		frame := requestFrame(request)
		w, got, edits := walkProduce(frame, header(t, frame))
		if w.Err() != nil || !slices.Equal(got, parsedProduce(request)) {
			t.Fatalf("walked %q, %v", got, w.Err())
		}

		tags := request.UnknownTags.Len()
		if request.TransactionID != nil {
			request.TransactionID = kmsg.StringPtr(prefix + *request.TransactionID)
		}
		for i := range request.Topics {
			topic := &request.Topics[i]
			topic.Topic = prefix + topic.Topic
			tags += topic.UnknownTags.Len()
			for _, p := range topic.Partitions {
				tags += p.UnknownTags.Len()
			}
		}
		if w.NeedsFullDecode != (tags > 0) {
			t.Fatalf("NeedsFullDecode is %v with %d unknown tags", w.NeedsFullDecode, tags)
		}
		if !bytes.Equal(emitted(t, &w.Walk, edits), requestFrame(request)) {
			t.Fatalf("the edited frame is not kmsg's encoding of the renamed request")
		}
	})
}

func TestProduceReplyWalkerEqualsKmsg(t *testing.T) {
	eachVersion(t, kmsg.Produce, 3, func(t *rapid.T, version int16) {
		reply := &kmsg.ProduceResponse{Version: version}
		kmsgtest.Fill(t, reply, kmsgtest.Options{Tagged: true})
		w := wire.WalkProduceReply(replyFrame(reply, 7), version)
		var edits []wire.Edit
		for w.NextTopic() {
			if !w.Topic.ByID {
				edits = append(edits, wire.Edit{Old: w.Topic.Name, New: w.Topic.Name.Value[1:]})
			}
		}
		if w.Err() != nil {
			t.Fatalf("%v", w.Err())
		}
		w.Throttle(500)

		reply.ThrottleMillis = max(reply.ThrottleMillis, 500)
		unusual := len(reply.Brokers) > 0
		for i := range reply.Topics {
			topic := &reply.Topics[i]
			topic.Topic = topic.Topic[min(1, len(topic.Topic)):]
			for _, p := range topic.Partitions {
				unusual = unusual || p.ErrorMessage != nil || len(p.ErrorRecords) > 0
			}
		}
		if w.NeedsFullDecode != unusual {
			t.Fatalf("NeedsFullDecode is %v, want %v", w.NeedsFullDecode, unusual)
		}
		if !bytes.Equal(emitted(t, &w.Walk, edits), replyFrame(reply, 7)) {
			t.Fatalf("the edited frame is not kmsg's encoding of the renamed reply")
		}
	})
}

func walkFetch(frame []byte, h *wire.Header) (w wire.FetchWalker, s parsed, edits []wire.Edit) {
	w = wire.WalkFetch(frame, h)
	s.add(w.ReplicaID, w.SessionID, w.SessionEpoch)
	for w.NextTopic() {
		s.add(w.Forgotten, w.Topic.Name.Value, w.Topic.ID)
		if !w.Topic.ByID {
			edits = append(edits, wire.Edit{Old: w.Topic.Name, New: prefix + w.Topic.Name.Value})
		}
	}
	return w, s, edits
}

func parsedFetch(request *kmsg.FetchRequest) (s parsed) {
	s.add(request.ReplicaID, request.SessionID, request.SessionEpoch)
	for _, t := range request.Topics {
		s.add(false, t.Topic, t.TopicID)
	}
	for _, t := range request.ForgottenTopics {
		s.add(true, t.Topic, t.TopicID)
	}
	return s
}

func TestFetchWalkerEqualsKmsg(t *testing.T) {
	eachVersion(t, kmsg.Fetch, 4, func(t *rapid.T, version int16) {
		request := kmsg.NewPtrFetchRequest()
		request.Version = version
		kmsgtest.Fill(t, request, kmsgtest.Options{Tagged: true})
		frame := requestFrame(request)
		w, got, edits := walkFetch(frame, header(t, frame))
		if w.Err() != nil || !slices.Equal(got, parsedFetch(request)) {
			t.Fatalf("walked %q, %v", got, w.Err())
		}
		if replica := request.ReplicaState.ID != -1 || request.ReplicaState.Epoch != -1; w.NeedsFullDecode != replica {
			t.Fatalf("NeedsFullDecode is %v for replica state %+v", w.NeedsFullDecode, request.ReplicaState)
		}
		w.ForgetSession()
		w.LimitBytes(1000)

		request.SessionID, request.MaxBytes = 0, min(request.MaxBytes, 1000)
		for i := range request.Topics {
			request.Topics[i].Topic = prefix + request.Topics[i].Topic
		}
		for i := range request.ForgottenTopics {
			request.ForgottenTopics[i].Topic = prefix + request.ForgottenTopics[i].Topic
		}
		if !bytes.Equal(emitted(t, &w.Walk, edits), requestFrame(request)) {
			t.Fatalf("the edited frame is not kmsg's encoding of the renamed request")
		}
	})
}

func TestBytesAfterARequestAreNotForwarded(t *testing.T) {
	clean := requestFrame(&kmsg.ProduceRequest{Version: 9, Topics: []kmsg.ProduceRequestTopic{{Topic: "orders"}}})
	frame := append(bytes.Clone(clean), "a field of some later version"...)
	wire.SetLength(frame)
	if w, _, _ := walkProduce(frame, header(t, frame)); !bytes.Equal(emitted(t, &w.Walk, nil), clean) {
		t.Error("bytes that were not judged went on")
	}
}

// FuzzRequestWalkers checks that whatever the data lane would pass, kmsg reads the same way.
func FuzzRequestWalkers(f *testing.F) {
	for _, key := range []kmsg.Key{kmsg.Produce, kmsg.Fetch} {
		for version := int16(4); version <= key.Request().MaxVersion(); version++ {
			f.Add(requestFrame(rapid.Custom(func(t *rapid.T) kmsg.Request {
				request := key.Request()
				request.SetVersion(version)
				kmsgtest.Fill(t, request, kmsgtest.Options{Tagged: true})
				return request
			}).Example(int(version))))
		}
	}
	f.Add([]byte("\x00\x00\x00\x10\x00\x00\x00\x09\x00\x00\x00\x01\xff\xff\xff\xff\xff\x17\x00\x00")) // 50 million tags
	f.Fuzz(func(t *testing.T, frame []byte) {
		h, err := wire.ParseHeader(frame)
		if err != nil || h.Key < 0 || h.Key > 1 || h.Version < 3+h.Key || h.Version > kmsg.RequestForKey(h.Key).MaxVersion() {
			return
		}
		var walk wire.Walk
		var got parsed
		if kmsg.Key(h.Key) == kmsg.Produce {
			w, s, _ := walkProduce(frame, &h)
			walk, got = w.Walk, s
		} else {
			w, s, _ := walkFetch(frame, &h)
			walk, got = w.Walk, s
		}
		if walk.Err() != nil || walk.NeedsFullDecode {
			return
		}
		request := kmsg.RequestForKey(h.Key)
		request.SetVersion(h.Version)
		body, _ := h.Body(frame, request.IsFlexible())
		if request.ReadFrom(body) != nil {
			return // in a tagged field that holds no name; the broker closes the connection
		}
		var want parsed
		switch request := request.(type) {
		case *kmsg.ProduceRequest:
			want = parsedProduce(request)
		case *kmsg.FetchRequest:
			want = parsedFetch(request)
		}
		if !slices.Equal(got, want) {
			t.Fatalf("the walker sees %q and kmsg %q", got, want)
		}
	})
}
