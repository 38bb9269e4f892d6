package batch

import (
	"context"
	"errors"
	"slices"
	"testing"
	"testing/synctest"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/record"
	"github.com/topicwarden/topicwarden/internal/record/recordtest"
	"github.com/topicwarden/topicwarden/policy"
)

// client is asked at the end of each turn.
type client func() (left bool)

func (c client) ClientLeft() bool { return c != nil && c() }
func (client) ReadRecords() error { return nil }

// lateClient sends only its batch's header until it is asked for the rest.
type lateClient struct {
	client
	whole, sent []byte
}

func (c *lateClient) ReadRecords() error {
	copy(c.sent, c.whole)
	return nil
}

func TestRecordsAreAskedForBeforeTheyAreReadAndOnlyThen(t *testing.T) {
	whole := recordtest.Plain().Batch(kmsg.Record{Key: []byte("k")})
	for name, c := range map[string]struct {
		rules          settings
		asked, refused bool
	}{
		"acks":               {rules: settings{Acks: "all"}},
		"a header that fits": {rules: settings{Compression: []string{"none"}}},
		"a refused header":   {rules: settings{Compression: []string{"zstd"}}, asked: true, refused: true},
		"keys":               {rules: settings{Key: "required"}, asked: true},
	} {
		sender := &lateClient{whole: whole, sent: make([]byte, len(whole))}
		copy(sender.sent, whole[:batchRecordsAt])
		w := testShare.NewWork(t.Context(), sender, -1, len(whole))
		verdict, err := w.Check(enforced(t, c.rules), 0, nil, sender.sent)
		if asked := slices.Equal(sender.sent, whole); err != nil || asked != c.asked || (verdict.Refusal() != nil) != c.refused {
			t.Errorf("%s: asked for the records: %v; verdict %v, error %v", name, asked, verdict, err)
		}
	}
}

func newWork(share *Share) *Work {
	return new(share.NewWork(context.Background(), client(nil), -1, 0))
}

var testShare = NewShare(2)

// check judges a request of one partition.
func check(rules *policy.ProduceRules, acks int16, partition int32, counts []int32, records []byte) (policy.Verdict, error) {
	w := testShare.NewWork(context.Background(), client(nil), acks, len(records))
	return w.Check(rules, partition, counts, records)
}

// manyTurns is a batch that takes several turns, and ends with last.
func manyTurns(codec record.Codec, last kmsg.Record) []byte {
	const count = 3 * turnWork / recordWork
	records := slices.Concat(slices.Repeat(recordtest.Encode(kmsg.Record{Key: []byte("k")}), count), recordtest.Encode(last))
	if codec == record.Zstd {
		records = recordtest.ZstdStream(1 << 20)(records)
	}
	return recordtest.Wrap(codec, count+1, records)
}

func TestALongBatchGivesWayAfterATurnAndGoesOnWhereItStopped(t *testing.T) {
	rules := enforced(t, settings{Key: "required"})
	for _, codec := range []record.Codec{record.None, record.Zstd} {
		synctest.Test(t, func(t *testing.T) {
			pool, turns, servedAfter := newPool(1), 0, 0
			neighbour := func() {
				w := newWork(pool.newShare(2))
				_, _, _ = w.decompress(recordtest.Formats()[2].Batch(keyed("overwrites the buffer")), maxDecompressed)
				servedAfter = turns
				w.endTurn()
			}
			w := newWork(pool.newShare(2))
			w.client = client(func() bool {
				if turns++; turns == 1 {
					go neighbour()
					synctest.Wait()
				}
				return false
			})
			v, err := w.Check(rules, 0, nil, manyTurns(codec, kmsg.Record{}))
			if servedAfter != 1 || turns < 2 || err != nil || v.Refusal() == nil {
				t.Errorf("%v: the neighbour waited for %d of %d turns; verdict %v, %v", codec, servedAfter, turns, v, err)
			}
		})
	}
}

func TestWorkEndsWhenTheClientLeavesUnlessItExpectsNoReply(t *testing.T) {
	for acks, want := range map[int16]error{-1: ErrAbandoned, 0: nil} {
		w := newWork(testShare)
		w.acks, w.client = acks, client(func() bool { return true })
		if _, err := w.Check(enforced(t, settings{Key: "required"}), 0, nil, manyTurns(record.None, keyed("k"))); !errors.Is(err, want) {
			t.Errorf("acks=%d: got %v, want %v", acks, err, want)
		}
	}
}

func TestExpressionsUseUpTheLimitButAuditedOnesFailNoWrite(t *testing.T) {
	costly, cheap := []settings{{Expression: "0"}}, []settings{{Key: "required"}}
	good := slices.Repeat([]kmsg.Record{keyed("k")}, 2000)
	for name, c := range map[string]struct {
		audited, enforced []settings
		records           []kmsg.Record
		rules             []string
		err               error
	}{
		"enforced":          {nil, costly, good, nil, ErrTooLarge},
		"audited":           {costly, nil, good, []string{"produce.unreadable"}, nil},
		"both":              {costly, cheap, good, []string{"produce.unreadable"}, nil},
		"both, with no key": {costly, cheap, append(good, kmsg.Record{}), []string{"produce.unreadable", "produce.key"}, nil},
	} {
		w := newWork(testShare)
		w.limit = 1 << 20
		v, err := w.Check(judge(t, c.audited, c.enforced).Produce(topic), 0, []int32{1}, plain(c.records...))
		if !errors.Is(err, c.err) || !slices.EqualFunc(v, c.rules, func(v policy.Violation, rule string) bool { return v.Rule == rule }) {
			t.Errorf("%s: got %v, %v", name, v, err)
		}
	}
}

func TestAnAuditedRuleLeavesADamagedBatchToTheBroker(t *testing.T) {
	damaged := plain(keyed("a"))
	damaged[len(damaged)-3] ^= 1
	rules := judge(t, []settings{{Key: "required"}}, []settings{{Compression: []string{"none"}}}).Produce(topic)
	if v, err := check(rules, -1, 0, nil, damaged); err != nil || v.Refusal() != nil {
		t.Errorf("got %v, %v", v, err)
	}
}

func TestAWorkerIsKeptFreeOnlyWhereThereIsANeighbour(t *testing.T) {
	for namespaces, want := range map[int]int{1: 4, 2: 3} {
		synctest.Test(t, func(t *testing.T) {
			pool := newPool(4)
			share := pool.newShare(namespaces)
			for range 5 {
				w := share.NewWork(t.Context(), client(nil), -1, 0)
				go func() { _ = w.takeWorker(pool.workers) }()
			}
			synctest.Wait()
			if got := 4 - len(pool.workers.free); got != want {
				t.Errorf("one of %d namespaces took %d workers, want %d", namespaces, got, want)
			}
		})
	}
}
