package api

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/internal/record"
	"github.com/topicwarden/topicwarden/internal/registry"
	"github.com/topicwarden/topicwarden/policy"
)

const (
	// maxSchemaLookups is how many ids one request has looked up. Those that are found are remembered, so a retry gets further.
	maxSchemaLookups = 32
	// maxRecentSchemas bounds schemaCheck.recent.
	maxRecentSchemas = 16
	// A namespace has schemaLookupRate look-ups a second, and may be a second ahead.
	schemaLookupRate = 50
	// auditAbsence is how long an id that was not found is taken to be absent by rules in audit mode, which must not slow
	// a producer down.
	auditAbsence = 10 * time.Second

	ruleSchema = "produce.schema"
)

var (
	// errUnknownSchemas sends a request from the data lane to the control lane.
	errUnknownSchemas = errors.New("schema ids must be looked up")
	// errRegistry is wrapped by the errors that leave a batch without a verdict.
	errRegistry = errors.New("the schema registry could not be asked")
)

// schemaCheck is the record.Registry of the topic whose records a connection is reading. It answers at once, because it
// is asked while a decompressor is held: an id that it does not know passes for now, and is kept for a look-up.
type schemaCheck struct {
	registry *registry.Client
	topic    string // physical

	recent  []record.SchemaID // the first registered ones in these records, which are then found without a lock
	unknown []record.SchemaID

	// absent are the ids that the current request has not found. Under audit, those of auditAbsence count too.
	absent  map[absentSchema]absence
	request uint64 // counts the connection's requests
	audited bool
}

type absentSchema struct {
	topic string
	id    record.SchemaID
}

type absence struct {
	request uint64
	at      time.Time
}

func (c *schemaCheck) Registered(id record.SchemaID) bool {
	if slices.Contains(c.recent, id) {
		return true
	}
	if c.registry.Knows(c.topic, id) {
		if len(c.recent) < maxRecentSchemas {
			c.recent = append(c.recent, id)
		}
		return true
	}
	if a, absent := c.absent[absentSchema{c.topic, id}]; absent && (a.request == c.request || c.audited && time.Since(a.at) < auditAbsence) {
		return false
	}
	if len(c.unknown) <= maxSchemaLookups && !slices.Contains(c.unknown, id) {
		c.unknown = append(c.unknown, id)
	}
	return true
}

// checkSchemas is batch.Work.Check for rules that need schemas. If an id turns out not to be registered, it reads the
// records again, for the first that has it.
func (j *recordJudge) checkSchemas(t *topic, partition int32, counts []int32, records []byte) (policy.Verdict, error) {
	if j.session.schemas == nil {
		j.session.schemas = &schemaCheck{absent: map[absentSchema]absence{}}
	}
	c, enforced := j.session.schemas, t.produceRules.Enforced().NeedsSchemas()
	if j.started.IsZero() {
		j.started = time.Now()
		c.request++
	}
	c.registry, c.topic, c.recent, c.audited = j.ns.registry, t.physical, c.recent[:0], !enforced
	j.work.Registry = c
	for {
		c.unknown = c.unknown[:0]
		verdict, err := j.work.Check(t.produceRules, partition, counts, records)
		auditPaused := !enforced && j.started.UnixNano() < j.ns.schemaAuditResumes.Load()
		if err != nil || len(c.unknown) == 0 || verdict.Refusal() != nil || auditPaused {
			return verdict, err
		}
		if !j.mayLookUp {
			return nil, errUnknownSchemas
		}
		allFound, err := j.lookUpSchemas(c, enforced)
		switch {
		case err != nil && enforced:
			return nil, fmt.Errorf("%w: %w", errRegistry, err)
		case err != nil:
			j.ns.schemaAuditResumes.Store(time.Now().Add(auditBackoff).UnixNano())
			j.conn.AuditSkipped(err)
			return verdict, nil
		case allFound:
			return verdict, nil
		}
	}
}

// lookUpSchemas asks about the unknown ids, up to the first that is not registered. It takes none of the namespace's
// turns for look-ups at the brokers, so a slow registry holds up no other request.
func (j *recordJudge) lookUpSchemas(c *schemaCheck, enforced bool) (allFound bool, err error) {
	timeout := auditLookupTime
	if enforced {
		timeout = cluster.LookupTimeout
	}
	ctx, cancel := context.WithDeadline(j.ctx, j.started.Add(timeout))
	defer cancel()
	for _, id := range c.unknown {
		ahead, placed := j.ns.schemaLookups.reserve(schemaLookupRate, 1, timeout, time.Now())
		if j.schemaLookups++; !placed || j.schemaLookups > maxSchemaLookups {
			return false, errors.New("the namespace's records hold too many schema ids that are not known")
		}
		select {
		case <-time.After(ahead - time.Second):
		case <-ctx.Done():
		}
		registered, err := c.registry.LookUp(ctx, c.topic, id)
		if err != nil {
			return false, err
		}
		if !registered {
			if len(c.absent) > maxSchemaLookups {
				clear(c.absent)
			}
			c.absent[absentSchema{c.topic, id}] = absence{c.request, time.Now()}
			return false, nil
		}
	}
	return true, nil
}
