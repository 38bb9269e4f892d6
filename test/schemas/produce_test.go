package schemas

import (
	"encoding/hex"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/record/recordtest"
	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

var invalid, retry = kerr.InvalidRecord.Code, kerr.NotLeaderForPartition.Code

func (f *fixture) guid(physical string, version int) []byte {
	s, _ := f.registry.GetSchema(physical, version)
	guid, err := hex.DecodeString("01" + strings.ReplaceAll(s.GUID, "-", ""))
	testkit.Must(f.t, err)
	return guid
}

func TestARecordNeedsAnIDOfItsOwnSubjectInEveryCodec(t *testing.T) {
	f := start(t, nil, "enforce")
	own, neighbours, otherTopics, keys := f.register("acme-orders-value", 1), f.register("globex-orders-value", 2), f.register("acme-keyed-key", 3), f.register("acme-orders-key", 4)
	headed := func(value []byte, ids ...[]byte) kmsg.Record {
		r := kmsg.Record{Value: value}
		for _, id := range ids {
			r.Headers = append(r.Headers, kmsg.Header{Key: "__value_schema_id", Value: id})
		}
		return r
	}
	good := []kmsg.Record{
		{Value: append(own, "payload"...), Key: []byte("any")}, {}, {Value: f.guid("acme-orders-value", 1)},
		headed([]byte("bare"), f.guid("acme-orders-value", 1)), headed(neighbours, neighbours, own),
	}
	const absent, unnamed = ", which is not registered there", "has no schema id in its value"
	client := f.Dial("acme")
	for _, format := range recordtest.Formats() {
		f.write(client, "orders", format.Batch(good...), 0, "")
		for _, bad := range []struct {
			kmsg.Record
			reason string
		}{
			{headed(neighbours), "has the id 2" + absent}, {headed(otherTopics), "has the id 3" + absent}, {headed(keys), "has the id 4" + absent},
			{headed(id(99)), "has the id 99" + absent}, {headed(id(-1)), "has the id -1" + absent}, {headed(f.guid("globex-orders-value", 2)), "has the id "},
			{headed([]byte(`{"plain":1}`)), unnamed}, {headed([]byte{}), unnamed}, {headed(own[:4]), unnamed},
			{headed(own, neighbours), "has the id 2" + absent}, {headed(own, own, neighbours), "has the id 2" + absent},
			{headed(own, nil), "has a __value_schema_id header that holds no id"},
		} {
			f.write(client, "orders", format.Batch(append(good, bad.Record)...), invalid, "subject orders-value; record 5 of the batch "+bad.reason)
		}
		f.write(client, "keyed", format.Batch(kmsg.Record{Key: otherTopics, Value: []byte("any")}), 0, "")
		f.write(client, "keyed", format.Batch(kmsg.Record{Key: keys}), invalid, "subject keyed-key; record 0")
	}
	receiver := f.Dial("globex")
	f.write(receiver, "sales", values(own), 0, "")
	f.write(receiver, "sales", values(neighbours), invalid, absent)
}

func TestASchemaPassesAsSoonAsItIsRegisteredAndIsThenRemembered(t *testing.T) {
	rig.InMemory(t, func(t *testing.T, n *rig.Network) {
		f := start(t, n, "enforce")
		client := f.Dial("acme")
		f.write(client, "orders", values(id(1)), invalid, "not registered")
		if d := f.TakeDecisions(); len(d) != 1 || d[0].Rule != "produce.schema" || d[0].Outcome != event.Refused {
			t.Errorf("the decisions are %+v", d)
		}
		if got := f.ask("", "POST /subjects/orders-value/versions", `{"schema":"\"int\""}`); got != `200 {"id":1}` {
			t.Fatal(got)
		}
		f.write(client, "orders", values(id(1)), 0, "") // the clock has not moved since the refusal
		f.down.Store(true)
		f.write(f.Dial("acme"), "orders", values(id(1)), 0, "")
	})
}

func TestARegistryThatIsDownIsNotRememberedAsANo(t *testing.T) {
	rig.InMemory(t, func(t *testing.T, n *rig.Network) {
		f := start(t, n, "enforce")
		known, fresh := f.register("acme-orders-value", 1), f.register("acme-orders-value", 2)
		client := f.Dial("acme")
		f.write(client, "orders", values(known), 0, "")
		f.down.Store(true)
		client.Send(produce("orders", values(fresh)), produce("orders", values(known)))
		if code := client.Receive().(*kmsg.ProduceResponse).Topics[0].Partitions[0].ErrorCode; code != retry {
			t.Errorf("got %d", code)
		}
		if client.WantClosed(); f.stored.Load() != 1 {
			t.Error("a later batch overtook the one that is to be retried")
		}
		f.down.Store(false)
		f.write(f.Dial("acme"), "orders", values(fresh), 0, "")
	})
}

func TestASlowRegistryHoldsUpOnlyWhatNeedsIt(t *testing.T) {
	rig.InMemory(t, func(t *testing.T, n *rig.Network) {
		f := start(t, n, "enforce")
		known, other := f.register("acme-orders-value", 1), f.Dial("acme")
		f.write(other, "orders", values(known), 0, "")
		f.stuck.Store(true)
		began, answers := time.Now(), make(chan string, 65)
		var waiting []*rig.Raw
		for i := range 20 { // more than there are cores for reading records, or turns for look-ups at the brokers
			waiting = append(waiting, f.Dial("acme"))
			waiting[i].Send(produce("orders", values(id(2+i))))
		}
		for range cap(answers) {
			go func() { answers <- f.ask("", "GET /subjects", "") }()
		}
		if synctest.Wait(); f.asked.Load() != 1+20+4 {
			t.Errorf("the registry was asked %d times, want once for each Produce and for 4 of the listings", f.asked.Load())
		}
		f.write(other, "orders", values(known), 0, "")
		f.write(other, "free", values(id(2)), 0, "")
		if got := <-answers; !strings.HasPrefix(got, "429") || time.Since(began) > 0 {
			t.Errorf("after %v, the request over the limit got %s", time.Since(began), got)
		}
		for _, client := range waiting {
			if code := client.Receive().(*kmsg.ProduceResponse).Topics[0].Partitions[0].ErrorCode; code != retry || time.Since(began) != 5*time.Second {
				t.Errorf("got %d after %v", code, time.Since(began))
			}
		}
		for range cap(answers) - 1 {
			if got := <-answers; !strings.HasPrefix(got, "503") || time.Since(began) != 20*time.Second {
				t.Fatalf("got %s after %v", got, time.Since(began))
			}
		}
	})
}

func TestLookUpsAreBounded(t *testing.T) {
	rig.InMemory(t, func(t *testing.T, n *rig.Network) {
		f := start(t, n, "enforce")
		wantAsked := func(want int32) {
			t.Helper()
			if got := f.asked.Swap(0); got != want {
				t.Errorf("the registry was asked %d times, want %d", got, want)
			}
		}
		var registered, unknown [][]byte
		for i := range 40 {
			registered, unknown = append(registered, f.register("acme-orders-value", 1+i), id(1+i)), append(unknown, id(1000+i))
		}
		f.write(f.Dial("acme"), "orders", values(unknown...), invalid, "record 0 ")
		wantAsked(1)
		f.write(f.Dial("acme"), "orders", values(registered...), retry, "")
		wantAsked(32)
		client := f.Dial("acme")
		f.write(client, "orders", values(registered...), 0, "")
		wantAsked(8)

		began := time.Now()
		for i := range 200 {
			f.write(client, "orders", values(id(1000+i)), invalid, fmt.Sprint(1000+i))
		}
		if took := time.Since(began); took < 3*time.Second {
			t.Errorf("200 look-ups took only %v", took)
		}
	})
}

func TestInAuditModeEveryBatchPasses(t *testing.T) {
	rig.InMemory(t, func(t *testing.T, n *rig.Network) {
		f := start(t, n, "audit")
		client := f.Dial("acme")
		for range 3 {
			f.write(client, "orders", values(id(7)), 0, "")
		}
		synctest.Wait()
		if d := f.TakeDecisions(); len(d) == 0 || d[0].Rule != "produce.schema" || d[0].Outcome != event.Audited || f.asked.Load() != 1 {
			t.Errorf("after %d look-ups the decisions are %+v", f.asked.Load(), d)
		}
		f.stuck.Store(true)
		began := time.Now()
		for i := range 5 {
			f.write(client, "orders", values(id(8+i)), 0, "")
		}
		if d := f.TakeDecisions(); time.Since(began) != time.Second || len(d) > 0 {
			t.Errorf("a slow registry cost %v, and led to %+v", time.Since(began), d)
		}
	})
}
