package api

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/event"
)

// maxACLFilters bounds the filters of one DeleteAcls, each of which is held against all of the namespace's ACLs.
const maxACLFilters = 1000

// aclAPIs are answered from the store in a namespace that has access settings. Otherwise they are an operator's.
func aclAPIs() []row {
	rows := []row{
		{key: kmsg.DescribeACLs, underAccess: handle(describeACLs)},
		{key: kmsg.CreateACLs, underAccess: handle(createACLs), replyLists: map[string]string{"Creations": "Results"}},
		{key: kmsg.DeleteACLs, underAccess: handle(deleteACLs), replyLists: map[string]string{"Filters": "Results"}},
	}
	for i := range rows {
		r := &rows[i]
		r.max, r.audience, r.note = 3, operators, "With `access`, the namespace's own ACLs"
		r.deniedCode = kerr.SecurityDisabled.Code // which admin tools take for "no ACLs here"
	}
	return rows
}

// permitACLCall is enforced in audit mode too, or anyone could give itself rights for the day when that ends.
func (x *exchange) permitACLCall(operation access.Operation) *event.Refusal {
	return x.conclude(onCluster(operation), x.rights.IsAdmin() || x.may(onCluster(operation)), true)
}

func describeACLs(x *exchange, request *kmsg.DescribeACLsRequest) (kmsg.Response, error) {
	if r := x.permitACLCall(access.Describe); r != nil {
		return x.refuseAll(r)
	}
	filter := access.Filter{
		Type: request.ResourceType, Name: request.ResourceName, Pattern: request.ResourcePatternType,
		Principal: request.Principal, Host: request.Host, Operation: request.Operation, Permission: request.PermissionType,
	}
	reply := request.ResponseKind().(*kmsg.DescribeACLsResponse)
	if x.ns.store == nil {
		return reply, nil
	}
	_ = x.lookup(x.ns.store.ACLs.CatchUp) // while the store is down, the last state is the one in force
	acls, err := x.ns.store.ACLs.Of(x.ns.storeKey)
	if err != nil {
		return x.refuseAll(x.storeFailed(err))
	}
	x.ns.aclListing.Lock()
	selected := acls.Select(filter)
	reply.Resources = byResource(selected)
	x.ns.aclListing.Unlock()
	return reply, x.conn.Charge(replyCost(selected))
}

// byResource groups sorted ACLs as DescribeAcls lists them.
func byResource(selected []access.ACL) []kmsg.DescribeACLsResponseResource {
	resources := make([]kmsg.DescribeACLsResponseResource, 0, len(selected))
	for i, a := range selected {
		if i == 0 || a.Type != selected[i-1].Type || a.Name != selected[i-1].Name || a.Pattern != selected[i-1].Pattern {
			resources = append(resources, kmsg.DescribeACLsResponseResource{
				ResourceType: a.Type, ResourceName: a.Name, ResourcePatternType: a.Pattern,
			})
		}
		resource := &resources[len(resources)-1]
		resource.ACLs = append(resource.ACLs, kmsg.DescribeACLsResponseResourceACL{
			Principal: a.Principal, Host: a.Host, Operation: a.Operation, PermissionType: a.Permission,
		})
	}
	return resources
}

// replyCost is roughly the memory that a reply which lists some ACLs takes.
func replyCost(acls []access.ACL) (bytes int) {
	for _, a := range acls {
		bytes += ItemCost + len(a.Name) + len(a.Principal) + len(a.Host)
	}
	return bytes
}

func createACLs(x *exchange, request *kmsg.CreateACLsRequest) (kmsg.Response, error) {
	reply := request.ResponseKind().(*kmsg.CreateACLsResponse)
	reply.Results = make([]kmsg.CreateACLsResponseResult, len(request.Creations))
	r := x.changeACLs(func(ctx context.Context, stored *access.ACLs) ([]access.ACL, error) {
		var added []access.ACL
		isAdded := map[access.ACL]bool{}
		for i, c := range request.Creations {
			a := access.ACL{
				Type: c.ResourceType, Name: c.ResourceName, Pattern: c.ResourcePatternType,
				Principal: c.Principal, Host: c.Host, Operation: c.Operation, Permission: c.PermissionType,
			}
			switch err := a.Check(); {
			case err != nil:
				reply.Results[i] = kmsg.CreateACLsResponseResult{ErrorCode: kerr.InvalidRequest.Code, ErrorMessage: new(err.Error())}
			case stored.Has(a) || isAdded[a]:
			case stored.Len()+len(added) >= access.MaxACLs:
				message := fmt.Sprintf("a namespace may have %d ACLs, and this one has them", access.MaxACLs)
				reply.Results[i] = kmsg.CreateACLsResponseResult{ErrorCode: kerr.PolicyViolation.Code, ErrorMessage: &message}
			default:
				added, isAdded[a] = append(added, a), true
			}
		}
		return added, x.ns.store.ACLs.Add(ctx, x.ns.storeKey, added, x.permissions.who.Names[0])
	}, "created")
	if r != nil {
		return x.refuseAll(r)
	}
	return reply, nil
}

func deleteACLs(x *exchange, request *kmsg.DeleteACLsRequest) (kmsg.Response, error) {
	if len(request.Filters) > maxACLFilters {
		return x.refuseAll(event.Refuse(kerr.InvalidRequest, fmt.Sprintf("a request may hold %d filters", maxACLFilters)))
	}
	reply := request.ResponseKind().(*kmsg.DeleteACLsResponse)
	reply.Results = make([]kmsg.DeleteACLsResponseResult, len(request.Filters))
	var cost int
	r := x.changeACLs(func(ctx context.Context, stored *access.ACLs) ([]access.ACL, error) {
		var matched []access.ACL
		for i, f := range request.Filters {
			filter := access.Filter{
				Type: f.ResourceType, Name: f.ResourceName, Pattern: f.ResourcePatternType,
				Principal: f.Principal, Host: f.Host, Operation: f.Operation, Permission: f.PermissionType,
			}
			err := filter.Check()
			if len(matched) > access.MaxACLs {
				err = errors.New("the filters before this one match too many ACLs; send it in another request")
			}
			if err != nil {
				reply.Results[i] = kmsg.DeleteACLsResponseResult{ErrorCode: kerr.InvalidRequest.Code, ErrorMessage: new(err.Error())}
				continue
			}
			for _, a := range stored.Select(filter) {
				matched = append(matched, a)
				reply.Results[i].MatchingACLs = append(reply.Results[i].MatchingACLs, kmsg.DeleteACLsResponseResultMatchingACL{
					ResourceType: a.Type, ResourceName: a.Name, ResourcePatternType: a.Pattern,
					Principal: a.Principal, Host: a.Host, Operation: a.Operation, PermissionType: a.Permission,
				})
			}
		}
		cost = replyCost(matched)
		slices.SortFunc(matched, access.Compare)
		matched = slices.Compact(matched)
		return matched, x.ns.store.ACLs.Remove(ctx, x.ns.storeKey, matched)
	}, "deleted")
	if r != nil {
		return x.refuseAll(r)
	}
	return reply, x.conn.Charge(cost)
}

// changeACLs runs change on the newest ACLs, while the namespace's other changes on this replica wait. It reports the
// ACLs that change returns, with what was done to them.
func (x *exchange) changeACLs(change func(context.Context, *access.ACLs) ([]access.ACL, error), what string) *event.Refusal {
	if r := x.permitACLCall(access.Alter); r != nil {
		return r
	}
	if x.ns.store == nil {
		return event.Refuse(kerr.SecurityDisabled, "ACLs are kept in the gateway's store, and this cluster has none: see the setting store")
	}
	var changed []access.ACL
	r := x.lookup(func(ctx context.Context) error {
		select {
		case x.ns.aclLock <- struct{}{}:
			defer func() { <-x.ns.aclLock }()
		case <-ctx.Done():
			return errors.New("an earlier change to the namespace's ACLs has not been answered")
		}
		if err := x.ns.store.ACLs.CatchUp(ctx); err != nil {
			return err
		}
		stored, err := x.ns.store.ACLs.Of(x.ns.storeKey)
		if err == nil {
			changed, err = change(ctx, stored)
		}
		return err
	})
	if r != nil {
		r.Message = storeDown
		what = "perhaps " + what // a write that was not answered may have been stored
	}
	for _, a := range changed {
		x.ns.observer.Decided(event.Decision{
			Kind: event.ACLChange, Outcome: event.Applied, Client: x.Client, API: x.row.key.Name(),
			Resource: access.Word(a.Type), Logical: a.Name, Message: what + ": " + a.String(),
		})
	}
	return r
}

const storeDown = "the gateway cannot use the store that holds the ACLs; try again"

// storeFailed logs why the store could not be used, and returns the retriable answer.
func (x *exchange) storeFailed(err error) *event.Refusal {
	r := x.lookupFailed(err)
	r.Message = storeDown
	return r
}
