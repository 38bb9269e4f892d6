package trail

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/topicwarden/topicwarden/internal/event"
)

func noon() time.Time { return time.Date(2030, 1, 2, 12, 0, 0, 0, time.UTC) }

func violation(topic string) event.Decision {
	return event.Decision{
		Kind: event.Violation, Outcome: event.Refused, API: "Produce", Resource: "topic", Logical: topic, Physical: "acme-" + topic,
		Client: event.Client{Listener: "127.0.0.1:9192", Address: "192.0.2.7:50000", ID: "app", Principal: "orders", Namespace: "acme"},
		Policy: "house-style", Rule: "naming.pattern", Message: "no",
	}
}

func collecting() (*Trail, *[]*Entry) {
	var entries []*Entry
	return New(func(e *Entry) { entries = append(entries, e) }), &entries
}

func TestVersionOneOfTheFormatStaysAsItIs(t *testing.T) {
	got, err := json.Marshal(newEntry(violation("t"), noon()))
	const want = `{"version":1,"time":"2030-01-02T12:00:00Z","first_time":"2030-01-02T12:00:00Z","count":1,"repeat":false,` +
		`"kind":"violation","outcome":"refused","namespace":"acme","principal":"orders","client_id":"app",` +
		`"client_address":"192.0.2.7:50000","listener":"127.0.0.1:9192","api":"Produce","resource":"topic",` +
		`"logical_name":"t","physical_name":"acme-t","policy":"house-style","rule":"naming.pattern","message":"no"}`
	if err != nil || string(got) != want {
		t.Errorf("got  %s (%v)\nwant %s", got, err, want)
	}
}

func TestTheFirstIsReportedAtOnceAndRepeatsOnceAMinute(t *testing.T) {
	trail, entries := collecting()
	for i := range 50 {
		d := violation("t")
		d.Client.Address, d.Message = fmt.Sprintf("192.0.2.7:%d", 50000+i), fmt.Sprint("record ", i)
		now := noon().Add(time.Duration(i) * time.Second)
		trail.Record(d, now)
		trail.Tick(now)
		if len(*entries) != 1 {
			t.Fatalf("%d entries after %d occurrences", len(*entries), i+1)
		}
	}
	trail.Tick(noon().Add(repeatWindow))
	if e := (*entries)[1]; e.Count != 49 || !e.Repeat || e.Time.Sub(e.FirstTime) != 48*time.Second {
		t.Errorf("the repeats read %+v", e)
	}

	trail.Tick(noon().Add(2 * repeatWindow))
	trail.Record(violation("t"), noon().Add(2*repeatWindow))
	if len(*entries) != 3 || (*entries)[2].Repeat {
		t.Error("after a quiet minute, the next occurrence is not a first")
	}
}

func TestTopicChangesKeepTheirOrder(t *testing.T) {
	trail, entries := collecting()
	for _, api := range []string{"CreateTopics", "DeleteTopics", "CreateTopics", "DeleteRecords", "DeleteRecords"} {
		trail.Record(event.Decision{Kind: event.TopicChange, API: api, Logical: "t"}, noon())
	}
	if len(*entries) != 4 || (*entries)[2].API != "CreateTopics" {
		t.Errorf("got %d entries", len(*entries))
	}
}

func TestEveryKindOfChangeKeepsItsOrder(t *testing.T) {
	for _, kind := range []event.DecisionKind{event.GroupChange, event.ACLChange, event.SchemaChange, event.Reload} {
		trail, entries := collecting()
		for _, message := range []string{"there", "back", "there"} {
			trail.Record(event.Decision{Kind: kind, Outcome: event.Applied, Message: message}, noon())
		}
		if len(*entries) != 3 {
			t.Errorf("%s: got %d entries, want 3", kind, len(*entries))
		}
	}
}

func TestAFloodFoldsIntoOneCountUntilItIsOver(t *testing.T) {
	trail, entries := collecting()
	var recent Recent
	for i := range 5 * maxNamespaceGroups {
		d := violation(fmt.Sprint(i))
		d.Client.ID = fmt.Sprint("client ", i)
		recent.Add(trail.Record(d, noon()))
	}
	trail.Record(event.Decision{Kind: event.TopicChange, API: "DeleteRecords", Logical: "truncated", Client: violation("").Client}, noon())
	trail.Tick(noon().Add(repeatWindow))
	trail.Record(violation("later"), noon().Add(repeatWindow))

	want := newEntry(violation(""), noon())
	want.Folded, want.Count, want.Physical, want.Message, want.ClientID = true, 4*maxNamespaceGroups, "", "", ""
	rest := (*entries)[maxNamespaceGroups:]
	if len(rest) != 3 || rest[0].Logical != "truncated" || *rest[1] != want || rest[2].Logical != "later" {
		t.Errorf("%d entries beyond the bound, the second %+v", len(rest), rest[1])
	}
	if got := recent.List("acme")[0]; got != want {
		t.Errorf("the console shows %+v", got)
	}
}

func TestManyFloodsLeaveEachNamespaceItsShareAndLoseNoCount(t *testing.T) {
	trail, entries := collecting()
	const namespaces, names = 12, maxNamespaceGroups + 5
	for i := range namespaces * names * 2 {
		d := violation(fmt.Sprint(i / 2))
		d.Client.Namespace = fmt.Sprint(i / 2 / names)
		trail.Record(d, noon())
	}
	if last := trail.perNamespace[fmt.Sprint(namespaces-1)]; last != assuredGroups+1 || len(trail.groups) > maxGroups+namespaces*assuredGroups {
		t.Errorf("%d groups, %d of them the last namespace's", len(trail.groups), last)
	}
	trail.Flush()
	var sum uint64
	for _, e := range *entries {
		sum += e.Count
	}
	if sum != namespaces*names*2 {
		t.Errorf("the counts add up to %d, want %d", sum, namespaces*names*2)
	}
}

func TestLongTextIsCutBetweenCharacters(t *testing.T) {
	e := newEntry(violation(strings.Repeat("€", 10_000)), noon())
	if len(e.Logical) > maxName+len("…") || !utf8.ValidString(e.Logical) || !strings.HasSuffix(e.Logical, "€…") {
		t.Errorf("got %q", e.Logical)
	}
}

func TestANoisyNamespaceLeavesAnothersRecentEntries(t *testing.T) {
	var recent Recent
	quiet := violation("t")
	quiet.Client.Namespace = "globex"
	recent.Add(newEntry(quiet, noon()))
	for i := range 5 * KeptPerNamespace {
		recent.Add(newEntry(violation(fmt.Sprint(i)), noon()))
		recent.Add(newEntry(violation("again"), noon()))
	}
	noisy := recent.List("acme")
	if len(noisy) != KeptPerNamespace || len(recent.namespaces["acme"].byIdentity) != KeptPerNamespace || noisy[0].Count != 5*KeptPerNamespace {
		t.Errorf("%d entries, the newest %+v", len(noisy), noisy[0])
	}
	if len(recent.List("globex")) != 1 {
		t.Error("the quiet namespace's entry is gone")
	}
}

func TestAGroupsDeletionsAreEachReportedAndItsCommitsAreMerged(t *testing.T) {
	for api, want := range map[string]int{"DeleteGroups": 50, "OffsetCommit": 2} {
		trail, entries := collecting()
		for i := range 50 {
			trail.Record(event.Decision{Kind: event.GroupChange, Outcome: event.Applied, API: api, Logical: "mailer", Message: fmt.Sprint(i / 10)}, noon())
		}
		trail.Flush()
		if len(*entries) != want {
			t.Errorf("50 of %s left %d entries, want %d", api, len(*entries), want)
		}
	}
}
