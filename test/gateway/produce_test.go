package gateway

import (
	"bytes"
	"fmt"
	"hash/fnv"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/record"
	"github.com/topicwarden/topicwarden/internal/record/recordtest"
	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

// placed is a keyed record for the topic t, where Java would put it among that many partitions.
func placed(key string, partitions int) target {
	partition := kgo.StickyKeyPartitioner(nil).ForTopic("t").Partition(&kgo.Record{Key: []byte(key)}, partitions)
	return target{name: "t", partition: int32(partition), records: batch(key, "v")}
}

func TestGrowthByAnyRouteCausesNoFalseRefusal(t *testing.T) {
	t.Parallel()
	// A key whose partition the old count, the new one and a wrong one all disagree on, below the old count.
	var key string
	for i := 0; key == ""; i++ {
		k := fmt.Sprint(i)
		if old, grown := placed(k, 3).partition, placed(k, 5).partition; old != grown && grown < 3 {
			key = k
		}
	}
	old, grown, wrong := placed(key, 3), placed(key, 5), placed(key, 3)
	wrong.partition = 3 - old.partition - grown.partition
	for route, dial := range map[string]func(fixture) *rig.Raw{
		"this gateway":    func(s fixture) *rig.Raw { return s.Dial("a") },
		"behind its back": func(s fixture) *rig.Raw { return rig.Dial(s.t, s.kafka.Bootstrap()) },
	} {
		t.Run(route, func(t *testing.T) {
			s := overKafka(t, setting{policy: "produce: { partitioner: murmur2, allow_growth: true }"}, kfake.SeedTopics(3, "a.dev.t"))
			raw, name := s.Dial("a"), map[bool]string{true: "t", false: "a.dev.t"}[route == "this gateway"]
			wantCodes(t, ask(raw, produce(9, -1, old)))
			wantCodes(t, ask(raw, produce(9, -1, grown)), kerr.PolicyViolation)
			wantCodes(t, ask(dial(s), createPartitions(5, name)))
			for _, to := range []target{old, grown, old} {
				wantCodes(t, ask(raw, produce(9, -1, to)))
			}
			wantCodes(t, ask(raw, produce(9, -1, wrong)), kerr.PolicyViolation)
			for i := range 20 {
				wantCodes(t, ask(raw, produce(9, -1, placed(fmt.Sprint(i), 5))))
			}
			want(t, "records", []int{s.stored("a.dev.t")}, 24)
		})
	}
}

func TestATopicMadeAnewIsJudgedByItsNewCount(t *testing.T) {
	t.Parallel()
	s := overKafka(t, setting{policy: "produce: { partitioner: murmur2 }"}, kfake.SeedTopics(7, "a.dev.t"))
	raw := s.Dial("a")
	wantCodes(t, ask(raw, produce(9, -1, placed("k", 7))))
	testkit.Must(t, s.kafka.DeleteTopic("a.dev.t"))
	testkit.Must(t, s.kafka.CreateTopic("a.dev.t", 2, nil))
	for i := range 20 {
		wantCodes(t, ask(raw, produce(9, -1, placed(fmt.Sprint(i), 2))))
	}
}

func TestKeysPlacedForADeletedTopicsCountAreRefused(t *testing.T) {
	t.Parallel()
	var stale target // in a partition that both topics have, and right only for the wider one
	for i := 0; ; i++ {
		stale = placed(fmt.Sprint(i), 7)
		if stale.partition < 2 && stale.partition != placed(fmt.Sprint(i), 2).partition {
			break
		}
	}
	for route, recreate := range map[string]func(fixture){
		"this gateway": func(s fixture) {
			raw := s.Dial("a")
			wantCodes(s.t, ask(raw, &kmsg.DeleteTopicsRequest{Version: 5, TopicNames: []string{"t"}}))
			wantCodes(s.t, ask(raw, createTopics(2, "t")))
		},
		"behind its back": func(s fixture) {
			testkit.Must(s.t, s.kafka.DeleteTopic("a.dev.t"))
			testkit.Must(s.t, s.kafka.CreateTopic("a.dev.t", 2, nil))
			wantCodes(s.t, ask(s.Dial("a"), metadata(12, "t")))
		},
	} {
		t.Run(route, func(t *testing.T) {
			s := overKafka(t, setting{policy: "produce: { partitioner: murmur2 }"}, kfake.SeedTopics(7, "a.dev.t"))
			raw := s.Dial("a")
			wantCodes(t, ask(raw, produce(9, -1, stale)))
			recreate(s)
			wantCodes(t, ask(raw, produce(9, -1, stale)), kerr.PolicyViolation)
		})
	}
}

func TestAnIdempotentProducerLosesOnlyTheRefusedRecord(t *testing.T) {
	t.Parallel()
	s := overKafka(t, setting{policy: "produce: { partitioner: murmur2, acks: all, idempotent: true }"}, kfake.SeedTopics(4, "a.dev.t"))
	sarama := kgo.StickyKeyPartitioner(kgo.SaramaCompatHasher(func(key []byte) uint32 {
		h := fnv.New32a()
		_, _ = h.Write(key)
		return h.Sum32()
	}))
	client := s.client("a", kgo.RecordPartitioner(sarama), kgo.ConsumeTopics("t"))
	var acknowledged []string
	for i := range 40 {
		r := &kgo.Record{Topic: "t", Key: fmt.Append(nil, i), Value: fmt.Append(nil, i)}
		err := client.ProduceSync(timeoutContext(t), r).FirstErr()
		if right := r.Partition == placed(fmt.Sprint(i), 4).partition; right != (err == nil) {
			t.Fatalf("key %d in partition %d: %v", i, r.Partition, err)
		} else if right {
			acknowledged = append(acknowledged, fmt.Sprint("t=", i))
		}
	}
	slices.Sort(acknowledged)
	want(t, "records", poll(t, client, len(acknowledged)), acknowledged...)
	if n := s.stored("a.dev.t"); n != len(acknowledged) || n == 0 || n == 40 {
		t.Errorf("%d records are stored, and %d were acknowledged", n, len(acknowledged))
	}
}

func damaged() []byte {
	b := batch("k", "v")
	b[len(b)-2] ^= 1
	return b
}

func TestABatchThatCannotBeReadIsNeverAPass(t *testing.T) {
	t.Parallel()
	g, stub := overStub(t, setting{policy: "produce: { key: required }"}, "a.dev.t")
	keyed := kmsg.Record{Key: []byte("k")}
	for name, c := range map[string]struct {
		records []byte
		code    *kerr.Error
	}{
		"a bad checksum": {damaged(), kerr.CorruptMessage},
		"cut short":      {batch("k", "v")[:40], kerr.CorruptMessage},
		"not gzip":       {recordtest.Wrap(record.Gzip, 1, []byte("not gzip at all")), kerr.CorruptMessage},
		"a hidden one":   {recordtest.Wrap(record.None, 1, recordtest.Encode(keyed, kmsg.Record{})), kerr.InvalidRecord},
		"a bomb":         {recordtest.Formats()[record.Zstd].Batch(kmsg.Record{Key: keyed.Key, Value: make([]byte, 33<<20)}), kerr.MessageTooLarge},
	} {
		t.Log(name)
		wantCodes(t, ask(g.Dial("a"), produce(9, -1, target{name: "t", records: c.records})), c.code)
		wantViolation(t, g, event.Refused, kmsg.Produce, "namespace.batch", "t")
	}
	second := target{name: "t", records: slices.Concat(batch("k", "v"), batch("", "v"))}
	if reply := ask(g.Dial("a"), produce(9, -1, second)); len(codes(reply)) != 1 || len(stub.Seen(kmsg.Produce, "")) > 0 {
		t.Errorf("a batch was forwarded: %v", codes(reply))
	}
}

// Clients retry CORRUPT_MESSAGE, and up to v7 the good batches of the request get it too.
func TestNoBatchOvertakesOneThatIsToBeRetried(t *testing.T) {
	t.Parallel()
	g, stub := overStub(t, setting{policy: "produce: { key: required }"}, "a.dev.t", "a.dev.u")
	raw, good := g.Dial("a"), target{name: "u", records: batch("k", "v")}
	raw.Send(produce(7, -1, target{name: "t", records: damaged()}, good), produce(7, -1, good))
	wantCodes(t, raw.Receive(), kerr.CorruptMessage, kerr.CorruptMessage)
	raw.WantClosed()
	want(t, "writes at the broker", []int{len(stub.Seen(kmsg.Produce, ""))}, 0)
}

func TestARateThrottlesItsNamespaceAloneAndDropsNothing(t *testing.T) {
	t.Parallel()
	s := overKafka(t, setting{namespace: "quotas: { produce_rate: 100KB/s, fetch_rate: 100KB/s }"}, seed("a.dev.t", "b.dev.t"))
	to := target{name: "t", records: batch("", strings.Repeat("x", 80_000))}
	for _, listener := range []string{"a", "b"} {
		raw := s.Dial(listener)
		written := rig.Ask[*kmsg.ProduceResponse](raw, produce(9, -1, to))
		read := rig.Ask[*kmsg.FetchResponse](raw, fetch(12, to))
		want(t, listener+" throttled", []bool{written.ThrottleMillis > 500, read.ThrottleMillis > 500}, listener == "a", listener == "a")
		if !sameBatch(fetched(read), to.records) {
			t.Errorf("%s did not read what it wrote", listener)
		}
	}
}

func TestAConnectionQuotaIsItsNamespacesAlone(t *testing.T) {
	t.Parallel()
	g, _ := overStub(t, setting{namespace: "quotas: { connections: 2 }"})
	var last *rig.Raw
	for _, listener := range []string{"b", "b", "b", "a", "a"} {
		last = g.Dial(listener)
		listing(last)
	}
	g.Dial("a").WantClosed()
	g.AwaitClose(event.TooManyConnections)
	g.AwaitLog("quotas.connections", `"namespace":"a"`)
	testkit.Must(t, last.Close())
	testkit.Await(t, "the place to be free", func() bool { return g.Status().Connections["a"] == 1 })
	listing(g.Dial("a"))
}

func TestALookupThatIsDeniedIsRetriableAndNeverAPass(t *testing.T) {
	t.Parallel()
	stub := rig.StartStub(t, 0, "a.dev.t", "b.dev.t")
	stub.Handle(kmsg.Metadata, func(r rig.Request, reply kmsg.Response) bool {
		for i, topics := 0, reply.(*kmsg.MetadataResponse).Topics; i < len(topics) && r.ClientID != rig.RawClientID; i++ {
			topics[i] = kmsg.MetadataResponseTopic{Topic: topics[i].Topic, TopicID: topics[i].TopicID, ErrorCode: kerr.TopicAuthorizationFailed.Code}
		}
		return true
	})
	stub.Handle(kmsg.DescribeConfigs, func(r rig.Request, reply kmsg.Response) bool {
		for _, asked := range r.Request.(*kmsg.DescribeConfigsRequest).Resources {
			resources := &reply.(*kmsg.DescribeConfigsResponse).Resources
			*resources = append(*resources, kmsg.DescribeConfigsResponseResource{
				ResourceType: asked.ResourceType, ResourceName: asked.ResourceName, ErrorCode: kerr.ClusterAuthorizationFailed.Code,
			})
		}
		return true
	})
	g := rig.StartGateway(t, setting{
		policy: houseStyle + ", partitions: { max: 2 }, configs: { retention.ms: { max: 7d } }, produce: { partitioner: murmur2, allow_growth: true }",
	}.on(stub.Address()))

	for _, request := range slices.Concat(byID(rig.TopicID("a.dev.t")), byID(rig.TopicID("b.dev.t")), []kmsg.Request{
		produce(9, -1, placed("k", 1)), createTopics(1, misnamed), createTopics(-1, "new"), createPartitions(3, "t"), metadata(12, "new"),
		setConfig(topicConfig, "retention.ms", "-1", "t"), replaceConfigs(topicConfig, "retention.ms", "-1", "t"),
	}) {
		key, raw := kmsg.Key(request.Key()), g.Dial("a")
		reply := ask(raw, request)
		if found := codes(reply); len(found) == 0 || slices.ContainsFunc(found, notRetriable) {
			t.Errorf("%s got %v", key.Name(), found)
		}
		for _, seen := range stub.Seen(key, rig.RawClientID) {
			if asked, ok := seen.Request.(*kmsg.MetadataRequest); !ok || asked.AllowAutoTopicCreation || len(asked.Topics) > 0 && asked.Topics[0].Topic == nil {
				t.Errorf("%s was forwarded", key.Name())
			}
		}
		if key == kmsg.Produce { // or the next batch would overtake the retry
			raw.WantClosed()
		}
		if bytes.Contains(raw.Received, []byte(".dev.")) {
			t.Errorf("a physical name in %q", raw.Received)
		}
	}
	g.AwaitLog("a look-up failed", "TOPIC_AUTHORIZATION_FAILED")
	g.AwaitClose(event.LookupFailed)
	want(t, "decisions", g.TakeDecisions())
}

// notRetriable counts the codes for "absent" too, which a failed look-up must never give.
func notRetriable(code string) bool {
	return !slices.Contains([]string{
		kerr.NotLeaderForPartition.Message, kerr.LeaderNotAvailable.Message, kerr.RequestTimedOut.Message, kerr.CoordinatorLoadInProgress.Message,
	}, code)
}

func TestALookupThatGetsNoAnswerEndsAndTheRetryPasses(t *testing.T) {
	t.Parallel()
	g, stub := overStub(t, setting{}, "a.dev.t")
	stub.Handle(kmsg.Metadata, func(rig.Request, kmsg.Response) bool { return false })
	raw := g.Dial("a")
	raw.Send(produce(13, -1, stubTarget("t")), produce(9, -1, stubTarget("t")))
	wantCodes(t, raw.Receive(), kerr.NotLeaderForPartition)
	raw.WantClosed()
	want(t, "writes at the broker", []int{len(stub.Seen(kmsg.Produce, ""))}, 0)

	stub.Handle(kmsg.Metadata, nil)
	testkit.Await(t, "the retry to pass", func() bool { return len(codes(ask(g.Dial("a"), produce(13, -1, stubTarget("t"))))) == 0 })
	want(t, "writes at the broker", []int{len(stub.Seen(kmsg.Produce, ""))}, 1)
}
