package governance_test

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/test/internal/rig"
)

// denyDescribeConfigs makes kfake refuse DescribeConfigs, so that the gateway's look-ups fail.
func denyDescribeConfigs(c rig.Kafka) {
	c.ControlKey(kmsg.DescribeConfigs.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		c.KeepControl()
		resp := req.ResponseKind().(*kmsg.DescribeConfigsResponse)
		for _, r := range req.(*kmsg.DescribeConfigsRequest).Resources {
			resp.Resources = append(resp.Resources, kmsg.DescribeConfigsResponseResource{
				ResourceType: r.ResourceType, ResourceName: r.ResourceName, ErrorCode: kerr.ClusterAuthorizationFailed.Code,
			})
		}
		return resp, nil, true
	})
}

func TestADeniedLookUpIsNoPassExceptInAuditMode(t *testing.T) {
	for mode, code := range map[string]*kerr.Error{"enforce": kerr.RequestTimedOut, "audit": nil} {
		c := fakeCluster(t)
		s := newFixture(t, c.Bootstrap(), setting{policy: `configs: { retention.ms: { max: 7d } }, mode: ` + mode})
		s.createDirectly("t", 1)
		denyDescribeConfigs(c)
		s.want(code, s.create(topic("new", 1, 1)))
		s.want(code, s.edit("t", "retention.ms"))
		s.want(code, s.replace("t", false))
		s.want(code, s.grow("t", 2, false))
	}
}

// The cluster acknowledges each change and never shows it, as a broker that lags would for a moment.
func TestChangesCountBeforeTheBrokersShowThem(t *testing.T) {
	c := fakeCluster(t)
	c.ControlKey(kmsg.CreateTopics.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		c.KeepControl()
		create, resp := req.(*kmsg.CreateTopicsRequest), req.ResponseKind().(*kmsg.CreateTopicsResponse)
		for _, asked := range create.Topics {
			resp.Topics = append(resp.Topics, kmsg.CreateTopicsResponseTopic{Topic: asked.Topic})
		}
		return resp, nil, !create.ValidateOnly
	})
	s := newFixture(t, c.Bootstrap(), setting{namespace: `quotas: { topics: 1 }`, policy: `partitions: { max: 6 }`})
	s.want(nil, s.create(topic("a", 1, 1)))
	s.want(kerr.PolicyViolation, s.create(topic("b", 1, 1)), "quota on topics")
	s.want(kerr.PolicyViolation, s.grow("a", 7, false), "at most 6")
	s.want(kerr.TopicAlreadyExists, s.create(topic("a", 7, 1)))
}

func TestAStreamsGroupsTopicsCountBeforeTheBrokerHasCreatedThem(t *testing.T) {
	broker := rig.StartStub(t, 0, "team-source") // it accepts the member, and creates nothing
	client := rig.StartGateway(t, fmt.Sprintf(`
clusters: { main: { bootstrap: %q, patterns: { topic: "team-{topic}" } } }
listeners: [{ $LISTEN_team }]
namespaces: { team: { quotas: { topics: 2 } } }
`, broker.Address())).Dial("team")
	for i, want := range []int16{0, kerr.PolicyViolation.Code} {
		join := kmsg.NewPtrStreamsGroupHeartbeatRequest()
		join.Group = fmt.Sprint("app", i)
		join.Topology = &kmsg.StreamsGroupHeartbeatRequestTopology{Subtopologies: []kmsg.StreamsGroupHeartbeatRequestTopologySubtopology{{
			SourceTopics: []string{"source"}, StateChangelogTopics: []kmsg.TopicInfo{{Topic: join.Group + "-changelog"}},
		}}}
		if got := rig.Ask[*kmsg.StreamsGroupHeartbeatResponse](client, join).ErrorCode; got != want {
			t.Errorf("%s: got error %d, want %d", join.Group, got, want)
		}
	}
}

// Kafka answers a listing that is denied with no topics and no error.
func TestTopicsThatTheLoginCannotListAreNotTakenForNone(t *testing.T) {
	describe := func(prefix string) kfake.ACL {
		return kfake.ACL{
			Resource: kmsg.ACLResourceTypeTopic, Name: prefix, Pattern: kmsg.ACLResourcePatternTypePrefixed,
			Operation: kmsg.ACLOperationDescribe, Allow: true,
		}
	}
	for _, c := range []struct {
		acls   []kfake.ACL
		hidden string
	}{
		{[]kfake.ACL{describe("legacy")}, "team-b"},
		{[]kfake.ACL{describe("legacy"), describe("team-b")}, "team-*"},
		{[]kfake.ACL{describe("team-")}, "legacy"},
		{[]kfake.ACL{describe("team-"), describe("legacy")}, ""},
	} {
		fake := rig.StartKafka(t, kfake.EnableSASL(), kfake.EnableACLs(), kfake.SeedTopics(1, "team-a", "legacy"),
			kfake.Superuser("PLAIN", "root", "pw"), kfake.User("PLAIN", "gateway", "pw", c.acls...))
		gateway := rig.StartGateway(t, fmt.Sprintf(`
clusters:
  main: { bootstrap: %q, patterns: { topic: "team-{topic}" }, sasl: { mechanism: plain, username: gateway, password: pw } }
listeners: [{ $LISTEN_team }]
namespaces:
  team:
    quotas: { topics: 2 }
    aliases: { topics: { old: { name: legacy } } }
    upstream: { sasl: { mechanism: plain, username: root, password: pw } }
`, fake.Bootstrap()))
		s := &fixture{admin: admin{t, rig.Client(t, gateway.Address("team"), kgo.RequestRetries(0))}}
		if c.hidden == "" {
			s.want(kerr.PolicyViolation, s.create(topic("b", 1, 1)), "quota on topics")
			continue
		}
		s.want(kerr.RequestTimedOut, s.create(topic("b", 1, 1)))
		gateway.AwaitLog("needs Describe", c.hidden)
	}
}
