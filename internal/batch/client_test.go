package batch

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"
)

func TestWhatFranzGoSendsPassesMurmur2AndNowhereElse(t *testing.T) {
	const partitions = 5
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(partitions, topic))
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()

	rules := enforced(t, settings{Acks: "all", Idempotent: true, Headers: []string{"trace-id"}, Partitioner: "murmur2"})
	var (
		mu       sync.Mutex
		seen     int
		problems []string
	)
	cluster.ControlKey(kmsg.Produce.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		mu.Lock()
		defer mu.Unlock()
		produce := request.(*kmsg.ProduceRequest)
		for _, p := range produce.Topics[0].Partitions {
			count, _ := Totals(p.Records)
			seen += count
			right, err := check(rules, produce.Acks, p.Partition, []int32{partitions}, p.Records)
			wrong, _ := check(rules, produce.Acks, (p.Partition+1)%partitions, []int32{partitions}, p.Records)
			if right != nil || err != nil || wrong == nil {
				problems = append(problems, fmt.Sprintf("in place: %v, %v; next door: %v", right, err, wrong))
			}
		}
		return nil, nil, false
	})

	for _, codec := range []kgo.CompressionCodec{
		kgo.NoCompression(), kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression(),
	} {
		client, err := kgo.NewClient(kgo.SeedBrokers(cluster.ListenAddrs()...), kgo.DefaultProduceTopic(topic), kgo.ProducerBatchCompression(codec))
		if err != nil {
			t.Fatal(err)
		}
		rapid.Check(t, func(rt *rapid.T) {
			records := rapid.SliceOfN(rapid.Custom(drawRecord), 1, 30).Draw(rt, "records")
			sendErr := client.ProduceSync(t.Context(), records...).FirstErr()
			mu.Lock()
			defer func() { seen, problems = 0, nil; mu.Unlock() }()
			if sendErr != nil || seen < len(records) || problems != nil {
				rt.Fatalf("error %v; saw %d of %d records; %v", sendErr, seen, len(records), problems)
			}
		})
		client.Close()
	}
}

func drawRecord(t *rapid.T) *kgo.Record {
	return &kgo.Record{
		Key: []byte(rapid.String().Draw(t, "key")),
		// Repeated, because franz-go sends plain what does not shrink.
		Value:   []byte(strings.Repeat(rapid.String().Draw(t, "value"), 40)),
		Headers: []kgo.RecordHeader{{Key: rapid.String().Draw(t, "header")}, {Key: "trace-id", Value: []byte("1")}},
	}
}
