package diff_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/topicwarden/topicwarden/config"
	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/diff"
	"github.com/topicwarden/topicwarden/internal/glob"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/naming"
)

// choices are the parts of a generated config: one of each list, in order.
func choices() [][]string {
	parts := [][]string{
		{"clusters: { main: { bootstrap: 'k:1', sasl: { mechanism: PLAIN, username: u, password: p }, patterns: { "},
		{"topic: '{tenant}.{topic}'", "topic: '{tenant}-{topic}'", "topic: '{tenant}.{topic}', group: '{group}.{tenant}'", "topic: '{tenant}.{topic}', mode: require"},
		{" } } }\nlisteners: [{ address: 9192, sasl: {}"}, {"", "", ", namespace: a"}, {" }]\nnamespaces:\n"},
		{"", "", "  c: { tenant: c, principals: 'c*' }\n", "  c: { tenant: c, principals: '*b' }\n", "  c: { patterns: { topic: '{topic}' }, scope: rest, principals: c }\n"},
	}
	for _, name := range []string{"a", "b"} {
		parts = append(parts, []string{"  " + name + ":\n    tenant: " + name + "\n    principals: "},
			[]string{"'{tenant}*'", "'{tenant}?'", "['{tenant}', '{tenant}?*']", "'{tenant}*a'", "['{tenant}*', 'c?']", "'?{tenant}'"},
			[]string{"", "", "\n    aliases: { topics: { a: { name: old } } }", "\n    aliases: { topics: { a: { name: old, read_only: true } } }"},
			[]string{"", "\n    shares: { b: { with: '*' } }", "\n    shares: { b: { with: '*', access: write } }"},
			[]string{"", "\n    borrows: { ab: { from: a, topic: b } }"},
			[]string{"", "", "\n    blocked: { principals: '?a' }", "\n    blocked: { principals: '*a' }"},
			[]string{"\n    access:\n      grants:", "\n    access:\n      grants:", "\n    access:\n      mode: audit\n      grants:"})
		for range 2 {
			parts = append(parts, []string{"\n        - { "},
				[]string{"principals: '*'", "principals: '?a'", "principals: '{tenant}*'", "principals: [aa, bb]", "memberships: '*'", "memberships: m"},
				[]string{", role: consumer", ", role: producer", ", role: owner", ", role: viewer", ", operations: [delete, write]"},
				[]string{", topics: '*' }", ", topics: 'a*' }", ", topics: [a, '?b'] }", ", topics: '*', groups: 'a*' }"})
		}
		parts = append(parts, []string{"\n", "\n        - { principals: aa, role: admin }\n"})
	}
	return parts
}

// landing returns the namespace that a principal enters on the first listener, or nil.
func landing(s *snapshot.Snapshot, principal string) *snapshot.Namespace {
	listing := slices.DeleteFunc(slices.Clone(s.Namespaces), func(ns *snapshot.Namespace) bool {
		return !s.Listeners[0].Serves(ns) || !glob.Any(ns.Principals, principal)
	})
	if len(listing) != 1 || glob.Any(listing[0].Blocked.Principals, principal) {
		return nil
	}
	return listing[0]
}

// loss says what a principal loses between two configs, by trying each name.
func loss(before, after *snapshot.Snapshot, who *access.Principal, names []string) string {
	was, now := landing(before, who.Names[0]), landing(after, who.Names[0])
	if was == nil {
		return ""
	}
	if now == nil || now.Name != was.Name {
		return "its namespace"
	}
	could, can := was.Access.For(who, nil), now.Access.For(who, nil)
	if can.Enforced() && (!could.Enforced() || could.IsAdmin() && !can.IsAdmin() || could.MayBeIdempotent() && !can.MayBeIdempotent()) {
		return "rights in the namespace"
	}
	for kind, resource := range []access.ResourceType{access.Topic, access.Group, access.TransactionalID} {
		for _, name := range names {
			physical, err := was.Mapper(naming.Kind(kind)).Physical(name)
			later, _ := now.Mapper(naming.Kind(kind)).Physical(name)
			if err == nil && later != physical || was.Topics.ReadOnly(name) != now.Topics.ReadOnly(name) || was.Borrows[name].Writable != now.Borrows[name].Writable {
				return "the name " + name
			}
			if can.Enforced() && could.On(resource, name)&^can.On(resource, name) != 0 {
				return fmt.Sprint("rights on ", resource, " ", name)
			}
		}
	}
	return ""
}

func TestWithoutABreakingChangeEveryLoginKeepsItsNamespaceNamesAndPermissions(t *testing.T) {
	random, parts := rand.New(rand.NewPCG(1, 2)), choices()
	names := strings.Fields("a b c aa ab ac ba bb bc ca cb cc aab aba bab bba a.a b.a c.a a-a")
	picked, passed, lost := make([]string, len(parts)), 0, 0
	repick := func(i int) { picked[i] = parts[i][random.IntN(len(parts[i]))] }
	for range 800 {
		for i := range parts {
			repick(i)
		}
		oldText := strings.Join(picked, "")
		for oldText == strings.Join(picked, "") || random.IntN(3) == 0 {
			repick(random.IntN(len(parts)))
		}
		newText := strings.Join(picked, "")
		oldConfig, oldErr := config.Parse([]byte(oldText), ".")
		newConfig, newErr := config.Parse([]byte(newText), ".")
		if oldErr != nil || newErr != nil {
			continue
		}
		before, after := snapshot.Open((*snapshot.Sealed)(oldConfig)), snapshot.Open((*snapshot.Sealed)(newConfig))
		report := diff.Compare(before, after).Report()
		if report.Breaking == 0 {
			passed++
		}
		for _, name := range names {
			for _, memberships := range [][]string{nil, {"m"}, {"n"}} {
				what := loss(before, after, &access.Principal{Names: []string{name}, Memberships: memberships}, names)
				if what != "" && report.Breaking == 0 {
					t.Fatalf("%s %q loses %s, but diff says: %s\n%s\n%s", name, memberships, what, report.Summary(), oldText, newText)
				} else if what != "" {
					lost++
				}
			}
		}
	}
	if passed < 100 || lost < 100 {
		t.Errorf("the configs try too little: %d passed, and there were %d losses", passed, lost)
	}
}
