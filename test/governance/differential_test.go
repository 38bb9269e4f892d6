//go:build interop

package governance_test

import (
	"flag"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/internal/governance"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/harness"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

var (
	seeds    = flag.Uint64("seeds", 1, "how many random sequences TestBesideASeparateController runs")
	countsOn = flag.String("counts-on", "each", "who sets the default counts: controller, brokers, or each one of them")
)

const (
	sequenceLength = 100
	// No step of a sequence that Kafka accepts breaks these rules.
	looseRules = `partitions: { max: 12 }, replication_factor: { min: 1 }, configs: { retention.ms: { min: 1m } },
		rules: [{ on: topic, require: "topic.partitions * topic.replication_factor < 100 && topic.configs['preallocate'] == 'false'" }]`
	strictPlans = `brief: { config: { num.partitions: 2, retention.ms: 1h } }`
	strictRules = `naming: { style: lowercase }, partitions: { max: 6 }, replication_factor: { min: 2 },
		configs: { retention.ms: { max: 7d }, segment.bytes: { min: 2000000 }, cleanup.policy: { one_of: [delete, compact] } },
		plans: { assign: { planned: brief } },
		rules: [{ on: topic, require: "topic.configs['unclean.leader.election.enable'] != 'true'" },
			{ on: topic, require: "topic.partitions <= 3 || topic.configs['cleanup.policy'] == 'delete'" }]`
)

// A CreateTopics gets the controller's default counts. An auto-creation gets those that the broker's config sets, and
// the controller's for the rest. Only a separate controller shows the difference.
func TestBesideASeparateController(t *testing.T) {
	both := map[string]string{"num.partitions": "6", "default.replication.factor": "2"}
	options, known := map[string]harness.KafkaOptions{
		"each":       {Controller: map[string]string{"num.partitions": "6"}, Properties: map[string]string{"default.replication.factor": "2"}},
		"controller": {Controller: both},
		"brokers":    {Controller: map[string]string{}, Properties: both},
	}[*countsOn]
	if !known {
		t.Fatalf("-counts-on cannot be %q", *countsOn)
	}
	options.Brokers = 2
	bootstrap := harness.StartKafka(t, options).Bootstrap()

	t.Run("default counts are those of a direct request", func(t *testing.T) { defaultCountsAreThoseOfADirectRequest(t, bootstrap) })
	t.Run("a Streams group's default factor is judged", func(t *testing.T) { aStreamsGroupsDefaultFactorIsJudged(t, bootstrap) })
	for seed := range *seeds {
		steps := sequence(seed, sequenceLength)
		t.Run(fmt.Sprint("judging changes nothing, seed ", seed), func(t *testing.T) { judgingChangesNothing(t, bootstrap, steps) })
		t.Run(fmt.Sprint("two replicas leave nothing to report, seed ", seed), func(t *testing.T) { twoReplicasLeaveNothingToReport(t, bootstrap, steps) })
	}
}

// settle waits until every broker has heard of all that the controller has done, by way of one more change.
func (s *fixture) settle() {
	s.t.Helper()
	const marker = "marker"
	s.direct.create(topic(marker, 1, 1)) // after the first time it exists
	value := strconv.FormatInt(time.Now().UnixNano(), 10)
	testkit.Eventually(s.t, func() error { return kerr.ErrorForCode(s.direct.edit(marker, "flush.ms="+value).code) })
	for _, broker := range s.direct.client.DiscoveredBrokers() {
		testkit.Eventually(s.t, func() error {
			reply, err := (&kmsg.DescribeConfigsRequest{Resources: []kmsg.DescribeConfigsRequestResource{
				{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: marker, ConfigNames: []string{"flush.ms"}},
			}}).RequestWith(s.t.Context(), broker)
			if err == nil && (len(reply.Resources[0].Configs) == 0 || *reply.Resources[0].Configs[0].Value != value) {
				return fmt.Errorf("a broker still shows %+v", reply.Resources[0])
			}
			return err
		})
	}
}

// stored describes a topic as the brokers have it.
func (s *fixture) stored(name string) string {
	s.t.Helper()
	found, err := cluster.ReadTopics(s.t.Context(), s.direct.client, []string{s.prefix + name})
	testkit.Must(s.t, err)
	got := found[s.prefix+name]
	return fmt.Sprintf("%d partitions, %d replicas, %q", got.Partitions, got.ReplicationFactor, got.Configs)
}

// awaitAutoCreation asks for a topic until it exists.
func (a admin) awaitAutoCreation(name string) {
	a.t.Helper()
	testkit.Eventually(a.t, func() error { return kerr.ErrorForCode(a.ask(name).code) })
}

func defaultCountsAreThoseOfADirectRequest(t *testing.T, bootstrap string) {
	const brief = `brief: { config: { retention.ms: 1h } }`
	for _, with := range []setting{
		{policy: `partitions: { max: 12 }, replication_factor: { min: 1 }`},
		{namespace: `quotas: { partitions: 100 }`},
		{plans: brief, policy: `plans: { default: brief }`},
		{plans: brief, policy: `plans: { default: brief }, partitions: { max: 1 }, mode: audit`},
	} {
		s := newFixture(t, bootstrap, with)
		s.want(nil, s.create(topic("created", -1, -1)))
		s.want(nil, s.direct.create(topic(s.prefix+"created-directly", -1, -1)))
		s.awaitAutoCreation("asked")
		s.direct.awaitAutoCreation(s.prefix + "asked-directly")
		s.settle()
		for _, name := range []string{"created", "asked"} {
			if got, want := s.counts(name), s.counts(name+"-directly"); got != want {
				t.Errorf("%+v: %s has %+v, and directly %+v", with, name, got, want)
			}
		}
		if got := s.counts("asked"); got != (cluster.Counts{Partitions: 6, ReplicationFactor: 2}) {
			t.Errorf("%+v: an auto-created topic has %+v", with, got)
		}
	}
}

func (s *fixture) counts(name string) cluster.Counts {
	s.t.Helper()
	found, err := cluster.ReadTopics(s.t.Context(), s.direct.client, []string{s.prefix + name})
	testkit.Must(s.t, err)
	return cluster.Counts{Partitions: found[s.prefix+name].Partitions, ReplicationFactor: found[s.prefix+name].ReplicationFactor}
}

// The member sends no replication factor. A rule must judge the one that the topics then get, and no other.
func aStreamsGroupsDefaultFactorIsJudged(t *testing.T, bootstrap string) {
	join := func(policy string) (*fixture, answer) {
		s := newFixture(t, bootstrap, setting{policy: policy})
		s.want(nil, s.direct.create(topic(s.prefix+"source", 1, 1)))
		s.settle()
		return s, s.join(s.prefix+"app", "source", "", kmsg.TopicInfo{Topic: "app-changelog"})
	}
	factorOf := func(s *fixture, joined answer) int16 {
		s.want(nil, joined)
		s.wantStored("app-changelog", 1)
		s.settle()
		return s.counts("app-changelog").ReplicationFactor
	}
	want := factorOf(join(""))
	t.Logf("Kafka gives a replication factor of %d", want)
	if got := factorOf(join(fmt.Sprintf(`replication_factor: { min: %d, max: %[1]d }`, want))); got != want {
		t.Errorf("the replication factor is %d under a rule, and %d without", got, want)
	}
	s, joined := join(fmt.Sprintf(`replication_factor: { min: %d, max: %[1]d }`, 3-want))
	s.want(kerr.PolicyViolation, joined, "replication factor")
}

func judgingChangesNothing(t *testing.T, bootstrap string, steps []step) {
	control := newFixture(t, bootstrap, setting{}) // only its prefix is used
	fixtures := map[string]*fixture{
		"under unbroken rules": newFixture(t, bootstrap, setting{namespace: `quotas: { topics: 5, partitions: 50 }`, policy: looseRules}),
		"in audit mode":        newFixture(t, bootstrap, setting{plans: strictPlans, policy: strictRules + `, delete: deny, auto_create: deny, mode: audit`}),
	}
	direct, routes := newRoute(t, bootstrap, control.prefix), map[string]route{}
	for how, s := range fixtures {
		routes[how] = newRoute(t, s.address, "")
	}
	take := func(r route, step step) answer {
		got := r.take(step)
		if step.api != "ask" {
			return got
		}
		r.admins[step.age].awaitAutoCreation(r.prefix + step.name)
		return answer{}
	}
	accepted := map[string]int{}
	for i, step := range steps {
		want := take(direct, step)
		if want.code == 0 {
			accepted[step.api]++
		}
		for how, r := range routes {
			// A request that is wrong in two ways may be refused for either.
			if got := take(r, step); (got.code == 0) != (want.code == 0) || how == "in audit mode" && got.code != want.code {
				t.Errorf("step %d, %v: got %v %s, and %v directly", i, step, got, how, want)
			}
		}
		control.settle()
		for how, s := range fixtures {
			if got, want := s.stored(step.name), control.stored(step.name); got != want {
				t.Fatalf("step %d, %v: left %s %s, and %s directly", i, step, got, how, want)
			}
		}
	}
	wantVariety(t, accepted)
}

// wantVariety fails a sequence that says too little, because few kinds of request were ever accepted.
func wantVariety(t *testing.T, accepted map[string]int) {
	t.Logf("accepted: %v", accepted)
	if len(accepted) < 4 {
		t.Error("too few kinds of request were accepted")
	}
}

func twoReplicasLeaveNothingToReport(t *testing.T, bootstrap string, steps []step) {
	const quota = 8
	s := newFixture(t, bootstrap, setting{namespace: fmt.Sprintf(`quotas: { partitions: %d }`, quota), plans: strictPlans, policy: strictRules})
	replicas := []route{newRoute(t, s.address, ""), newRoute(t, rig.StartGateway(t, s.text).Address("team"), "")}
	namespaces := snapshot.Open((*snapshot.Sealed)(s.config)).Namespaces
	accepted := map[string]int{}
	for i, step := range steps {
		if replicas[i%2].take(step).code == 0 {
			accepted[step.api]++
		}
		if i%3 != 2 && i != len(steps)-1 { // most steps follow the last one at once, before the brokers have settled
			continue
		}
		s.settle()
		topics, err := governance.Audit(t.Context(), s.direct.client, namespaces, nil)
		testkit.Must(t, err)
		for _, found := range topics {
			if len(found.Violations) > 0 {
				t.Fatalf("after %v, audit reports %+v", steps[max(i-2, 0):i+1], found.Violations)
			}
		}
		counts, err := cluster.CountPartitions(t.Context(), s.direct.client)
		testkit.Must(t, err)
		if used := cluster.UsageOf(namespaces[0], counts); used.Partitions > quota {
			t.Fatalf("after %v, %+v are in use", steps[max(i-2, 0):i+1], used)
		}
	}
	wantVariety(t, accepted)
}
