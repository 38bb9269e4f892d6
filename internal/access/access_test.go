package access

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/glob"
)

// parse reads an ACL on topics, written as "allow read orders", with a host and a user after it if they are not
// * and app. A name that ends in "…" is a prefix.
func parse(text string) ACL {
	words := strings.Fields(text)
	words = append(words, []string{"*", "app"}[len(words)-3:]...)
	a := ACL{Type: Topic, Name: words[2], Pattern: kmsg.ACLResourcePatternTypeLiteral, Host: words[3], Principal: userType + words[4]}
	a.Permission, _ = kmsg.ParseACLPermissionType(words[0])
	a.Operation, _ = kmsg.ParseACLOperation(words[1])
	if prefix, isPrefix := strings.CutSuffix(a.Name, "…"); isPrefix {
		a.Name, a.Pattern = prefix, kmsg.ACLResourcePatternTypePrefixed
	}
	return a
}

// setOf reads ACLs that have commas between them.
func setOf(text string) *ACLs {
	changes := map[ACL]bool{}
	for one := range strings.SplitSeq(text, ",") {
		changes[parse(one)] = true
	}
	return new(ACLs).With(changes)
}

func appAt(host string) *Principal {
	return &Principal{Names: []string{"app"}, Host: netip.MustParseAddr(host)}
}

func TestWhatACLsAllowOnATopic(t *testing.T) {
	for acls, want := range map[string]Operations{
		"allow read orders":                          Of(Read, Describe),
		"allow alter_configs orders":                 Of(AlterConfigs, DescribeConfigs),
		"allow create *":                             Of(Create),
		"allow create or…":                           Of(Create),
		"allow create orders…":                       Of(Create),
		"allow all orders.eu…, allow all or":         0,
		"allow all *…":                               0,
		"allow all orders * other":                   0,
		"allow create orders * *":                    Of(Create),
		"allow read orders, deny read o…":            Of(Describe),
		"allow read orders, deny describe *":         Of(Read),
		"allow all orders, deny all orders * *":      0,
		"allow all *, deny write orders, deny all x": Of(All) &^ Of(Write),
	} {
		if got := new(Rules).For(appAt("10.0.0.1"), setOf(acls)).On(Topic, "orders"); got != want {
			t.Errorf("%s: got %b, want %b", acls, got, want)
		}
	}
}

func TestAHostCoversEachSpellingOfItsAddresses(t *testing.T) {
	for _, c := range [][3]string{
		{"10.0.0.1", "10.0.0.1 ::ffff:10.0.0.1", "10.0.0.10"},
		{"0:0:0:0:0:0:0:1", "::1", "127.0.0.1"},
		{"10.0.0.7/30", "10.0.0.4 10.0.0.7 ::ffff:10.0.0.5", "10.0.0.3 10.0.0.8"},
		{"0.0.0.0/0", "10.0.0.1", "::1"},
		{"FE80:0::/64", "fe80::1%eth0", "fe80:1:: 10.0.0.1"},
		{"localhost", "", "127.0.0.1"},
	} {
		for _, client := range strings.Fields(c[1] + " " + c[2]) {
			got := new(Rules).For(appAt(client), setOf("allow read t "+c[0])).Allows(Read, Topic, "t")
			if got != slices.Contains(strings.Fields(c[1]), client) {
				t.Errorf("host %s covers %s: %t", c[0], client, got)
			}
		}
	}
}

func writerOf(prefix string) *Rules {
	return &Rules{Grants: []Grant{{
		Principals: []glob.Glob{glob.Literal("app")},
		Allows:     []Allowance{{Type: Topic, Names: []glob.Glob{glob.Prefix(prefix)}, Operations: Of(Write)}},
	}}}
}

func TestIdempotenceTakesWriteOnSomeTopic(t *testing.T) {
	for _, c := range []struct {
		rules *Rules
		acls  string
		want  bool
	}{
		{new(Rules), "allow read *", false},
		{new(Rules), "allow write ab, deny write abc…", true},
		{new(Rules), "allow write ab, deny all a…", false},
		{new(Rules), "allow write a…, deny write a", true},
		{writerOf("a"), "deny write a", true},
		{writerOf("a"), "deny write a…", false},
	} {
		if got := c.rules.For(appAt("::1"), setOf(c.acls)).MayBeIdempotent(); got != c.want {
			t.Errorf("%d grants and %s: got %t", len(c.rules.Grants), c.acls, got)
		}
	}
}

func TestAChangeLeavesTheEarlierSetAndOthersRightsAlone(t *testing.T) {
	rules, app := new(Rules), appAt("10.0.0.1")
	before := setOf("allow read a 10.0.0.0/8, allow read b 10.0.0.0/16, allow read a * other")
	others := before.With(map[ACL]bool{parse("allow read a * other"): false, parse("allow read absent"): false})
	own := before.With(map[ACL]bool{parse("deny read a"): true})
	if counts := fmt.Sprint(before.Len(), others.Len(), own.Len()); counts != "3 2 4" {
		t.Errorf("the sets have %s ACLs", counts)
	}
	rights := rules.For(app, before)
	if !rights.Allows(Read, Topic, "a") || !rights.Equal(rules.For(app, others)) || rights.Equal(rules.For(app, own)) {
		t.Error("want the client's rights changed by its own ACLs only, and in the new set only")
	}
}

func TestAFilterComparesNamesAsTextUnlessItAsksForMatches(t *testing.T) {
	acls := setOf("allow read ab, allow read ab…, allow read a…, allow read *, allow read abc…, allow read a")
	for pattern, want := range map[kmsg.ACLResourcePatternType]string{
		kmsg.ACLResourcePatternTypeLiteral:  "allow read ab",
		kmsg.ACLResourcePatternTypePrefixed: "allow read ab…",
		kmsg.ACLResourcePatternTypeAny:      "allow read ab, allow read ab…",
		kmsg.ACLResourcePatternTypeMatch:    "allow read ab, allow read ab…, allow read a…, allow read *",
	} {
		filter := Everything()
		filter.Name, filter.Pattern = new("ab"), pattern
		if got := acls.Select(filter); !slices.Equal(got, setOf(want).Select(Everything())) {
			t.Errorf("%s: got %v", pattern, got)
		}
	}
}

func TestAnInvalidACLIsToldWhy(t *testing.T) {
	for want, edit := range map[string]func(*ACL){
		"no resources of type": func(a *ACL) { a.Type = kmsg.ACLResourceTypeDelegationToken },
		ClusterName:            func(a *ACL) { a.Type = Cluster },
		"name is empty":        func(a *ACL) { a.Name = "" },
		"LITERAL or PREFIXED":  func(a *ACL) { a.Pattern = kmsg.ACLResourcePatternTypeMatch },
		"cannot be ANY":        func(a *ACL) { a.Operation = kmsg.ACLOperationAny },
		"ALLOW or DENY":        func(a *ACL) { a.Permission = kmsg.ACLPermissionTypeAny },
		"User:NAME":            func(a *ACL) { a.Principal = "app" },
		"host is empty":        func(a *ACL) { a.Host = "" },
		"range of addresses":   func(a *ACL) { a.Host = "10.0.0.0/33" },
		"UTF-8":                func(a *ACL) { a.Name = "\xff" },
		"1024 bytes":           func(a *ACL) { a.Name = strings.Repeat("x", maxText+1) },
	} {
		a := parse("allow read t")
		if edit(&a); !strings.Contains(fmt.Sprint(a.Check()), want) {
			t.Errorf("got %v, want %q in it", a.Check(), want)
		}
	}
}

func TestACheckAllocatesNothing(t *testing.T) {
	rights := writerOf("a").For(appAt("10.0.0.1"), setOf("allow read a… 10.0.0.0/8, deny write ab"))
	if n := testing.AllocsPerRun(10, func() { rights.On(Topic, "abc") }); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

func BenchmarkAFilterThatMatchesNoneOfTheMostACLs(b *testing.B) {
	changes := map[ACL]bool{}
	for i := range MaxACLs {
		changes[ACL{Type: Topic, Name: fmt.Sprint(i), Principal: fmt.Sprint("User:", i)}] = true
	}
	acls, filter := new(ACLs).With(changes), Everything()
	filter.Name = new("none")
	for b.Loop() {
		acls.Select(filter)
	}
}
