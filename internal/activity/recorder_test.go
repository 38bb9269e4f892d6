package activity

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/topicwarden/topicwarden/internal/access"
)

func writeTo(topic string) Action { return Action{access.Write, access.Topic, topic} }

// totals adds up a summary: its uses, the bytes written by topic, and the bytes of requests.
func totals(s Summary) (uses int, written map[string]int64, in int64) {
	written = map[string]int64{}
	for _, c := range s.Clients {
		uses, in = uses+len(c.Uses), in+c.In
		for _, u := range c.Uses {
			written[u.Name] += u.Bytes
		}
	}
	return uses, written, in
}

func TestRandomClientIDsLoseNoEvidence(t *testing.T) {
	start := time.Now().Add(-time.Hour).Truncate(time.Second)
	r := NewRecorder(start)
	nightly := r.Meter(Client{Principal: "job", ID: "nightly"}, start)
	nightly.Use(writeTo("reports"), 7, start)
	const flood = 4 * MaxClients
	for i := range flood {
		now := start.Add(time.Duration(i+1) * time.Millisecond)
		m := r.Meter(Client{Principal: "app", ID: fmt.Sprint(i)}, now)
		m.Use(writeTo("orders"), 10, now)
		m.Transferred(100, 0, now)
	}
	nightly.Use(writeTo("reports"), 1, start) // its meter has been dropped
	s := r.Summary(time.Now())
	_, written, in := totals(s)
	if len(s.Clients) > MaxClients || written["reports"] != 8 || written["orders"] != 10*flood || in != 100*flood || !s.Since().Equal(start) {
		t.Errorf("%d clients wrote %v and sent %d, watched since %v", len(s.Clients), written, in, s.Since())
	}
}

func TestMadeUpNamesAreForgottenFirstAndOtherLossesAreAdmitted(t *testing.T) {
	start := time.Now().Add(-time.Hour).Truncate(time.Second)
	for operation, loses := range map[access.Operation]bool{access.Describe: false, access.Read: true} {
		r := NewRecorder(start)
		m := r.Meter(Client{Principal: "app"}, start)
		m.Use(writeTo("orders"), 1, start)
		for i := range 2 * MaxUses {
			m.Use(Action{operation, access.Topic, fmt.Sprint(i)}, 0, start.Add(time.Minute))
		}
		s := r.Summary(time.Now())
		uses, written, _ := totals(s)
		if uses > MaxUses || (written["orders"] == 0) != loses || s.Since().After(start) != loses {
			t.Errorf("%s: %d uses, %d bytes of orders, watched since %v", operation, uses, written["orders"], s.Since())
		}
	}
}

func TestReplicasAddUp(t *testing.T) {
	now := time.Now().UTC().Truncate(time.Second)
	var parts []Summary
	for i, at := range []time.Time{now, now.Add(-48 * time.Hour), now, now.Add(-Retention - 48*time.Hour)} {
		r := NewRecorder(at)
		m := r.Meter(Client{Principal: "app"}, at)
		m.Use(writeTo("orders"), 10, at).TouchUncommitted(at)
		m.Transferred(100, 1, at)
		r.Sampled(int64(1000*i), 3, at)
		parts = append(parts, r.Summary(now))
	}
	sum := Merge(slices.Values(parts))
	use := Use{writeTo("orders"), Seen{now.Add(-48 * time.Hour), now}, 30, now}
	if len(sum.Clients) != 1 || !slices.Equal(sum.Clients[0].Uses, []Use{use}) || sum.Clients[0].In != 300 {
		t.Errorf("clients: %+v", sum.Clients)
	}
	if today := (Day{now.Format(time.DateOnly), 200, 2, 2000, 3}); len(sum.Days) != 2 || sum.Days[1] != today {
		t.Errorf("days: %+v", sum.Days)
	}
}

func TestAnActionHasOneCounterHoweverManyThereAre(t *testing.T) {
	now := time.Now()
	r := NewRecorder(now)
	m := r.Meter(Client{Principal: "app"}, now)
	for topics := 1; topics < 3*maxUnindexed; topics++ {
		for i := range topics {
			m.Use(writeTo(fmt.Sprint(i)), 1, now)
		}
		if uses, written, _ := totals(r.Summary(now)); uses != topics || written["0"] != int64(topics) {
			t.Fatalf("%d topics have %d uses: %v", topics, uses, written)
		}
	}
}
