//go:build interop

package rollout

import (
	"fmt"
	"strings"
	"testing"

	"github.com/topicwarden/topicwarden/naming"
	"github.com/topicwarden/topicwarden/test/internal/harness"
)

func TestTheBrokersEngineSelectsWithATranslationWhatItWouldOnAPrivateCluster(t *testing.T) {
	mapper := func(spec naming.Spec) *naming.Mapper {
		spec.Aliases = map[string]naming.Alias{"ordinals": {Name: "legacy"}}
		m, err := naming.NewMapper(spec)
		if err != nil {
			t.Fatal(err)
		}
		return m
	}
	pattern := naming.Pattern{Prefix: "acme_", Suffix: "_dev"}
	others := []naming.Pattern{pattern, {Suffix: "-eu"}}
	for i := range 1000 {
		others = append(others, naming.Pattern{Prefix: fmt.Sprintf("tenant%d-", i)})
	}
	cluster := []string{"legacy", "__consumer_offsets", "tenant77-orders", "acme.orders.dev"}
	for _, name := range strings.Fields("a b x orders ORDERS ordinals audit.log my-orders a-eu ... Z_9") {
		cluster = append(cluster, name, "acme_"+name+"_dev")
	}

	// Each case is two lines: the client's regex on the logical names, then the translation on the physical ones.
	var input strings.Builder
	var cases, seen []string
	for _, m := range []*naming.Mapper{
		mapper(naming.Spec{Pattern: pattern}), mapper(naming.Spec{Pattern: pattern, Require: true}), mapper(naming.Spec{}).Rest(others),
	} {
		var logical []string
		visible := ""
		for _, physical := range cluster {
			name, ok := m.Logical(physical)
			logical, visible = append(logical, name), visible+map[bool]string{true: "1", false: "0"}[ok]
		}
		for _, expr := range strings.Fields(`.* ^ord.* x|.* (?i)ORD.* (^a)|(^b) .*(?:^a).* .*s$ \borders\b [^a-z]+ \w{2,6} \Qaudit.log acme_.* é|a nothing^`) {
			translated, err := m.Regex(expr)
			if err != nil {
				t.Fatalf("%s under %s: %v", expr, m, err)
			}
			fmt.Fprintf(&input, "%s\t%s\tend\n%s\t%s\n", expr, strings.Join(logical, "\t"), translated, strings.Join(cluster, "\t"))
			cases, seen = append(cases, expr+" under "+m.String()), append(seen, visible)
		}
	}
	java := harness.Kafka4.Java(t, "testdata/Matches.java")
	java.Stdin = input.String()
	lines := strings.Fields(java.MustRun(t))
	if len(lines) != 2*len(cases) {
		t.Fatalf("got %d answers to %d cases", len(lines), len(cases))
	}
	for i, name := range cases {
		for j, physical := range cluster {
			if want := seen[i][j] == '1' && lines[2*i][j] == '1'; (lines[2*i+1][j] == '1') != want {
				t.Errorf("%s: on %s, want %t", name, physical, want)
			}
		}
	}
}
