//go:build interop

package governance_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/event"
)

func (s *fixture) alterBroker(broker string, texts ...string) answer {
	return s.editAll(false, brokerEdits(broker, texts...))[broker]
}

func aBrokersDefaultsAreJudgedByTheTopicsThatFollowThem(t *testing.T, bootstrap string) {
	const day, week = "86400000", "604800000"
	const bounds = `topics: ["following*"], configs: { retention.ms: { max: 2d }, cleanup.policy: { one_of: [delete] } }`
	s := newFixture(t, bootstrap, setting{policy: bounds, unmapped: true})
	audited := newFixture(t, bootstrap, setting{policy: bounds + ", mode: audit", unmapped: true})
	defer audited.alterBroker(allBrokers, "log.retention.ms")
	try := func(broker string, texts ...string) answer {
		return s.editAll(true, brokerEdits(broker, texts...))[broker]
	}

	s.createDirectly("following-not", 1, "retention.ms=5000")
	for range 3 { // each step is fine on the defaults of a moment ago
		s.want(nil, s.alterBroker(allBrokers, "log.retention.ms=-1"))
		s.want(kerr.PolicyViolation, s.edit("following-not", "retention.ms"), "default of -1")
		s.want(kerr.PolicyViolation, s.createAll(true, topic("following", 1, 1))[0], "default of -1")
		s.want(nil, s.alterBroker(allBrokers, "log.retention.ms="+day))
		s.want(nil, s.createAll(true, topic("following", 1, 1))[0])
	}
	both := s.editAll(true, brokerEdits(allBrokers, "log.retention.ms=-1"), edits("following-not", "retention.ms"))
	s.want(nil, both["following-not"])
	s.want(kerr.PolicyViolation, both[allBrokers], `"following-not"`)

	s.createDirectly("following", 1)
	s.createDirectly("following-too", 1)
	for _, broker := range []string{allBrokers, "2"} {
		s.want(kerr.PolicyViolation, try(broker, "log.retention.ms=-1"), "on 2 of the topics", `topic "following" must be at most 2d`, "default of -1")
		s.want(kerr.PolicyViolation, try(broker, "log.cleanup.policy+=compact"), `"compact,delete"`)
		s.want(nil, try(broker, "log.retention.ms=5000", "log.segment.bytes=2000000"))
		s.want(nil, try(broker, "log.cleaner.threads=2"))
	}
	// Beneath a broker's own setting lies the shared one, and beneath that Kafka's week.
	s.want(nil, try("2", "log.retention.ms"))
	s.want(kerr.PolicyViolation, try(allBrokers, "log.retention.ms"), "default of "+week)
	replace := kmsg.NewPtrAlterConfigsRequest()
	replace.Resources = []kmsg.AlterConfigsRequestResource{{ResourceType: kmsg.ConfigResourceTypeBroker}}
	replaced := send[*kmsg.AlterConfigsResponse](s.admin, replace).Resources[0]
	s.want(kerr.PolicyViolation, answerOf(replaced.ErrorCode, replaced.ErrorMessage), "default of "+week)

	s.want(nil, audited.alterBroker(allBrokers, "log.retention.ms=-1"))
	got := audited.gateway.TakeDecisions()
	if len(got) != 2 || got[0].Outcome != event.Audited || got[0].Logical != "following" ||
		got[1].Message != "defaults for topics in the shared broker config altered: log.retention.ms" {
		t.Errorf("got %+v", got)
	}
}

func aSharedDefaultIsJudgedWithEachBrokersOwn(t *testing.T, bootstrap string) {
	s := newFixture(t, bootstrap, setting{unmapped: true, policy: `topics: [bounded],
		rules: [{ on: topic, require: "topic.configs['retention.ms'] != '-1' || topic.configs['retention.bytes'] != '-1'" }]`})
	s.createDirectly("bounded", 1)
	s.want(nil, s.alterBroker("2", "log.retention.bytes=-1"))
	s.want(nil, s.alterBroker(allBrokers, "log.retention.bytes=1000000000"))
	defer s.alterBroker(allBrokers, "log.retention.bytes")
	s.want(kerr.PolicyViolation, s.alterBroker(allBrokers, "log.retention.ms=-1"))
	s.want(nil, s.alterBroker("2", "log.retention.bytes"))
	s.want(nil, s.editAll(true, brokerEdits(allBrokers, "log.retention.ms=-1"))[allBrokers])
}
