//go:build interop

package governance_test

import (
	"crypto/rand"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/harness"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

func TestOverKafka(t *testing.T) {
	kafka := harness.StartKafka(t, harness.KafkaOptions{Brokers: 3, Properties: map[string]string{
		"auto.create.topics.enable": "true", "num.partitions": "12", "default.replication.factor": "3", "min.insync.replicas": "1",
	}})
	runScenarios(t, kafka.Bootstrap())
	t.Run("rules read a value as Kafka does", func(t *testing.T) { rulesReadAValueAsKafkaDoes(t, kafka.Bootstrap()) })
	// kfake's answer to CreateTopics gives no config's source.
	t.Run("a new topic's plan is described as defaults", func(t *testing.T) { aNewTopicsPlanIsDescribedAsDefaults(t, kafka.Bootstrap()) })
	// kfake has no Streams groups, and does not keep a broker's own settings apart from the shared ones.
	t.Run("a broker's defaults are judged", func(t *testing.T) { aBrokersDefaultsAreJudgedByTheTopicsThatFollowThem(t, kafka.Bootstrap()) })
	t.Run("a shared default is judged with each broker's own", func(t *testing.T) { aSharedDefaultIsJudgedWithEachBrokersOwn(t, kafka.Bootstrap()) })
	t.Run("a Streams group's topics are judged", func(t *testing.T) { aStreamsGroupsTopicsAreJudged(t, kafka.Bootstrap()) })
	t.Run("a Streams group's topics count towards quotas", func(t *testing.T) { aStreamsGroupsTopicsCountTowardsQuotas(t, kafka.Bootstrap()) })
}

// Kafka describes a value as it has parsed it, except that of an internal key.
func rulesReadAValueAsKafkaDoes(t *testing.T, bootstrap string) {
	s := newFixture(t, bootstrap, setting{})
	spelt := []string{
		"preallocate=\x00True ", "segment.ms=+007", "flush.ms=٤２", "retention.ms=-01", "local.retention.bytes=-02",
		"cleanup.policy= compact , delete", "min.cleanable.dirty.ratio=.1e-3d", "internal.segment.bytes=200",
	}
	var read []string
	for key, value := range pairs(spelt) {
		read = append(read, key+"="+rule.Normal(key, value))
	}
	s.want(nil, s.create(topic("t", 1, 1, spelt...)))
	s.wantStored("t", 1, read...)
}

// join joins a Streams group that repartitions source into app-repartition, joins that with other if there is one,
// and keeps a changelog.
func (s *fixture) join(group, source, other string, changelog kmsg.TopicInfo) answer {
	req := kmsg.NewPtrStreamsGroupHeartbeatRequest()
	req.Group, req.MemberID, req.ProcessID, req.RebalanceTimeoutMillis = group, rand.Text(), kmsg.StringPtr(rand.Text()), 30_000
	req.ActiveTasks, req.StandbyTasks, req.WarmupTasks = []kmsg.TaskIDs{}, []kmsg.TaskIDs{}, []kmsg.TaskIDs{}
	reader := kmsg.StreamsGroupHeartbeatRequestTopologySubtopology{
		SubtopologyID:           "1",
		RepartitionSourceTopics: []kmsg.TopicInfo{{Topic: "app-repartition"}},
		StateChangelogTopics:    []kmsg.TopicInfo{changelog},
	}
	if other != "" {
		reader.SourceTopics = []string{other}
		reader.CopartitionGroups = []kmsg.StreamsGroupHeartbeatRequestTopologySubtopologyCopartitionGroup{
			{SourceTopics: []int16{0}, RepartitionSourceTopics: []int16{0}},
		}
	}
	req.Topology = &kmsg.StreamsGroupHeartbeatRequestTopology{Subtopologies: []kmsg.StreamsGroupHeartbeatRequestTopologySubtopology{
		reader, {SubtopologyID: "0", SourceTopics: []string{source}, RepartitionSinkTopics: []string{"app-repartition"}},
	}}
	var got answer
	testkit.Eventually(s.t, func() error {
		// franz-go does not route this request, so the coordinator is found by hand.
		find := kmsg.NewPtrFindCoordinatorRequest()
		find.CoordinatorKeys = []string{group}
		coordinator := send[*kmsg.FindCoordinatorResponse](s.admin, find).Coordinators[0]
		if err := kerr.ErrorForCode(coordinator.ErrorCode); err != nil {
			return err
		}
		resp := rig.Ask[*kmsg.StreamsGroupHeartbeatResponse](rig.Dial(s.t, s.gateway.BrokerAddress("team", coordinator.NodeID)), req)
		got = answerOf(resp.ErrorCode, resp.ErrorMessage)
		if got.code == kerr.CoordinatorLoadInProgress.Code || got.code == kerr.NotCoordinator.Code {
			return kerr.ErrorForCode(got.code)
		}
		return nil
	})
	return got
}

func aStreamsGroupsTopicsAreJudged(t *testing.T, bootstrap string) {
	s := newFixture(t, bootstrap, setting{
		plans: `logs: { config: { segment.ms: 1h } }`,
		policy: `naming: { style: lowercase }, partitions: { max: 3 }, replication_factor: { min: 2 },
			configs: { retention.ms: { max: 7d } }, plans: { assign: { "*-changelog": logs } }`,
	})
	s.createDirectly("wide", 5)
	s.createDirectly("narrow", 2)
	changelog := kmsg.TopicInfo{Topic: "app-changelog", Configs: []kmsg.TopicInfoConfig{{Key: "cleanup.policy", Value: "compact"}}}
	forever := kmsg.TopicInfo{Topic: "app-changelog", Configs: []kmsg.TopicInfoConfig{{Key: "retention.ms", Value: "-1"}}}
	s.want(kerr.PolicyViolation, s.join("app", "narrow", "", kmsg.TopicInfo{Topic: "App-changelog"}), "must be lowercase")
	s.want(kerr.PolicyViolation, s.join("app", "narrow", "", kmsg.TopicInfo{Topic: "app-changelog", ReplicationFactor: 1}), "at least 2")
	s.want(kerr.PolicyViolation, s.join("app", "narrow", "", forever), "at most 7d")
	s.want(kerr.PolicyViolation, s.join("app", "wide", "", changelog), "at most 3, not 5")
	s.want(kerr.UnknownTopicOrPartition, s.join("app", "missing", "", changelog), "cannot be judged")
	s.wantAbsent("app-repartition")

	// Joined with the narrow topic, the wide one is repartitioned to two.
	s.want(nil, s.join("app", "wide", "narrow", changelog))
	s.wantStored("app-repartition", 2)
	s.wantStored("app-changelog", 2, "cleanup.policy=compact", "segment.ms=3600000")
	s.want(nil, s.join("app", "wide", "narrow", changelog))
	if got := s.changes("app-changelog", "app-repartition"); !slices.Equal(slices.Sorted(slices.Values(got)), []string{
		"StreamsGroupHeartbeat app-changelog created by the broker", "StreamsGroupHeartbeat app-repartition created by the broker",
	}) {
		t.Errorf("got %q", got)
	}

	// The broker takes no other topology than the first, which holds the old plan's values.
	if err := s.gateway.Reload(s.gateway.Parse(strings.Replace(s.text, "segment.ms: 1h", "segment.ms: 2h", 1))); err != nil {
		t.Fatal(err)
	}
	s.want(nil, s.join("app", "wide", "narrow", changelog))
	s.wantStored("app-changelog", 2, "cleanup.policy=compact", "segment.ms=3600000")
}

func aStreamsGroupsTopicsCountTowardsQuotas(t *testing.T, bootstrap string) {
	s := newFixture(t, bootstrap, setting{
		namespace: `frameworks: [streams], quotas: { partitions: 9 }`, policy: `naming: { style: dot.case }`,
	})
	s.createDirectly("wide", 3)
	s.createDirectly("narrow", 2)
	changelog := kmsg.TopicInfo{Topic: "app-changelog"}
	s.want(kerr.PolicyViolation, s.join("app", "wide", "", changelog), "would add 3 to the 8 in use")
	s.want(nil, s.join("app", "narrow", "", changelog))
	s.want(nil, s.join("app", "narrow", "", changelog))
	s.want(kerr.PolicyViolation, s.create(topic("more", 1, 1)), "the 9 in use")
	s.wantStored("app-changelog", 2)
}

func aNewTopicsPlanIsDescribedAsDefaults(t *testing.T, bootstrap string) {
	s := newFixture(t, bootstrap, setting{plans: briefPlan, policy: `plans: { default: brief, describe: as_default }`})
	create := kmsg.NewPtrCreateTopicsRequest()
	create.Topics = append(create.Topics, topic("t", 1, 1, "flush.ms=9000"))
	sources := map[string]kmsg.ConfigSource{}
	for _, c := range send[*kmsg.CreateTopicsResponse](s.admin, create).Topics[0].Configs {
		sources[c.Name] = kmsg.ConfigSource(c.Source)
	}
	if sources["retention.ms"] != kmsg.ConfigSourceDefaultConfig || sources["flush.ms"] != kmsg.ConfigSourceDynamicTopicConfig {
		t.Errorf("got %v", sources)
	}
}
