package batch

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/record"
	"github.com/topicwarden/topicwarden/internal/record/recordtest"
	"github.com/topicwarden/topicwarden/policy"
)

const loadPartitions = 12

// load returns records for partition 0 with 16 bytes of key and 84 of value.
func load(count int, headers ...kmsg.Header) []kmsg.Record {
	random := rand.New(rand.NewPCG(1, 2))
	var records []kmsg.Record
	for len(records) < count {
		key := fmt.Appendf(nil, "%016x", random.Uint64())
		if javaPartition(key, loadPartitions) == 0 {
			value := fmt.Appendf(nil, `{"order":"%016x","state":"accepted","currency":"EUR","cents":%011d}`, random.Uint64(), random.IntN(1e6))
			records = append(records, kmsg.Record{Key: key, Value: value, Headers: headers})
		}
	}
	return records
}

func mustPass(tb testing.TB, rules *policy.ProduceRules, encoded []byte) {
	if v, err := check(rules, -1, 0, []int32{loadPartitions}, encoded); v != nil || err != nil {
		tb.Fatal(v, err)
	}
}

func TestAllocationsAreZeroUncompressedAndDoNotGrowWithTheRecordsCompressed(t *testing.T) {
	rules := enforced(t, settings{
		Acks: "all", Key: "required", Headers: []string{"trace-id"}, Partitioner: "murmur2",
		Compression: []string{"none", "gzip", "snappy", "lz4", "zstd"},
	})
	few, many := load(10, kmsg.Header{Key: "trace-id"}), load(5000, kmsg.Header{Key: "trace-id"})
	for _, format := range recordtest.Formats() {
		allocations := func(records []kmsg.Record) float64 {
			encoded := format.Batch(records...)
			for range runtime.GOMAXPROCS(0) { // each worker makes its decoder once
				mustPass(t, rules, encoded)
			}
			// The libraries' sync.Pools drop items at random under -race. An allocation per record would show in every run.
			least := math.Inf(1)
			for range 8 {
				least = min(least, testing.AllocsPerRun(1, func() { mustPass(t, rules, encoded) }))
			}
			return least
		}
		// A larger batch has more blocks, and so takes more from those pools.
		small, large := allocations(few), allocations(many)
		if large > small+2 || format.Codec == record.None && large > 0 {
			t.Errorf("%s: %v allocations for %d records, %v for %d", format.Name, small, len(few), large, len(many))
		}
	}
}

// BenchmarkMurmur2 compares the whole check with decompression alone.
func BenchmarkMurmur2(b *testing.B) {
	rules, records := enforced(b, settings{Partitioner: "murmur2"}), load(1000)
	for _, format := range recordtest.Formats() {
		encoded := format.Batch(records...)
		b.Run(format.Name+"/check", func(b *testing.B) {
			perRecord(b, len(records), func() { mustPass(b, rules, encoded) })
		})
		if format.Codec == record.None {
			continue
		}
		b.Run(format.Name+"/decompress", func(b *testing.B) {
			w := newWork(newPool(1).newShare(2))
			perRecord(b, len(records), func() {
				_, _, err := w.decompress(encoded, maxDecompressed)
				if err != nil {
					b.Fatal(err)
				}
				w.endTurn()
			})
		})
	}
}

func BenchmarkExpression(b *testing.B) {
	rules, encoded := enforced(b, settings{Expression: "murmur2(key) % partitions"}), plain(load(1000)...)
	perRecord(b, 1000, func() { mustPass(b, rules, encoded) })
}

func perRecord(b *testing.B, records int, run func()) {
	b.ReportAllocs()
	for b.Loop() {
		run()
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*records), "ns/record")
}
