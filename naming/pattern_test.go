package naming_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/topicwarden/topicwarden/naming"
)

func Example() {
	values := naming.Values{Tenant: "company", Instance: "dta", Environment: "dev"}
	pattern, err := naming.Render(naming.Topic, "{tenant}-{instance}-{environment}-{topic}", values)
	if err != nil {
		fmt.Println(err)
		return
	}
	topics, err := naming.NewMapper(naming.Spec{Kind: naming.Topic, Pattern: pattern})
	if err != nil {
		fmt.Println(err)
		return
	}
	fmt.Println(topics.Physical("foo"))
	fmt.Println(topics.Logical("company-dta-dev-bar"))
	_, seen := topics.Logical("other-dta-dev-bar")
	fmt.Println(seen)
	// Output:
	// company-dta-dev-foo <nil>
	// bar true
	// false
}

func TestValuesFillBothSidesOfTheNameAndAreNotReadAsPlaceholders(t *testing.T) {
	got, err := naming.Render(naming.TransactionalID, "{tenant}:{transactional.id}@{environment}", naming.Values{Tenant: "{environment}", Environment: "dev-eu"})
	if want := (naming.Pattern{Prefix: "{environment}:", Suffix: "@dev-eu"}); got != want || err != nil {
		t.Errorf("got %+v, %v", got, err)
	}
}

func TestABadPatternIsRefusedWithItsCause(t *testing.T) {
	for pattern, want := range map[string]string{
		"{tenant}":                           "must hold {topic} exactly once",
		"{group}":                            "must hold {topic} exactly once",
		"{topic}.{topic}":                    "must hold {topic} exactly once",
		"{env}-{topic}":                      `unknown placeholder "{env}"`,
		"{tenant-{topic}":                    "unmatched brace",
		"{topic}}":                           "unmatched brace",
		"{instance}-{topic}":                 "no instance is set",
		"{tenant}/{topic}":                   `contains "/"`,
		"{topic}{environment}":               `contains " "`,
		strings.Repeat("x", 249) + "{topic}": "leaves no room",
	} {
		_, err := naming.Render(naming.Topic, pattern, naming.Values{Tenant: "acme", Environment: "my env"})
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30s: got %v, want %q", pattern, err, want)
		}
	}
}

func FuzzPattern(f *testing.F) {
	f.Add(uint8(0), "{tenant}-{topic}.{environment}", "acme", "orders")
	f.Add(uint8(1), "{group}{tenant", "}", "\xff")
	f.Add(uint8(2), "{instance}{transactional.id}", "é", "")
	f.Fuzz(func(t *testing.T, k uint8, text, value, name string) {
		kind := naming.Kind(k % 3)
		pattern, err := naming.Render(kind, text, naming.Values{Tenant: value, Instance: value, Environment: "dev"})
		if err != nil {
			return
		}
		m := mustMapper(t, naming.Spec{Kind: kind, Pattern: pattern})
		physical, err := m.Physical(name)
		if err != nil {
			return
		}
		if back, ok := m.Logical(physical); !ok || back != name || (kind == naming.Topic && !legalTopic(physical)) {
			t.Fatalf("%q -> %q -> %q, %t", name, physical, back, ok)
		}
	})
}
