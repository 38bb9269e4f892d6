package neighbours

import (
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/record"
	"github.com/topicwarden/topicwarden/internal/record/recordtest"
	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

// startWithPolicy serves the namespaces a and b, each with a topic t, under one policy.
func startWithPolicy(t *testing.T, network *rig.Network, policy string) (*rig.Gateway, *rig.Stub) {
	stub := network.StartStub(t, nil, 0, "a.t", "b.t")
	return network.StartGateway(t, fmt.Sprintf(`
clusters: { main: { bootstrap: %q, patterns: { topic: "{tenant}.{topic}" } } }
namespaces: { a: { tenant: a, policies: [p] }, b: { tenant: b, policies: [p] } }
listeners: [{ $LISTEN_a, namespace: a }, { $LISTEN_b, namespace: b }]
policies: { p: { %s } }`, stub.Address(), policy)), stub
}

// zstdProduce writes count copies of a record to topic t, in a few bytes.
func zstdProduce(count int, r kmsg.Record) *kmsg.ProduceRequest {
	request := rig.Produce("t", 0)
	records := recordtest.ZstdStream(1 << 20)(slices.Repeat(recordtest.Encode(r), count))
	request.Topics[0].Partitions[0].Records = recordtest.Wrap(record.Zstd, count, records)
	return request
}

func TestCostlyBatchesLetANeighboursWritesPassAndEndWithTheirClient(t *testing.T) {
	g, stub := startWithPolicy(t, nil, `produce: { partitioner: { expression: "murmur2(string(key).split(':')[0]) % partitions" } }`)
	keyed := kmsg.Record{Key: []byte("k")}
	costly, small := zstdProduce(400_000, keyed), zstdProduce(1, keyed)
	var flooders []*rig.Raw
	for range runtime.GOMAXPROCS(0) + 2 {
		raw := g.Dial("a")
		raw.Send(small, costly)
		flooders = append(flooders, raw)
	}
	testkit.Await(t, "the flooders to be served", func() bool { return g.Status().Connections["a"] == len(flooders) })
	neighbour := g.Dial("b")
	const writes = 20
	for range writes {
		rig.Ask[*kmsg.ProduceResponse](neighbour, small)
	}
	for _, raw := range flooders {
		testkit.Must(t, raw.Close())
	}
	testkit.Await(t, "the flooders' connections to end", func() bool { return g.Status().Connections["a"] == 0 })
	// A costly batch that was read to its end would have been forwarded or refused.
	if forwarded, refused := len(stub.Seen(kmsg.Produce, "")), g.TakeDecisions(); forwarded != writes+len(flooders) || len(refused) > 0 {
		t.Errorf("%d writes at the broker, want the %d small ones; decisions: %v", forwarded, writes+len(flooders), refused)
	}
}

func TestARequestsWorkIsBoundedAndOnlyAnEnforcedRuleRefusesItForThat(t *testing.T) {
	const batches = 20
	request := zstdProduce(1, kmsg.Record{Key: []byte("k"), Value: make([]byte, 30<<20)})
	request.Topics[0].Partitions = slices.Repeat(request.Topics[0].Partitions, batches)
	for _, mode := range []string{"enforce", "audit"} {
		g, stub := startWithPolicy(t, nil, "produce: { key: required }, mode: "+mode)
		reply := rig.Ask[*kmsg.ProduceResponse](g.Dial("a"), request)
		passed := len(stub.Seen(kmsg.Produce, "")[0].Request.(*kmsg.ProduceRequest).Topics[0].Partitions)
		if (passed == batches) != (mode == "audit") || len(g.TakeDecisions()) == 0 {
			t.Fatalf("%s: %d of %d batches passed, or nothing was reported", mode, passed, batches)
		}
		if mode == "enforce" && reply.Topics[0].Partitions[0].ErrorCode != kerr.MessageTooLarge.Code {
			t.Errorf("got %+v", reply.Topics)
		}
	}
}

func TestAnAuditedPartitionerWhoseLookUpFailsChangesNothing(t *testing.T) {
	for name, fail := range map[string]func(*kmsg.MetadataResponseTopic){
		"missing": func(topic *kmsg.MetadataResponseTopic) { topic.ErrorCode = kerr.UnknownTopicOrPartition.Code },
		"denied":  func(topic *kmsg.MetadataResponseTopic) { topic.ErrorCode = kerr.TopicAuthorizationFailed.Code },
		"slow":    func(*kmsg.MetadataResponseTopic) { time.Sleep(3 * time.Second) },
	} {
		t.Run(name, func(t *testing.T) {
			rig.InMemory(t, func(t *testing.T, network *rig.Network) {
				g, stub := startWithPolicy(t, network, "produce: { partitioner: murmur2 }, mode: audit")
				var lookups atomic.Int32
				stub.Handle(kmsg.Metadata, func(_ rig.Request, reply kmsg.Response) bool {
					lookups.Add(1)
					for i := range reply.(*kmsg.MetadataResponse).Topics {
						fail(&reply.(*kmsg.MetadataResponse).Topics[i])
					}
					return true
				})
				const writes = 50
				raw, start := g.Dial("a"), time.Now()
				for range writes {
					rig.Ask[*kmsg.ProduceResponse](raw, rig.Produce("new", 10))
				}
				forwarded, waited := len(stub.Seen(kmsg.Produce, "")), time.Since(start)
				if forwarded != writes || waited > time.Second || lookups.Load() > writes/4 || g.Closes(event.LookupFailed) > 0 {
					t.Errorf("%d of %d writes passed in %v, with %d look-ups", forwarded, writes, waited, lookups.Load())
				}
				if decisions := g.TakeDecisions(); len(decisions) > 0 {
					t.Errorf("reported without a partition count: %v", decisions)
				}
				time.Sleep(time.Minute) // for the stub's handler
			})
		})
	}
}

func TestLongNamesLeaveNoMoreCachedThanANamespacesShare(t *testing.T) {
	g, stub := startWithPolicy(t, nil, "produce: { acks: all }")
	stub.Handle(kmsg.ListOffsets, func(r rig.Request, _ kmsg.Response) bool {
		r.Request.(*kmsg.ListOffsetsRequest).Topics = nil // the stub keeps its requests
		return true
	})
	liveBytes := func() int {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // the second empties pools
		runtime.ReadMemStats(&stats)
		return int(stats.HeapAlloc)
	}
	raw, before := g.Dial("a"), liveBytes()
	for round := range 35 {
		request := &kmsg.ListOffsetsRequest{Version: 4, ReplicaID: -1, Topics: make([]kmsg.ListOffsetsRequestTopic, 1000)}
		for i := range request.Topics {
			request.Topics[i].Topic = fmt.Sprint(strings.Repeat("x", 230), round, "-", i)
		}
		rig.Ask[*kmsg.ListOffsetsResponse](raw, request)
	}
	if kept := liveBytes() - before; kept > 14<<20 {
		t.Errorf("%d MiB stay", kept>>20)
	}
}
