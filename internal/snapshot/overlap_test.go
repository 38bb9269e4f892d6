package snapshot

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/topicwarden/topicwarden/naming"
)

// namespaceWithPattern returns a namespace whose three patterns are "PREFIX*SUFFIX".
func namespaceWithPattern(t rapid.TB, name, pattern string, scope Scope, cluster *Cluster) *Namespace {
	prefix, suffix, _ := strings.Cut(pattern, "*")
	mapper := func(kind naming.Kind) *naming.Mapper {
		m, err := naming.NewMapper(naming.Spec{Kind: kind, Pattern: naming.Pattern{Prefix: prefix, Suffix: suffix}})
		if err != nil {
			t.Fatal(err)
		}
		return m
	}
	return &Namespace{
		Name: name, Scope: scope, Cluster: cluster,
		Topics: mapper(naming.Topic), Groups: mapper(naming.Group), TransactionalIDs: mapper(naming.TransactionalID),
	}
}

func TestOverlapNamesBothNamespacesAndTheCause(t *testing.T) {
	here, there := &Cluster{}, &Cluster{}
	own := func(pattern string) *Namespace {
		return namespaceWithPattern(t, "ns "+pattern, pattern, ScopeUnset, here)
	}
	scoped := func(scope Scope, c *Cluster) *Namespace { return namespaceWithPattern(t, "legacy", "*", scope, c) }
	sharedGroups := own("b-*")
	sharedGroups.Groups = own("a-*").Groups
	for _, c := range []struct {
		a, b *Namespace
		want string
	}{
		{own("dev-eu-*"), own("dev-*"), `"ns dev-*" and "ns dev-eu-*" overlap: their topic patterns are "dev-{topic}" and "dev-eu-{topic}"; one name can fit both`},
		{own("a.b.*"), own("a_b.*"), `Kafka takes "." and "_"`},
		{own("a-*"), own("*-b"), "one name can fit both"},
		{own("a-*"), sharedGroups, `group patterns are "a-{group}" and "a-{group}"`},
		{own("a-*"), own("*"), "needs scope: rest or scope: cluster"},
		{scoped(ScopeRest, here), own("*"), "needs scope: rest or scope: cluster"},
		{scoped(ScopeRest, here), scoped(ScopeRest, here), "only one namespace"},
		{own("a-*"), scoped(ScopeRest, there), "its own clusters entry"},
		{own("a-*-dev"), own("a-*-test"), ""},
		{own("a-*"), scoped(ScopeRest, here), ""},
		{own("*"), scoped(ScopeCluster, here), ""},
		{scoped(ScopeRest, here), scoped(ScopeCluster, there), ""},
	} {
		err := Overlap([]*Namespace{c.a, c.b})
		if (err == nil) != (c.want == "") || (err != nil && (!strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "\n"))) {
			t.Errorf("%s and %s: got %v, want one line with %q", c.a.Name, c.b.Name, err, c.want)
		}
	}
}

func TestOverlapAgreesWithComparingEveryPair(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		patterns := rapid.SliceOfN(rapid.StringMatching(`[ab._]{0,4}\*[ab._]{0,3}`), 2, 5).Draw(t, "patterns")
		var namespaces []*Namespace
		want := false
		for i, pattern := range patterns {
			namespaces = append(namespaces, namespaceWithPattern(t, pattern, pattern, ScopeUnset, nil))
			p1, s1, _ := strings.Cut(strings.ReplaceAll(pattern, ".", "_"), "*")
			for _, other := range patterns[:i] {
				p2, s2, _ := strings.Cut(strings.ReplaceAll(other, ".", "_"), "*")
				want = want || (strings.HasPrefix(p1, p2) || strings.HasPrefix(p2, p1)) && (strings.HasSuffix(s1, s2) || strings.HasSuffix(s2, s1))
			}
		}
		if err := Overlap(namespaces); (err != nil) != want {
			t.Fatalf("got %v, want an overlap: %t", err, want)
		}
	})
}

func TestRestIsConfinedByItsOwnClusterAlone(t *testing.T) {
	here, there := &Cluster{}, &Cluster{}
	rest, all := namespaceWithPattern(t, "rest", "*", ScopeRest, here), namespaceWithPattern(t, "all", "*", ScopeCluster, here)
	ConfineRest([]*Namespace{rest, all, namespaceWithPattern(t, "a", "a-*", ScopeUnset, here), namespaceWithPattern(t, "b", "b-*", ScopeUnset, there)})
	for _, kind := range []naming.Kind{naming.Topic, naming.Group, naming.TransactionalID} {
		_, seesA := rest.Mapper(kind).Logical("a-x")
		_, seesB := rest.Mapper(kind).Logical("b-x")
		if seesA || !seesB || !all.Mapper(kind).Whole() {
			t.Errorf("%s: the rest sees a-x: %t, b-x: %t; scope: cluster is whole: %t", kind, seesA, seesB, all.Mapper(kind).Whole())
		}
	}
}

func BenchmarkOverlap(b *testing.B) {
	for _, n := range []int{1000, 10000} {
		namespaces := make([]*Namespace, n)
		for i := range namespaces {
			namespaces[i] = namespaceWithPattern(b, fmt.Sprint(i), fmt.Sprintf("tenant%d-dta-dev-*", i), ScopeUnset, nil)
		}
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				if err := Overlap(namespaces); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
