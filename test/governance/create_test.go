package governance_test

import (
	"errors"
	"regexp"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"

	"github.com/topicwarden/topicwarden/config"
	"github.com/topicwarden/topicwarden/test/internal/harness"
)

func autoCreationCannotSkipTheRules(t *testing.T, bootstrap string) {
	s := newFixture(t, bootstrap, setting{
		plans:  `small: { config: { num.partitions: 2, retention.ms: 1h } }`,
		policy: `naming: { style: lowercase }, partitions: { max: 6 }, plans: { assign: { "planned*": small } }`,
	})
	// Metadata v1 has no flag, and a broker takes that as permission to create.
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(3, 1)
	old := admin{t, harness.Client(t, s.address, kgo.MaxVersions(versions))}
	for _, a := range []admin{s.admin, old} {
		s.want(kerr.InvalidTopicException, a.ask("BAD_name"))
		s.want(kerr.UnknownTopicOrPartition, a.ask("twelve-partitions"))
	}
	if err := s.produce("BAD_name"); !errors.Is(err, kerr.InvalidTopicException) {
		t.Errorf("producing: %v", err)
	}
	old.ask("planned")
	s.wantStored("planned", 2, "retention.ms=3600000")
	s.wantAbsent("BAD_name")
	s.wantAbsent("twelve-partitions")
}

func autoCreateDenyCreatesNothing(t *testing.T, bootstrap string) {
	s := newFixture(t, bootstrap, setting{policy: `auto_create: deny`})
	s.want(kerr.UnknownTopicOrPartition, s.ask("orders"))
	s.wantAbsent("orders")
	s.want(nil, s.create(topic("orders", 1, 1)))
}

func aFrameworksTopicsAreCreatedAsItAsks(t *testing.T, bootstrap string) {
	s := newFixture(t, bootstrap, setting{
		namespace: `frameworks: [streams, connect]`,
		plans:     `small: { config: { num.partitions: 2, cleanup.policy: delete } }`,
		policy:    `naming: { style: dot.case }, configs: { retention.ms: { max: 7d } }, plans: { default: small }, delete: deny`,
	})
	own := []string{"retention.ms=-1", "cleanup.policy=compact,delete"}
	for _, name := range []string{"app-KSTREAM-AGGREGATE-STATE-STORE-0000000003-changelog", "connect-offsets"} {
		s.want(nil, s.create(topic(name, 5, 1, own...)))
		s.wantStored(name, 5, own...)
	}
	s.want(kerr.PolicyViolation, s.create(topic("ordinary", 2, 1, own...)), "at most 7d", "-1 (unlimited)")
}

func eachTopicOfARequestHasItsOwnAnswer(t *testing.T, bootstrap string) {
	s := newFixture(t, bootstrap, setting{policy: `naming: { style: lowercase }`})
	s.createDirectly("Old", 1)
	for _, validateOnly := range []bool{true, false} {
		s.wantAbsent("good")
		got := s.createAll(validateOnly, topic("good", 1, 1), topic("Bad", 1, 1), topic("Old", 1, 1))
		s.want(nil, got[0])
		s.want(kerr.PolicyViolation, got[1], `policy p: topic name "Bad" must be lowercase; try "bad"`)
		s.want(kerr.TopicAlreadyExists, got[2])
	}
	s.wantStored("good", 1)
	s.wantAbsent("Bad")
}

func defaultsAndAssignmentsAreJudged(t *testing.T, bootstrap string) {
	s := newFixture(t, bootstrap, setting{
		plans:  `small: { config: { num.partitions: 4 } }`,
		policy: `partitions: { max: 6 }, replication_factor: { min: 2 }, plans: { assign: { "planned*": small } }`,
	})
	s.want(kerr.PolicyViolation, s.create(topic("t", -1, -1)), "at most 6, not 12")
	s.want(kerr.PolicyViolation, s.create(assigned("t", 20, 1, 2)), "at most 6, not 20")
	s.want(kerr.PolicyViolation, s.create(assigned("t", 2, 1)), "at least 2, not 1")
	s.want(kerr.PolicyViolation, s.create(assigned("planned", 2, 1, 2)), "plan small")
	s.want(nil, s.create(assigned("t", 2, 1, 2)))
	s.want(nil, s.create(topic("planned", -1, -1)))
	s.wantStored("t", 2)
	s.wantStored("planned", 4)
}

func onConflictDecidesWhatIsStored(t *testing.T, bootstrap string) {
	const planned, other = "retention.ms=6000", "retention.ms=7000"
	for mode, stored := range map[string]string{"override": planned, "reject": "", "keep": other} {
		s := newFixture(t, bootstrap, setting{
			plans:  `silver: { config: { retention.ms: "6000" } }`,
			policy: `plans: { default: silver, on_conflict: ` + mode + ` }`,
		})
		got := s.createAll(false, topic("unset", 1, 1), topic("equal", 1, 1, planned), topic("different", 1, 1, other))
		s.wantStored("unset", 1, planned)
		s.wantStored("equal", 1, planned)
		if stored == "" {
			s.want(kerr.PolicyViolation, got[2], "plan silver")
			s.wantAbsent("different")
		} else {
			s.wantStored("different", 1, stored)
		}
		later := kerr.PolicyViolation
		if mode == "keep" {
			later = nil
		}
		s.want(later, s.edit("equal", other))
	}
}

func TestAMisspeltPlanFailsAtLoad(t *testing.T) {
	_, err := config.Parse([]byte(`clusters: { main: { bootstrap: "127.0.0.1:9092" } }
listeners: [{ address: "127.0.0.1:9192" }]
plans: { gold: { config: { retention.ms: 1h } } }
policies: { p: { plans: { default: glod } } }
`), t.TempDir())
	if err == nil || !regexp.MustCompile(`4:36: .*glod.*gold`).MatchString(err.Error()) {
		t.Fatalf("got %v", err)
	}
}

func theWholeLogicalNameIsMatched(t *testing.T, bootstrap string) {
	for range 2 { // two tenants
		s := newFixture(t, bootstrap, setting{policy: `naming: { pattern: '[a-z]+\.v[0-9]+|tmp' }`})
		for _, name := range []string{"orders.v1", "tmp"} {
			s.want(nil, s.create(topic(name, 1, 1)))
		}
		for _, name := range []string{"Xorders.v1", "orders.v1-x", "xtmp"} {
			s.want(kerr.PolicyViolation, s.create(topic(name, 1, 1)), `"`+name+`"`)
		}
	}
}

func TestAPlanThatTheBrokerRefusesAtAutoCreationIsReported(t *testing.T) {
	kafka := fakeCluster(t)
	s := newFixture(t, kafka.Bootstrap(), setting{plans: `slip: { config: { retension.ms: 1 } }`, policy: `plans: { default: slip }`})
	kafka.ControlKey(int16(kmsg.CreateTopics), func(request kmsg.Request) (kmsg.Response, error, bool) {
		kafka.KeepControl()
		asked := request.(*kmsg.CreateTopicsRequest)
		reply := asked.ResponseKind().(*kmsg.CreateTopicsResponse)
		reply.Topics = []kmsg.CreateTopicsResponseTopic{{
			Topic: asked.Topics[0].Topic, ErrorCode: kerr.InvalidConfig.Code, ErrorMessage: kmsg.StringPtr("unknown retension.ms"),
		}}
		return reply, nil, !asked.ValidateOnly
	})
	s.want(kerr.UnknownTopicOrPartition, s.ask("orders"))
	if got := s.gateway.TakeDecisions(); len(got) != 1 || got[0].Rule != "plans" || !strings.Contains(got[0].Message, "unknown retension.ms") {
		t.Errorf("got %+v", got)
	}
}
