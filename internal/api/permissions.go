package api

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/internal/event"
)

// needs says which operation an API needs on each type of name, as in Kafka. A name in a request that lacks it is
// refused, and one in a reply is left out. The zero operation is allowed to nobody.
type needs struct {
	topic, group, transactionalID access.Operation
	// cluster, if set, is needed on the namespace for the request as a whole.
	cluster access.Operation
	// orCluster, if set, is an operation on the namespace that stands in for those on names.
	orCluster access.Operation
	// unchecked are the paths of topics that need nothing, in the request or the reply.
	unchecked []string
	// everyTopic means that one topic which lacks the operation refuses the whole request, or in a reply the whole group.
	everyTopic bool
}

// nothing is the operation of names that need no permission of their own.
const nothing = kmsg.ACLOperationAny

// on returns the operation that names of one type need.
func (n *needs) on(kind access.ResourceType) access.Operation {
	switch kind {
	case access.Group:
		return n.group
	case access.TransactionalID:
		return n.transactionalID
	default:
		return n.topic
	}
}

// permissions are a connection's rights, and what they were worked out from.
type permissions struct {
	rights *access.Rights // nil in a namespace without access settings
	rules  *access.Rules
	acls   *access.ACLs
	who    *access.Principal
}

// Authorize brings the client's rights up to date for its next request. It allocates nothing unless something has
// changed. It fails if the namespace's ACLs are not known.
func (s *Session) Authorize(ctx context.Context, ns *Namespace, who *access.Principal) error {
	acls, err := ns.StoredACLs(ctx)
	if err != nil {
		return event.Fail(event.StoreUnavailable, err)
	}
	before := s.permissions
	if before.rules == ns.config.Access && before.acls == acls && before.who == who {
		return nil
	}
	p := &s.permissions
	p.rights, p.rules, p.acls, p.who = ns.config.Access.For(who, acls), ns.config.Access, acls, who
	if p.rights.Enforced() && !p.rights.Equal(before.rights) {
		// A share session belongs to a member and not to a connection, so a new connection may find one open.
		s.fetchSessionsStale, s.shareSessionStale = before.who != nil, true
	}
	return nil
}

// Rights returns what a client may do now. It fails if the namespace's ACLs are not known.
func (ns *Namespace) Rights(ctx context.Context, who *access.Principal) (*access.Rights, error) {
	acls, err := ns.StoredACLs(ctx)
	return ns.config.Access.For(who, acls), err
}

// StoredACLs returns the namespace's ACLs, and waits a while for a store that has not been read yet.
func (ns *Namespace) StoredACLs(ctx context.Context) (*access.ACLs, error) {
	if ns.config.Access == nil || ns.store == nil {
		return nil, nil
	}
	acls, err := ns.store.ACLs.Of(ns.storeKey)
	if err == nil || ns.config.Access.Audit { // audit mode enforces no ACL, so it can do without them
		return acls, nil
	}
	ctx, cancel := context.WithTimeout(ctx, cluster.LookupTimeout)
	defer cancel()
	if err := ns.store.ACLs.AwaitLoaded(ctx); err != nil {
		return nil, err
	}
	return ns.store.ACLs.Of(ns.storeKey)
}

// attempt is one operation on one resource.
type attempt struct {
	operation access.Operation
	kind      access.ResourceType
	name      string
}

func onCluster(operation access.Operation) attempt {
	return attempt{operation, access.Cluster, access.ClusterName}
}

// may reports whether the client's rights cover an attempt.
func (x *exchange) may(a attempt) bool {
	return a.operation == nothing || x.rights.Allows(a.operation, a.kind, a.name)
}

// hasNeeded reports whether the client has what the API needs on a name.
func (x *exchange) hasNeeded(kind access.ResourceType, name string) bool {
	n := &x.row.needs
	return x.may(attempt{n.on(kind), kind, name}) || n.orCluster != 0 && x.may(onCluster(n.orCluster))
}

// mayShow reports whether a name stays in the reply. Like Kafka, the gateway does not report what a listing leaves out.
func (x *exchange) mayShow(kind access.ResourceType, name string) bool {
	return !x.rights.Enforced() || x.hasNeeded(kind, name)
}

// permitName refuses a name of the request on which the client lacks what the API needs.
func (x *exchange) permitName(kind access.ResourceType, name string) *event.Refusal {
	r := x.conclude(attempt{x.row.needs.on(kind), kind, name}, x.hasNeeded(kind, name), x.rights.Enforced())
	if r != nil && kind == access.Topic {
		r.WholeRequest = x.row.needs.everyTopic
	}
	return r
}

// permit refuses an attempt that the client's rights do not cover.
func (x *exchange) permit(a attempt) *event.Refusal {
	return x.conclude(a, x.may(a), x.rights.Enforced())
}

// permitCreation is for a topic that is created on the way, by a request that does not ask for it.
func (x *exchange) permitCreation(logical string) *event.Refusal {
	return x.conclude(attempt{access.Create, access.Topic, logical}, x.mayCreate(logical), x.rights.Enforced())
}

// permitMissing is permitCreation for those of some topics that do not exist.
func (x *exchange) permitMissing(logical []string) *event.Refusal {
	var asked []string
	for _, name := range logical {
		if physical, err := x.ns.config.Topics.Physical(name); err == nil && !x.mayCreate(name) {
			asked = append(asked, physical)
		}
	}
	if len(asked) == 0 {
		return nil
	}
	var existing map[string]int32
	failure := x.lookup(func(ctx context.Context) (err error) {
		existing, err = x.ns.cluster.Existing(ctx, asked)
		return err
	})
	if failure != nil && x.rights.Enforced() {
		return failure
	}
	for _, physical := range asked {
		if _, exists := existing[physical]; !exists && failure == nil {
			name, _ := x.ns.config.Topics.Logical(physical)
			return x.permitCreation(name)
		}
	}
	return nil
}

func (x *exchange) mayCreate(logical string) bool {
	return x.may(attempt{access.Create, access.Topic, logical}) || x.may(onCluster(access.Create))
}

// permitAdministration refuses a change to the whole cluster to all but the namespace's admins. No ACL allows it.
func (x *exchange) permitAdministration() *event.Refusal {
	return x.conclude(onCluster(access.All), x.rights.IsAdmin(), x.rights.Enforced())
}

// permitRequest checks what a request needs as a whole.
func (x *exchange) permitRequest() *event.Refusal {
	switch {
	case x.row.audience == operators:
		return x.permitAdministration()
	case x.row.needs.cluster != 0:
		return x.permit(onCluster(x.row.needs.cluster))
	}
	return nil
}

// conclude ends the check of an attempt. It refuses one that is not allowed, if that is enforced, or whose client
// breaks a rule. Any other it keeps for the client's activity.
func (x *exchange) conclude(a attempt, allowed, enforced bool) (r *event.Refusal) {
	if !allowed {
		r = x.deny(a, enforced)
	}
	if r == nil {
		r = x.refuseClient(a)
	}
	if r == nil && a.operation != nothing {
		x.notePermitted(a)
	}
	return r
}

// deny reports a denial, once in a request, and returns its refusal if it is enforced.
func (x *exchange) deny(a attempt, enforced bool) *event.Refusal {
	d := x.denial(x.ns, x.row.key, a, enforced)
	if !x.denied[a] {
		if x.denied == nil {
			x.denied = map[attempt]bool{}
		}
		x.denied[a] = true
		x.ns.observer.Decided(d)
	}
	if !enforced {
		return nil
	}
	return event.Refuse(denialCode(a.kind), d.Message)
}

// denial is the audit entry of an attempt that the client's rights do not cover.
func (s *Session) denial(ns *Namespace, key kmsg.Key, a attempt, enforced bool) event.Decision {
	d := event.Decision{
		Kind: event.Violation, Outcome: event.Audited, Client: s.Client, API: key.Name(),
		Resource: access.Word(a.kind), Logical: a.name, Rule: "access." + access.Word(a.operation),
	}
	if enforced {
		d.Outcome = event.Refused
	}
	who := s.permissions.who.Names[0]
	switch {
	case a.kind != access.Cluster:
		d.Message = fmt.Sprintf("principal %.300q lacks %s on %s %.300q", who, a.operation, d.Resource, a.name)
	case a.operation == access.All:
		d.Message = fmt.Sprintf("principal %.300q lacks the role admin, which this needs because it concerns the whole cluster", who)
	default:
		d.Message = fmt.Sprintf("principal %.300q lacks %s on the cluster", who, a.operation)
	}
	return d
}

func denialCode(kind access.ResourceType) *kerr.Error {
	switch kind {
	case access.Topic:
		return kerr.TopicAuthorizationFailed
	case access.Group:
		return kerr.GroupAuthorizationFailed
	case access.TransactionalID:
		return kerr.TransactionalIDAuthorizationFailed
	default:
		return kerr.ClusterAuthorizationFailed
	}
}

// resourceType is the type of the names that have this role.
func (r role) resourceType() access.ResourceType {
	switch r {
	case groupID:
		return access.Group
	case transactionalID:
		return access.TransactionalID
	default:
		return access.Topic
	}
}
