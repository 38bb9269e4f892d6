package governance_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/test/internal/harness"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

func anotherSpellingIsNoWayRound(t *testing.T, bootstrap string) {
	s := newFixture(t, bootstrap, setting{policy: `configs: { local.retention.ms: { min: 1d } }, rules: [
		{ require: "topic.configs['unclean.leader.election.enable'] != 'true'" },
		{ require: "topic.configs['cleanup.policy'] != 'compact'" },
		{ require: "topic.configs['retention.bytes'] != '-1'" }]`})
	good := []string{"unclean.leader.election.enable=False", "retention.bytes=+0100"}
	s.want(nil, s.create(topic("t", 1, 1, good...)))
	for _, configs := range [][]string{
		{"unclean.leader.election.enable=True"}, {"cleanup.policy= compact"}, {"cleanup.policy=compact,compact"},
		{"retention.bytes=-01"}, {"local.retention.ms=-02", "retention.ms=1000"},
	} {
		s.want(kerr.PolicyViolation, s.create(topic("new", 1, 1, append(good, configs...)...)))
		s.want(kerr.PolicyViolation, s.edit("t", configs...))
	}
	s.wantAbsent("new")
}

func anotherKeyIsNoWayRound(t *testing.T, bootstrap string) {
	s := newFixture(t, bootstrap, setting{policy: `configs: { segment.bytes: { min: 1MiB }, retention.ms: { max: 7d } }`})
	s.want(nil, s.create(topic("t", 1, 1, "segment.bytes=1048576")))
	for config, text := range map[string]string{
		"internal.segment.bytes=200": "not 200, which internal.segment.bytes=200 makes it",
		"cleanup.policy=":            `not -1 (unlimited), which cleanup.policy="" makes it`,
	} {
		s.want(kerr.PolicyViolation, s.create(topic("new", 1, 1, config)), text)
		s.want(kerr.PolicyViolation, s.edit("t", config), text)
	}
	s.want(kerr.PolicyViolation, s.edit("t", "cleanup.policy-=delete"))
	s.wantStored("t", 1, "segment.bytes=1048576")
}

func deleteRulesJudgeTopicsAndRecords(t *testing.T, bootstrap string) {
	s := newFixture(t, bootstrap, setting{policy: `rules: [
		{ on: delete, require: "principal == 'ci' || !topic.name.startsWith('ci')", message: only ci may },
		{ on: delete, require: "topic.configs['cleanup.policy'] == 'delete'", message: it holds state }]`})
	s.createDirectly("ci", 1)
	s.createDirectly("state", 1, "cleanup.policy=compact,delete")
	for name, message := range map[string]string{"ci": "only ci may", "state": "it holds state"} {
		s.want(kerr.PolicyViolation, s.truncate(name))
		s.want(kerr.PolicyViolation, s.delete(name), message)
		s.want(kerr.PolicyViolation, s.deleteByID(name), message)
	}
	s.want(kerr.UnknownTopicOrPartition, s.delete("missing"))
	s.want(nil, s.edit("state", "cleanup.policy=delete"))
	s.want(nil, s.truncate("state"))
	s.want(nil, s.deleteByID("state"))
	s.wantStored("ci", 1)
}

func (a admin) deleteByID(name string) answer {
	id := send[*kmsg.MetadataResponse](a, &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: &name}}}).Topics[0].TopicID
	req := kmsg.NewPtrDeleteTopicsRequest()
	req.Topics = []kmsg.DeleteTopicsRequestTopic{{TopicID: id}}
	got := send[*kmsg.DeleteTopicsResponse](a, req).Topics[0]
	return answerOf(got.ErrorCode, got.ErrorMessage)
}

func TestADeleteRuleThatCannotReadTheTopicRefusesOnlyIfEnforced(t *testing.T) {
	for mode, code := range map[string]*kerr.Error{"enforce": kerr.RequestTimedOut, "audit": nil} {
		c := fakeCluster(t)
		s := newFixture(t, c.Bootstrap(), setting{policy: `rules: [{ on: delete, require: "topic.partitions == 1" }], mode: ` + mode})
		s.createDirectly("t", 1)
		denyDescribeConfigs(c)
		s.want(code, s.delete("t"))
	}
}

func aPolicysFrameworksLiftThatPolicyAlone(t *testing.T, bootstrap string) {
	s := newFixture(t, bootstrap, setting{policy: `naming: { pattern: "[a-z]+" }, frameworks: [spring, quix, faust]`})
	both := strings.NewReplacer("[p]", "[p, size]", "policies: { p:", "policies: { size: { partitions: { max: 2 } }, p:")
	if err := s.gateway.Reload(s.gateway.Parse(both.Replace(s.text))); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"orders-retry-1000", "orders-dlt", "changelog__group--orders--default", "app-__assignor-__leader"} {
		s.want(kerr.PolicyViolation, s.create(topic(name, 3, 1)), "policy size")
		s.want(nil, s.create(topic(name, 2, 1)))
	}
	s.want(kerr.PolicyViolation, s.create(topic("orders-other", 2, 1)), "policy p")
}

func aBaselinedTopicMovesInSteps(t *testing.T, bootstrap string) {
	file := filepath.Join(t.TempDir(), "baseline.yaml")
	if err := os.WriteFile(file, []byte("version: 1\nnamespaces: { team: { old: [configs.retention.ms] } }\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	s := newFixture(t, bootstrap, setting{policy: `configs: { retention.ms: { max: 7s } }, baseline: "` + file + `"`})
	s.createDirectly("old", 1, "retention.ms=-1")
	s.want(nil, s.edit("old", "retention.ms=30000"))
	s.want(nil, s.edit("old", "retention.ms=14000"))
	s.want(kerr.PolicyViolation, s.edit("old", "retention.ms=30000"))
	s.wantStored("old", 1, "retention.ms=14000")
}

func TestADeleteRuleSeesAChangeThatAnotherReplicaHasUndone(t *testing.T) {
	const rule = `rules: [{ on: delete, require: "topic.configs['cleanup.policy'] == 'delete'" }]`
	s := newFixture(t, fakeCluster(t).Bootstrap(), setting{policy: rule})
	other := admin{t, harness.Client(t, rig.StartGateway(t, s.text).Address("team"))}
	s.createDirectly("state", 1, "cleanup.policy=compact")
	s.want(nil, s.edit("state", "cleanup.policy=delete"))
	s.want(nil, other.edit("state", "cleanup.policy=compact"))
	s.want(kerr.PolicyViolation, s.delete("state"))
}
