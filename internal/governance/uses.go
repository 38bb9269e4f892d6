package governance

import (
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/activity"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/naming"
	"github.com/topicwarden/topicwarden/policy"
)

// JudgeActivity returns what a client would meet if it did again what it has done since some time. Activity does not
// hold what was asked of a topic or what records were like, so rules on those are left out.
func JudgeActivity(s *snapshot.Snapshot, ns *snapshot.Namespace, acls *access.ACLs, c activity.ClientActivity, since time.Time) []Violation {
	host, _ := netip.ParseAddr(c.Host) // a folded client has none
	q := Question{Principal: c.Principal, Host: host, ACLs: acls, ACLsRead: acls != nil, Client: Client{c.ID, c.Software, c.Version}, Operation: "describe"}
	all := violations(append(judgeEntry(s, ns, q), judgeClient(ns, q.Client, q.Operation)...)) // it may have only connected
	for _, use := range c.Uses {
		if use.Last.Before(since) {
			continue
		}
		q.Name, q.Operation, q.Isolation = use.Name, access.Word(use.Operation), ""
		if !use.LastUncommitted.Before(since) {
			q.Isolation = rule.ReadUncommitted
		}
		all = append(all, judgeUse(s, ns, q, use.Action)...)
		// To a question, an empty id is one that is not known.
		if c.ID == "" && !c.Folded && use.Operation != access.IdempotentWrite && !strings.HasPrefix(q.Operation, "describe") {
			all = append(all, violations(ns.Judge.ClientID(""))...)
		}
	}
	return all
}

// judgeUse returns the rules that one recorded action would break.
func judgeUse(s *snapshot.Snapshot, ns *snapshot.Namespace, q Question, action activity.Action) []Violation {
	switch action.Type {
	case access.Topic:
		q.Kind = naming.Topic
	case access.Group:
		q.Kind = naming.Group
	case access.TransactionalID:
		q.Kind = naming.TransactionalID
	default:
		return violations(judgeClusterUse(ns, q, action.Operation))
	}
	if _, err := physicalName(ns, q); err != nil {
		return violations(refusal(event.RuleName, "%s", err))
	}
	verdict := judgeOperation(s, ns, q, q.Operation).Violations
	if action.Operation == access.Read || action.Operation == access.Write {
		return verdict
	}
	return slices.DeleteFunc(verdict, func(v Violation) bool {
		return v.Policy != "" && v.Rule != "delete" && !strings.HasPrefix(v.Rule, "clients.")
	})
}

// judgeClusterUse returns the denial of an operation on the cluster, or nil.
func judgeClusterUse(ns *snapshot.Namespace, q Question, operation access.Operation) policy.Verdict {
	rights := ns.Access.For(q.who(), q.ACLs)
	allowed := rights.Allows(operation, access.Cluster, access.ClusterName)
	switch operation {
	case access.All:
		allowed = rights.IsAdmin()
	case access.IdempotentWrite:
		allowed = rights.MayBeIdempotent()
	}
	if allowed {
		return nil
	}
	denial := refusal("access."+q.Operation, "principal %q lacks %s on the cluster", q.Principal, operation)
	denial[0].Audit = !rights.Enforced()
	return denial
}
