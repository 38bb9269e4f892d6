package resilience

import (
	"encoding/binary"
	"errors"
	"net"
	"os"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

const (
	smallBudget = "limits: { max_request: 4MiB, buffer_memory: 8MiB }\n"
	// oneBuffer is more than a stalled connection may hold here.
	oneBuffer = 1 << 20
)

func wantHeldAtMost(t *testing.T, g *rig.Gateway, most int) {
	t.Helper()
	if held := g.Status().BufferBytes; held > most {
		t.Errorf("the gateway holds %d bytes, want at most %d", held, most)
	}
}

// flood sends a request over and over until the gateway stops reading. It returns how many it has begun, and a
// function that sends the rest of the last.
func flood(t *testing.T, raw *rig.Raw, request kmsg.Request) (sent int, finish func()) {
	t.Helper()
	testkit.Must(t, raw.Conn.(*net.TCPConn).SetWriteBuffer(64<<10))
	const moreThanSocketsHold = 200 << 20
	for bytes := 0; bytes < moreThanSocketsHold; {
		frame := raw.Frame(request)
		testkit.Must(t, raw.SetWriteDeadline(time.Now().Add(500*time.Millisecond)))
		n, err := raw.Write(frame)
		sent, bytes = sent+1, bytes+n
		if errors.Is(err, os.ErrDeadlineExceeded) {
			testkit.Must(t, raw.SetWriteDeadline(time.Time{}))
			return sent, func() { _, _ = raw.Write(frame[n:]) } // a failure shows as a missing reply
		}
		testkit.Must(t, err)
	}
	t.Fatal("the gateway reads without end")
	return 0, nil
}

func TestAClientThatDoesNotReadHoldsTheBrokerBack(t *testing.T) {
	t.Parallel()
	// The two connections' own buffers take 32 replies of this size.
	const fetches, size, mostInTransit = 1000, 128 << 10, 40
	inMemory(t, smallBudget, func(t *testing.T, stub *rig.Stub, g *rig.Gateway) {
		fillFetches(stub, size)
		g.Dial("a").Send(slices.Repeat([]kmsg.Request{rig.Fetch("orders", size)}, fetches)...)
		synctest.Wait()
		if answered := len(stub.Seen(kmsg.Fetch, "")); answered == 0 || answered > mostInTransit {
			t.Errorf("the broker has answered %d requests, want 1 to %d", answered, mostInTransit)
		}
		wantHeldAtMost(t, g, oneBuffer)
	})
}

// It uses TCP, so that the replies are spliced.
func TestAClientThatReadsLateLosesNothingAndDelaysNoOther(t *testing.T) {
	t.Parallel()
	const fetches, size = 1000, 128 << 10
	stub, g := startStubbed(t, smallBudget)
	fillFetches(stub, size)
	slow := g.Dial("a")
	for range fetches {
		slow.Send(rig.Fetch("orders", size))
	}
	awaitSeen(t, stub, kmsg.Fetch, 1)
	if got := fetched(rig.Ask[*kmsg.FetchResponse](g.Dial("a"), rig.Fetch("orders", size))); got != size {
		t.Errorf("another client got %d bytes", got)
	}

	for i := range fetches {
		if got := fetched(slow.Receive()); got != size {
			t.Fatalf("reply %d has %d bytes", i, got)
		}
		slow.Received = slow.Received[:0]
		wantHeldAtMost(t, g, oneBuffer)
	}
}

func TestRefusalsThatAreNotReadDoNotPileUp(t *testing.T) {
	t.Parallel()
	stub, g := startStubbed(t, smallBudget+"policies: { keyed: { produce: { key: required } } }")
	refused := rig.Produce("orders", 10)
	for partition := range int32(50) {
		refused.Topics[0].Partitions = append(refused.Topics[0].Partitions, kmsg.ProduceRequestTopicPartition{
			Partition: 1 + partition, Records: refused.Topics[0].Partitions[0].Records,
		})
	}
	slow := g.Dial("a")
	sent, finish := flood(t, slow, refused)
	wantHeldAtMost(t, g, oneBuffer)
	served(g.Dial("a"))

	go finish()
	for i := range sent {
		if code := slow.Receive().(*kmsg.ProduceResponse).Topics[0].Partitions[0].ErrorCode; code != kerr.PolicyViolation.Code {
			t.Fatalf("reply %d has error %d", i, code)
		}
	}
	if n := len(stub.Seen(kmsg.Produce, "")); n > 0 {
		t.Errorf("%d were forwarded", n)
	}
}

func TestABrokerThatDoesNotReadHoldsTheClientBackAndLosesNothing(t *testing.T) {
	t.Parallel()
	stub, g := startStubbed(t, smallBudget)
	release := holdReplies(t, stub, kmsg.Produce)
	producer := g.Dial("a")
	sent, finish := flood(t, producer, rig.Produce("orders", 200<<10))
	wantHeldAtMost(t, g, oneBuffer)
	served(g.Dial("a"))

	release()
	go finish()
	for range sent {
		producer.Receive()
	}
	if n := len(stub.Seen(kmsg.Produce, "")); n != sent {
		t.Errorf("the broker got %d of %d", n, sent)
	}
}

func TestADeclaredLengthTakesNoMemory(t *testing.T) {
	t.Parallel()
	inMemory(t, "", func(t *testing.T, _ *rig.Stub, g *rig.Gateway) {
		for range 50 {
			_, err := served(g.Dial("a")).Write(binary.BigEndian.AppendUint32(nil, 100_000_000))
			testkit.Must(t, err)
		}
		synctest.Wait()
		if open := g.Status().Connections["default"]; open != 50 {
			t.Errorf("%d connections wait for their requests, want all 50", open)
		}
		if held := g.Status().BufferBytes; held > 0 {
			t.Errorf("the gateway holds %d bytes", held)
		}
	})
}

func TestStalledClientsCannotKeepTheBudgetFromOthers(t *testing.T) {
	t.Parallel()
	stub, g := startStubbed(t, smallBudget)
	other, request := served(g.Dial("a")), rig.Produce("orders", 1<<20)
	frame := rig.Frame(request)
	for range 10 {
		stalled := g.Dial("a")
		go func() { _, _ = stalled.Write(frame[:len(frame)-1]) }() // it may be closed first
	}
	testkit.Await(t, "the budget to fill", func() bool { return g.Status().BufferBytes > 3<<20 })

	rig.Ask[*kmsg.ProduceResponse](g.Dial("a"), request)
	g.AwaitClose(event.MemoryPressure)
	wantHeldAtMost(t, g, 8<<20)
	served(other)
	if n := len(stub.Seen(kmsg.Produce, "")); n != 1 {
		t.Errorf("the broker got %d requests, and one was whole", n)
	}
}

func TestLargestRequestsAtOnceAllFinish(t *testing.T) {
	t.Parallel()
	stub, g := startStubbed(t, smallBudget)
	request := rig.Produce("orders", 4<<20-1000)
	producers := make([]*rig.Raw, 10)
	for i := range producers {
		producers[i] = g.Dial("a")
		frame := producers[i].Frame(request)
		go func() { _, _ = producers[i].Write(frame) }() // a failure shows as a missing reply
	}
	for _, p := range producers {
		p.Receive()
	}
	if n := len(stub.Seen(kmsg.Produce, "")); n != len(producers) {
		t.Errorf("the broker got %d", n)
	}
	testkit.Await(t, "the budget to be given back", func() bool { return g.Status().BufferBytes == 0 })
}
