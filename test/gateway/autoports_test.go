package gateway

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

func withBrokerPorts(bootstrap *rig.Stub, ports string) string {
	return fmt.Sprintf(`
clusters: { main: { bootstrap: %q } }
listeners: [{ address: "127.0.0.1:$PORT_a", broker_ports: { %s } }]`, bootstrap.Address(), ports)
}

func TestAutoPortsServeAnyIDAndTheLowerOfTwoLiveBrokersKeepsAPort(t *testing.T) {
	t.Parallel()
	stubs := map[int32]*rig.Stub{}
	for _, node := range []int32{7, 1001, 1002, 2_000_000_002} {
		stubs[node] = rig.StartStub(t, node)
	}
	rig.Join(stubs[1001], stubs[7], stubs[2_000_000_002])
	g := rig.StartGateway(t, withBrokerPorts(stubs[1001], "auto: $PORT_a+1-$PORT_a+4, 7: $PORT_a+8"))
	// wantPorts takes each broker's port as its distance from the first of auto.
	wantPorts := func(unmapped int, ports map[int32]int32) {
		t.Helper()
		addresses := map[int32]string{}
		for node, port := range ports {
			addresses[node] = g.BrokerAddress("a", port)
		}
		if got := brokersOf(g.Dial("a")); !maps.Equal(got, addresses) {
			t.Errorf("clients are told %v, want %v", got, addresses)
		}
		for node, address := range addresses {
			testkit.Await(t, fmt.Sprint("the port of broker ", node), func() bool { return reaches(t, address, stubs[node]) })
		}
		testkit.Await(t, "the count of unmapped brokers", func() bool { return g.Status().Clusters[0].UnmappedBrokers == unmapped })
	}
	wantPorts(0, map[int32]int32{7: 7, 1001: 1, 2_000_000_002: 2})

	rig.Join(stubs[1001], stubs[7], stubs[2_000_000_002], stubs[1002])
	wantPorts(1, map[int32]int32{7: 7, 1001: 1, 1002: 2})
	g.AwaitLog(`"level":"error"`, `"broker":2000000002`, "broker 1002 has its port")

	stubs[1002].Stop()
	rig.Join(stubs[1001], stubs[7], stubs[2_000_000_002])
	wantPorts(0, map[int32]int32{7: 7, 1001: 1, 2_000_000_002: 2})
}

func TestABrokerThatHasLeftIsForgottenUntilItReturns(t *testing.T) {
	rig.InMemory(t, func(t *testing.T, network *rig.Network) {
		stays, leaves := network.StartStub(t, nil, 0), network.StartStub(t, nil, 1)
		rig.Join(stays, leaves)
		g := network.StartGateway(t, withBrokerPorts(stays, "auto: $PORT_a+1-$PORT_a+4"))
		leaves.Stop()
		rig.Join(stays)
		time.Sleep(2 * time.Minute)
		if brokers := g.Status().Clusters[0].Brokers; brokers != 1 {
			t.Errorf("%d brokers are counted", brokers)
		}

		back := network.StartStub(t, nil, 1)
		rig.Join(stays, back)
		time.Sleep(15 * time.Second)
		rig.Ask[*kmsg.ListGroupsResponse](network.Dial(t, g.BrokerAddress("a", 1)), new(kmsg.ListGroupsRequest))
		if opened := strings.Count(g.Log(), `"broker":1,"address"`); opened != 2 || len(back.Seen(kmsg.ListGroups, "")) != 1 {
			t.Errorf("its port was opened %d times, want twice and leading to it", opened)
		}
	})
}

func TestAGatewayThatCanMapNoBrokerIsNotReady(t *testing.T) {
	t.Parallel()
	stub := rig.StartStub(t, 1001)
	g := rig.LaunchGateway(t, withBrokerPorts(stub, "0-7: $PORT_a+1"))
	g.AwaitLog(`"broker":1001`, "broker_ports")
	if err := g.Ready(); err == nil || !strings.Contains(err.Error(), "[1001]") {
		t.Errorf("got %v, want an error that names the broker's id", err)
	}
	testkit.Must(t, g.Reload(g.Parse(withBrokerPorts(stub, "auto: $PORT_a+1-$PORT_a+8"))))
	testkit.Must(t, g.Ready())
}
