package governance

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/registry"
	"github.com/topicwarden/topicwarden/naming"
)

// What a Step of Purge deletes.
const (
	resourceTopic   = "topic"
	resourceGroup   = "group"
	resourceSubject = "subject"
	resourceACL     = "acl"
)

const storeWriteTimeout = 30 * time.Second

// listTopics returns the deletions of the namespace's topics, each judged by its rules.
func (p *purger) listTopics(ctx context.Context) ([]Step, error) {
	if err := cluster.RequireVisible(ctx, p.client, p.ns); err != nil {
		return nil, err
	}
	existing, err := cluster.ListTopics(ctx, p.client)
	if err != nil {
		return nil, err
	}
	steps := p.owned(naming.Topic, withoutReserved(p.config, existing))
	var needState []string
	for _, step := range steps {
		if needed, _ := p.ns.Judge.DeleteNeedsState(step.topic.Name); needed && step.Status == Planned {
			needState = append(needState, step.Physical)
		}
	}
	states, err := readTopics(ctx, p.client, needState, p.options.Progress)
	if err != nil {
		return nil, err
	}
	for i, step := range steps {
		if step.Status == Planned {
			state := states[step.Physical]
			state.Name = step.topic.Name
			steps[i] = step.judged(p.ns.Judge.DeleteAs(state, p.options.Principal))
		}
	}
	return steps, nil
}

// listGroups returns the deletions of the namespace's groups, of every type. One that has members is Refused.
func (p *purger) listGroups(ctx context.Context) ([]Step, error) {
	states, err := listGroupStates(ctx, p.client)
	if err != nil {
		return nil, fmt.Errorf("listing groups: %w", err)
	}
	if err := groupKind().requireVisible(ctx, p.client, p.ns); err != nil {
		return nil, err
	}
	steps := p.owned(naming.Group, slices.Sorted(maps.Keys(states)))
	for i, step := range steps {
		state := states[step.Physical]
		if state == "" { // a listing has states from Kafka 2.6
			reply, err := (&kmsg.DescribeGroupsRequest{Groups: []string{step.Physical}}).RequestWith(ctx, p.client)
			if err != nil {
				return nil, fmt.Errorf("describing groups: %w", err)
			}
			for _, g := range reply.Groups {
				state = g.State
			}
		}
		if step.Status == Planned && state != "Empty" && state != "Dead" {
			steps[i].Status, steps[i].Reason = Refused, "it has members; stop them, or wait until their sessions time out"
		}
	}
	return steps, nil
}

func sendDeleteGroups(ctx context.Context, client *kgo.Client, steps []*Step, _ bool) (map[string]error, error) {
	req := kmsg.NewPtrDeleteGroupsRequest()
	for _, step := range steps {
		req.Groups = append(req.Groups, step.Physical)
	}
	resp, err := req.RequestWith(ctx, client)
	if err != nil {
		return nil, err
	}
	answers := map[string]error{}
	for _, g := range resp.Groups {
		answers[g.Group] = kerr.ErrorForCode(g.ErrorCode)
		if errors.Is(answers[g.Group], kerr.GroupIDNotFound) { // it has expired since it was listed
			answers[g.Group] = nil
		}
	}
	return answers, nil
}

// listSubjects returns the deletions of the namespace's subjects in the schema registry.
func (p *purger) listSubjects(ctx context.Context) (steps []Step, err error) {
	if p.registry == nil {
		return nil, nil
	}
	owned, err := p.registry.Owned(ctx, p.ns.Topics.Pattern())
	if err != nil {
		return nil, fmt.Errorf("listing the schema registry's subjects: %w", err)
	}
	subjects := registry.NewSubjects(p.config, p.ns)
	for _, physical := range owned {
		step := deletion(resourceSubject, physical, physical)
		if logical, seen := subjects.Logical(physical); seen {
			step.Logical = logical
			if subjects.IsLent(logical) {
				step.Status, step.Reason = Kept, keptForAlias
			}
		}
		steps = append(steps, step)
	}
	return steps, nil
}

func (p *purger) deleteSubjects(ctx context.Context, _ *kgo.Client, steps []*Step, _ bool) (map[string]error, error) {
	var subjects []string
	for _, step := range steps {
		subjects = append(subjects, step.Physical)
	}
	return p.registry.Delete(ctx, subjects)
}

// listACLs returns the deletions of the namespace's ACLs in the store. An ACL's text stands for its names.
func (p *purger) listACLs(context.Context) (steps []Step, err error) {
	if p.acls == nil {
		return nil, nil
	}
	stored, err := p.acls.Of(p.ns.StoreKey())
	if err != nil {
		return nil, err
	}
	for _, acl := range stored.Select(access.Everything()) {
		step := deletion(resourceACL, acl.String(), "")
		step.acl = acl
		steps = append(steps, step)
	}
	return steps, nil
}

// removeACLs gives one answer for all, since ACLs have no physical name.
func (p *purger) removeACLs(ctx context.Context, _ *kgo.Client, steps []*Step, _ bool) (map[string]error, error) {
	ctx, cancel := context.WithTimeout(ctx, storeWriteTimeout)
	defer cancel()
	var acls []access.ACL
	for _, step := range steps {
		acls = append(acls, step.acl)
	}
	return map[string]error{"": nil}, p.acls.Remove(ctx, p.ns.StoreKey(), acls)
}

// aclDeletion is the entry that a DeleteAcls through the gateway would leave.
func aclDeletion(acl access.ACL) event.Decision {
	return event.Decision{
		Kind: event.ACLChange, Outcome: event.Applied, API: kmsg.DeleteACLs.Name(),
		Resource: access.Word(acl.Type), Logical: acl.Name, Message: "deleted: " + acl.String(),
	}
}
