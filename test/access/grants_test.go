package access

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

const readsOrders = `{ principals: ["{tenant}-app"], role: consumer, topics: [orders] }`

func TestADenialTellsNothingAboutTheTopicAndIsInTheTrail(t *testing.T) {
	t.Parallel()
	kafka := rig.StartKafka(t, kfake.SeedTopics(1, "a-orders", "a-secret"), kfake.AllowAutoTopicCreation())
	g := rig.StartGateway(t, settings(t, kafka.Bootstrap(), readsOrders))
	app := logIn(t, g, "a-app")
	wantTexts(t, "topics", listTopics(app), "orders")
	if decisions := g.TakeDecisions(); len(decisions) > 0 {
		t.Errorf("a listing reported %+v", decisions)
	}
	for _, topic := range []string{"orders", "secret", "missing", "not legal"} {
		wantCode(t, topic, write(app, topic), kerr.TopicAuthorizationFailed)
		d := g.TakeDecisions()
		if len(d) != 1 || d[0].Client.Principal != "a-app" || d[0].Rule != "access.write" || d[0].Logical != topic || d[0].Outcome != event.Refused {
			t.Errorf("%s: reported %+v", topic, d)
		}
	}
}

func TestAuditModeReportsDenialsAndRefusesOnlyTheACLCalls(t *testing.T) {
	t.Parallel()
	kafka := rig.StartKafka(t, kfake.SeedTopics(1, "a-orders", "a-secret"))
	g := rig.StartGateway(t, strings.Replace(settings(t, kafka.Bootstrap(), readsOrders), "access: {", "access: { mode: audit,", 1))
	app := logIn(t, g, "a-app")
	wantTexts(t, "topics", listTopics(app), "orders", "secret")
	wantCode(t, "write", write(app, "secret"), nil)
	rig.Ask[*kmsg.FetchResponse](app, rig.Fetch("secret", 100))
	rig.Ask[*kmsg.DeleteTopicsResponse](app, &kmsg.DeleteTopicsRequest{Version: 4, TopicNames: []string{"secret"}})
	wantCode(t, "an ACL", create(app, allow("a-app", kmsg.ACLOperationAll, "*")), kerr.ClusterAuthorizationFailed)
	var reported []string
	for _, d := range g.TakeDecisions() {
		reported = append(reported, d.Rule+" "+string(d.Outcome))
	}
	wantTexts(t, "reports", reported, " applied", "access.alter refused", "access.delete audited", "access.read audited", "access.write audited")
}

func TestAWithdrawnGrantEndsAnOpenFetchSession(t *testing.T) {
	t.Parallel()
	kafka := rig.StartKafka(t, kfake.SeedTopics(1, "a-orders"))
	config := settings(t, kafka.Bootstrap(), readsOrders)
	g := rig.StartGateway(t, config)
	app, admin := logIn(t, g, "a-app"), logIn(t, g, "a-admin")
	full := rig.Fetch("orders", 100)
	full.SessionEpoch = 0
	next := kmsg.NewPtrFetchRequest()
	next.Version, next.SessionID = full.Version, rig.Ask[*kmsg.FetchResponse](app, full).SessionID
	goOn := func() int16 {
		next.SessionEpoch = max(next.SessionEpoch, 0) + 1
		return rig.Ask[*kmsg.FetchResponse](app, next).ErrorCode
	}
	wantCode(t, "in the session", goOn(), nil)
	wantCode(t, "another's ACL", create(admin, allow("a-other", kmsg.ACLOperationRead, "orders")), nil)
	wantCode(t, "after another's ACL", goOn(), nil)

	if err := g.Reload(g.Parse(strings.Replace(config, "topics: [orders]", "topics: [other]", 1))); err != nil {
		t.Fatal(err)
	}
	wantCode(t, "after the reload", goOn(), kerr.FetchSessionIDNotFound)
	wantCode(t, "afresh", rig.Ask[*kmsg.FetchResponse](app, full).Topics[0].Partitions[0].ErrorCode, kerr.TopicAuthorizationFailed)
}

func TestAdministeringTheClusterNeedsTheAdminRole(t *testing.T) {
	t.Parallel()
	kafka := rig.StartKafka(t)
	for role, want := range map[string]*kerr.Error{"admin": nil, `owner, topics: ["*"]`: kerr.ClusterAuthorizationFailed} {
		g := rig.StartGateway(t, `
clusters: { main: { bootstrap: "`+kafka.Bootstrap()+`" } }
namespaces: { all: { access: { grants: [{ principals: [ANONYMOUS], role: `+role+` }] } } }
listeners: [{ $LISTEN_all }]`)
		c := g.Dial("all")
		wantCode(t, role+": quotas", rig.Ask[*kmsg.DescribeClientQuotasResponse](c, &kmsg.DescribeClientQuotasRequest{}).ErrorCode, want)
		alter := &kmsg.IncrementalAlterConfigsRequest{Resources: []kmsg.IncrementalAlterConfigsRequestResource{{ResourceType: kmsg.ConfigResourceTypeBroker}}}
		wantCode(t, role+": a broker", rig.Ask[*kmsg.IncrementalAlterConfigsResponse](c, alter).Resources[0].ErrorCode, want)
		if want == nil {
			refusal := rig.Ask[*kmsg.CreateACLsResponse](c, &kmsg.CreateACLsRequest{Version: 3, Creations: []kmsg.CreateACLsRequestCreation{allow("x", kmsg.ACLOperationRead, "t")}}).Results[0]
			if refusal.ErrorCode != kerr.SecurityDisabled.Code || !strings.Contains(*refusal.ErrorMessage, "store") {
				t.Errorf("an ACL without a store: %+v", refusal)
			}
		}
	}
}
