package resilience

import (
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

// drain returns once the drain has begun. The function that it returns waits for its end.
func drain(t *testing.T, g *rig.Gateway) (wait func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		g.Stop()
	}()
	wait = func() { <-done }
	t.Cleanup(wait)
	testkit.Await(t, "the gateway to turn not ready", func() bool { return g.Ready() != nil })
	return wait
}

func TestADrainAnswersWhatIsInFlightAndTakesNothingNew(t *testing.T) {
	t.Parallel()
	stub, g := startStubbed(t, "limits: { drain_timeout: 2m }")
	release := holdReplies(t, stub, kmsg.Produce, kmsg.OffsetCommit)
	defer release()
	idle, producing, committing := served(g.Dial("a")), g.Dial("a"), g.Dial("a")
	producing.Send(rig.Produce("orders", 10), rig.Produce("orders", 10), rig.Produce("orders", 10))
	committing.Send(&kmsg.OffsetCommitRequest{Version: 8, Group: "billing"})
	awaitSeen(t, stub, kmsg.Produce, 1)
	awaitSeen(t, stub, kmsg.OffsetCommit, 1)

	wait := drain(t, g)
	wantClosed(idle)
	if listens(g.Address("a")) || listens(g.BrokerAddress("a", 0)) {
		t.Error("a port is still open")
	}
	if g.Reload(g.Parse(oneNamespace(stub.Address()))) == nil {
		t.Error("a reload was taken")
	}
	release()
	for _, raw := range []*rig.Raw{producing, producing, producing, committing} {
		raw.Receive()
	}
	wantClosed(producing)
	wantClosed(committing)
	wait()
	if n := g.Closes(event.Shutdown); n != 3 {
		t.Errorf("%d connections were closed for the shutdown, want 3", n)
	}
}

// A socket that is closed with bytes unread is reset, which throws away what it has not sent yet.
func TestARequestThatComesTooLateDoesNotCostAnEarlierOneItsReply(t *testing.T) {
	t.Parallel()
	const size = 400 << 10
	testkit.Await(t, "a try that is quick enough to count", func() bool {
		stub, g := startStubbed(t, "")
		fillFetches(stub, size)
		raw := g.Dial("a")
		raw.Send(rig.Fetch("orders", size))
		awaitSeen(t, stub, kmsg.Fetch, 1)

		start := time.Now()
		drain(t, g)
		time.Sleep(300 * time.Millisecond) // past the time in which requests are still taken
		raw.Send(rig.Fetch("orders", size))
		_, err := raw.TryReceive()
		if err != nil && time.Since(start) > time.Second { // which is how long the gateway goes on reading
			return false
		}
		testkit.Must(t, err)
		return true
	})
}

func TestADrainEndsAtItsDeadline(t *testing.T) {
	t.Parallel()
	stub, g := startStubbed(t, "limits: { drain_timeout: 300ms }")
	holdReplies(t, stub, kmsg.Produce, kmsg.JoinGroup)
	fillFetches(stub, 16<<20)
	producing, joining := g.Dial("a"), g.Dial("a")
	producing.Send(rig.Produce("orders", 10))
	joining.Send(&kmsg.JoinGroupRequest{Version: 5, Group: "billing", ProtocolType: "connect"}, &kmsg.ApiVersionsRequest{})
	g.Dial("a").Send(rig.Fetch("orders", 16<<20))
	for _, key := range []kmsg.Key{kmsg.Produce, kmsg.JoinGroup, kmsg.Fetch} {
		awaitSeen(t, stub, key, 1)
	}

	wait := drain(t, g)
	wantClosed(producing)
	wantClosed(joining)
	wait()
	g.AwaitLog("limits.drain_timeout has passed")
}

func TestClientsCarryOnThroughRestartsWithWhatTheyRemember(t *testing.T) {
	t.Parallel()
	kafka := rig.StartKafka(t, kfake.NumBrokers(3), kfake.SeedTopics(1, "a.orders"))
	g := rig.StartGateway(t, oneNamespace(kafka.Bootstrap()))
	client := rig.Client(t, g.Address("a"), kgo.ConsumeTopics("orders"))
	testkit.Must(t, echo(t.Context(), client, 0))
	topics, err := kadm.NewClient(client).ListTopics(t.Context(), "orders")
	testkit.Must(t, err)
	orders := topics["orders"]

	for n := range int64(2) {
		g.Restart()
		testkit.Must(t, echo(t.Context(), client, 1+n))
	}
	client.Close()

	// This replica has heard nothing from any client.
	g.Restart()
	g.AwaitReady()
	reply := rig.Ask[*kmsg.FetchResponse](rig.Dial(t, g.BrokerAddress("a", orders.Partitions[0].Leader)), fetchByID(orders.ID))
	if p := reply.Topics[0].Partitions[0]; p.ErrorCode != 0 || p.HighWatermark != 3 {
		t.Errorf("a Fetch by a remembered address and id got error %d and the end %d", p.ErrorCode, p.HighWatermark)
	}
}
