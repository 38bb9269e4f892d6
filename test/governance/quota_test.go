package governance_test

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/topicwarden/topicwarden/test/internal/harness"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

func quotasAreExactUnderConcurrentCreates(t *testing.T, bootstrap string) {
	s := newFixture(t, bootstrap, setting{namespace: `quotas: { topics: 7 }, exempt: ["*"]`, policy: `delete: allow`})
	var created atomic.Int32
	var clients sync.WaitGroup
	for i := range 10 {
		a := admin{t, harness.Client(t, s.address)}
		clients.Go(func() {
			for _, got := range a.createAll(false, topic(fmt.Sprint("a", i), 1, 1), topic(fmt.Sprint("b", i), 1, 1)) {
				if got.code == 0 {
					created.Add(1)
				} else if got.code != kerr.PolicyViolation.Code {
					t.Errorf("got %v", got)
				}
			}
		})
	}
	clients.Wait()
	if created.Load() != 7 {
		t.Errorf("%d topics were created under a quota of 7", created.Load())
	}
	s.want(kerr.UnknownTopicOrPartition, s.ask("one-more"))
	s.wantAbsent("one-more")
}

func quotasCountGrowthAndFreeWhatIsDeleted(t *testing.T, bootstrap string) {
	s := newFixture(t, bootstrap, setting{namespace: `quotas: { partitions: 10 }`, policy: `delete: allow`})
	s.want(kerr.PolicyViolation, s.create(topic("a", -1, -1)), "would add 12")
	// What is only validated, or fails at the broker, takes nothing.
	s.want(nil, s.createAll(true, topic("dry", 10, 1))[0])
	s.want(kerr.InvalidReplicationFactor, s.create(topic("failing", 10, 9)))
	s.want(nil, s.create(topic("a", 4, 1)))
	s.want(nil, s.grow("a", 10, true))
	s.want(nil, s.grow("a", 8, false))
	s.want(kerr.TopicAlreadyExists, s.create(topic("a", 4, 1)))
	s.want(kerr.PolicyViolation, s.grow("a", 11, false), "would add 3 to the 8 in use")
	s.want(kerr.PolicyViolation, s.create(topic("b", 3, 1)))
	s.want(nil, s.delete("a"))
	s.want(nil, s.create(topic("b", 10, 1)))
	s.want(kerr.PolicyViolation, s.create(topic("a", 1, 1)))
}

func aReplicaCountsWhatAnotherHasAddedSinceItsOwnChange(t *testing.T, bootstrap string) {
	s := newFixture(t, bootstrap, setting{namespace: `quotas: { partitions: 20 }`})
	other := admin{t, harness.Client(t, rig.StartGateway(t, s.text).Address("team"))}
	s.want(nil, s.create(topic("a", 1, 1)))
	s.want(nil, other.grow("a", 20, false))
	s.want(kerr.PolicyViolation, s.create(topic("b", 19, 1)), "the 20 in use")

	// Nor does its own deletion hide a topic that the other has created again.
	s.want(nil, s.delete("a"))
	s.want(nil, other.create(topic("a", 20, 1)))
	s.want(kerr.PolicyViolation, s.create(topic("b", 1, 1)), "the 20 in use")
}
