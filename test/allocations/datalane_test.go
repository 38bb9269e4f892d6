package allocations

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/config"
	"github.com/topicwarden/topicwarden/internal/admin"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/record/recordtest"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/internal/testkit/certs"
	"github.com/topicwarden/topicwarden/internal/testkit/ports"
	"github.com/topicwarden/topicwarden/proxy"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

const (
	logical  = "shop.orders"
	physical = "acme-dev-" + logical
	settings = `
clusters: { main: { bootstrap: %q, patterns: { topic: "{tenant}-{environment}-{topic}" } } }
namespaces:
  acme:
    aliases: { topics: { shop.old: { name: OLD } } }
    tenant: acme
    environment: dev
    policies: [all, committed]
    quotas: { produce_rate: 100GB/s, fetch_rate: 100GB/s }
    access: { grants: [{ principals: ["*"], operations: [read, write], topics: ["shop.*"], groups: [g], transactional_ids: [tx] }] }
admin: { address: "127.0.0.1:%d", activity: true }
listeners:
  - { address: "127.0.0.1:%d", broker_ports: { 0: %d } }
  - { address: "127.0.0.1:%d", broker_ports: { 0: %d }, tls: { cert: %q, key: %q } }
plans: { silver: { config: { max.message.bytes: 524288 } } }
policies:
  all:
    naming: { pattern: '\w+\.\w+' }
    transactional_ids: { pattern: "[a-z]+" }
    clients: { id: { pattern: "[a-z]+" }, min_versions: { kgo: "1.0" } }
    plans: { assign: { "shop.*": silver } }
    produce: { key: required, partitioner: murmur2 }
  committed: { topics: ["ledger.*"], consume: { isolation: read_committed } }
`
)

// profile counts the allocations of the goroutines that serve connections. The client and the broker are in this
// process too, so a plain count would not do. It remembers each stack's site, or "" for one that does not count.
type profile map[[32]uintptr]string

// bySite is the count so far.
func (p profile) bySite() map[string]int64 {
	runtime.GC() // the profile lags by two collections
	runtime.GC()
	n, _ := runtime.MemProfile(nil, true)
	records := make([]runtime.MemProfileRecord, n+1000)
	n, _ = runtime.MemProfile(records, true)
	sites := map[string]int64{}
	for i := range records[:n] {
		record := &records[i]
		if _, known := p[record.Stack0]; !known {
			p[record.Stack0] = siteOf(record.Stack())
		}
		sites[p[record.Stack0]] += record.AllocObjects
	}
	delete(sites, "")
	return sites
}

// siteOf leaves out crypto/tls, which allocates once for each read of its socket whatever its caller does.
func siteOf(stack []uintptr) (site string) {
	for frames, more := runtime.CallersFrames(stack), true; more; {
		var frame runtime.Frame
		frame, more = frames.Next()
		if frame.Function == "runtime.acquireSudog" { // for a goroutine that waits, from a cache that collections empty
			return ""
		}
		// The site is the nearest caller of ours or of crypto/tls, whose buffer pool refills after each collection.
		if site == "" && (strings.Contains(frame.Function, "topicwarden/") || strings.HasPrefix(frame.Function, "crypto/tls.")) {
			site = fmt.Sprint(frame.Function, ":", frame.Line)
		}
		if ours(frame.Function) && !strings.HasPrefix(site, "crypto/tls.") {
			return site
		}
	}
	return ""
}

func ours(function string) bool {
	return strings.Contains(function, "/proxy.(*conn)") || strings.Contains(function, "/proxy.(*loop)")
}

// perRoundTrip is as testing.AllocsPerRun, and also says where the allocations are.
func (p profile) perRoundTrip(roundTrip func()) (float64, map[string]int64) {
	const runs = 100
	for range 3 {
		roundTrip()
	}
	before := p.bySite()
	for range runs {
		roundTrip()
	}
	sites, total := map[string]int64{}, int64(0)
	for site, count := range p.bySite() {
		if count -= before[site]; count > 0 {
			sites[site] = count
			total += count
		}
	}
	return float64(total) / runs, sites
}

func startBroker(t *testing.T) *rig.Stub {
	broker := rig.StartStub(t, 0, physical)
	broker.Handle(kmsg.Produce, func(request rig.Request, reply kmsg.Response) bool {
		asked := request.Request.(*kmsg.ProduceRequest).Topics[0]
		reply.(*kmsg.ProduceResponse).Topics = []kmsg.ProduceResponseTopic{{
			Topic: asked.Topic, TopicID: asked.TopicID,
			Partitions: []kmsg.ProduceResponseTopicPartition{kmsg.NewProduceResponseTopicPartition()},
		}}
		return true
	})
	broker.Handle(kmsg.Fetch, func(request rig.Request, reply kmsg.Response) bool {
		fetch, partition := request.Request.(*kmsg.FetchRequest), kmsg.NewFetchResponseTopicPartition()
		partition.RecordBatches = make([]byte, fetch.MaxBytes)
		reply.(*kmsg.FetchResponse).Topics = []kmsg.FetchResponseTopic{{
			Topic: fetch.Topics[0].Topic, TopicID: fetch.Topics[0].TopicID, Partitions: []kmsg.FetchResponseTopicPartition{partition},
		}}
		return true
	})
	return broker
}

// startGateway runs a gateway with its metrics, and returns a client of each of its listeners.
func startGateway(t *testing.T, settings string) map[string]*rig.Raw {
	authority, port := certs.NewAuthority(t), ports.Range(t, 5)
	pair := authority.Issue(t, "localhost", "localhost")
	cfg, err := config.Parse(fmt.Appendf(nil, settings, startBroker(t).Address(), port+4, port, port+1, port+2, port+3, pair.Cert, pair.Key), ".")
	testkit.Must(t, err)
	metrics, err := admin.New(snapshot.Open((*snapshot.Sealed)(cfg)), zerolog.Nop())
	testkit.Must(t, err)
	server, err := proxy.New(cfg, func(w *event.Wiring) { w.Observer = metrics })
	testkit.Must(t, err)
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	for _, run := range []func(context.Context) error{server.Run, metrics.Run} {
		running.Go(func() {
			if err := run(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}

	plain, secure := rig.Dial(t, fmt.Sprint("127.0.0.1:", port)), rig.Dial(t, fmt.Sprint("127.0.0.1:", port+2))
	secure.Conn = tls.Client(secure.Conn, authority.Client("localhost"))
	return map[string]*rig.Raw{"plain": plain, "TLS": secure}
}

func roundTrips(t *testing.T, client *rig.Raw, byID bool, size int) func() {
	version := int16(12)
	if byID {
		version = 13
	}
	produce := &kmsg.ProduceRequest{Version: version, Acks: -1, TransactionID: new("tx"), Topics: []kmsg.ProduceRequestTopic{{
		Topic: logical, TopicID: rig.TopicID(physical),
		Partitions: []kmsg.ProduceRequestTopicPartition{{
			Records: recordtest.Plain().Batch(kmsg.Record{Key: []byte("key"), Value: make([]byte, size)}),
		}},
	}}}
	fetch := kmsg.NewPtrFetchRequest()
	fetch.Version, fetch.MaxBytes = version, int32(size)
	fetch.Topics = []kmsg.FetchRequestTopic{{Topic: logical, TopicID: rig.TopicID(physical)}}
	return func() {
		client.Received = nil
		client.Send(produce, fetch)
		written, read := client.Receive().(*kmsg.ProduceResponse).Topics[0], client.Receive().(*kmsg.FetchResponse).Topics[0]
		if written.Partitions[0].ErrorCode != 0 || len(read.Partitions[0].RecordBatches) != size || !byID && read.Topic != logical {
			t.Fatalf("the round trip failed: %+v", written)
		}
	}
}

func TestTheDataLaneAllocatesNothing(t *testing.T) {
	defer func(rate int) { runtime.MemProfileRate = rate }(runtime.MemProfileRate)
	runtime.MemProfileRate = 1
	p := profile{}
	for transport, client := range startGateway(t, settings) {
		for _, byID := range []bool{false, true} {
			for _, size := range []int{100, 100_000} {
				// The runtime itself now and then allocates for a goroutine that waits.
				if allocations, sites := p.perRoundTrip(roundTrips(t, client, byID, size)); allocations >= 0.1 {
					t.Errorf("%s, by id %v, %d bytes: %.2f allocations a round trip, at %v", transport, byID, size, allocations, sites)
				}
			}
		}
		// The control lane does allocate, so this shows that the count sees a connection's work.
		if allocations, _ := p.perRoundTrip(func() { rig.Ask[*kmsg.LeaveGroupResponse](client, &kmsg.LeaveGroupRequest{Group: "g"}) }); allocations < 1 {
			t.Errorf("%s: the count misses a LeaveGroup's allocations", transport)
		}
	}
}

// As with any alias, only a Fetch by id of it stays on the data lane.
func TestABorrowedTopicAllocatesNothingBesideFencesAndBlocks(t *testing.T) {
	defer func(rate int) { runtime.MemProfileRate = rate }(runtime.MemProfileRate)
	runtime.MemProfileRate = 1
	borrowing := strings.NewReplacer("broker_ports:", "namespace: guest, broker_ports:", "  acme:\n", `
  leaving: { tenant: leaving, environment: dev, fence: all }
  guest: { tenant: guest, environment: dev, policies: [all], borrows: { shop.orders: { from: acme } }, blocked: { client_ids: ["x*"] } }
  acme:
    shares: { shop.orders: { with: [guest], access: write } }
`).Replace(settings)
	if allocations, sites := (profile{}).perRoundTrip(roundTrips(t, startGateway(t, borrowing)["plain"], true, 100)); allocations >= 0.1 {
		t.Errorf("%.2f allocations a round trip, at %v", allocations, sites)
	}
}

func TestHeartbeatsCommitsAndMetadataAllocateNothing(t *testing.T) {
	defer func(rate int) { runtime.MemProfileRate = rate }(runtime.MemProfileRate)
	runtime.MemProfileRate = 1
	client, p := startGateway(t, settings)["plain"], profile{}
	for _, request := range []kmsg.Request{
		&kmsg.MetadataRequest{Version: 12, AllowAutoTopicCreation: true, Topics: []kmsg.MetadataRequestTopic{{Topic: new(logical)}}},
		&kmsg.HeartbeatRequest{Version: 4, Group: "g"},
		&kmsg.ConsumerGroupHeartbeatRequest{Version: 1, Group: "g"},
		&kmsg.OffsetCommitRequest{Version: 9, Group: "g", Topics: []kmsg.OffsetCommitRequestTopic{{Topic: logical}}},
	} {
		allocations, sites := p.perRoundTrip(func() {
			client.Received = nil
			client.Send(request)
			client.Receive()
		})
		if allocations >= 0.1 {
			t.Errorf("%s: %.2f allocations, at %v", kmsg.NameForKey(request.Key()), allocations, sites)
		}
	}
}

// The records' values are zeros, which name the schema with id 0.
func TestKnownSchemaIDsAllocateNothing(t *testing.T) {
	defer func(rate int) { runtime.MemProfileRate = rate }(runtime.MemProfileRate)
	runtime.MemProfileRate = 1
	var lookups atomic.Int32
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		lookups.Add(1)
		fmt.Fprintf(w, `[{"subject":"%s-value","version":1}]`, physical)
	}))
	defer registry.Close()
	checking := strings.NewReplacer(
		"bootstrap: %q,", `bootstrap: %q, schema_registry: { url: "`+registry.URL+`" },`, "produce: {", "produce: { schema: { value: required },",
	).Replace(settings)
	allocations, sites := (profile{}).perRoundTrip(roundTrips(t, startGateway(t, checking)["plain"], true, 100))
	if allocations >= 0.1 || lookups.Load() != 1 {
		t.Errorf("%d look-ups, and %.2f allocations a round trip, at %v", lookups.Load(), allocations, sites)
	}
}
