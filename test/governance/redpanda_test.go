package governance_test

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/topicwarden/topicwarden/test/internal/rig"
)

// These tests run on kfake, which stands in for Redpanda only by its cluster id.

func TestARetentionOfZeroIsUnlimitedOnRedpandaAlone(t *testing.T) {
	for id, code := range map[string]*kerr.Error{"redpanda.1234": kerr.PolicyViolation, "1234": nil} {
		c := rig.StartKafka(t, kfake.NumBrokers(3), kfake.ClusterID(id))
		s := newFixture(t, c.Bootstrap(), setting{policy: `configs: { retention.ms: { max: 7d } }`})
		s.createDirectly("old", 1)
		s.want(nil, s.create(topic("new", 1, 1, "retention.ms=1")))
		s.want(code, s.create(topic("zero", 1, 1, "retention.ms=0")))
		s.want(code, s.edit("old", "retention.ms=0"))
		s.want(code, s.replace("new", false, "retention.ms=0"))
	}
}

func TestTheReplicationFactorIsJudgedWhenSetAsAConfig(t *testing.T) {
	for _, with := range []setting{
		{policy: `replication_factor: { min: 3 }`},
		{policy: `rules: [{ require: "topic.replication_factor >= 3" }]`},
		{policy: `plans: { default: safe }`, plans: `safe: { config: { replication.factor: 3 } }`},
	} {
		s := newFixture(t, fakeCluster(t).Bootstrap(), with)
		s.createDirectly("t", 1)
		s.want(kerr.PolicyViolation, s.edit("t", "replication.factor=1"))
		s.want(kerr.PolicyViolation, s.replace("t", false, "replication.factor=+01"))
		s.want(kerr.InvalidConfig, s.edit("t", "replication.factor=65537"), "from 1 to 32767")
		if got := s.edit("t", "replication.factor=3"); got.code == kerr.PolicyViolation.Code { // the rest is the broker's affair
			t.Errorf("%s: got %v", with.policy, got)
		}
	}
}
