//go:build interop

package governance_test

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/internal/event"
)

// setDefault changes the brokers' shared settings, and waits until each broker gives topics this retention.
func (s *scene) setDefault(through admin, edit, retention string) {
	s.t.Helper()
	s.want(nil, through.editAll(false, brokerEdits(allBrokers, edit))[allBrokers])
	for _, broker := range send[*kmsg.MetadataResponse](s.direct, kmsg.NewPtrMetadataRequest()).Brokers {
		node := fmt.Sprint(broker.NodeID)
		eventually(s.t, func() error {
			layer, err := cluster.ReadLayer(s.t.Context(), s.direct.client, node)
			if got := layer.TopicDefaults(layer.Set)["retention.ms"]; err == nil && got != retention {
				return fmt.Errorf("broker %s has %s", node, got)
			}
			return err
		})
	}
}

func aBrokersDefaultsAreJudgedByTheTopicsThatFollowThem(t *testing.T, bootstrap string) {
	const day, week = "86400000", "604800000"
	const bounds = `topics: ["following*"], configs: { retention.ms: { max: 2d }, cleanup.policy: { one_of: [delete] } }`
	s := newScene(t, bootstrap, setting{policy: bounds, unmapped: true})
	s.setDefault(s.admin, "log.retention.ms="+day, day)
	defer s.setDefault(s.direct, "log.retention.ms", week)
	try := func(broker string, texts ...string) answer {
		return s.editAll(true, brokerEdits(broker, texts...))[broker]
	}

	s.legacy("following-not", 1, "retention.ms=5000")
	s.want(nil, try(allBrokers, "log.retention.ms=-1"))
	both := s.editAll(true, brokerEdits(allBrokers, "log.retention.ms=-1"), edits("following-not", "retention.ms"))
	s.want(nil, both["following-not"])
	s.want(kerr.PolicyViolation, both[allBrokers], `"following-not"`)

	s.legacy("following", 1)
	for _, broker := range []string{allBrokers, "2"} {
		s.want(kerr.PolicyViolation, try(broker, "log.retention.ms=-1"), `topic "following" must be at most 2d`, "default of -1")
		s.want(kerr.PolicyViolation, try(broker, "log.cleanup.policy+=compact"), `"delete,compact"`)
		s.want(nil, try(broker, "log.retention.ms=5000", "log.segment.bytes=2000000"))
		s.want(nil, try(broker, "log.cleaner.threads=2"))
	}
	// Beneath a broker's own setting lies the shared one, and beneath that Kafka's week.
	s.want(nil, try("2", "log.retention.ms"))
	s.want(kerr.PolicyViolation, try(allBrokers, "log.retention.ms"), "default of "+week)
	replace := kmsg.NewPtrAlterConfigsRequest()
	replace.Resources = []kmsg.AlterConfigsRequestResource{{ResourceType: kmsg.ConfigResourceTypeBroker}}
	got := send[*kmsg.AlterConfigsResponse](s.admin, replace).Resources[0]
	s.want(kerr.PolicyViolation, answerOf(got.ErrorCode, got.ErrorMessage), "default of "+week)

	audited := newScene(t, bootstrap, setting{policy: bounds + ", mode: audit", unmapped: true})
	audited.setDefault(audited.admin, "log.retention.ms=-1", "-1")
	if got := audited.gateway.TakeDecisions(); len(got) != 1 || got[0].Outcome != event.Audited || got[0].Logical != "following" {
		t.Errorf("got %+v", got)
	}
}
