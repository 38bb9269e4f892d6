package api

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"
	"net"
	"reflect"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/kmsgfields"
	"github.com/topicwarden/topicwarden/internal/kmsgfields/kmsgtest"
	"github.com/topicwarden/topicwarden/internal/wire"
)

const inPlaceSettings = `
clusters: { main: { bootstrap: "127.0.0.1:1", patterns: { topic: "{environment}.{topic}", group: "{group}@{environment}" } } }
namespaces:
  dev:
    environment: dev
    policies: [all]
    aliases: { topics: { old: { name: legacy } } }
    access: { grants: [{ principals: ["*"], operations: [read], topics: ["orders", "old"], groups: ["g*"] }] }
policies: { all: { clients: { id: { pattern: "[a-z]*" } } } }
listeners: [{ address: "127.0.0.1:9192" }]
`

func idOfTopic(physical string) (id [16]byte) {
	copy(id[:], physical)
	return id
}

// usually returns the first of the values, and now and then another.
func usually[T any](random *rand.Rand, values ...T) T {
	if random.IntN(12) > 0 {
		return values[0]
	}
	return values[random.IntN(len(values))]
}

// makePlausible gives the fields of a random message values that are mostly those of ordinary traffic.
func makePlausible(random *rand.Rand, v reflect.Value, isReply bool) {
	switch v.Kind() {
	case reflect.Slice:
		for _, item := range v.Seq2() {
			makePlausible(random, item, isReply)
		}
	case reflect.Pointer:
		makePlausible(random, v.Elem(), isReply)
	case reflect.Struct:
		physical := usually(random, "dev.orders", "legacy", "dev.denied", "prod.orders")
		for field, value := range v.Fields() {
			switch field.Name {
			case "Group":
				value.SetString(usually(random, "g", "g2", "denied", ""))
			case "Topic":
				name := usually(random, "orders", "old", "denied", "bad name", "")
				if isReply {
					name = physical
				}
				value.Set(reflect.Zero(value.Type()))
				setText(value, name)
			case "TopicID":
				id := idOfTopic(physical)
				if v.Type() == reflect.TypeFor[kmsg.MetadataRequestTopic]() {
					id = usually(random, [16]byte{}, id)
				}
				value.Set(reflect.ValueOf(id))
			case "Generation", "Leader", "ControllerID":
				value.SetInt(usually[int64](random, 1, -1, 2, 7))
			case "AuthorizedOperations":
				value.SetInt(usually[int64](random, operationsNotAsked, 0xfff))
			case "ErrorCode", "ErrorMessage", "SubscribedTopicRegex", "SubscribedTopicNames", "Assignment":
				if usually(random, true, false) {
					value.SetZero()
				}
			case "ClusterID":
				setText(value, usually(random, "ours", "another"))
			case "Brokers":
				brokers := []kmsg.MetadataResponseBroker{{NodeID: 1, Host: "kafka-1", Port: 9092}, {NodeID: 2, Host: usually(random, "kafka-2", "moved"), Port: 9092}}
				value.Set(reflect.ValueOf(brokers[:usually(random, 2, 1, 0)]))
			case "UnknownTags":
				if usually(random, true, false) {
					value.SetZero()
				}
			default:
				makePlausible(random, value, isReply)
			}
		}
	default:
	}
}

func plausible[M kmsgfields.Message](random *rand.Rand, empty func() M, isReply bool) M {
	m := rapid.Custom(func(t *rapid.T) M {
		m := empty()
		kmsgtest.Fill(t, m, kmsgtest.Options{Tagged: true, UnknownTags: true})
		return m
	}).Example(random.Int())
	makePlausible(random, reflect.ValueOf(m), isReply)
	return m
}

// recordingConn keeps what is written to it.
type recordingConn struct {
	net.Conn
	written bytes.Buffer
}

func (c *recordingConn) Write(b []byte) (int, error) { return c.written.Write(b) }

func emitted(t *testing.T, e *Editor) []byte {
	conn := new(recordingConn)
	out := wire.NewWriter(wire.NewSocket(conn, wire.NewBudget(1<<20, 1<<16).NewAccount(nil)))
	if size := e.Emit(out); out.Flush() != nil || size != conn.written.Len() {
		t.Fatalf("%d bytes are counted, and %d written", size, conn.written.Len())
	}
	return conn.written.Bytes()
}

// editBesideEngine maps an exchange both ways. It returns how many of its two frames passed in place.
func editBesideEngine(t *testing.T, s *Session, ns *Namespace, conn *fakeConn, request kmsg.Request, reply kmsg.Response) (passed int) {
	h, frame := encode(t, request)
	s.judgeClient(ns)
	e := s.EditRequest(ns, h, bytes.Clone(frame))
	var sent, answered []byte
	conn.reply, _ = EncodeReply(1, reply, 0)
	if e != nil {
		defer e.Release()
		if sent = emitted(t, e); e.EditReply(bytes.Clone(conn.reply)) {
			answered = emitted(t, e)
		}
	}
	conn.first = nil
	engineReply, err := s.Serve(t.Context(), ns, h, frame)
	if e == nil {
		return 0
	}
	if !bytes.Equal(e.Request(), frame) || !bytes.Equal(sent, conn.first) {
		t.Fatalf("%+v\nis sent as %q,\nand by the engine as %q", request, sent, conn.first)
	}
	if answered == nil {
		return 1
	}
	if err != nil {
		t.Fatalf("%+v\npasses in place, and the engine says %v", reply, err)
	}
	if want, _ := EncodeReply(1, engineReply, 0); !bytes.Equal(answered, want) {
		t.Fatalf("%+v\nis answered as %q,\nand by the engine as %q", reply, answered, want)
	}
	return 2
}

func newInPlaceSession(t testing.TB) (*Session, *Namespace, *fakeConn) {
	s, ns, conn := newSessionUnder(t, inPlaceSettings)
	if err := s.Authorize(t.Context(), ns, &access.Principal{Names: []string{"app"}}); err != nil {
		t.Fatal(err)
	}
	for _, physical := range []string{"dev.orders", "legacy", "dev.denied", "prod.orders"} {
		ns.cluster.LearnTopic(physical, idOfTopic(physical), 1)
	}
	if err := ns.cluster.CheckID("ours"); err != nil {
		t.Fatal(err)
	}
	return s, ns, conn
}

func TestWhatPassesInPlaceEqualsWhatTheEngineSends(t *testing.T) {
	for _, r := range NewTable().rows {
		if r.inPlace == nil {
			continue
		}
		for version := r.inPlace.from; version <= r.max; version++ {
			t.Run(fmt.Sprint(r.key.Name(), version), func(t *testing.T) {
				s, ns, conn := newInPlaceSession(t)
				random, passed := rand.New(rand.NewPCG(1, uint64(version))), [3]int{}
				for range 120 {
					s.Client.ID = usually(random, "app", "Refused")
					request := plausible(random, func() kmsg.Request { m := r.key.Request(); m.SetVersion(version); return m }, false)
					passed[editBesideEngine(t, s, ns, conn, request, plausible(random, request.ResponseKind, true))]++
				}
				if passed[0] == 0 || passed[2] == 0 {
					t.Errorf("%v exchanges have no, one and both frames pass in place", passed)
				}
			})
		}
	}
}

// FuzzEditor holds that whatever bytes pass in place, kmsg reads the result as it reads the engine's.
func FuzzEditor(f *testing.F) {
	s, ns, conn := newInPlaceSession(f)
	random := rand.New(rand.NewPCG(1, 1))
	for _, r := range s.table.rows {
		for i := 0; r.inPlace != nil && i < 12; i++ {
			version := []int16{r.inPlace.from, r.max}[i%2]
			request := plausible(random, func() kmsg.Request { m := r.key.Request(); m.SetVersion(version); return m }, false)
			_, frame := encode(f, request)
			reply, _ := EncodeReply(1, plausible(random, request.ResponseKind, true), 0)
			f.Add(frame, reply)
		}
	}
	s.Client.ID = "app"
	f.Fuzz(func(t *testing.T, frame, reply []byte) {
		h, err := wire.ParseHeader(frame)
		if err != nil || s.table.CheckHeader(&h, len(frame)) != nil || s.table.row(h.Key) == nil || s.table.row(h.Key).inPlace == nil {
			return
		}
		s.judgeClient(ns)
		conn.reply, conn.first = reply, nil
		engineReply, engineErr := s.Serve(t.Context(), ns, &h, bytes.Clone(frame)) // first, so that the group is known
		e := s.EditRequest(ns, &h, bytes.Clone(frame))
		if e == nil {
			return
		}
		defer e.Release()
		request := kmsg.RequestForKey(h.Key)
		request.SetVersion(h.Version)
		body, _ := h.Body(emitted(t, e), request.IsFlexible())
		err = request.ReadFrom(body)
		if _, sent := encode(t, request); err != nil || !bytes.Equal(sent, conn.first) {
			t.Fatalf("sent as %q (%v),\nand by the engine as %q (%v)", sent, err, conn.first, engineErr)
		}
		if !e.EditReply(bytes.Clone(reply)) {
			return
		}
		answer := request.ResponseKind()
		if err := errors.Join(engineErr, DecodeReply(emitted(t, e), answer)); err != nil {
			t.Fatalf("the reply passes in place, but: %v", err)
		}
		if got, want := answer.AppendTo(nil), engineReply.AppendTo(nil); !bytes.Equal(got, want) {
			t.Fatalf("answered as %q,\nand by the engine as %q", got, want)
		}
	})
}
