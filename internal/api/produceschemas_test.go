package api

import (
	"fmt"
	"testing"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/topicwarden/topicwarden/internal/batch"
	"github.com/topicwarden/topicwarden/internal/record"
	"github.com/topicwarden/topicwarden/internal/record/recordtest"
	"github.com/topicwarden/topicwarden/internal/registry"
	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/policy"
)

// BenchmarkKnownSchemas checks uncompressed batches of 1,000 records of 100 bytes, whose ids take turns.
func BenchmarkKnownSchemas(b *testing.B) {
	fake := srfake.New()
	defer fake.Close()
	client, err := registry.NewClient(&snapshot.Registry{URL: fake.URL()}, nil, zerolog.Nop())
	testkit.Must(b, err)
	defer client.Close()
	judge, err := policy.NewJudge(rule.Namespace{Policies: []*rule.Policy{{Produce: &rule.Produce{Schemas: []record.Part{record.Value}}}}})
	testkit.Must(b, err)
	ns, session := &Namespace{registry: client, workers: batch.NewShare(1), limiters: &limiters{}}, &Session{conn: new(fakeConn)}
	orders := &topic{namePair: namePair{physical: "acme-dev-shop.orders"}, produceRules: judge.Produce("shop.orders")}
	for id := 1; id <= 3; id++ {
		fake.SeedSchema(orders.physical+"-value", id, id, sr.Schema{Schema: fmt.Sprintf(`{"type":"fixed","name":"f","size":%d}`, id)})
	}
	for _, ids := range []int{1, 3} {
		records := make([]kmsg.Record, 1000)
		for i := range records {
			records[i].Value = make([]byte, 100)
			records[i].Value[4] = byte(1 + i%ids)
		}
		encoded := recordtest.Plain().Batch(records...)
		b.Run(fmt.Sprint(ids, " ids"), func(b *testing.B) {
			check := func(mayLookUp bool) {
				j := session.newRecordJudge(b.Context(), ns, 0, len(encoded))
				j.mayLookUp = mayLookUp
				if verdict, err := j.check(orders, 0, nil, encoded); verdict != nil || err != nil {
					b.Fatal(verdict, err)
				}
			}
			check(true)
			b.ReportAllocs()
			for b.Loop() {
				check(false)
			}
			b.ReportMetric(float64(b.N*len(records))/b.Elapsed().Seconds()/1e6, "Mrecords/s")
		})
	}
}
