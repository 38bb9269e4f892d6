package gateway

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

const (
	onClients     = `clients: { id: { pattern: "[a-z]+" }, min_versions: { old: "2.0" } }`
	onIsolation   = `topics: [ledger], consume: { isolation: read_committed }`
	readCommitted = 1
)

func dialAs(g *rig.Gateway, id *string, software, version string) *rig.Raw {
	client := g.Dial("a")
	client.ClientID = id
	rig.Ask[kmsg.Response](client, &kmsg.ApiVersionsRequest{Version: 3, ClientSoftwareName: software, ClientSoftwareVersion: version})
	return client
}

// fetchAt reads a topic at an isolation level, by id if it is given one.
func fetchAt(topic string, id [16]byte, level int8) *kmsg.FetchRequest {
	request := rig.Fetch(topic, 1000)
	request.IsolationLevel = level
	if id != [16]byte{} {
		request.Version, request.Topics[0].TopicID = 13, id
	}
	return request
}

func TestAClientThatBreaksARuleMayOnlyDescribe(t *testing.T) {
	t.Parallel()
	s := overKafka(t, setting{policy: onClients}, autoCreating(seed("a.dev.orders"))...)
	for _, c := range []struct {
		client        *rig.Raw
		rule, message string
	}{
		{dialAs(s.Gateway, new("My_App"), "old", "2.0.1"), "clients.id.pattern", `client id "My_App" must match [a-z]+`},
		{dialAs(s.Gateway, nil, "other", "0.1"), "clients.id.pattern", `client id "" must match`},
		{dialAs(s.Gateway, new("app"), "Old", "1.9"), "clients.min_versions", `Old must be of version 2.0 or later, not "1.9"`},
	} {
		wantCodes(t, rig.Ask[kmsg.Response](c.client, &kmsg.MetadataRequest{Version: 9, Topics: []kmsg.MetadataRequestTopic{{Topic: new("orders")}}}))
		wantCodes(t, rig.Ask[kmsg.Response](c.client, &kmsg.InitProducerIDRequest{ProducerID: -1}))
		for request, code := range map[kmsg.Request]*kerr.Error{
			rig.Produce("orders", 1):                                  kerr.PolicyViolation,
			rig.Fetch("orders", 1000):                                 kerr.TopicAuthorizationFailed,
			fetchAt("", s.id("a.dev.orders"), 0):                      kerr.TopicAuthorizationFailed,
			&kmsg.JoinGroupRequest{Group: "g"}:                        kerr.GroupAuthorizationFailed,
			&kmsg.InitProducerIDRequest{TransactionalID: new("tx")}:   kerr.TransactionalIDAuthorizationFailed,
			&kmsg.DeleteTopicsRequest{TopicNames: []string{"orders"}}: kerr.TopicAuthorizationFailed,
			&kmsg.MetadataRequest{Version: 9, AllowAutoTopicCreation: true, Topics: []kmsg.MetadataRequestTopic{{Topic: new("new")}}}: kerr.TopicAuthorizationFailed,
		} {
			wantCodes(t, rig.Ask[kmsg.Response](c.client, request), code)
			wantText(t, wantViolation(t, s.Gateway, event.Refused, kmsg.Key(request.Key()), c.rule, "").Message, c.message)
		}
	}
	if s.stored("a.dev.orders") > 0 || !s.exists("a.dev.orders") || s.exists("a.dev.new") {
		t.Error("something that was refused reached the broker")
	}

	client := dialAs(s.Gateway, new("app"), "old", "2.0")
	wantCodes(t, rig.Ask[kmsg.Response](client, rig.Produce("orders", 1)))
	client.ClientID = new("My_App")
	wantCodes(t, rig.Ask[kmsg.Response](client, rig.Produce("orders", 1)), kerr.PolicyViolation)
}

func TestAnAuditedClientIsReportedOnceOnAConnection(t *testing.T) {
	t.Parallel()
	s := overKafka(t, setting{policy: onClients + ", mode: audit"}, seed("a.dev.orders"))
	for _, request := range []kmsg.Request{rig.Produce("orders", 1), &kmsg.OffsetCommitRequest{Version: 2, Group: "g", Generation: -1}} {
		client := dialAs(s.Gateway, new("app"), "old", "1.0")
		for range 2 {
			wantCodes(t, rig.Ask[kmsg.Response](client, request))
		}
		wantViolation(t, s.Gateway, event.Audited, kmsg.Key(request.Key()), "clients.min_versions", "")
	}
}

func TestATopicIsReadOnlyAtTheLevelThatItsRuleNames(t *testing.T) {
	t.Parallel()
	kafka := rig.StartKafka(t, seed("ledger", "free"))
	// This namespace maps nothing, so without the rule it would pass any topic id unseen.
	const unmapped = `
clusters: { main: { bootstrap: %q } }
namespaces: { a: { policies: [p] } }
listeners: [{ $LISTEN_a }]
policies: { p: { mode: %s, ` + onIsolation + ` } }`
	for mode, outcome := range map[string]event.Outcome{"enforce": event.Refused, "audit": event.Audited} {
		g := rig.StartGateway(t, fmt.Sprintf(unmapped, kafka.Bootstrap(), mode))
		var refusal []*kerr.Error
		if outcome == event.Refused {
			refusal = append(refusal, kerr.TopicAuthorizationFailed)
		}
		rig.Ask[kmsg.Response](g.Dial("a"), &kmsg.MetadataRequest{Version: 12})
		for _, id := range [][16]byte{{}, kafka.TopicInfo("ledger").TopicID} {
			client := g.Dial("a")
			for range 2 { // a connection's first takes the control lane
				wantCodes(t, rig.Ask[kmsg.Response](client, fetchAt("ledger", id, 0)), refusal...)
				wantCodes(t, rig.Ask[kmsg.Response](client, fetchAt("free", [16]byte{}, 0)))
				wantViolation(t, g, outcome, kmsg.Fetch, "consume.isolation", "ledger")
			}
			wantCodes(t, rig.Ask[kmsg.Response](client, fetchAt("ledger", id, readCommitted)))
		}
	}
}

func TestABorrowerReadsAtTheOwnersLevel(t *testing.T) {
	t.Parallel()
	kafka := rig.StartKafka(t, seed("a-ledger"))
	g := rig.StartGateway(t, fmt.Sprintf(`
clusters: { main: { bootstrap: %q, patterns: { topic: "{tenant}-{topic}" } } }
namespaces:
  a: { tenant: a, policies: [p], shares: { ledger: { with: [b] } } }
  b: { tenant: b, borrows: { theirs: { from: a, topic: ledger } } }
listeners: [{ $LISTEN_b, namespace: b }]
policies: { p: { %s } }`, kafka.Bootstrap(), onIsolation))
	wantCodes(t, rig.Ask[kmsg.Response](g.Dial("b"), fetchAt("theirs", [16]byte{}, 0)), kerr.TopicAuthorizationFailed)
	wantCodes(t, rig.Ask[kmsg.Response](g.Dial("b"), fetchAt("theirs", [16]byte{}, readCommitted)))
}

func TestAFetchSessionIsNoWayRoundTheRules(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		before, after string
		opensAt       int8
	}{
		"the level changes":            {onIsolation, onIsolation, readCommitted},
		"a rule on isolation is added": {houseStyle, onIsolation, 0},
		"a rule on clients is added":   {houseStyle, `clients: { id: { prefix: app- } }`, 0},
	} {
		t.Run(name, func(t *testing.T) {
			s := overKafka(t, setting{policy: c.before}, seed("a.dev.ledger"))
			client, request := s.Dial("a"), fetchAt("ledger", [16]byte{}, c.opensAt)
			request.SessionEpoch = 0
			request.SessionID = rig.Ask[*kmsg.FetchResponse](client, request).SessionID
			request.Topics, request.SessionEpoch = nil, 1
			wantCodes(t, rig.Ask[kmsg.Response](client, request))
			if c.after != c.before {
				testkit.Must(t, s.Reload(s.Parse(setting{policy: c.after}.on(s.kafka.Bootstrap()))))
			}
			request.IsolationLevel, request.SessionEpoch = 0, 2
			wantCodes(t, rig.Ask[kmsg.Response](client, request), kerr.FetchSessionIDNotFound)
		})
	}
}
