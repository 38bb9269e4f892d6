package naming_test

import (
	"errors"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/topicwarden/topicwarden/naming"
)

func mustMapper(t rapid.TB, spec naming.Spec) *naming.Mapper {
	t.Helper()
	m, err := naming.NewMapper(spec)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

var topicName = regexp.MustCompile(`^[a-zA-Z0-9._-]+$`)

func legalTopic(name string) bool {
	return topicName.MatchString(name) && len(name) <= 249 && name != "." && name != ".."
}

// The alphabet is small, so that patterns, aliases and names often collide.
const letters = "ab-._"

// allNames returns every string of up to length letters, the empty one included.
func allNames(length int) []string {
	names := []string{""}
	for i := 0; len(names[i]) < length; i++ {
		for _, c := range letters {
			names = append(names, names[i]+string(c))
		}
	}
	return names
}

// mappers generates topic mappers with random patterns and aliases, some of them from Rest.
func mappers() *rapid.Generator[*naming.Mapper] {
	text := func(most int) *rapid.Generator[string] {
		return rapid.StringOfN(rapid.RuneFrom([]rune(letters)), 0, most, -1)
	}
	name := text(3).Filter(legalTopic)
	pattern := rapid.Custom(func(t *rapid.T) naming.Pattern {
		return naming.Pattern{Prefix: text(2).Draw(t, "prefix"), Suffix: text(2).Draw(t, "suffix")}
	})
	return rapid.Custom(func(t *rapid.T) *naming.Mapper {
		spec := naming.Spec{Aliases: map[string]naming.Alias{}}
		for _, target := range rapid.SliceOfNDistinct(name, 0, 3, rapid.ID).Draw(t, "targets") {
			spec.Aliases[name.Draw(t, "alias")] = naming.Alias{Name: target}
		}
		if rapid.IntRange(0, 2).Draw(t, "rest") == 1 {
			return mustMapper(t, spec).Rest(rapid.SliceOfN(pattern, 0, 4).Draw(t, "others"))
		}
		spec.Pattern, spec.Require = pattern.Draw(t, "pattern"), rapid.Bool().Draw(t, "require")
		return mustMapper(t, spec)
	})
}

func TestMappingIsOneToOne(t *testing.T) {
	names := allNames(5)
	rapid.Check(t, func(t *rapid.T) {
		m := mappers().Draw(t, "mapper")
		for _, name := range names {
			if physical, err := m.Physical(name); err == nil {
				if back, ok := m.Logical(physical); !ok || back != name || !legalTopic(physical) || !legalTopic(name) {
					t.Fatalf("%q -> %q -> %q, %t", name, physical, back, ok)
				}
			}
			if logical, ok := m.Logical(name); ok && legalTopic(name) {
				if back, err := m.Physical(logical); err != nil || back != name {
					t.Fatalf("%q <- %q <- %q, %v", back, logical, name, err)
				}
			}
		}
	})
}

// wantMapping maps names both ways. A want of "foreign" or "illegal: TEXT" expects that error.
// unseen are physical names that must have no logical name.
func wantMapping(t *testing.T, m *naming.Mapper, wants map[string]string, unseen ...string) {
	t.Helper()
	for logical, want := range wants {
		got, err := m.Physical(logical)
		text, illegal := strings.CutPrefix(want, "illegal: ")
		switch {
		case want == "foreign":
			if !errors.Is(err, naming.ErrForeign) {
				t.Errorf("%.40q: got %q, %v; want ErrForeign", logical, got, err)
			}
		case illegal:
			if err == nil || errors.Is(err, naming.ErrForeign) || !strings.Contains(err.Error(), text) || len(err.Error()) > 2000 {
				t.Errorf("%.40q: got %.400v; want %q", logical, err, text)
			}
		default:
			if back, ok := m.Logical(want); err != nil || got != want || !ok || back != logical {
				t.Errorf("%.40q: got %.40q, %v, and back %.40q; want %.40q", logical, got, err, back, want)
			}
		}
		if prefix, _ := m.Affixes(); err != nil && len(prefix) > 3 && strings.Contains(err.Error(), prefix) {
			t.Errorf("%.40q: the error shows the prefix: %v", logical, err)
		}
	}
	for _, physical := range unseen {
		if logical, ok := m.Logical(physical); ok {
			t.Errorf("%q is seen, as %q", physical, logical)
		}
	}
}

func TestANameThatLooksPhysicalIsMappedToo(t *testing.T) {
	wantMapping(t, mustMapper(t, naming.Spec{Pattern: naming.Pattern{Prefix: "a.dev."}}),
		map[string]string{"x": "a.dev.x", "a.dev.x": "a.dev.a.dev.x", "b.dev.x": "a.dev.b.dev.x"},
		"b.dev.x", "a_dev_x", "a.dev.", "a.dev..")
}

func TestPrefixAndSuffixNeverShareACharacter(t *testing.T) {
	wantMapping(t, mustMapper(t, naming.Spec{Pattern: naming.Pattern{Prefix: "a-", Suffix: "-a"}}), map[string]string{"x": "a-x-a"}, "a-a", "a--a")
}

func TestKafkasLimitsApplyToTheLogicalNameAndStateTheRoomLeft(t *testing.T) {
	pattern := naming.Pattern{Prefix: "a.dev.", Suffix: "-eu"}
	longest := strings.Repeat("x", 240)
	wantMapping(t, mustMapper(t, naming.Spec{Pattern: pattern}), map[string]string{
		longest:       "a.dev." + longest + "-eu",
		longest + "x": "illegal: has 241 characters; there is room for 240",
		"":            "illegal: topic name is empty",
		".":           `illegal: cannot be "."`,
		"..":          `illegal: cannot be ".."`,
		"a b":         `illegal: contains " "`,
		"café":        `illegal: contains "é"`,
	})
	longest = strings.Repeat("x", 32758)
	for _, kind := range []naming.Kind{naming.Group, naming.TransactionalID} {
		wantMapping(t, mustMapper(t, naming.Spec{Kind: kind, Pattern: pattern}), map[string]string{
			longest:       "a.dev." + longest + "-eu",
			"café: 1":     "a.dev.café: 1-eu",
			".":           "a.dev..-eu",
			longest + "x": "illegal: there is room for 32758",
			"":            "illegal: id is empty",
			"\xff":        "illegal: not valid UTF-8",
		}, "a.dev.-eu")
		wantMapping(t, mustMapper(t, naming.Spec{Kind: kind}), map[string]string{"": "", "\xff": "\xff"})
	}
}

func TestOnlyAWholeClusterNamespaceReachesInternalTopics(t *testing.T) {
	const offsets = "__consumer_offsets"
	wantMapping(t, mustMapper(t, naming.Spec{}), map[string]string{offsets: offsets})
	wantMapping(t, mustMapper(t, naming.Spec{}).Rest(nil), map[string]string{offsets: "foreign", "..consumer.offsets": "foreign", "_schemas": "_schemas"}, offsets)
	wantMapping(t, mustMapper(t, naming.Spec{Pattern: naming.Pattern{Prefix: "_"}}), map[string]string{offsets[1:]: "foreign"}, offsets)
	wantMapping(t, mustMapper(t, naming.Spec{Pattern: naming.Pattern{Suffix: "_state"}}),
		map[string]string{"__transaction": "foreign", "__share_group": "foreign"}, "__transaction_state")

	for _, pattern := range []naming.Pattern{{Prefix: "_"}, {Suffix: "_offsets"}, {Prefix: ".", Suffix: "s"}} {
		m := mustMapper(t, naming.Spec{Pattern: pattern})
		translated, err := m.Regex(".*")
		if err != nil {
			t.Fatal(err)
		}
		checkRegex(t, m, ".*", translated, []string{offsets, "._consumer_offsets", "_x_offsets"})
	}
}

func TestAnAliasHidesItsTargetsOwnNameAndWhatItDisplaces(t *testing.T) {
	m := mustMapper(t, naming.Spec{Pattern: naming.Pattern{Prefix: "acme-"}, Aliases: map[string]naming.Alias{
		"new": {Name: "acme-old"}, "prices": {Name: "globex-prices", ReadOnly: true},
	}})
	wantMapping(t, m, map[string]string{"new": "acme-old", "old": "foreign", "prices": "globex-prices", "x": "acme-x"}, "acme-new", "acme-prices")
	if !m.ReadOnly("prices") || m.ReadOnly("new") || m.ReadOnly("x") || !m.Aliased("new") || m.Aliased("x") || !m.HasAliases() {
		t.Error("the mapper misreports its aliases")
	}
}

func TestBadAliasesAreRefusedTogether(t *testing.T) {
	_, err := naming.NewMapper(naming.Spec{Aliases: map[string]naming.Alias{
		"a": {Name: "x"}, "b": {Name: "x"}, "c": {Name: "__consumer_offsets"}, "d": {}, "e f": {Name: "y"},
	}})
	_, groupErr := naming.NewMapper(naming.Spec{Kind: naming.Group, Aliases: map[string]naming.Alias{"g": {Name: "x", ReadOnly: true}}})
	for _, want := range []string{`"b": "x" already has the alias "a"`, "Kafka's own topic", `"d": topic name is empty`, `contains " "`, "only a topic"} {
		if all := errors.Join(err, groupErr); all == nil || !strings.Contains(all.Error(), want) {
			t.Errorf("got %v, want %q in it", all, want)
		}
	}
}

func TestRequireConfinesPhysicalNamesAndJudgesTheirLogicalPart(t *testing.T) {
	m := mustMapper(t, naming.Spec{Pattern: naming.Pattern{Prefix: "acme-"}, Require: true})
	wantMapping(t, m, map[string]string{"acme-x": "acme-x", "x": "foreign", "globex-x": "foreign", "acme-": "foreign", "acme-.": "foreign"}, "x")
	if prefix, suffix := m.Affixes(); m.Judged("acme-x") != "x" || prefix+suffix != "" || m.Whole() {
		t.Errorf("judged as %q, with affixes %q and %q", m.Judged("acme-x"), prefix, suffix)
	}
}

func TestRestSeesWhatNoOtherPatternOwnsOrCollidesWith(t *testing.T) {
	others := []naming.Pattern{{Prefix: "a.dev."}, {Prefix: "b-", Suffix: "-eu"}, {}}
	wantMapping(t, mustMapper(t, naming.Spec{}).Rest(others),
		map[string]string{"legacy": "legacy", "b-x": "b-x", "b-eu": "b-eu", "a.dev.x": "foreign", "a_dev_x": "foreign", "b-x-eu": "foreign"},
		"a.dev.x", "b-x-eu")
	wantMapping(t, mustMapper(t, naming.Spec{Kind: naming.Group}).Rest(others), map[string]string{"a_dev_x": "a_dev_x", "a.dev.x": "foreign"})
}

func TestMappersAreEqualOnlyWithTheSameSettings(t *testing.T) {
	build := func() []*naming.Mapper {
		a := naming.Pattern{Prefix: "a-"}
		return []*naming.Mapper{
			nil, mustMapper(t, naming.Spec{}), mustMapper(t, naming.Spec{Kind: naming.Group}), mustMapper(t, naming.Spec{Pattern: a}),
			mustMapper(t, naming.Spec{Pattern: a, Require: true}), mustMapper(t, naming.Spec{}).Rest(nil), mustMapper(t, naming.Spec{}).Rest([]naming.Pattern{a}),
			mustMapper(t, naming.Spec{Aliases: map[string]naming.Alias{"x": {Name: "y"}}}),
			mustMapper(t, naming.Spec{Aliases: map[string]naming.Alias{"x": {Name: "y", ReadOnly: true}}}),
		}
	}
	for i, a := range build() {
		for j, b := range build() {
			if a.Equal(b) != (i == j) {
				t.Errorf("mappers %d and %d: Equal is %t", i, j, a.Equal(b))
			}
		}
	}
}

func TestMappingBackAllocatesNothing(t *testing.T) {
	spec := naming.Spec{Pattern: naming.Pattern{Prefix: "acme-"}, Require: true, Aliases: map[string]naming.Alias{"x": {Name: "y"}}}
	for _, m := range []*naming.Mapper{mustMapper(t, spec), mustMapper(t, naming.Spec{}).Rest(tenants(10))} {
		if n := testing.AllocsPerRun(10, func() {
			for _, name := range [...]string{"acme-orders", "y", "tenant1-dta-dev-x", "__consumer_offsets"} {
				logical, _ := m.Logical(name)
				m.Judged(logical)
			}
		}); n != 0 {
			t.Errorf("%s: %v allocations", m, n)
		}
	}
}

func BenchmarkMapping(b *testing.B) {
	for name, m := range map[string]*naming.Mapper{
		"prefix":       mustMapper(b, naming.Spec{Pattern: naming.Pattern{Prefix: "acme-dta-dev-"}}),
		"rest of 1000": mustMapper(b, naming.Spec{}).Rest(tenants(1000)),
	} {
		const logical = "tenant999-shop.orders"
		physical, _ := m.Physical(logical)
		b.Run(name+"/physical", func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				_, _ = m.Physical(logical)
			}
		})
		b.Run(name+"/logical", func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				m.Logical(physical)
			}
		})
	}
}
