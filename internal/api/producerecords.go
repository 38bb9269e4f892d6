package api

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/topicwarden/topicwarden/internal/batch"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/policy"
)

// An audited partitioner needs a topic's partition count as an enforced one does, but must not hold a write up for
// long or fail it. Without a count that can be trusted it judges nothing.
const (
	// auditLookupTime is how long one request waits for such look-ups in all.
	auditLookupTime = time.Second
	// auditBackoff is how long a namespace makes none after one has failed.
	auditBackoff = 10 * time.Second
	// A topic gets auditLookupBurst of them at once, and then one a second.
	auditLookupBurst = 10

	rulePartitioner = "produce.partitioner"
)

// recordJudge holds one request's records to the produce rules, on either lane.
type recordJudge struct {
	ctx  context.Context
	ns   *Namespace
	conn Conn
	work batch.Work

	session       *Session
	mayLookUp     bool      // schema ids; only the control lane does
	started       time.Time // when the first schemas were checked
	schemaLookups int

	lookedUp    string  // the physical name of the last topic that auditCounts was asked for
	counts      []int32 // and the answer
	lookupsTook time.Duration
}

func (s *Session) newRecordJudge(ctx context.Context, ns *Namespace, acks int16, size int) recordJudge {
	return recordJudge{ctx: ctx, ns: ns, conn: s.conn, session: s, work: ns.workers.NewWork(ctx, s.conn, acks, size)}
}

// check is batch.Work.Check, except that counts may be nil or stale as far as audited rules go.
func (j *recordJudge) check(t *topic, partition int32, counts []int32, records []byte) (policy.Verdict, error) {
	if counts == nil && t.produceRules.NeedsPartitionCount() {
		counts = j.ns.cluster.PartitionCounts(t.physical)
		if counts == nil {
			counts = j.auditCounts(t)
		}
	}
	var verdict policy.Verdict
	var err error
	if t.produceRules.NeedsSchemas() {
		verdict, err = j.checkSchemas(t, partition, counts, records)
	} else {
		verdict, err = j.work.Check(t.produceRules, partition, counts, records)
	}
	if errors.Is(err, batch.ErrAbandoned) {
		return nil, event.Fail(event.ClientClosed, err)
	}
	if !slices.ContainsFunc(verdict, auditedPlacement) {
		return verdict, err
	}
	// The client may know of more partitions than this replica did.
	if fresh := j.auditCounts(t); fresh == nil || counts == nil || fresh[0] != counts[0] {
		verdict = slices.DeleteFunc(verdict, auditedPlacement)
	}
	return verdict, err
}

// auditedPlacement reports whether v breaks a partitioner rule in audit mode.
func auditedPlacement(v policy.Violation) bool { return v.Audit && v.Rule == rulePartitioner }

// auditCounts returns a topic's partition counts as of this request, or of the last second for a topic that has had
// its look-ups. It returns nil if the topic does not exist or the cluster cannot be asked.
func (j *recordJudge) auditCounts(t *topic) []int32 {
	if j.lookedUp == t.physical {
		return j.counts
	}
	j.lookedUp, j.counts = t.physical, nil
	start := time.Now()
	if start.UnixNano() < j.ns.auditResumes.Load() {
		return nil
	}
	_, mayAsk := t.auditLookups.reserve(1, 1, (auditLookupBurst-1)*time.Second, start)
	if mayAsk {
		exists, err := j.ns.topicExists(j.ctx, t.physical, auditLookupTime-j.lookupsTook)
		j.lookupsTook += time.Since(start)
		if err != nil && j.ctx.Err() == nil {
			j.ns.auditResumes.Store(time.Now().Add(auditBackoff).UnixNano())
			j.conn.AuditSkipped(err)
		}
		if !exists {
			return nil
		}
	}
	j.counts = j.ns.cluster.PartitionCounts(t.physical)
	return j.counts
}

// topicExists asks the cluster about a topic, which brings its cached partition counts up to date.
func (ns *Namespace) topicExists(ctx context.Context, physical string, timeout time.Duration) (exists bool, err error) {
	err = ns.lookup(ctx, timeout, func(ctx context.Context) error {
		existing, err := ns.cluster.Existing(ctx, []string{physical})
		exists = len(existing) > 0
		return err
	})
	return exists, err
}
