package gateway

import (
	"bytes"
	"crypto/tls"
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"net"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

// stubTarget is partition 0 of one of namespace a's topics on a scripted broker.
func stubTarget(logical string) target {
	return target{name: logical, id: rig.TopicID("a.dev." + logical)}
}

// fireAndForget sends 5,000 writes that get no reply, then two requests that do.
func fireAndForget(t *testing.T, raw *rig.Raw, version int16, to target) {
	t.Helper()
	_, err := raw.Write(bytes.Repeat(raw.Frame(produce(version, 0, to)), 5000))
	testkit.Must(t, err)
	raw.Send(produce(version, 1, to), metadata(1))
	wantCodes(t, raw.Receive())
	wantCodes(t, raw.Receive())
	testkit.Must(t, raw.Conn.(*net.TCPConn).CloseWrite())
	raw.WantClosed()
}

func TestNoReplyIsAwaitedForAcksZero(t *testing.T) {
	t.Parallel()
	for version := int16(3); version <= 13; version++ {
		t.Run(fmt.Sprint("v", version), func(t *testing.T) {
			g, stub := overStub(t, setting{}, "a.dev.t")
			for _, clientID := range []*string{nil, new("named")} {
				raw := g.Dial("a")
				raw.ClientID = clientID
				fireAndForget(t, raw, version, stubTarget("t"))
			}
			want(t, "requests at the broker", []int{len(stub.Seen(kmsg.Produce, ""))}, 2*5001)
		})
	}
	s := overKafka(t, setting{}, seed("a.dev.t"))
	fireAndForget(t, s.Dial("a"), 12, target{name: "t"})
	want(t, "records", []int{s.stored("a.dev.t")}, 5001)
}

func TestARefusedWriteWithoutAcksClosesAfterTheEarlierReplies(t *testing.T) {
	t.Parallel()
	g, stub := overStub(t, setting{}, "a.dev."+misnamed, "a.dev.t")
	raw := g.Dial("a")
	raw.Send(metadata(12), produce(9, 0, target{name: misnamed}), produce(9, 1, target{name: "t"}))
	raw.Receive()
	raw.WantClosed()
	g.AwaitClose(event.RefusedWithoutAcks)
	wantViolation(t, g, event.Refused, kmsg.Produce, "naming.pattern", misnamed)
	want(t, "writes at the broker", []int{len(stub.Seen(kmsg.Produce, ""))}, 0)
}

func TestALocalAnswerWaitsItsTurn(t *testing.T) {
	t.Parallel()
	rig.InMemory(t, func(t *testing.T, network *rig.Network) {
		stub := network.StartStub(t, nil, 0, "a.dev.t")
		g := network.StartGateway(t, setting{}.on(stub.Address()))
		slow := func(r rig.Request, _ kmsg.Response) bool {
			if r.ClientID == rig.RawClientID {
				time.Sleep(200 * time.Millisecond)
			}
			return true
		}
		stub.Handle(kmsg.Metadata, slow)
		stub.Handle(kmsg.Fetch, slow)
		for _, first := range []kmsg.Request{metadata(12), fetch(12, target{name: "t"})} {
			for _, between := range [][]kmsg.Request{nil, {produce(9, 0, target{name: "t"})}} {
				raw := g.Dial("a")
				raw.Send(slices.Concat([]kmsg.Request{first}, between, []kmsg.Request{createTopics(1, misnamed), apiVersions(3)})...)
				wantCodes(t, raw.Receive())
				wantCodes(t, raw.Receive(), kerr.PolicyViolation)
				wantCodes(t, raw.Receive())
			}
		}
	})
}

func TestLookupsAreNotMixedWithTheClientsRequests(t *testing.T) {
	t.Parallel()
	stub := rig.StartStub(t, 0)
	stub.Advertise(kmsg.Metadata, 9)
	raw := rig.StartGateway(t, setting{}.on(stub.Address())).Dial("a")
	var frames []byte
	for i := range 20 {
		raw.Correlation = []int32{0, -1, math.MinInt32, math.MaxInt32, 7}[i%5]
		frames = append(frames, raw.Frame(createTopics(1, fmt.Sprint(misnamed, i)))...) // does it exist already?
	}
	_, err := raw.Write(frames)
	testkit.Must(t, err)
	for i := range 20 {
		want(t, "the reply's topic", texts(raw.Receive(), "Topic"), fmt.Sprint(misnamed, i))
	}
	testkit.Must(t, raw.Conn.(*net.TCPConn).CloseWrite())
	raw.WantClosed()
	lookups := stub.Seen(kmsg.Metadata, "")
	if len(lookups) < 20 || slices.ContainsFunc(lookups, func(r rig.Request) bool { return r.GetVersion() > 9 || r.ClientID == rig.RawClientID }) {
		t.Errorf("want 20 look-ups of the gateway's own, none above v9, got %+v", lookups)
	}
}

func TestNullEmptyAndOneStayDistinct(t *testing.T) {
	t.Parallel()
	s := overKafka(t, setting{}, seed("a.dev.t1", "a.dev.t2", "b.dev.other"))
	raw, t1 := s.Dial("a"), target{name: "t1", id: s.id("a.dev.t1")}
	for version := range int16(14) {
		none := metadata(version)
		none.Topics = []kmsg.MetadataRequestTopic{}
		var nothing []string
		if version == 0 {
			nothing = []string{"t1", "t2"}
		}
		want(t, fmt.Sprint("null at v", version), texts(ask(raw, metadata(version)), "Topic"), "t1", "t2")
		want(t, fmt.Sprint("empty at v", version), texts(ask(raw, none), "Topic"), nothing...)
		want(t, fmt.Sprint("one at v", version), texts(ask(raw, metadata(version, "t1")), "Topic"), "t1")
		want(t, fmt.Sprint("all refused at v", version), texts(ask(raw, metadata(version, "a b")), "Topic"), "a b")
	}

	direct := rig.Dial(t, s.kafka.Bootstrap())
	wantCodes(t, ask(direct, commit(8, "a.dev.g", target{name: "a.dev.t1"}, target{name: "a.dev.t2"}, target{name: "b.dev.other"})))
	names := map[[16]byte]string{t1.id: "t1", s.id("a.dev.t2"): "t2", s.id("b.dev.other"): "other"}
	committed := func(version int16, targets []target) []string {
		reply := rig.Ask[*kmsg.OffsetFetchResponse](raw, offsets(version, "g", targets))
		wantCodes(t, reply)
		found := texts(reply, "Topic")
		if version == 10 {
			for _, topic := range reply.Groups[0].Topics {
				found = append(found, names[topic.TopicID])
			}
		}
		return slices.Sorted(slices.Values(found))
	}
	for version := int16(1); version <= 10; version++ {
		if version >= 2 {
			want(t, fmt.Sprint("null at v", version), committed(version, nil), "t1", "t2")
		}
		want(t, fmt.Sprint("empty at v", version), committed(version, []target{}))
		want(t, fmt.Sprint("one at v", version), committed(version, []target{t1}), "t1")
	}
}

func TestABadLengthClosesAtOnceAndSaysWhy(t *testing.T) {
	t.Parallel()
	g, _ := overStub(t, setting{more: "limits: { max_request: 1MiB }"})
	for length, why := range map[int32]string{-1: "bad_request", 0: "bad_request", 1<<20 + 1: "limits.max_request"} {
		raw := g.Dial("a")
		testkit.Must(t, binary.Write(raw, binary.BigEndian, length))
		raw.WantClosed()
		g.AwaitLog("connection closed", why, fmt.Sprint(length))
	}
	secure := g.Dial("a")
	if tls.Client(secure, &tls.Config{ServerName: "localhost"}).HandshakeContext(timeoutContext(t)) == nil {
		t.Error("a plaintext listener shook hands")
	}
	secure.WantClosed()
	g.AwaitLog("connection closed", "bad_request", "TLS")
	testkit.Await(t, "the buffers to be given back", func() bool { return g.Status().BufferBytes == 0 })
}

func TestABrokerThatSpeaksTLSIsNamedAsSuch(t *testing.T) {
	t.Parallel()
	stub := rig.StartStub(t, 0)
	stub.HandleStream(kmsg.ApiVersions, func(s rig.Stream) error {
		_, _ = s.Conn.Write([]byte{0x15, 3, 3, 0, 2, 2, 0x50}) // the alert that a Java broker sends
		_, _ = io.Copy(io.Discard, s.Conn)
		return io.EOF
	})
	g := rig.LaunchGateway(t, setting{}.on(stub.Address()))
	raw := g.Dial("a")
	raw.Send(apiVersions(3))
	raw.WantClosed()
	g.AwaitLog("connection closed", "bad_reply", "TLS")
}

func TestARecordOfTwentyMegabytesRoundTrips(t *testing.T) {
	t.Parallel()
	s := overKafka(t, setting{}, seed("a.dev.t"), kfake.BrokerConfigs(map[string]string{"message.max.bytes": "30000000"}))
	raw, to := s.Dial("a"), target{name: "t", id: s.id("a.dev.t"), records: batch("", strings.Repeat("0123456789", 2<<20))}
	wantCodes(t, ask(raw, produce(12, -1, to)))
	for _, version := range []int16{12, 17} {
		if got := fetched(ask(raw, fetch(version, to))); !sameBatch(got, to.records) {
			t.Errorf("v%d: %d bytes went in, and %d others came out", version, len(to.records), len(got))
		}
	}
}

// sameBatch compares two batches, except for the offset and leader epoch, which the broker fills in.
func sameBatch(a, b []byte) bool { return len(a) == len(b) && bytes.Equal(a[16:], b[16:]) }

// It is not parallel, since it counts the process's allocations.
func TestCountsInASmallFrameAreNotBelieved(t *testing.T) {
	g, stub := overStub(t, setting{})
	const huge = 50_000_000
	header := func(key kmsg.Key, version int16) []byte {
		return kbin.AppendString(kbin.AppendInt32(kbin.AppendInt16(kbin.AppendInt16(nil, key.Int16()), version), 1), rig.RawClientID)
	}
	produceStart, fetchStart := []byte{0, 0, 0, 1, 0, 0, 0, 0}, append([]byte{0}, make([]byte, 21)...)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for name, frame := range map[string][]byte{
		"header tags":     kbin.AppendUvarint(header(kmsg.Metadata, 12), huge),
		"a tag's size":    kbin.AppendUvarint(append(header(kmsg.Metadata, 12), 1, 0), huge),
		"body tags":       kbin.AppendUvarint(append(header(kmsg.Metadata, 12), 0, 1, 0, 0), huge),
		"topics":          kbin.AppendInt32(header(kmsg.Metadata, 1), huge),
		"compact topics":  kbin.AppendUvarint(append(header(kmsg.CreateTopics, 7), 0), huge),
		"produced topics": kbin.AppendUvarint(append(header(kmsg.Produce, 9), produceStart...), huge),
		"partitions":      kbin.AppendUvarint(append(append(header(kmsg.Produce, 9), produceStart...), 2, 2, 't'), huge),
		"fetched topics":  kbin.AppendUvarint(append(header(kmsg.Fetch, 15), fetchStart...), huge),
	} {
		t.Log(name)
		raw := g.Dial("a")
		_, err := raw.Write(kbin.AppendBytes(nil, frame))
		testkit.Must(t, err)
		raw.WantClosed()
	}
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > huge/2 {
		t.Errorf("%d bytes were allocated", after.TotalAlloc-before.TotalAlloc)
	}
	testkit.Await(t, "each close to be the request's fault", func() bool { return g.Closes(event.BadRequest)+g.Closes(event.OverLimit) == 8 })
	for _, key := range []kmsg.Key{kmsg.Metadata, kmsg.CreateTopics, kmsg.Produce, kmsg.Fetch} {
		want(t, key.Name()+" at the broker", []int{len(stub.Seen(key, rig.RawClientID))}, 0)
	}
}

// It is not parallel, since it counts the process's goroutines and descriptors.
func TestWhenOneSideClosesNothingIsLeftOpen(t *testing.T) {
	g, stub := overStub(t, setting{})
	descriptors := func() int {
		entries, err := os.ReadDir("/dev/fd")
		testkit.Must(t, err)
		return len(entries)
	}
	goroutines, files, upstream := runtime.NumGoroutine(), descriptors(), stub.Connections()
	for _, brokerCloses := range []bool{false, true} {
		var clients []*rig.Raw
		for range 500 {
			clients = append(clients, g.Dial("a"))
		}
		testkit.Await(t, "500 upstream connections", func() bool { return stub.Connections() >= upstream+500 })
		if brokerCloses {
			stub.HangUp()
		}
		for _, raw := range clients {
			if brokerCloses {
				raw.WantClosed()
			} else {
				testkit.Must(t, raw.Close())
			}
		}
		const ownClient = 10 // it comes and goes
		testkit.Await(t, "the counts to return to their baseline", func() bool {
			return g.Status().Connections["a"] == 0 && runtime.NumGoroutine() <= goroutines+ownClient && descriptors() <= files+ownClient
		})
	}
	want(t, "closes", []int{g.Closes(event.ClientClosed), g.Closes(event.UpstreamClosed)}, 500, 500)
}

func TestWritesBeforeACloseReachTheBroker(t *testing.T) {
	t.Parallel()
	// By id the first write waits for a look-up, while the close is already there.
	for _, version := range []int16{9, 13} {
		g, stub := overStub(t, setting{}, "a.dev.t")
		raw := g.Dial("a")
		raw.Send(slices.Repeat([]kmsg.Request{produce(version, 0, stubTarget("t"))}, 100)...)
		testkit.Must(t, raw.Conn.(*net.TCPConn).CloseWrite())
		testkit.Await(t, "all 100 writes", func() bool { return len(stub.Seen(kmsg.Produce, "")) == 100 })
	}
}
