package resilience

import (
	"fmt"
	"net"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

// oneNamespace has the prefix "a." and the listener a. Further settings may follow it.
func oneNamespace(bootstrap string) string {
	return fmt.Sprintf(`
clusters: { main: { bootstrap: %q, patterns: { topic: "a.{topic}" } } }
listeners: [{ $LISTEN_a }]
`, bootstrap)
}

// startStubbed starts a stub that has the topic orders, and a gateway in front of it.
func startStubbed(t *testing.T, settings string) (*rig.Stub, *rig.Gateway) {
	stub := rig.StartStub(t, 0, "a.orders")
	return stub, rig.StartGateway(t, oneNamespace(stub.Address())+settings)
}

// inMemory runs a test as startStubbed sets it up, but under rig.InMemory.
func inMemory(t *testing.T, settings string, test func(*testing.T, *rig.Stub, *rig.Gateway)) {
	t.Helper()
	rig.InMemory(t, func(t *testing.T, network *rig.Network) {
		stub := network.StartStub(t, nil, 0, "a.orders")
		test(t, stub, network.StartGateway(t, oneNamespace(stub.Address())+settings))
	})
}

// holdReplies keeps the stub from answering raw clients on those APIs until release is called, or the test ends.
func holdReplies(t *testing.T, stub *rig.Stub, keys ...kmsg.Key) (release func()) {
	released := make(chan struct{})
	for _, key := range keys {
		stub.Handle(key, func(r rig.Request, _ kmsg.Response) bool {
			if r.ClientID == rig.RawClientID {
				<-released
			}
			return true
		})
	}
	release = sync.OnceFunc(func() { close(released) })
	t.Cleanup(release)
	return release
}

// awaitSeen waits until the stub has read n requests of an API from raw clients.
func awaitSeen(t *testing.T, stub *rig.Stub, key kmsg.Key, n int) {
	t.Helper()
	testkit.Await(t, "the broker to get "+key.Name(), func() bool { return len(stub.Seen(key, rig.RawClientID)) >= n })
}

// fillFetches has the stub answer every Fetch with size bytes.
func fillFetches(stub *rig.Stub, size int) {
	records := make([]byte, size)
	stub.Handle(kmsg.Fetch, func(_ rig.Request, reply kmsg.Response) bool {
		reply.(*kmsg.FetchResponse).Topics = []kmsg.FetchResponseTopic{{
			Topic: "a.orders", Partitions: []kmsg.FetchResponseTopicPartition{{RecordBatches: records}},
		}}
		return true
	})
}

// fetched is the size of the records in a Fetch reply's first partition.
func fetched(reply kmsg.Response) int {
	return len(reply.(*kmsg.FetchResponse).Topics[0].Partitions[0].RecordBatches)
}

// served makes one request, which shows that the connection works all the way to the broker, and returns the client.
func served(raw *rig.Raw) *rig.Raw {
	rig.Ask[*kmsg.MetadataResponse](raw, &kmsg.MetadataRequest{Version: 12, Topics: []kmsg.MetadataRequestTopic{}})
	return raw
}

// wantClosed checks that the gateway has closed the connection. It closes the client's side too, which the gateway
// would otherwise wait a second for.
func wantClosed(raw *rig.Raw) {
	raw.WantClosed()
	_ = raw.Close() // the gateway's side has been checked
}

// listens reports whether an address accepts connections.
func listens(address string) bool {
	conn, err := net.Dial("tcp", address)
	return err == nil && conn.Close() == nil
}

// write produces one small record, and returns the reply's error.
func write(raw *rig.Raw, topic string) error {
	return kerr.ErrorForCode(rig.Ask[*kmsg.ProduceResponse](raw, rig.Produce(topic, 10)).Topics[0].Partitions[0].ErrorCode)
}

// create creates a topic with the broker's defaults, and returns the reply's error.
func create(raw *rig.Raw, topic string) error {
	return kerr.ErrorForCode(rig.Ask[*kmsg.CreateTopicsResponse](raw, &kmsg.CreateTopicsRequest{
		Version: 7, TimeoutMillis: 30_000, Topics: []kmsg.CreateTopicsRequestTopic{{Topic: topic, NumPartitions: -1, ReplicationFactor: -1}},
	}).Topics[0].ErrorCode)
}
