//go:build chaos && linux

package chaos

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/record"
	"github.com/topicwarden/topicwarden/internal/record/recordtest"
	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/harness"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

// A neighbour's p99 may be slowdown times its quiet one, or fastEnough if that is more.
const (
	slowdown   = 3
	fastEnough = 50 * time.Millisecond
)

// compareWithQuiet times a neighbour's probe on the quiet gateway, and then beside disturb, which must return once its
// context has ended or its work is done. It logs both, and fails the test if the neighbour was slowed too much.
func (s *fixture) compareWithQuiet(t *testing.T, probe func(), disturb func(context.Context)) {
	p99 := func(ctx context.Context, period time.Duration) time.Duration {
		var waits []time.Duration
		for end := time.Now().Add(period); len(waits) == 0 || time.Now().Before(end) && ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
			start := time.Now()
			probe()
			waits = append(waits, time.Since(start))
		}
		slices.Sort(waits)
		return waits[len(waits)*99/100].Round(100 * time.Microsecond)
	}
	probe() // it fills the caches
	quiet, quietPeak := p99(t.Context(), 3*time.Second), s.memory(t, "VmHWM")

	ctx, stop := context.WithCancel(t.Context())
	var disturber sync.WaitGroup
	defer disturber.Wait()
	defer stop()
	disturber.Go(func() {
		defer stop() // quiet time after the work would hide its effect
		disturb(ctx)
	})
	disturbed, limit := p99(ctx, 5*time.Second), max(slowdown*quiet, fastEnough)

	verdict := "within"
	if disturbed > limit {
		verdict = "ABOVE"
		t.Fail()
	}
	t.Logf("p99 %v, quiet %v: %s %v; peak %d MiB, quiet %d MiB", disturbed, quiet, verdict, limit, s.memory(t, "VmHWM")/mib, quietPeak/mib)
}

// loudTenant sends the same requests again and again, on a new connection each time.
type loudTenant struct {
	name     string
	clients  int
	requests []kmsg.Request
	// unread is how long a client stays without reading its replies. At zero it reads them.
	unread time.Duration
	logsIn bool // it uses the neighbour's listener
}

func (l *loudTenant) run(ctx context.Context, t *testing.T, address string) {
	var clients sync.WaitGroup
	for range l.clients {
		clients.Go(func() {
			for ctx.Err() == nil {
				l.sendOnce(ctx, rig.Dial(t, address))
			}
		})
	}
	clients.Wait()
}

// sendOnce ignores errors, since the gateway may well close the connection.
func (l *loudTenant) sendOnce(ctx context.Context, raw *rig.Raw) {
	defer raw.Close()
	defer context.AfterFunc(ctx, func() { _ = raw.Close() })()
	for _, request := range l.requests {
		_, _ = raw.Write(raw.Frame(request))
		if l.unread == 0 {
			_, _ = raw.TryReceive()
		}
	}
	select {
	case <-time.After(l.unread):
	case <-ctx.Done():
	}
}

func keyedZstd(count int) *kmsg.ProduceRequest {
	request, records := rig.Produce("keyed", 0), slices.Repeat(recordtest.Encode(kmsg.Record{Key: []byte("k")}), count)
	request.Topics[0].Partitions[0].Records = recordtest.Wrap(record.Zstd, count, recordtest.ZstdStream(1<<20)(records))
	return request
}

func plainLogin(password string) []kmsg.Request {
	return []kmsg.Request{
		&kmsg.SASLHandshakeRequest{Version: 1, Mechanism: "PLAIN"},
		&kmsg.SASLAuthenticateRequest{SASLAuthBytes: []byte("\x00alice\x00" + password)},
	}
}

func loudTenants(wideTopics []string) []loudTenant {
	unknownIDs, illegalNames := rig.Fetch("", 1), &kmsg.MetadataRequest{Version: 4}
	unknownIDs.Version, unknownIDs.Topics = 13, slices.Repeat(unknownIDs.Topics, 2000)
	for i := range unknownIDs.Topics {
		unknownIDs.Topics[i].TopicID = rig.TopicID(fmt.Sprint(i))
	}
	longNames := &kmsg.ListOffsetsRequest{Version: 4, ReplicaID: -1}
	for i := range 33_000 {
		longNames.Topics = append(longNames.Topics, kmsg.ListOffsetsRequestTopic{Topic: fmt.Sprintf("%0236d", i)})
	}
	for i := range 25_000 {
		illegalNames.Topics = append(illegalNames.Topics, kmsg.MetadataRequestTopic{Topic: new(fmt.Sprintf("!%0279d", i))})
	}
	var wideWrites []kmsg.Request
	for _, topic := range wideTopics {
		wideWrites = append(wideWrites, rig.Produce(strings.TrimPrefix(topic, "loud."), 10))
	}
	one := func(request kmsg.Request) []kmsg.Request { return []kmsg.Request{request} }
	return []loudTenant{
		{name: "batches of 500,000 records under CEL", clients: 4, requests: one(keyedZstd(500_000))},
		{name: "2,000 unknown topic ids", clients: 4, requests: one(unknownIDs)},
		{name: "100 connections above a rate", clients: 100, requests: one(rig.Produce("bulk", 100_000))},
		{name: "7 MB of illegal names", clients: 1, requests: one(illegalNames)},
		{name: "a ListOffsets of 8 MB", clients: 1, requests: one(longNames)},
		{name: "an unread Fetch before DeleteTopics", clients: 1, unread: time.Minute, requests: []kmsg.Request{
			rig.Fetch("bulk", 50_000_000), &kmsg.DeleteTopicsRequest{Version: 4, TopicNames: []string{"spare"}},
		}},
		{name: "wrong passwords and hanging up", clients: 1, unread: 5 * time.Millisecond, logsIn: true, requests: plainLogin("wrong")},
		{name: "writes to wide topics", clients: 1, requests: wideWrites},
	}
}

func TestNeighboursOfALoudTenant(t *testing.T) {
	var wideTopics []string
	for i := range 10 {
		wideTopics = append(wideTopics, fmt.Sprint("loud.wide", i))
	}
	kafka := rig.StartKafka(t, kfake.SeedTopics(1, "quiet.keyed", "loud.keyed", "loud.bulk", "loud.spare"), kfake.SeedTopics(1000, wideTopics...))
	direct := rig.Dial(t, kafka.Bootstrap())
	for range 30 { // more than sockets hold
		rig.Ask[kmsg.Response](direct, rig.Produce("loud.bulk", 900_000))
	}
	binary, write := harness.Binary(t), keyedZstd(10)
	create := &kmsg.CreateTopicsRequest{Version: 5, ValidateOnly: true, Topics: []kmsg.CreateTopicsRequestTopic{{Topic: "new", NumPartitions: 1, ReplicationFactor: 1}}}

	for _, tenant := range loudTenants(wideTopics) {
		t.Run(tenant.name, func(t *testing.T) {
			loud, quiet := harness.ListenAddress(t), harness.ListenAddress(t)
			s := &fixture{Gateway: harness.StartGateway(t, harness.GatewayOptions{Binary: binary, Config: fmt.Sprintf(`
clusters: { main: { bootstrap: %q, patterns: { topic: "{tenant}.{topic}" } } }
namespaces:
  loud: { tenant: loud, policies: [sized, keyed], quotas: { produce_rate: 1MB/s, topics: 100 } }
  quiet: { tenant: quiet, policies: [sized, keyed], principals: [alice] }
listeners:
  - { address: %q, namespace: loud }
  - { address: %q, sasl: { mode: terminate, users: %q } }
policies:
  sized: { partitions: { max: 1000 } }
  keyed: { produce: { partitioner: { expression: "key == null ? -1 : murmur2(string(key).split(':')[0]) %% partitions" } } }
audit: { file: %q }
limits: { connections: 300 }
`, kafka.Bootstrap(), loud, quiet, rig.UsersFile(t, "alice"), filepath.Join(t.TempDir(), "audit.jsonl"))})}
			if tenant.logsIn {
				loud = quiet
			}

			// The neighbour connects, logs in, writes a compressed batch and has a new topic judged.
			s.compareWithQuiet(t, func() {
				raw := rig.Dial(t, quiet)
				defer raw.Close()
				for _, request := range plainLogin(rig.Password) {
					rig.Ask[kmsg.Response](raw, request)
				}
				testkit.Must(t, kerr.ErrorForCode(rig.Ask[*kmsg.ProduceResponse](raw, write).Topics[0].Partitions[0].ErrorCode))
				testkit.Must(t, kerr.ErrorForCode(rig.Ask[*kmsg.CreateTopicsResponse](raw, create).Topics[0].ErrorCode))
			}, func(ctx context.Context) { tenant.run(ctx, t, loud) })
		})
	}
}
