package governance_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

const allBrokers = ""

func brokerEdits(broker string, texts ...string) kmsg.IncrementalAlterConfigsRequestResource {
	resource := edits(broker, texts...)
	resource.ResourceType = kmsg.ConfigResourceTypeBroker
	return resource
}

func TestABrokersDefaultIsNotLiftedFromUnderATopic(t *testing.T) {
	for policy, codes := range map[string][2]*kerr.Error{
		`configs: { retention.ms: { max: 7d } }`:               {kerr.PolicyViolation, kerr.RequestTimedOut},
		`configs: { retention.ms: { max: 7d } }, mode: audit`:  {},
		`naming: { style: lowercase }, partitions: { max: 6 }`: {},
	} {
		c := fakeCluster(t)
		s := newFixture(t, c.Bootstrap(), setting{policy: policy, unmapped: true})
		s.createDirectly("t", 1)
		lift := brokerEdits(allBrokers, "log.retention.ms=-1")
		s.want(codes[0], s.editAll(true, lift)[allBrokers])
		denyDescribeConfigs(c)
		s.want(codes[1], s.editAll(true, lift)[allBrokers])
	}
}

func aGovernedDeadLetterTopicMustExist(t *testing.T, bootstrap string) {
	deadLetters := edits("group", "errors.deadletterqueue.topic.name=dlq.orders")
	deadLetters.ResourceType = kmsg.ConfigResourceTypeGroupConfig
	for _, with := range []setting{{policy: `partitions: { max: 6 }`}, {policy: `auto_create: deny`}, {namespace: `quotas: { topics: 5 }`}} {
		s := newFixture(t, bootstrap, with)
		s.want(kerr.PolicyViolation, s.editAll(true, deadLetters)["group"], `"dlq.orders" must be created before`)
		s.want(nil, s.create(topic("dlq.orders", 1, 1)))
		if got := s.editAll(true, deadLetters)["group"]; got.code == kerr.PolicyViolation.Code { // the rest is the broker's affair
			t.Errorf("%+v: got %v", with, got)
		}
	}
	s := newFixture(t, bootstrap, setting{policy: `partitions: { max: 6 }, mode: audit`})
	answer := s.editAll(true, deadLetters)["group"]
	if got := s.gateway.TakeDecisions(); answer.code == kerr.PolicyViolation.Code || len(got) != 1 || got[0].Outcome != event.Audited {
		t.Errorf("in audit mode: got %v and %+v", answer, got)
	}
}

// changes waits until some topics show in Metadata, and returns the topic changes that were reported.
func (s *fixture) changes(names ...string) (reported []string) {
	for _, name := range slices.Repeat(names, 2) {
		testkit.Eventually(s.t, func() error { return kerr.ErrorForCode(s.ask(name).code) })
	}
	for _, d := range s.gateway.TakeDecisions() {
		if d.Kind == event.TopicChange {
			reported = append(reported, fmt.Sprint(d.API, " ", d.Logical, " ", d.Message))
		}
	}
	return reported
}

func aTopicThatTheBrokerAutoCreatesIsReportedOnce(t *testing.T, bootstrap string) {
	s := newFixture(t, bootstrap, setting{policy: `naming: { style: lowercase }`})
	s.createDirectly("old", 1)
	if got := s.changes("old", "new"); !slices.Equal(got, []string{"Metadata new created by the broker"}) {
		t.Errorf("got %q", got)
	}
}

func TestATopicThatWasOnlyAskedForIsNotReportedAsAutoCreated(t *testing.T) {
	s := newFixture(t, rig.StartKafka(t, kfake.NumBrokers(3)).Bootstrap(), setting{})
	s.want(kerr.UnknownTopicOrPartition, s.ask("theirs"))
	s.want(kerr.UnknownTopicOrPartition, s.ask("ours"))
	s.createDirectly("theirs", 1)
	s.want(nil, s.create(topic("ours", 1, 1)))
	if got := s.changes("theirs", "ours"); !slices.Equal(got, []string{"CreateTopics ours created"}) {
		t.Errorf("got %q", got)
	}
}

// Metadata knows a new topic's leaders a moment before they can take a write, so the client is made to ask again.
func theReplyToAnAutoCreationNamesNoLeaderYet(t *testing.T, bootstrap string) {
	s := newFixture(t, bootstrap, setting{plans: `wide: { config: { num.partitions: 6 } }`, policy: `plans: { default: wide }`})
	request := &kmsg.MetadataRequest{Version: 12, AllowAutoTopicCreation: true, Topics: []kmsg.MetadataRequestTopic{{Topic: new("t")}}}
	got := rig.Ask[*kmsg.MetadataResponse](s.gateway.Dial("team"), request).Topics[0]
	if got.ErrorCode != kerr.LeaderNotAvailable.Code || len(got.Partitions) > 0 {
		t.Errorf("got %+v", got)
	}
	s.wantStored("t", 6)
	testkit.Must(t, s.produce("t"))
}

func TestTheBrokersOwnRefusalOfAnAutoCreationIsReported(t *testing.T) {
	c := fakeCluster(t)
	c.ControlKey(kmsg.CreateTopics.Int16(), func(req kmsg.Request) (kmsg.Response, error, bool) {
		c.KeepControl()
		create, resp := req.(*kmsg.CreateTopicsRequest), req.ResponseKind().(*kmsg.CreateTopicsResponse)
		resp.Topics = []kmsg.CreateTopicsResponseTopic{
			{Topic: create.Topics[0].Topic, ErrorCode: kerr.PolicyViolation.Code, ErrorMessage: new("not on Fridays")},
		}
		return resp, nil, !create.ValidateOnly
	})
	s := newFixture(t, c.Bootstrap(), setting{policy: `configs: { retention.ms: { min: 1m } }`})
	s.want(kerr.UnknownTopicOrPartition, s.ask("t"))
	if got := s.gateway.TakeDecisions(); len(got) != 1 || got[0].Rule != "broker.auto_create" || got[0].Logical != "t" {
		t.Errorf("got %+v", got)
	}
	s.gateway.AwaitLog("broker.auto_create", "POLICY_VIOLATION", "not on Fridays")
}
