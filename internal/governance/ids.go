package governance

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/naming"
)

// ID is an existing group or transactional id as one namespace sees and judges it.
type ID struct {
	Audited
	Kind string `json:"kind"` // group or transactional_id
}

// idKind is what differs between auditing groups and auditing transactional ids.
type idKind struct {
	kind       naming.Kind
	name, noun string
	list       func(context.Context, *kgo.Client) ([]string, error)
	// denied reports whether the login may not describe an id. Any broker can tell, coordinator or not.
	denied func(ctx context.Context, broker *kgo.Broker, id string) (bool, error)
}

func groupKind() idKind {
	return idKind{naming.Group, resourceGroup, "groups", ListGroups, groupDenied}
}

// AuditIDs judges the group and transactional ids that some namespaces of one cluster see, and returns them all,
// compliant or not. It lists a kind of id only for the namespaces that have rules on it. Unless visibleOnly is set, it
// fails if the login may not describe all of a namespace's ids.
func AuditIDs(ctx context.Context, client *kgo.Client, namespaces []*snapshot.Namespace, visibleOnly bool) ([]ID, error) {
	var ids []ID
	for _, k := range []idKind{
		groupKind(),
		{naming.TransactionalID, "transactional_id", "transactional ids", listTransactionalIDs, transactionalIDDenied},
	} {
		ruled := slices.DeleteFunc(slices.Clone(namespaces), func(ns *snapshot.Namespace) bool { return !ns.JudgesIDs[k.kind] })
		if len(ruled) == 0 {
			continue
		}
		existing, err := k.list(ctx, client)
		if err != nil {
			return nil, fmt.Errorf("listing %s: %w", k.noun, err)
		}
		existing = slices.Compact(slices.Sorted(slices.Values(existing))) // two brokers list an id whose coordinator is moving
		for _, ns := range ruled {
			if !visibleOnly {
				if err := k.requireVisible(ctx, client, ns); err != nil {
					return nil, fmt.Errorf("namespace %s: %w", ns.Name, err)
				}
			}
			ids = append(ids, k.judge(ns, existing)...)
		}
	}
	return ids, nil
}

// judge returns the physical ids that a namespace sees, judged and sorted by logical name.
func (k idKind) judge(ns *snapshot.Namespace, physical []string) []ID {
	var ids []ID
	for _, a := range seenBy(ns, k.kind, physical) {
		untolerated, tolerated := ns.Judge.ExistingID(k.kind, a.judgedName)
		a.Violations, a.Tolerated = violations(untolerated), violations(tolerated)
		ids = append(ids, ID{a, k.name})
	}
	return ids
}

// requireVisible fails unless a listing shows all of the namespace's ids. A listing silently leaves out what the login
// may not describe, so it asks for a made-up id and for each alias, as cluster.RequireVisible does for topics.
func (k idKind) requireVisible(ctx context.Context, client *kgo.Client, ns *snapshot.Namespace) error {
	brokers := client.DiscoveredBrokers()
	if len(brokers) == 0 {
		return errors.New("the cluster lists no broker")
	}
	var lacking []string
	for id, standsFor := range cluster.Probes(ns.Mapper(k.kind)) {
		denied, err := k.denied(ctx, brokers[0], id)
		if err != nil {
			return fmt.Errorf("describing %s: %w", k.noun, err)
		}
		if denied {
			lacking = append(lacking, standsFor)
		}
	}
	if len(lacking) > 0 {
		return fmt.Errorf("the cluster's login needs Describe on the %s %q", k.noun, slices.Sorted(slices.Values(lacking)))
	}
	return nil
}

// ListGroups returns the physical ids of the groups that the login may describe.
func ListGroups(ctx context.Context, client *kgo.Client) ([]string, error) {
	states, err := listGroupStates(ctx, client)
	return slices.Sorted(maps.Keys(states)), err
}

// listGroupStates returns the state of each group, by its id.
func listGroupStates(ctx context.Context, client *kgo.Client) (map[string]string, error) {
	reply, err := kmsg.NewPtrListGroupsRequest().RequestWith(ctx, client)
	if err != nil {
		return nil, err
	}
	states := map[string]string{}
	for _, g := range reply.Groups {
		states[g.Group] = g.GroupState
	}
	return states, kerr.ErrorForCode(reply.ErrorCode)
}

func listTransactionalIDs(ctx context.Context, client *kgo.Client) (ids []string, err error) {
	reply, err := kmsg.NewPtrListTransactionsRequest().RequestWith(ctx, client)
	if err != nil {
		return nil, err
	}
	for _, t := range reply.TransactionStates {
		ids = append(ids, t.TransactionalID)
	}
	return ids, kerr.ErrorForCode(reply.ErrorCode)
}

func groupDenied(ctx context.Context, broker *kgo.Broker, id string) (bool, error) {
	reply, err := (&kmsg.DescribeGroupsRequest{Groups: []string{id}}).RequestWith(ctx, broker)
	return err == nil && len(reply.Groups) > 0 && reply.Groups[0].ErrorCode == kerr.GroupAuthorizationFailed.Code, err
}

func transactionalIDDenied(ctx context.Context, broker *kgo.Broker, id string) (bool, error) {
	reply, err := (&kmsg.DescribeTransactionsRequest{TransactionalIDs: []string{id}}).RequestWith(ctx, broker)
	return err == nil && len(reply.TransactionStates) > 0 &&
		reply.TransactionStates[0].ErrorCode == kerr.TransactionalIDAuthorizationFailed.Code, err
}
