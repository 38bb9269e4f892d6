package resilience

import (
	"context"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/proxy"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

// movingName is a bootstrap address that a test can point at any stub, as DNS would.
type movingName struct{ atomic.Pointer[rig.Stub] }

const movingAddress = "moving.invalid:9092"

func (m *movingName) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if address == movingAddress {
		address = m.Load().Address()
	}
	return new(net.Dialer).DialContext(ctx, network, address)
}

func withClusterID(stub *rig.Stub, id string) *rig.Stub {
	stub.Handle(kmsg.Metadata, func(_ rig.Request, reply kmsg.Response) bool {
		reply.(*kmsg.MetadataResponse).ClusterID = &id
		return true
	})
	return stub
}

// toldID is the cluster id that a new client of listener a is told, or empty if its connection closes.
func toldID(g *rig.Gateway) string {
	raw := g.Dial("a")
	defer raw.Close()
	_, _ = raw.Write(raw.Frame(&kmsg.MetadataRequest{Version: 12})) // a closed connection shows in the read
	reply, err := raw.TryReceive()
	if err != nil {
		return ""
	}
	return *reply.(*kmsg.MetadataResponse).ClusterID
}

// writeToBroker writes through the port of broker 0.
func writeToBroker(t *testing.T, g *rig.Gateway) *rig.Raw {
	raw := rig.Dial(t, g.BrokerAddress("a", 0))
	rig.Ask[*kmsg.ProduceResponse](raw, rig.Produce("orders", 10))
	return raw
}

func wantProduces(t *testing.T, stub *rig.Stub, want int) {
	t.Helper()
	if got := len(stub.Seen(kmsg.Produce, "")); got != want {
		t.Errorf("a cluster got %d Produces, want %d", got, want)
	}
}

func TestRecordsGoToTheClusterWhoseIDTheClientWasTold(t *testing.T) {
	t.Parallel()
	old, next := withClusterID(rig.StartStub(t, 0), "old"), withClusterID(rig.StartStub(t, 0), "next")
	var name movingName
	name.Store(old)
	g := rig.StartGateway(t, oneNamespace(movingAddress), proxy.WithDialer(name.dial))
	early := writeToBroker(t, g)

	name.Store(next)
	testkit.Await(t, "the new id", func() bool { return toldID(g) == "next" })
	g.AwaitLog(`"level":"error"`, "the cluster id has changed", `"old"`, `"next"`)
	early.WantClosed()
	g.AwaitReady()
	writeToBroker(t, g)
	wantProduces(t, old, 1)
	wantProduces(t, next, 1)
}

func TestOneBootstrapAddressThatLeadsElsewhereMovesNothing(t *testing.T) {
	t.Parallel()
	own, stray := withClusterID(rig.StartStub(t, 0), "own"), withClusterID(rig.StartStub(t, 0), "stray")
	stray.Handle(kmsg.FindCoordinator, func(_ rig.Request, reply kmsg.Response) bool {
		coordinator := reply.(*kmsg.FindCoordinatorResponse)
		coordinator.Host, coordinator.Port = "127.0.0.1", stray.Port()
		return true
	})
	var name movingName
	name.Store(own)
	g := rig.StartGateway(t, oneNamespace(own.Address()+","+movingAddress), proxy.WithDialer(name.dial))
	name.Store(stray)
	for len(stray.Seen(kmsg.FindCoordinator, "")) == 0 {
		rig.Ask[*kmsg.FindCoordinatorResponse](g.Dial("a"), &kmsg.FindCoordinatorRequest{CoordinatorKey: "g"})
	}
	writeToBroker(t, g)
	for range 4 {
		if toldID(g) == "stray" {
			t.Error("a client was told the other cluster's id")
		}
	}
	g.AwaitLog(`"level":"error"`, "lead to another cluster, and are avoided", movingAddress)
	for range 4 {
		if id := toldID(g); id != "own" {
			t.Errorf("a client was told %q", id)
		}
	}
	writeToBroker(t, g)
	wantProduces(t, own, 2)
}

func TestEntriesThatBecomeOneClusterAreProvenDisjointAgain(t *testing.T) {
	t.Parallel()
	const imageDefault = "5L6g3nShT-eMCtK--X86sw"
	one, two := withClusterID(rig.StartStub(t, 0), "one"), withClusterID(rig.StartStub(t, 0), imageDefault)
	var name movingName
	name.Store(one)
	g := rig.StartGateway(t, fmt.Sprintf(`
clusters:
  one: { bootstrap: %q, patterns: { topic: "{tenant}.{topic}" } }
  two: { bootstrap: %q, patterns: { topic: "{tenant}.{topic}" } }
namespaces: { a: { cluster: one, tenant: a }, b: { cluster: two, tenant: a.x } }
listeners: [{ $LISTEN_a, namespace: a }, { $LISTEN_b, namespace: b }]`, movingAddress, two.Address()), proxy.WithDialer(name.dial))
	neighbour := served(g.Dial("b"))

	name.Store(two)
	for range 2 {
		if id := toldID(g); id != "" {
			t.Errorf("a client reached cluster %s, where its names overlap another namespace's", id)
		}
	}
	g.AwaitLog("clusters one and two have the one cluster id", "image's default", "CLUSTER_ID")
	neighbour.WantClosed()
	if g.Ready() == nil {
		t.Error("it is ready")
	}
}

func TestAReplicaThatNoClientBootstrapsThroughFollowsTheBootstrapAddress(t *testing.T) {
	rig.InMemory(t, func(t *testing.T, network *rig.Network) {
		old, next := withClusterID(network.StartStub(t, nil, 0), "old"), withClusterID(network.StartStub(t, nil, 0), "next")
		bootstrap := network.StartStub(t, nil, 0)
		pointAt := func(stub *rig.Stub, id string) {
			bootstrap.Handle(kmsg.Metadata, func(_ rig.Request, answer kmsg.Response) bool {
				reply := answer.(*kmsg.MetadataResponse)
				reply.ClusterID, reply.Brokers[0].Port = &id, stub.Port()
				return true
			})
		}
		pointAt(old, "old")
		g := network.StartGateway(t, oneNamespace(bootstrap.Address()))
		pointAt(next, "next")
		time.Sleep(75 * time.Second)
		rig.Ask[*kmsg.ProduceResponse](network.Dial(t, g.BrokerAddress("a", 0)), rig.Produce("orders", 10))
		wantProduces(t, next, 1)
		if changes := strings.Count(g.Log(), "the cluster id has changed"); changes != 1 {
			t.Errorf("the change was logged %d times", changes)
		}
	})
}
