package resilience

import (
	"encoding/binary"
	"errors"
	"net"
	"slices"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

// The figures in this file are those of docs/reference/reliability.md.

func TestARequestOverALimitClosesItsConnectionAndNamesTheLimit(t *testing.T) {
	t.Parallel()
	sized := func(size int) kmsg.Request {
		request := rig.Produce("orders", 0)
		request.Version = 8
		request.Topics[0].Partitions[0].Records = nil
		request.Topics[0].Partitions[0].Records = make([]byte, size-(len(rig.Frame(request))-4+len(rig.RawClientID)))
		return request
	}
	joining := func(size int) kmsg.Request {
		return &kmsg.JoinGroupRequest{Version: 5, Group: "g", ProtocolType: "connect", Protocols: []kmsg.JoinGroupRequestProtocol{{Metadata: make([]byte, size)}}}
	}
	listing := func(items int) kmsg.Request {
		return &kmsg.OffsetFetchRequest{Version: 5, Group: "g", Topics: []kmsg.OffsetFetchRequestTopic{{Topic: "orders", Partitions: make([]int32, items-1)}}}
	}
	refused := func(items int) kmsg.Request {
		topics := slices.Repeat([]kmsg.OffsetFetchRequestTopic{{Topic: "!"}}, items)
		return &kmsg.OffsetFetchRequest{Version: 5, Group: "g", Topics: append(topics, kmsg.OffsetFetchRequestTopic{Topic: "orders"})}
	}
	hidden := func(size int) kmsg.Request { return &kmsg.EnvelopeRequest{RequestData: make([]byte, size)} }
	for name, c := range map[string]struct {
		settings   string
		fits, over kmsg.Request
		says       string
	}{
		"max_request":     {"limits: { max_request: 64KiB }", sized(64 << 10), sized(64<<10 + 1), "the limit is 65536 (limits.max_request)"},
		"control request": {"", joining(16<<20 - 100), joining(16 << 20), "the limit is 16777216"},
		"items":           {"", listing(250_000), listing(250_001), "more than 250000 items"},
		"refused items":   {"", refused(25_000), refused(25_001), "more than 25000 items that are refused"},
		"hidden API":      {"", hidden(63 << 10), hidden(64 << 10), "the limit is 65536"},
	} {
		t.Run(name, func(t *testing.T) {
			stub, g := startStubbed(t, c.settings)
			raw, key := g.Dial("a"), kmsg.Key(c.fits.Key())
			raw.Send(c.fits)
			raw.Receive()
			forwarded := len(stub.Seen(key, ""))

			raw.Send(c.over)
			wantClosed(raw)
			g.AwaitLog(`"reason":"over_limit"`, c.says)
			if len(stub.Seen(key, "")) != forwarded {
				t.Error("it was forwarded")
			}
		})
	}
}

func TestMaxReplyBoundsOnlyRepliesThatAreHeldWhole(t *testing.T) {
	t.Parallel()
	stub, g := startStubbed(t, "limits: { max_reply: 64KiB }")
	fillFetches(stub, 1<<20)
	stub.Handle(kmsg.SyncGroup, func(_ rig.Request, reply kmsg.Response) bool {
		reply.(*kmsg.SyncGroupResponse).MemberAssignment = make([]byte, 64<<10)
		return true
	})
	raw := g.Dial("a")
	if got := fetched(rig.Ask[*kmsg.FetchResponse](raw, rig.Fetch("orders", 1<<20))); got != 1<<20 {
		t.Errorf("the Fetch has %d bytes", got)
	}
	raw.Send(&kmsg.SyncGroupRequest{Version: 5, Group: "g", ProtocolType: new("connect")})
	wantClosed(raw)
	g.AwaitLog(`"reason":"over_limit"`, "limits.max_reply")
}

func TestAConnectionOverALimitIsClosedUntilAnotherLeaves(t *testing.T) {
	t.Parallel()
	for settings, says := range map[string]string{
		"limits: { connections: 2 }":                        "limits.connections is 2",
		"namespaces: { a: { quotas: { connections: 2 } } }": "the 2 connections that its quota allows",
	} {
		_, g := startStubbed(t, settings)
		first, second := served(g.Dial("a")), served(g.Dial("a"))
		// After an orderly close at this stage, franz-go would fail the records that it has buffered.
		third, err := net.Dial("tcp", g.Address("a"))
		if err == nil {
			testkit.Must(t, third.SetDeadline(time.Now().Add(testkit.Timeout)))
			_, err = third.Read(make([]byte, 1))
			_ = third.Close()
		}
		if !errors.Is(err, syscall.ECONNRESET) {
			t.Errorf("%s: got %v, want a reset", settings, err)
		}
		g.AwaitLog(string(event.TooManyConnections), says)

		testkit.Must(t, first.Close())
		testkit.Await(t, "a place", func() bool {
			open := 0
			for _, n := range g.Status().Connections {
				open += n
			}
			return open == 1
		})
		served(g.Dial("a"))
		served(second)
	}
}

func TestAtMost256RequestsOfAConnectionWaitForTheBroker(t *testing.T) {
	t.Parallel()
	inMemory(t, "policies: { keyed: { mode: audit, produce: { key: required } } }", func(t *testing.T, stub *rig.Stub, g *rig.Gateway) {
		release := holdReplies(t, stub, kmsg.Produce)
		raw := g.Dial("a")
		raw.Send(slices.Repeat([]kmsg.Request{rig.Produce("orders", 10)}, 300)...)

		synctest.Wait()
		// Each is audited as it is forwarded.
		if forwarded := len(g.TakeDecisions()); forwarded != 256 {
			t.Errorf("%d were forwarded", forwarded)
		}
		release()
		for range 300 {
			raw.Receive()
		}
	})
}

func fetchByID(ids ...[16]byte) *kmsg.FetchRequest {
	request := rig.Fetch("", 1<<20)
	request.Version, request.Topics = 13, slices.Repeat(request.Topics, len(ids))
	for i, id := range ids {
		request.Topics[i].TopicID = id
	}
	return request
}

func madeUpID(n int) (id [16]byte) {
	binary.BigEndian.PutUint64(id[:], uint64(n+1))
	return id
}

func idsLookedUp(r rig.Request) int {
	topics := r.Request.(*kmsg.MetadataRequest).Topics
	if len(topics) == 0 || topics[0].Topic != nil {
		return 0
	}
	return len(topics)
}

func wantRetriable(t *testing.T, code int16) {
	t.Helper()
	if err := kerr.ErrorForCode(code); !kerr.IsRetriable(err) || code == kerr.UnknownTopicID.Code {
		t.Errorf("got %v, want an error that is retried and does not call the topic absent", err)
	}
}

func TestOneRequestHasAtMostTenThousandIDsLookedUp(t *testing.T) {
	t.Parallel()
	stub, g := startStubbed(t, "")
	ids := make([][16]byte, 10_001)
	for i := range ids {
		ids[i] = madeUpID(i)
	}
	wantRetriable(t, rig.Ask[*kmsg.FetchResponse](g.Dial("a"), fetchByID(ids...)).Topics[0].Partitions[0].ErrorCode)
	total := 0
	for _, r := range stub.Seen(kmsg.Metadata, "") {
		total += idsLookedUp(r)
	}
	if total != 10_000 {
		t.Errorf("%d ids were looked up", total)
	}
}

func TestLookupsThatHangEndInRetriableErrorsAndNothingPasses(t *testing.T) {
	t.Parallel()
	stub, g := startStubbed(t, "")
	ended := t.Context().Done()
	stub.Handle(kmsg.Metadata, func(r rig.Request, _ kmsg.Response) bool {
		if idsLookedUp(r) > 0 {
			<-ended
		}
		return true
	})
	produce := rig.Produce("", 10)
	produce.Version, produce.Topics[0].TopicID = 13, rig.TopicID("a.orders")
	producers := make([]*rig.Raw, 12) // more than may look up at once
	for i := range producers {
		producers[i] = g.Dial("a")
		producers[i].Send(produce, rig.Produce("orders", 10))
	}
	served(g.Dial("a"))

	for _, p := range producers {
		wantRetriable(t, p.Receive().(*kmsg.ProduceResponse).Topics[0].Partitions[0].ErrorCode)
		wantClosed(p)
	}
	if n := len(stub.Seen(kmsg.Produce, "")); n > 0 {
		t.Errorf("%d requests were forwarded unjudged, or overtook one that must be retried", n)
	}
}

func TestAClientThatKeepsWritingToUnknownIDsIsClosed(t *testing.T) {
	t.Parallel()
	_, g := startStubbed(t, "")
	raw, produce := g.Dial("a"), rig.Produce("", 10)
	next := func(n int) int16 {
		produce.Version, produce.Topics[0].TopicID = 13, madeUpID(n)
		return rig.Ask[*kmsg.ProduceResponse](raw, produce).Topics[0].Partitions[0].ErrorCode
	}
	for n := range 16 {
		if code := next(n); code != kerr.UnknownTopicID.Code {
			t.Fatalf("id %d has error %d", n, code)
		}
	}
	wantRetriable(t, next(16))
	wantClosed(raw)
	g.AwaitClose(event.LookupFailed)
}
