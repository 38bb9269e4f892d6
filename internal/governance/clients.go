package governance

import (
	"slices"
	"strings"

	"github.com/topicwarden/topicwarden/internal/glob"
	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/policy"
)

// judgeClient judges what a client says of itself. One that breaks a rule may still describe things.
func judgeClient(ns *snapshot.Namespace, c Client, operation string) (verdict policy.Verdict) {
	switch {
	case c.ID != "" && glob.Any(ns.Blocked.ClientIDs, c.ID):
		return refusal("blocked.client_ids", "client id %q is blocked", c.ID)
	case strings.HasPrefix(operation, "describe"):
		return nil
	case c.ID != "":
		verdict = ns.Judge.ClientID(c.ID)
	}
	return append(verdict, ns.Judge.Software(c.Software, c.Version)...)
}

// clientNotes says which rules on clients an explanation leaves out.
func clientNotes(ns *snapshot.Namespace, c Client) (notes []string) {
	if c.ID == "" && slices.ContainsFunc(ns.Rules.Policies, func(p *rule.Policy) bool { return p.Clients.ID != rule.Convention{} }) {
		notes = append(notes, "Rules on client ids were not judged, since none was given.")
	}
	if c.Software == "" && slices.ContainsFunc(ns.Rules.Policies, func(p *rule.Policy) bool { return len(p.Clients.MinVersions) > 0 }) {
		notes = append(notes, "Minimum versions were not judged, since no software was given.")
	}
	return notes
}

// judgeRead judges reading a topic at an isolation level, by its owner's rules too if it is borrowed. Without a level, it
// lists what the rules require.
func judgeRead(ns *snapshot.Namespace, logical, isolation string) (verdict policy.Verdict, requires []string) {
	uncommitted := ns.Judge.ReadUncommitted(ns.Topics.Judged(logical))
	if b := ns.Borrows[logical]; b.Owner != nil {
		uncommitted = append(uncommitted, b.Owner.Judge.ReadUncommitted(b.Owner.Topics.Judged(b.Topic))...)
	}
	switch isolation {
	case rule.ReadUncommitted:
		return uncommitted, nil
	case "":
		for _, v := range violations(uncommitted) {
			requires = append(requires, v.String())
		}
	}
	return nil, slices.Compact(requires)
}
