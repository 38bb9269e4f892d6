package governance

import (
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/policy"
)

// who is the question's client as grants and ACLs see it.
func (q Question) who() *access.Principal {
	return &access.Principal{Names: []string{q.Principal}, HasSubject: strings.Contains(q.Principal, "="), Memberships: q.Memberships, Host: q.Host}
}

// judgeEntry refuses a principal that could not connect to the namespace at all.
func judgeEntry(s *snapshot.Snapshot, ns *snapshot.Namespace, q Question) policy.Verdict {
	takesAnonymous := func(l *snapshot.Listener) bool { return l.Serves(ns) && !l.Authenticates() }
	switch {
	case q.Principal == "" || q.Admitted:
	case slices.ContainsFunc(ns.Blocked.Principals, q.who().Matches):
		return refusal("namespace.blocked", "principal %q is blocked", q.Principal)
	case q.Operation == "" && ns.Access == nil: // the principal is given only for CEL rules
	case q.login() == "" && !slices.ContainsFunc(s.Listeners, takesAnonymous):
		return refusal("namespace.principals", "no listener of namespace %s takes clients without a login", ns.Name)
	case q.login() != "" && len(ns.Principals) > 0 && !slices.ContainsFunc(ns.Principals, q.who().Matches):
		return refusal("namespace.principals", "principal %q is not among the principals of namespace %s", q.Principal, ns.Name)
	}
	return nil
}

// judgePermission returns the denial of an operation, or else the grants and ACLs that allow it.
func judgePermission(ns *snapshot.Namespace, q Question, operationName string) (denial policy.Verdict, allowedBy []string) {
	if ns.Access == nil || q.Principal == "" || q.Admitted {
		return nil, nil
	}
	operation, _ := kmsg.ParseACLOperation(strings.TrimPrefix(operationName, "auto_"))
	who, kind, name := q.who(), q.resourceType(), q.Name
	rights := ns.Access.For(who, q.ACLs)
	// As in Kafka, Create on the cluster stands in for Create on any topic.
	if operation == access.Create && !rights.Allows(operation, kind, name) && rights.Allows(operation, access.Cluster, access.ClusterName) {
		kind, name = access.Cluster, access.ClusterName
	}
	grants, acls := ns.Access.Why(who, q.ACLs, operation, kind, name)
	for _, g := range grants {
		allowedBy = append(allowedBy, "the grant at "+g.Source)
	}
	cause := "no grant allows it"
	if q.ACLsRead {
		cause = "no grant or ACL allows it"
	}
	for _, a := range acls {
		if a.Permission == kmsg.ACLPermissionTypeDeny {
			cause = "it is denied by the ACL " + a.String()
		} else {
			allowedBy = append(allowedBy, "the ACL "+a.String())
		}
	}
	if rights.Allows(operation, kind, name) {
		return nil, allowedBy
	}
	denial = refusal("access."+access.Word(operation), "principal %q lacks %s on %s: %s", q.Principal, operation, q.Subject(), cause)
	denial[0].Audit = !rights.Enforced()
	return denial, nil
}

// permissionNotes says what an explanation leaves out about permissions.
func permissionNotes(ns *snapshot.Namespace, q Question) []string {
	switch {
	case ns.Access == nil && q.Principal != "" && q.Operation != "":
		return []string{"The namespace has no access settings, so whoever can enter it has every permission."}
	case ns.Access == nil:
	case q.Principal == "":
		return []string{"Permissions were not judged, since no principal was given."}
	case ns.Cluster.Store != "" && !q.ACLsRead:
		return []string{"Stored ACLs were not read, and may allow or deny more than the grants do."}
	case q.ACLsRead && !q.Host.IsValid():
		return []string{"ACLs for a single host were left out, since no host was given."}
	}
	return nil
}

// refusal is the violation of a rule that belongs to no policy.
func refusal(rule, format string, args ...any) policy.Verdict {
	return policy.Verdict{{Rule: rule, Message: fmt.Sprintf(format, args...)}}
}
