package report

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/config"
	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/activity"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/testkit"
)

const day = 24 * time.Hour

func load(t *testing.T, namespaces string) *snapshot.Snapshot {
	t.Helper()
	cfg, err := config.Parse([]byte(`
clusters: { main: { bootstrap: "127.0.0.1:1", patterns: { topic: "{tenant}-{topic}" } } }
listeners: [{ address: "127.0.0.1:9192", namespace: a }]
namespaces:`+namespaces), t.TempDir())
	testkit.Must(t, err)
	return snapshot.Open((*snapshot.Sealed)(cfg))
}

// did is a namespace that has been watched for 60 days, in which one client has just done something to some topics.
func did(id string, operation access.Operation, topics ...string) activity.Summary {
	c := activity.ClientActivity{Client: activity.Client{Principal: id}}
	for _, topic := range topics {
		c.Uses = append(c.Uses, activity.Use{Action: activity.Action{Operation: operation, Type: access.Topic, Name: topic}, Seen: activity.Seen{Last: time.Now()}})
	}
	return activity.Summary{Began: time.Now().Add(-60 * day), Clients: []activity.ClientActivity{c}}
}

func TestATopicIsUnusedOnlyOnBothKindsOfEvidence(t *testing.T) {
	fake, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "a-lent", "a-aliased", "a-swept", "a-direct", "a-committed", "a-old"))
	testkit.Must(t, err)
	defer fake.Close()
	client, err := kgo.NewClient(kgo.SeedBrokers(fake.ListenAddrs()...))
	testkit.Must(t, err)
	defer client.Close()
	old := time.Now().Add(-40 * day)
	testkit.Must(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: "a-direct"}, &kgo.Record{Topic: "a-old", Timestamp: old},
		&kgo.Record{Topic: "a-committed", Timestamp: old}, &kgo.Record{Topic: "a-committed", Timestamp: old}, &kgo.Record{Topic: "a-committed", Timestamp: old}).FirstErr())
	var offsets kadm.Offsets
	offsets.AddOffset("a-committed", 0, 1, -1)
	for _, group := range []string{"a-mailer", "b-audit"} {
		testkit.Must(t, kadm.NewClient(client).CommitAllOffsets(t.Context(), group, offsets))
	}
	loaded := load(t, `
  a: { tenant: a, shares: { lent: { with: [b] } } }
  b: { tenant: b, borrows: { theirs: { from: a, topic: lent } } }
  c: { tenant: c, aliases: { topics: { other: { name: a-aliased } } } }
  d: { tenant: d }
  ops: { patterns: { topic: "{topic}" }, scope: cluster }`)
	a := loaded.Namespace("a")
	summaries := map[string]activity.Summary{
		"a": did("lister", access.Describe, "old"), "b": did("borrower", access.Read, "theirs"), "c": did("renamer", access.Write, "other", "old"),
		"ops": did("sweeper", access.Read, "a-swept"),
	}
	check := func(period time.Duration, want string) []Topic {
		t.Helper()
		brokers, err := ReadBrokers(t.Context(), client, a)
		testkit.Must(t, err)
		topics, got := brokers.Topics(loaded, a, summaries), ""
		for _, topic := range topics {
			got += fmt.Sprintf("%s %s, ", topic.Name, topic.UseSince(time.Now().Add(-period)))
		}
		if want = "aliased used, committed used, direct used, lent used, old " + want + ", swept used, "; got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
		return topics
	}

	topics := check(30*day, "unused")
	if committed := topics[1]; *committed.Records != 3 || *committed.Bytes == 0 || committed.Groups[0].Name != "mailer" ||
		*committed.Groups[0].Lag != 2 || committed.Groups[1].Namespace != "b" {
		t.Errorf("committed is %+v", committed)
	}
	for _, topic := range topics {
		own, _ := json.Marshal(topic.Own())
		for _, foreign := range []string{"borrower", "renamer", "sweeper", "audit", "a-"} {
			if strings.Contains(string(own), foreign) {
				t.Errorf("a tenant would see %s in %s", foreign, own)
			}
		}
	}
	check(50*day, "used")

	fake.ControlKey(kmsg.OffsetFetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		reply := request.ResponseKind().(*kmsg.OffsetFetchResponse)
		for _, g := range request.(*kmsg.OffsetFetchRequest).Groups {
			reply.Groups = append(reply.Groups, kmsg.OffsetFetchResponseGroup{Group: g.Group, ErrorCode: kerr.GroupIDNotFound.Code})
		}
		return reply, nil, true
	})
	if brokers, err := ReadBrokers(t.Context(), client, a); err != nil || len(brokers.Gaps) > 0 {
		t.Errorf("groups that were deleted after the listing gave %v and %+v", err, brokers)
	}

	fake.ControlKey(kmsg.ListGroups.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		return &kmsg.ListGroupsResponse{Version: request.GetVersion(), ErrorCode: kerr.ClusterAuthorizationFailed.Code}, nil, true
	})
	brokers, err := ReadBrokers(t.Context(), client, a)
	testkit.Must(t, err)
	if got := brokers.Topics(loaded, a, summaries)[4].UseSince(time.Now().Add(-30 * day)); got != Undecided || len(brokers.Gaps) != 1 {
		t.Errorf("without the groups, old is %s, and the gaps are %v", got, brokers.Gaps)
	}

	ops := summaries["ops"]
	ops.Began = time.Now().Add(-day)
	summaries["ops"] = ops
	check(30*day, "undecided")
}
