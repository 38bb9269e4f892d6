package store

import (
	"context"
	"fmt"
	"maps"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// ACLs are the ACLs of all namespaces on a cluster.
type ACLs struct {
	topic *topic
	state atomic.Pointer[aclState] // nil until the topic has been read to its end

	// These belong to the topic's goroutine.
	changes    map[snapshot.StoreKey]map[access.ACL]bool // read, and not yet in force
	unreadable map[string]unreadableRecord               // by key
	stale      bool                                      // state lacks something that has been read
}

// aclState is the ACL topic at one offset. It never changes.
type aclState struct {
	acls map[snapshot.StoreKey]*access.ACLs
	// problems has an error for each namespace with an unreadable record. The empty key stands for all.
	problems map[snapshot.StoreKey]error
}

type unreadableRecord struct {
	namespace snapshot.StoreKey
	err       error
}

func newACLs(c *cluster.Cluster, log zerolog.Logger) (a *ACLs, err error) {
	a = new(ACLs)
	a.topic, err = newTopic(topicSpec{
		name: c.Config().Store + ".acls", irreplaceable: true, checkGap: 10 * time.Second,
		configs: map[string]string{"cleanup.policy": "compact", "unclean.leader.election.enable": "false"},
	}, a, c, log)
	return a, err
}

func (a *ACLs) inherit(earlier *ACLs) {
	earlier.topic.mu.Lock()
	defer earlier.topic.mu.Unlock()
	a.topic.place, a.topic.published = earlier.topic.place, earlier.topic.published
	a.state.Store(earlier.state.Load())
}

// Of returns a namespace's ACLs as they were last read. It fails if they are not known, and otherwise does not allocate.
func (a *ACLs) Of(namespace snapshot.StoreKey) (*access.ACLs, error) {
	state := a.state.Load()
	if state == nil {
		return nil, fmt.Errorf("the store's topic %s: %w", a.topic.name, errNotRead)
	}
	for _, key := range [...]snapshot.StoreKey{namespace, ""} {
		if err := state.problems[key]; err != nil {
			return nil, err
		}
	}
	return state.acls[namespace], nil
}

// Loaded reports whether the topic has been read to its end once.
func (a *ACLs) Loaded() bool { return a.state.Load() != nil }

// AwaitLoaded waits until Loaded holds.
func (a *ACLs) AwaitLoaded(ctx context.Context) error { return a.topic.await(ctx, 0) }

// Health is nil while the topic is being followed and all its records can be read.
func (a *ACLs) Health() error {
	if state := a.state.Load(); state != nil {
		for _, err := range state.problems {
			return err
		}
	}
	return a.topic.health()
}

// CatchUp waits until the changes that any replica has answered so far are in force here.
func (a *ACLs) CatchUp(ctx context.Context) error { return a.topic.catchUp(ctx) }

// Add stores ACLs that a principal has made, and returns once they are in force here.
func (a *ACLs) Add(ctx context.Context, namespace snapshot.StoreKey, acls []access.ACL, by string) error {
	return a.write(ctx, namespace, acls, true, by)
}

// Remove takes ACLs out of the store, and returns once they are no longer in force here.
func (a *ACLs) Remove(ctx context.Context, namespace snapshot.StoreKey, acls []access.ACL) error {
	return a.write(ctx, namespace, acls, false, "")
}

func (a *ACLs) write(ctx context.Context, namespace snapshot.StoreKey, acls []access.ACL, present bool, by string) error {
	records := make([]*kgo.Record, len(acls))
	for i, acl := range acls {
		records[i] = encodeACL(namespace, acl, present, by)
	}
	return a.topic.write(ctx, records)
}

// inForce returns the ACLs of the last state, by namespace.
func (a *ACLs) inForce() map[snapshot.StoreKey]*access.ACLs {
	if state := a.state.Load(); state != nil {
		return state.acls
	}
	return nil
}

func (a *ACLs) restart() {
	a.changes, a.unreadable, a.stale = map[snapshot.StoreKey]map[access.ACL]bool{}, map[string]unreadableRecord{}, true
	for namespace, acls := range a.inForce() {
		for _, acl := range acls.Select(access.Everything()) {
			a.change(namespace, acl, false)
		}
	}
}

func (a *ACLs) add(record *kgo.Record) {
	a.stale = true
	delete(a.unreadable, string(record.Key))
	key, err := decodeACL(record)
	switch {
	case err == nil:
		a.change(key.Namespace, key.ACL, record.Value != nil)
	case record.Value != nil:
		a.unreadable[string(record.Key)] = unreadableRecord{key.Namespace, fmt.Errorf(
			"the record at offset %d of %s cannot be read: %w; to remove it, write a record with a null value and the key %q",
			record.Offset, a.topic.name, err, record.Key)}
	}
}

func (a *ACLs) change(namespace snapshot.StoreKey, acl access.ACL, present bool) {
	if a.changes[namespace] == nil {
		a.changes[namespace] = map[access.ACL]bool{}
	}
	a.changes[namespace][acl] = present
	if !present && !a.inForce()[namespace].Has(acl) {
		delete(a.changes[namespace], acl) // so that ACLs which came and went take no memory
	}
}

func (a *ACLs) publish() {
	if !a.stale {
		return
	}
	next := &aclState{acls: map[snapshot.StoreKey]*access.ACLs{}, problems: map[snapshot.StoreKey]error{}}
	maps.Copy(next.acls, a.inForce())
	for namespace, changes := range a.changes {
		next.acls[namespace] = next.acls[namespace].With(changes)
	}
	for _, record := range a.unreadable {
		next.problems[record.namespace] = record.err
	}
	before := a.state.Swap(next)
	for namespace, err := range next.problems {
		if before == nil || before.problems[namespace] == nil {
			a.topic.log.Error().Err(err).Str("patterns", string(namespace)).
				Msg("the namespace with these patterns, or with none given every one with access, is not served")
		}
	}
	clear(a.changes)
	a.stale = false
}
