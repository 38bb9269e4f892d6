package gateway

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/internal/testkit/ports"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

func address(host string, port int32) string { return net.JoinHostPort(host, fmt.Sprint(port)) }

func portOf(address string) int {
	port, _ := strconv.Atoi(address[strings.LastIndex(address, ":")+1:])
	return port
}

// brokersOf is where a client is told to find each node.
func brokersOf(raw *rig.Raw) map[int32]string {
	brokers := map[int32]string{}
	for _, b := range rig.Ask[*kmsg.MetadataResponse](raw, metadata(12)).Brokers {
		brokers[b.NodeID] = address(b.Host, b.Port)
	}
	return brokers
}

// reaches reports whether a request to an address arrives at that stub.
func reaches(t *testing.T, address string, stub *rig.Stub) bool {
	t.Helper()
	before, raw := len(stub.Seen(kmsg.ListGroups, "")), rig.Dial(t, address)
	defer raw.Close()
	_, _ = raw.Write(raw.Frame(&kmsg.ListGroupsRequest{})) // a closed connection shows in the read
	_, err := raw.TryReceive()
	return err == nil && len(stub.Seen(kmsg.ListGroups, "")) > before
}

// flow writes 0 to n-1 to the topic t, running disturb before each, and checks that each is read once.
func flow(t *testing.T, client *kgo.Client, n int, disturb func(i int)) {
	t.Helper()
	var sent []string
	for i := range n {
		disturb(i)
		send(t, client, "t", fmt.Sprint(i))
		sent = append(sent, fmt.Sprint("t=", i))
	}
	slices.Sort(sent)
	want(t, "records", poll(t, client, n), sent...)
}

func TestClientsDialOnlyTheGatewayWhileLeadersMove(t *testing.T) {
	t.Parallel()
	s := overKafka(t, setting{}, kfake.NumBrokers(3), kfake.SeedTopics(6, "a.dev.t"))
	var dialled sync.Map
	client := s.client("a", kgo.ConsumeTopics("t"), kgo.ConsumerGroup("g"), kgo.RecordPartitioner(kgo.RoundRobinPartitioner()),
		kgo.Dialer(func(ctx context.Context, network, address string) (net.Conn, error) {
			dialled.Store(address, true)
			return new(net.Dialer).DialContext(ctx, network, address)
		}))
	flow(t, client, 40, func(i int) {
		if i%4 == 3 {
			s.kafka.ShufflePartitionLeaders()
		}
	})
	var got []string
	for address := range dialled.Range {
		got = append(got, address.(string))
	}
	slices.Sort(got)
	want(t, "addresses dialled", got, s.Address("a"), s.BrokerAddress("a", 0), s.BrokerAddress("a", 1), s.BrokerAddress("a", 2))
}

func TestACoordinatorThatIsNotAvailableKeepsItsPlaceholder(t *testing.T) {
	t.Parallel()
	g, stub := overStub(t, setting{})
	stub.Handle(kmsg.FindCoordinator, func(_ rig.Request, reply kmsg.Response) bool {
		reply.(*kmsg.FindCoordinatorResponse).Coordinators = []kmsg.FindCoordinatorResponseCoordinator{
			{Key: "a.dev.g1", Host: "127.0.0.1", Port: int32(portOf(stub.Address()))},
			{Key: "a.dev.g2", NodeID: -1, Port: -1, ErrorCode: kerr.CoordinatorNotAvailable.Code},
		}
		return true
	})
	var got []string
	for _, c := range rig.Ask[*kmsg.FindCoordinatorResponse](g.Dial("a"), findCoordinator(4, 0, "g1", "g2")).Coordinators {
		got = append(got, fmt.Sprintf("%s %d %s %d", c.Key, c.NodeID, address(c.Host, c.Port), c.ErrorCode))
	}
	want(t, "coordinators", got, "g1 0 "+g.BrokerAddress("a", 0)+" 0", "g2 -1 :-1 15")
}

func TestAProducerOutlivesARestart(t *testing.T) {
	t.Parallel()
	s := overKafka(t, setting{}, kfake.NumBrokers(3), kfake.SeedTopics(3, "a.dev.t"))
	flow(t, s.client("a", kgo.ConsumeTopics("t"), kgo.RecordPartitioner(kgo.RoundRobinPartitioner())), 12, func(i int) {
		if i == 6 {
			s.Restart()
		}
	})
}

func TestAFreshReplicaServesTheSamePortsUnasked(t *testing.T) {
	t.Parallel()
	stubs := []*rig.Stub{rig.StartStub(t, 0), rig.StartStub(t, 1), rig.StartStub(t, 2)}
	rig.Join(stubs...)
	g := rig.StartGateway(t, setting{}.on(stubs[2].Address()))
	raw := g.Dial("a")
	brokers := brokersOf(raw)
	testkit.Must(t, raw.Close())
	g.Restart()
	g.AwaitReady()
	for node, stub := range stubs {
		if !reaches(t, brokers[int32(node)], stub) {
			t.Errorf("%s does not lead to broker %d", brokers[int32(node)], node)
		}
	}
}

func TestBrokersComeAndGoAndOneWithoutAPortSpoilsNothing(t *testing.T) {
	t.Parallel()
	stubs := map[int32]*rig.Stub{}
	for _, node := range []int32{1, 1001, 1002, 5000} {
		stubs[node] = rig.StartStub(t, node, "t", "u")
	}
	rig.Join(stubs[1], stubs[1001])
	g := rig.StartGateway(t, `
clusters: { main: { bootstrap: "`+stubs[1].Address()+`" } }
listeners: [{ address: "127.0.0.1:$PORT_a", broker_ports: { 1-1: $PORT_a+1, 1001-1002: $PORT_a+2 } }]`)
	raw := rig.Dial(t, g.BrokerAddress("a", 0))
	wantBrokers := func(nodes ...int32) {
		t.Helper()
		brokers := brokersOf(raw)
		for _, node := range nodes {
			if len(brokers) != len(nodes) || !reaches(t, brokers[node], stubs[node]) || brokers[node] == stubs[node].Address() {
				t.Errorf("want brokers %v behind the gateway, got %v", nodes, brokers)
			}
		}
	}
	wantBrokers(1, 1001)

	rig.Join(stubs[1], stubs[1001], stubs[1002], stubs[5000])
	stubs[1].Handle(kmsg.Metadata, func(_ rig.Request, reply kmsg.Response) bool {
		if topics := reply.(*kmsg.MetadataResponse).Topics; len(topics) == 2 {
			topics[1].Partitions[0].Leader = 5000
		}
		return true
	})
	wantBrokers(1, 1001, 1002)
	g.AwaitLog(`"level":"error"`, `"broker":5000`, "broker_ports")
	reply := rig.Ask[*kmsg.MetadataResponse](raw, metadata(12))
	wantCodes(t, reply, kerr.LeaderNotAvailable)
	want(t, "leaders", []int32{reply.Topics[0].Partitions[0].Leader, reply.Topics[1].Partitions[0].Leader}, 1, -1)
	testkit.Must(t, g.Ready())

	rig.Join(stubs[1], stubs[1002])
	wantBrokers(1, 1002)
}

func TestABrokerThatMovesKeepsItsPort(t *testing.T) {
	t.Parallel()
	one, two, moved := rig.StartStub(t, 1), rig.StartStub(t, 2), rig.StartStub(t, 2)
	rig.Join(one, two)
	g := rig.StartGateway(t, setting{}.on(one.Address()))
	if !reaches(t, g.BrokerAddress("a", 2), two) {
		t.Fatal("broker 2 is not reached")
	}
	two.Stop()
	rig.Join(one, moved)
	testkit.Await(t, "the port to lead to the new host", func() bool { return reaches(t, g.BrokerAddress("a", 2), moved) })
}

func TestADeadBootstrapAddressCostsNoClientItsFirstTry(t *testing.T) {
	t.Parallel()
	stub := rig.StartStub(t, 0)
	g := rig.StartGateway(t, setting{}.on(fmt.Sprintf("127.0.0.1:%d, %s", ports.Range(t, 1), stub.Address())))
	for i := range 20 {
		if !reaches(t, g.Address("a"), stub) {
			t.Fatalf("client %d did not get through", i)
		}
	}
}

func TestTheGatewayStartsWhileKafkaIsDown(t *testing.T) {
	t.Parallel()
	port := ports.Range(t, 1)
	g := rig.LaunchGateway(t, setting{}.on(fmt.Sprint("127.0.0.1:", port)))
	g.Dial("a").WantClosed()
	g.AwaitClose(event.UpstreamUnreachable)
	if g.Ready() == nil {
		t.Error("it is ready without a cluster")
	}
	rig.StartKafka(t, kfake.Ports(port), seed("a.dev.t"))
	g.AwaitReady()
	want(t, "topics", listing(rig.Dial(t, g.BrokerAddress("a", 0))), "t")
}

func TestTwoEntriesForOneClusterAreServedOnlyIfDisjoint(t *testing.T) {
	t.Parallel()
	config := func(one, two rig.Kafka, tenant string) string {
		return fmt.Sprintf(`
clusters:
  one: { bootstrap: "%s", patterns: { topic: "{tenant}.{topic}" } }
  two: { bootstrap: "%s", patterns: { topic: "{tenant}.{topic}" } }
namespaces: { a: { cluster: one, tenant: a }, b: { cluster: two, tenant: %s } }
listeners: [{ $LISTEN_a, namespace: a }, { $LISTEN_b, namespace: b }]`, one.Bootstrap(), two.Bootstrap(), tenant)
	}
	kafka := rig.StartKafka(t, seed("a.x.secret", "b.t"))
	disjoint := rig.StartGateway(t, config(kafka, kafka, "b"))
	want(t, "b's topics", listing(disjoint.Dial("b")), "t")
	apart := rig.StartGateway(t, config(kafka, rig.StartKafka(t, kfake.ClusterID("another"), seed("a.x.t")), "a.x"))
	want(t, "b's topics", listing(apart.Dial("b")), "t")

	overlapping := rig.LaunchGateway(t, config(kafka, kafka, "a.x"))
	overlapping.AwaitLog("one cluster id", "a.{topic}", "a.x.{topic}")
	for _, listener := range []string{"a", "b"} {
		overlapping.Dial(listener).WantClosed()
	}
	if overlapping.Ready() == nil {
		t.Error("it is ready")
	}

	if err := disjoint.Reload(disjoint.Parse(config(kafka, kafka, "a.x"))); err == nil {
		t.Error("a reload brought in the overlap")
	}
	want(t, "b's topics after the refused reload", listing(disjoint.Dial("b")), "t")
}
