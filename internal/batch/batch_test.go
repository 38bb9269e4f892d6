package batch

import (
	"bytes"
	"errors"
	"math/rand/v2"
	"runtime"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/record"
	"github.com/topicwarden/topicwarden/internal/record/recordtest"
)

func TestTotalsCountsEveryWholeBatchWithoutAllocating(t *testing.T) {
	small, large := recordtest.Plain().Batch(kmsg.Record{}), recordtest.Plain().Batch(make([]kmsg.Record, 5)...)
	old := (&kmsg.MessageV1{MessageSize: 22, Magic: 1}).AppendTo(nil)
	records := slices.Concat(small, large, old, large[:len(large)-1])
	allocations := testing.AllocsPerRun(10, func() {
		if count, largest := Totals(records); count != 7 || largest != len(large) {
			t.Fatalf("got %d records, largest %d; want 7 and %d", count, largest, len(large))
		}
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestDecompressRestoresEveryFormatAtEverySizeUpToTheLimit(t *testing.T) {
	const kept, limit = 4 << 20, 5 << 20
	phrase := make([]byte, 1009)
	_, _ = rand.NewChaCha8([32]byte{}).Read(phrase)
	data := bytes.Repeat(phrase, limit/len(phrase)+2)
	w := newWork(newPool(1).newShare(2))
	for _, format := range recordtest.Formats()[1:] {
		for _, size := range []int{1, 70_000, kept - 1, kept, kept + 1, limit, limit + 1} {
			got, _, err := w.decompress(recordtest.Wrap(format.Codec, 1, format.Compress(data[:size])), limit)
			if size > limit && !errors.Is(err, ErrTooLarge) || size <= limit && !bytes.Equal(got, data[:size]) {
				t.Errorf("%s, %d bytes: got %d bytes, error %v", format.Name, size, len(got), err)
			}
			w.endTurn()
		}
	}
}

func TestBatchPastTheCapIsRefusedWithoutTakingThatMemory(t *testing.T) {
	zeros := make([]byte, maxDecompressed+1)
	formats := append(recordtest.Formats()[1:], recordtest.Format{Name: "zstd-wide", Codec: record.Zstd, Compress: recordtest.ZstdStream(32 << 20)})
	for _, format := range formats {
		bomb := recordtest.Wrap(format.Codec, 1, format.Compress(zeros))
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, _, err := newWork(newPool(1).newShare(2)).decompress(bomb, maxDecompressed)
		runtime.ReadMemStats(&after)
		if !errors.Is(err, ErrTooLarge) {
			t.Errorf("%s: error %v", format.Name, err)
		}
		// A cold pool makes its pooled buffer, and lz4 its blocks of up to 4 MiB.
		if taken := after.TotalAlloc - before.TotalAlloc; taken > maxDecompressed*3/4 {
			t.Errorf("%s: took %d bytes to refuse a batch of %d", format.Name, taken, len(bomb))
		} else {
			t.Logf("%s: %d bytes refused with %d", format.Name, len(bomb), taken)
		}
	}
}

func TestDecompressWaitsForAWorkerButNotBehindAnOversizedBatch(t *testing.T) {
	snappy := recordtest.Formats()[2]
	ordinary, oversized := snappy.Batch(kmsg.Record{}), snappy.Batch(kmsg.Record{Value: make([]byte, 5<<20)})
	synctest.Test(t, func(t *testing.T) {
		pool := newPool(1)
		done := make(chan *Work, 3)
		start := func(data []byte, wantDone int) {
			t.Helper()
			go func() {
				w := newWork(pool.newShare(2))
				_, _, _ = w.decompress(data, maxDecompressed)
				done <- w
			}()
			synctest.Wait()
			if len(done) != wantDone {
				t.Fatalf("%d batches are held, want %d", len(done), wantDone)
			}
		}
		start(oversized, 1)
		start(oversized, 1)
		start(ordinary, 2)
		start(ordinary, 2)
		for range 4 {
			(<-done).endTurn()
		}
	})
}

func FuzzDecompressStaysWithinItsLimit(f *testing.F) {
	for _, format := range recordtest.Formats()[1:] {
		f.Add(uint8(format.Codec-1), format.Compress(bytes.Repeat([]byte("seed"), 100)))
	}
	w := newWork(newPool(1).newShare(2))
	f.Fuzz(func(t *testing.T, codec uint8, payload []byte) {
		const limit = 5 << 20
		got, _, err := w.decompress(recordtest.Wrap(record.Codec(codec%4+1), 1, payload), limit)
		defer w.endTurn()
		if len(got) > limit || err != nil && !errors.Is(err, ErrCorrupt) && !errors.Is(err, ErrTooLarge) {
			t.Fatalf("%d bytes, error %v", len(got), err)
		}
	})
}
