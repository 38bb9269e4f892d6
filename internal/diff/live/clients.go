package live

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/activity"
	"github.com/topicwarden/topicwarden/internal/diff"
	"github.com/topicwarden/topicwarden/internal/governance"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/store"
)

// AddClients names the clients that the change would refuse, if they did again what they have done since some time.
// The summaries are those of the earlier config's namespaces.
func (c Comparison) AddClients(ctx context.Context, summaries map[string]activity.Summary, since time.Time) error {
	stored := storedACLs{}
	for name, summary := range summaries {
		was, now := c.Old.Namespace(name), c.New.Namespace(name)
		oldACLs, err := stored.of(ctx, was)
		if err != nil {
			return err
		}
		newACLs, err := stored.of(ctx, now)
		if err != nil {
			return err
		}
		for _, client := range summary.Clients {
			switch {
			case client.Last.Before(since):
			case now == nil:
				c.Add(breaking, diff.Clients, name, "%s would be refused: the namespace is removed", describeClient(client))
			default:
				c.compareRefusals(now, client,
					governance.JudgeActivity(c.Old, was, oldACLs, client, since), governance.JudgeActivity(c.New, now, newACLs, client, since))
			}
		}
	}
	return nil
}

// compareRefusals reports the violations that are new to a client, or newly enforced.
func (c Comparison) compareRefusals(ns *snapshot.Namespace, client activity.ClientActivity, was, now []governance.Violation) {
	// A denial's message ends in its cause, which is no matter here.
	gist := func(v governance.Violation) string {
		return strings.TrimSuffix(strings.TrimSuffix(v.Message, ": no grant allows it"), ": no grant or ACL allows it")
	}
	known := map[string]bool{} // and whether it is enforced
	for _, v := range was {
		known[gist(v)] = known[gist(v)] || v.Enforced
	}
	reasons := map[bool][]string{} // by whether they are enforced
	for _, v := range now {
		if enforced, met := known[gist(v)]; met && (enforced || !v.Enforced) {
			continue
		}
		reason := gist(v)
		known[reason] = v.Enforced
		if strings.HasPrefix(v.Rule, "access.") && hasMemberships(ns) {
			reason += " (unless by a membership)"
		}
		reasons[v.Enforced] = append(reasons[v.Enforced], reason)
	}
	for enforced, all := range reasons {
		outcome := map[bool]string{true: "would be refused", false: "would be reported in audit mode"}[enforced]
		c.Add(enforced, diff.Clients, ns.Name, "%s %s: %s", describeClient(client), outcome, diff.ListSome(all, 3))
	}
}

// hasMemberships reports whether some grant goes by a token's memberships, which activity does not hold.
func hasMemberships(ns *snapshot.Namespace) bool {
	for g := range ns.Access.All() {
		if len(g.Memberships) > 0 {
			return true
		}
	}
	return false
}

func describeClient(c activity.ClientActivity) string {
	who := fmt.Sprintf("client %q of %q", c.ID, c.Principal)
	if c.Folded {
		who = fmt.Sprintf("other clients of %q", c.Principal)
	}
	details := []string{strings.TrimSpace(c.Software + " " + c.Version), c.Host, "last seen " + c.Last.UTC().Format(time.RFC3339)}
	return fmt.Sprintf("%s (%s)", who, strings.Join(slices.DeleteFunc(details, func(text string) bool { return text == "" }), ", "))
}

// storedACLs reads each cluster's ACLs once, when a namespace needs them.
type storedACLs map[*snapshot.Cluster]*store.ACLs

func (s storedACLs) of(ctx context.Context, ns *snapshot.Namespace) (*access.ACLs, error) {
	if ns == nil || ns.Access == nil {
		return nil, nil
	}
	if _, read := s[ns.Cluster]; !read {
		acls, stop, err := store.OpenACLs(ctx, ns.Cluster)
		if err != nil {
			return nil, fmt.Errorf("reading the ACLs of cluster %s: %w", ns.Cluster.Name, err)
		}
		stop()
		s[ns.Cluster] = acls
	}
	if s[ns.Cluster] == nil {
		return nil, nil
	}
	return s[ns.Cluster].Of(ns.StoreKey())
}
