package resilience

import (
	"context"
	"fmt"
	"net"
	"os"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"go.uber.org/goleak"

	"github.com/topicwarden/topicwarden/config"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/proxy"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

// panickingObserver panics once after it is set, on whichever goroutine finishes the next request.
type panickingObserver struct {
	event.NopObserver
	set     atomic.Bool
	panics  atomic.Int64
	gateway event.Gateway
}

type panickingTraffic struct {
	event.Traffic
	observer *panickingObserver
}

func (p *panickingObserver) Attach(g event.Gateway) { p.gateway = g }

func (p *panickingObserver) Traffic(namespace string) event.Traffic {
	return panickingTraffic{p.NopObserver.Traffic(namespace), p}
}

func (p *panickingObserver) Closed(c event.Close) {
	if c.Reason == event.InternalError {
		p.panics.Add(1)
	}
}

func (t panickingTraffic) Request(event.Request) {
	if t.observer.set.Swap(false) {
		panic("planted")
	}
}

func TestAPanicEndsOneConnectionAndGivesItsMemoryBack(t *testing.T) {
	t.Parallel()
	stub := rig.StartStub(t, 0, "orders")
	cfg, err := config.Parse(fmt.Appendf(nil, "clusters: { main: { bootstrap: %q } }\nlisteners: [{ address: %q }]", stub.Address(), "127.0.0.1:9192"), ".")
	testkit.Must(t, err)
	// Every listener gets a port of the system's choice. The first is the bootstrap address.
	var address string
	listen := func(context.Context, string, string) (net.Listener, error) {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err == nil && address == "" {
			address = listener.Addr().String()
		}
		return listener, err
	}
	observer := &panickingObserver{}
	server, err := proxy.New(cfg, proxy.WithListener(listen), func(w *event.Wiring) { w.Observer = observer })
	testkit.Must(t, err)
	done := make(chan error)
	go func() { done <- server.Run(t.Context()) }()

	other := served(rig.Dial(t, address))
	unanswered := rig.Produce("orders", 100<<10)
	unanswered.Acks = 0
	joining := &kmsg.JoinGroupRequest{Version: 5, Group: "g", Protocols: []kmsg.JoinGroupRequestProtocol{{Metadata: make([]byte, 100<<10)}}}
	// These finish on the request loop, the reply loop and the control lane.
	for i, request := range []kmsg.Request{unanswered, rig.Produce("orders", 100<<10), joining} {
		observer.set.Store(true)
		rig.Dial(t, address).Send(request)
		testkit.Await(t, "the connection to end", func() bool { return observer.panics.Load() == int64(i+1) })
		served(other)
		if held := observer.gateway.Status().BufferBytes; held != 0 {
			t.Errorf("after panic %d, %d bytes are held", i, held)
		}
	}
	testkit.Must(t, other.Close())
	testkit.Must(t, server.Close())
	testkit.Must(t, <-done)
}

// franz-go gives up on buffered records if a broker closes without a reset before it has answered more than ApiVersions.
func TestABrokerThatIsDownLooksLikeANetworkFailure(t *testing.T) {
	t.Parallel()
	hangUpOn := func(key kmsg.Key) func(*rig.Stub) {
		return func(stub *rig.Stub) { stub.Handle(key, func(rig.Request, kmsg.Response) bool { return false }) }
	}
	for listener, settings := range map[string]string{
		"plain":     "",
		"relay":     "sasl: { mode: relay }",
		"terminate": fmt.Sprintf("sasl: { mode: terminate, users: %q }", rig.UsersFile(t, "alice")),
	} {
		for name, fail := range map[string]func(*rig.Stub){
			"stopped": (*rig.Stub).Stop, "ApiVersions": hangUpOn(kmsg.ApiVersions), "first request": hangUpOn(kmsg.ListGroups),
		} {
			stub := rig.StartStub(t, 0)
			stub.Handle(kmsg.SASLHandshake, func(_ rig.Request, reply kmsg.Response) bool {
				reply.(*kmsg.SASLHandshakeResponse).SupportedMechanisms = []string{"PLAIN"}
				return true
			})
			g := rig.StartGateway(t, fmt.Sprintf(`
clusters: { main: { bootstrap: %q, sasl: { mechanism: PLAIN, username: gateway, password: secret } } }
listeners: [{ $LISTEN_a, %s }]`, stub.Address(), settings))
			var options []kgo.Opt
			if settings != "" {
				options = append(options, kgo.SASL(plain.Auth{User: "alice", Pass: rig.Password}.AsMechanism()))
			}
			fail(stub)
			_, err := rig.Client(t, g.BrokerAddress("a", 0), options...).SeedBrokers()[0].Request(t.Context(), new(kmsg.ListGroupsRequest))
			if !kgo.IsRetryableBrokerErr(err) {
				t.Errorf("%s, %s: got %v, want an error that the client retries", listener, name, err)
			}
		}
	}
}

// It counts for the whole process, so it runs alone.
func TestConnectionsClosedAtEveryStageLeaveNothingBehind(t *testing.T) {
	kafka := rig.StartKafka(t, kfake.SeedTopics(1, "a.orders"))
	countDescriptors := func() int {
		open, err := os.ReadDir("/dev/fd")
		testkit.Must(t, err)
		return len(open)
	}
	g := rig.StartGateway(t, oneNamespace(kafka.Bootstrap()))
	g.Stop()
	earlierGoroutines, descriptors := goleak.IgnoreCurrent(), countDescriptors()
	g.Restart()
	g.AwaitReady()
	seed := g.Dial("a")
	rig.Ask[*kmsg.ProduceResponse](seed, rig.Produce("orders", 200<<10))
	testkit.Must(t, seed.Close())

	testkit.Must(t, rig.DisconnectAtEachStage(g.Address("a"), "orders", 330))
	testkit.Await(t, "every connection to end", func() bool {
		status := g.Status()
		return len(status.Connections) == 0 && status.BufferBytes == 0
	})
	g.Stop() // the gateway's own client and the pooled pipes last until now
	testkit.Eventually(t, func() error { return goleak.Find(earlierGoroutines) })
	testkit.Await(t, "the descriptors to be closed", func() bool { return countDescriptors() <= descriptors })
}
