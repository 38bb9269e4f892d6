package topicchange

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"

	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/policy"
)

// newTopicDefaults is what a new topic gets where its request and its plan say nothing. A count of zero and nil configs
// are not known, and the rules skip them.
type newTopicDefaults struct {
	counts          cluster.Counts
	configs         map[string]string
	zeroIsUnlimited bool
	// spelledOut is those counts that the request must state, because with -1 the controller would choose another.
	spelledOut cluster.Counts
}

// defaultsFor looks up as much of a new topic's defaults as a rule or a quota needs. A look-up that fails refuses the
// topic only if an enforced one needs it.
func (c *Creations) defaultsFor(t Topic, creation policy.Creation) (d newTopicDefaults, refusal *event.Refusal) {
	r := c.review
	if c.auto || r.judge.NeedsState(t.Judged) {
		broker, failure := r.brokerDefaults()
		if failure != nil && r.judge.Enforces(t.Judged) {
			return d, failure
		}
		d.configs, d.zeroIsUnlimited = broker.Configs, broker.ZeroIsUnlimited
		if c.auto {
			d.counts, d.spelledOut = broker.Explicit, broker.Explicit
		}
	}

	open := openCounts(creation, r.judge.Plan(t.Judged), d.counts)
	wanted, required := open.and(r.countsRead(t, false)), open.and(r.countsRead(t, true))
	if wanted == (whichCounts{}) {
		return d, nil
	}
	counts, guessed, refusal := r.controllerCounts()
	if refusal == nil && guessed && required.and(whichCounts{counts.Partitions == 0, counts.ReplicationFactor == 0}) != (whichCounts{}) {
		refusal = event.Refuse(kerr.PolicyViolation, fmt.Sprintf(
			"topic %q must state its partitions and replication factor, because the cluster does not tell its defaults", t.Logical))
	}
	if refusal == nil && required.replicationFactor && counts.ReplicationFactor == 0 {
		refusal = event.Refuse(kerr.InvalidReplicationFactor, "the cluster has fewer live brokers than its default replication factor")
	}
	if refusal != nil && required != (whichCounts{}) {
		return d, refusal
	}
	d.counts = wanted.fill(d.counts, counts)
	if guessed { // so that the topic gets what was judged
		d.spelledOut = required.fill(d.spelledOut, counts)
	}
	return d, nil
}

// whichCounts selects among a topic's two counts.
type whichCounts struct{ partitions, replicationFactor bool }

func (w whichCounts) and(other whichCounts) whichCounts {
	return whichCounts{w.partitions && other.partitions, w.replicationFactor && other.replicationFactor}
}

// fill returns counts, with the selected ones taken from source.
func (w whichCounts) fill(counts, source cluster.Counts) cluster.Counts {
	if w.partitions {
		counts.Partitions = source.Partitions
	}
	if w.replicationFactor {
		counts.ReplicationFactor = source.ReplicationFactor
	}
	return counts
}

// openCounts returns the counts that the request, an enforced plan and known all leave to the controller.
func openCounts(creation policy.Creation, plan policy.Plan, known cluster.Counts) whichCounts {
	return whichCounts{
		partitions:        creation.Partitions == -1 && known.Partitions == 0 && (plan.Audit || plan.Wanted.Partitions == -1),
		replicationFactor: creation.ReplicationFactor == -1 && known.ReplicationFactor == 0 && (plan.Audit || plan.Wanted.ReplicationFactor == -1),
	}
}

// countsRead returns the counts of a new topic that some rule or quota looks at.
func (r *Review) countsRead(t Topic, enforcedOnly bool) whichCounts {
	partitions, replicationFactor := r.judge.ReadsCounts(t.Judged, enforcedOnly)
	return whichCounts{partitions || r.judge.Limits().Partitions > 0, replicationFactor}
}

// controllerCounts returns what the controller gives for -1. If it will not tell, a broker's defaults are the guess.
func (r *Review) controllerCounts() (counts cluster.Counts, guessed bool, failure *event.Refusal) {
	if r.counts != nil {
		return *r.counts, r.countsGuessed, nil
	}
	failure = r.lookup(func(ctx context.Context) (err error) {
		counts, err = r.ns.cluster.ControllerCounts(ctx, r.ns.config)
		guessed = errors.Is(err, cluster.ErrCountsNotTold)
		if !guessed {
			return err
		}
		broker, brokerErr := r.ns.cluster.Defaults(ctx, r.ns.config)
		counts = broker.Counts
		if !broker.Partial && (counts.Partitions == 0 || counts.ReplicationFactor == 0) {
			return errors.Join(fmt.Errorf("the brokers do not report their default counts, and %w", err), brokerErr)
		}
		return nil
	})
	if failure == nil {
		r.counts, r.countsGuessed = &counts, guessed
	}
	return counts, guessed, failure
}

// withCounts returns the topic with these counts in place of -1, where they are not zero.
func withCounts(t policy.Topic, counts cluster.Counts) policy.Topic {
	if t.Partitions == -1 {
		t.Partitions = cmp.Or(counts.Partitions, -1)
	}
	if t.ReplicationFactor == -1 {
		t.ReplicationFactor = cmp.Or(counts.ReplicationFactor, -1)
	}
	return t
}
