package governance_test

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/topicwarden/topicwarden/test/internal/harness"
)

func rulesAreNotUndoneAfterCreation(t *testing.T, bootstrap string) {
	s := newFixture(t, bootstrap, setting{
		plans:  `safe: { config: { min.insync.replicas: 2, cleanup.policy: delete } }`,
		policy: `partitions: { max: 6 }, plans: { default: safe }`,
	})
	const safe, deleting = "min.insync.replicas=2", "cleanup.policy=delete"
	s.want(nil, s.create(topic("t", 3, 3)))
	for _, validateOnly := range []bool{true, false} {
		for _, edit := range []string{"min.insync.replicas=1", "cleanup.policy+=compact", "cleanup.policy-=delete"} {
			s.want(kerr.PolicyViolation, s.editAll(validateOnly, edits("t", "segment.ms=1000000", edit))["t"], "plan safe")
		}
		s.want(kerr.PolicyViolation, s.replace("t", validateOnly, deleting, "min.insync.replicas=1"), "plan safe")
		s.want(nil, s.replace("t", validateOnly, deleting, "min.insync.replicas"))
		s.want(kerr.PolicyViolation, s.grow("t", 12, validateOnly), "at most 6, not 12")
	}
	s.want(nil, s.editAll(true, edits("t", "segment.ms=2000000"))["t"])
	s.want(nil, s.grow("t", 6, true))
	s.want(nil, s.grow("t", 4, false))
	s.wantStored("t", 4, safe, deleting)
	s.want(nil, s.replace("t", false, safe, "retention.ms=5000"))
	s.wantStored("t", 4, safe, deleting, "retention.ms=5000")
}

func listEditsStartFromTheEffectiveValue(t *testing.T, bootstrap string) {
	s := newFixture(t, bootstrap, setting{policy: `configs: { cleanup.policy: { one_of: [delete, compact] } }`})
	s.want(nil, s.create(topic("t", 1, 1)))
	s.want(kerr.PolicyViolation, s.edit("t", "cleanup.policy+=compact"), `not "compact,delete"`)
	s.createDirectly("both", 1, "cleanup.policy=compact,delete")
	s.want(nil, s.edit("both", "cleanup.policy-=delete"))
	s.wantStored("both", 1, "cleanup.policy=compact")
}

func eachResourceOfAnAlterHasItsOwnAnswer(t *testing.T, bootstrap string) {
	s := newFixture(t, bootstrap, setting{policy: `configs: { retention.ms: { max: 7d } }, partitions: { max: 6 }`})
	s.createAll(false, topic("a", 1, 1), topic("b", 1, 1))
	got := s.editAll(false, edits("a", "retention.ms=-1"), edits("b", "retention.ms=5000"), edits("missing", "retention.ms=-1"))
	s.want(kerr.PolicyViolation, got["a"])
	s.want(nil, got["b"])
	s.want(kerr.UnknownTopicOrPartition, got["missing"])
	s.want(kerr.UnknownTopicOrPartition, s.grow("missing", 12, false))
	s.wantStored("b", 1, "retention.ms=5000")
	s.wantStored("a", 1)
}

func aLegacyTopicIsRepairedStepByStep(t *testing.T, bootstrap string) {
	s := newFixture(t, bootstrap, setting{policy: `naming: { style: lowercase }, partitions: { max: 2 },
		configs: { retention.ms: { max: 7d }, min.insync.replicas: { min: 2 } }`})
	s.createDirectly("Old", 3, "retention.ms=-1")
	s.want(nil, s.replace("Old", false, "retention.ms=-1", "min.insync.replicas=2"))
	s.want(nil, s.edit("Old", "retention.ms"))
	s.want(kerr.PolicyViolation, s.edit("Old", "retention.ms=-1"))
	s.want(kerr.PolicyViolation, s.grow("Old", 4, false))
	s.wantStored("Old", 3, "min.insync.replicas=2")
}

const eitherWideOrCompacted = `rules: [{ on: topic, require: "topic.partitions == 1 || topic.configs['cleanup.policy'] == 'delete'" }]`

// Brokers learn of a change a moment after it is acknowledged, and each of these steps is fine on the older state.
func changesInQuickSuccessionSeeEachOther(t *testing.T, bootstrap string) {
	s := newFixture(t, bootstrap, setting{policy: eitherWideOrCompacted})
	for i := range 10 {
		a, b := fmt.Sprint("a", i), fmt.Sprint("b", i)
		s.want(nil, s.create(topic(a, 1, 1)))
		s.want(nil, s.grow(a, 2, false))
		s.want(kerr.PolicyViolation, s.edit(a, "cleanup.policy=compact"))
		s.want(nil, s.create(topic(b, 1, 1)))
		s.want(nil, s.edit(b, "cleanup.policy=compact"))
		s.want(kerr.PolicyViolation, s.grow(b, 2, false))
	}
}

func concurrentChangesDoNotCombineIntoAViolation(t *testing.T, bootstrap string) {
	s := newFixture(t, bootstrap, setting{policy: eitherWideOrCompacted})
	other := admin{t, harness.Client(t, s.address)}
	for i := range 10 {
		name := fmt.Sprint("t", i)
		s.want(nil, s.create(topic(name, 1, 1)))
		var grown answer
		var growing sync.WaitGroup
		growing.Go(func() { grown = other.grow(name, 2, false) })
		compacted := s.edit(name, "cleanup.policy=compact")
		growing.Wait()
		if min(grown.code, compacted.code) != 0 || max(grown.code, compacted.code) != kerr.PolicyViolation.Code {
			t.Fatalf("want one to pass and one refused, got %v and %v", grown, compacted)
		}
	}
}

func aTopicOrKeyGivenTwiceIsRefused(t *testing.T, bootstrap string) {
	s := newFixture(t, bootstrap, setting{policy: `configs: { retention.ms: { max: 7d } }`})
	s.createDirectly("t", 1)
	s.want(kerr.InvalidRequest, s.editAll(false, edits("t", "retention.ms=5000"), edits("t", "segment.ms=1000000"))["t"])
	s.want(kerr.InvalidRequest, s.edit("t", "retention.ms=-1", "retention.ms=5000"))
	s.want(kerr.InvalidRequest, s.replace("t", false, "retention.ms=-1", "retention.ms=5000"))
	s.wantStored("t", 1)
}

func eachDecisionIsReportedOnce(t *testing.T, bootstrap string) {
	for mode, want := range map[string][]string{
		"enforce": {
			"topic_change applied CreateTopics", "override applied CreateTopics plans",
			"violation refused IncrementalAlterConfigs plan.retention.ms",
			"topic_change applied AlterConfigs", "topic_change applied CreatePartitions",
		},
		"audit": {
			"violation audited CreateTopics plan.retention.ms", "topic_change applied CreateTopics",
			"violation audited IncrementalAlterConfigs plan.retention.ms", "topic_change applied IncrementalAlterConfigs",
			"topic_change applied AlterConfigs", "topic_change applied CreatePartitions",
		},
	} {
		s := newFixture(t, bootstrap, setting{
			plans: `brief: { config: { retention.ms: 5s } }`, policy: `plans: { default: brief }, mode: ` + mode,
		})
		s.create(topic("t", 1, 1, "retention.ms=6000"))
		s.edit("t", "retention.ms=7000")
		s.replace("t", false, "retention.ms=5000")
		s.grow("t", 3, true)
		s.grow("t", 2, false)
		var got []string
		for _, d := range s.gateway.TakeDecisions() {
			got = append(got, strings.TrimSpace(fmt.Sprintln(d.Kind, d.Outcome, d.API, d.Rule)))
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %q", mode, got)
		}
	}
}

func auditModeChangesAndRefusesNothing(t *testing.T, bootstrap string) {
	s := newFixture(t, bootstrap, setting{
		plans:  `small: { config: { num.partitions: 1, segment.ms: 1h } }`,
		policy: `mode: audit, naming: { style: lowercase }, configs: { retention.ms: { max: 7d } }, plans: { default: small }, delete: deny`,
	})
	s.want(nil, s.create(topic("Bad", 2, 1)))
	s.want(nil, s.edit("Bad", "retention.ms=-1"))
	s.want(nil, s.grow("Bad", 3, false))
	s.wantStored("Bad", 3, "retention.ms=-1")
	s.want(nil, s.delete("Bad"))
}

func aPartitionerRulePinsThePartitionCount(t *testing.T, bootstrap string) {
	for allow, code := range map[string]*kerr.Error{"false": kerr.PolicyViolation, "true": nil} {
		s := newFixture(t, bootstrap, setting{policy: `produce: { partitioner: murmur2, allow_growth: ` + allow + ` }`})
		s.want(nil, s.create(topic("t", 2, 1)))
		s.want(code, s.grow("t", 3, false))
	}
}

func deleteDenyKeepsTopicsAndRecords(t *testing.T, bootstrap string) {
	s := newFixture(t, bootstrap, setting{policy: `delete: deny, except: [scratch]`})
	s.createDirectly("kept", 1)
	s.createDirectly("scratch", 1)
	if err := s.produce("kept"); err != nil {
		t.Fatal(err)
	}
	s.want(kerr.PolicyViolation, s.truncate("kept"))
	s.want(kerr.PolicyViolation, s.delete("kept"), "must not be deleted")
	s.want(nil, s.delete("scratch"))
	s.wantStored("kept", 1)
}

func reassignmentKeepsTheReplicationFactorInBounds(t *testing.T, bootstrap string) {
	const bound = `replication_factor: { min: 2 }`
	mapped := newFixture(t, bootstrap, setting{policy: bound})
	mapped.createDirectly("t", 2)
	mapped.want(kerr.ClusterAuthorizationFailed, mapped.reassign("t", 0, 1, 2))

	s, name := newFixture(t, bootstrap, setting{policy: bound, unmapped: true}), mapped.prefix+"t"
	s.want(kerr.PolicyViolation, s.reassign(name, 1, 1), "at least 2, not 1")
	s.want(nil, s.reassign(name, 1, 1, 2))
	s.want(kerr.NoReassignmentInProgress, s.reassign(name, 0))
}

func TestASubtractionWithASpaceRemovesNothing(t *testing.T) {
	s := newFixture(t, fakeCluster(t).Bootstrap(), setting{policy: `configs: { retention.ms: { min: 1m } }`})
	s.createDirectly("t", 1, "cleanup.policy=compact,delete")
	s.want(nil, s.edit("t", "cleanup.policy-= delete"))
	s.wantStored("t", 1, "cleanup.policy=compact,delete")
}
