//go:build chaos && linux

package chaos

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/topicwarden/topicwarden/test/internal/harness"
)

var (
	seed    = flag.Uint64("seed", 0, "of the order and targets of the faults; 0: the time")
	records = flag.Int("records", 1_000_000, "the least that are produced")
	faults  = flag.Int("faults", 50, "how many are caused")
)

func TestFaultsLoseNothing(t *testing.T) {
	seed := cmp.Or(*seed, uint64(time.Now().UnixNano()))
	t.Logf("seed %d", seed)
	s := &faultInjector{t: t, deployment: startDeployment(t), random: rand.New(rand.NewPCG(seed, 0))}
	defer s.restarting.Wait()

	// The rate spreads the records over the time that the faults take, which is about two seconds each.
	each := *records / (2 * len(namespaces()))
	enough := make(chan struct{})
	var workloads []*workload
	for _, namespace := range namespaces() {
		workloads = append(workloads, startWorkload(t, s.deployment, namespace, each / *faults / 2, each, enough))
	}
	awaitProgress := func() (written int) {
		var before [][]int
		for _, w := range workloads {
			before = append(before, w.progress())
		}
		for i, w := range workloads {
			w.awaitProgress(t, before[i])
			written += w.written()
		}
		return written
	}
	awaitProgress()

	caused := map[string]int{}
	for i, f := range s.plan(*faults) {
		start := time.Now()
		f.cause()
		caused[f.name]++
		written := awaitProgress()
		t.Logf("%d. %s: going again after %s, at %d records", i+1, f.name, time.Since(start).Round(100*time.Millisecond), written)
		time.Sleep(500 * time.Millisecond)
	}
	close(enough)
	s.awaitBrokers()
	t.Logf("faults: %v", caused)

	for _, w := range workloads {
		for _, p := range w.programs {
			p.finish(t)
		}
		w.producers.Wait()
		w.awaitCopied(t, s.kafka)
		for _, topic := range []string{"input", "output"} {
			found := w.check(t, s.kafka, topic)
			t.Logf("%s %s: %v records, %+v", w.namespace, topic, w.counts(), found)
			if found != (findings{}) || slices.Min(w.counts()[:len(w.acked)]) < each {
				t.Fail()
			}
		}
		t.Logf("%s: %d transactions", w.namespace, w.commits.Load())
	}

	s.deleteFirstRecord(workloads[0].namespace + ".input")
	found := workloads[0].check(t, s.kafka, "input")
	t.Logf("with one record deleted on purpose: %+v", found)
	if found != (findings{lost: 1}) {
		t.Error("the checker must find that loss, and nothing else")
	}
}

// faultInjector causes faults. Each is over when its method returns, except that a broker may still be starting.
type faultInjector struct {
	*deployment
	t          *testing.T
	random     *rand.Rand
	restarting sync.WaitGroup
}

type fault struct {
	name  string
	cause func()
}

// plan returns n faults, in shuffled rounds that have every kind of fault once. A broker is slow to come back, so it is in every third.
func (s *faultInjector) plan(n int) []fault {
	var plan []fault
	for round := 0; len(plan) < n; round++ {
		kinds := []fault{
			{"kill a gateway", s.killGateway},
			{"drain a gateway", s.drainGateway},
			{"reload", s.reload},
			{"move the leaders", s.moveLeaders},
			{"cut clients' frames", func() { s.cut(&s.clientSide) }},
			{"cut brokers' frames", func() { s.cut(&s.brokerSide) }},
		}
		if round%3 == 0 {
			kinds = append(kinds, fault{"kill a broker", s.killBroker})
		}
		s.random.Shuffle(len(kinds), func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })
		plan = append(plan, kinds...)
	}
	return plan[:n]
}

// busiest is the replica with most connections: ending one that clients have left would prove nothing.
func (s *faultInjector) busiest() *replica {
	return slices.MaxFunc(s.replicas[:], func(a, b *replica) int {
		return cmp.Compare(a.Metric(s.t, "topicwarden_connections"), b.Metric(s.t, "topicwarden_connections"))
	})
}

func (s *faultInjector) killGateway() {
	r := s.busiest()
	r.Kill()
	s.restart(r)
}

func (s *faultInjector) drainGateway() {
	r := s.busiest()
	if code := r.Stop(s.t).ExitCode; code != 0 {
		s.t.Errorf("a drained gateway's exit status is %d", code)
	}
	s.restart(r)
}

func (s *faultInjector) restart(r *replica) {
	if strings.Contains(r.Log(), "internal_error") {
		s.t.Errorf("a connection ended in an internal error:\n%s", r.Log())
	}
	r.Restart(s.t)
}

func (s *faultInjector) reload() {
	for _, r := range s.replicas {
		reloads := func() float64 { return r.Metric(s.t, "topicwarden_config_reloads_total", `result="success"`) }
		before := reloads()
		r.WriteConfig(s.t, r.nextConfig())
		r.Signal(s.t, syscall.SIGHUP)
		r.Await(s.t, func() error {
			if reloads() == before {
				return errors.New("it has not reloaded")
			}
			return nil
		})
	}
}

// killBroker keeps it down until the clients have had to find new leaders.
func (s *faultInjector) killBroker() {
	b := s.kafka.Brokers[s.random.IntN(brokers)]
	s.awaitBrokers()
	b.Kill()
	s.awaitPartitions("led by the dead broker", func(p kadm.PartitionDetail) bool { return p.Leader == int32(b.ID) })
	s.restarting.Go(func() { b.Restart(s.t) })
}

// moveLeaders hands every partition to another replica that is in sync.
func (s *faultInjector) moveLeaders() {
	var order kadm.AlterPartitionAssignmentsReq
	stuck := func(p kadm.PartitionDetail) bool { return p.Leader < 0 || len(p.ISR) < 2 }
	s.awaitPartitions("without a replica to move to", stuck).EachPartition(func(p kadm.PartitionDetail) {
		next := slices.IndexFunc(p.Replicas, func(id int32) bool { return id != p.Leader && slices.Contains(p.ISR, id) })
		order.Assign(p.Topic, p.Partition, slices.Concat(p.Replicas[next:], p.Replicas[:next]))
	})
	admin := s.kafka.Admin(s.t)
	defer admin.Close()
	harness.Eventually(s.t, func() error {
		altered, err := admin.AlterPartitionAssignments(s.t.Context(), order)
		return errors.Join(err, altered.Error())
	})
	s.awaitPartitions("not led by its new first replica", func(p kadm.PartitionDetail) bool {
		if p.Leader == order[p.Topic][p.Partition][0] {
			return false
		}
		_, _ = admin.ElectLeaders(s.t.Context(), kadm.ElectPreferredReplica, nil) // it is tried until it has worked
		return true
	})
}

func (s *faultInjector) cut(k *interrupter) {
	k.reads.Store(4)
	k.writes.Store(4)
	harness.Eventually(s.t, func() error {
		if k.reads.Load()+k.writes.Load() > 0 {
			return errors.New("there is no traffic to cut")
		}
		return nil
	})
}

func (s *faultInjector) awaitBrokers() {
	s.restarting.Wait()
	s.awaitPartitions("out of sync", func(p kadm.PartitionDetail) bool { return len(p.ISR) < brokers || p.Leader < 0 })
}

// awaitPartitions waits until none of the workloads' partitions is wrong.
func (s *faultInjector) awaitPartitions(what string, wrong func(kadm.PartitionDetail) bool) (topics kadm.TopicDetails) {
	admin := s.kafka.Admin(s.t)
	defer admin.Close()
	harness.Eventually(s.t, func() (err error) {
		topics, err = admin.ListTopics(s.t.Context())
		topics.EachPartition(func(p kadm.PartitionDetail) {
			if err == nil && wrong(p) {
				err = fmt.Errorf("%s-%d is %s", p.Topic, p.Partition, what)
			}
		})
		return err
	})
	return topics
}

func (s *faultInjector) deleteFirstRecord(topic string) {
	var offsets kadm.Offsets
	offsets.AddOffset(topic, 0, 1, -1)
	harness.Eventually(s.t, func() error {
		deleted, err := s.kafka.Admin(s.t).DeleteRecords(s.t.Context(), offsets)
		return errors.Join(err, deleted.Error())
	})
}
