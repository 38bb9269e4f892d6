package config_test

import (
	"errors"
	"path/filepath"
	"slices"
	"testing"

	"github.com/topicwarden/topicwarden/config"
	"github.com/topicwarden/topicwarden/naming"
	"github.com/topicwarden/topicwarden/policy"
)

func embedded(t *testing.T) *config.Config {
	t.Helper()
	cfg, err := config.Parse([]byte(oneCluster+`
listeners: [{address: "0.0.0.0:9192"}]
namespaces:
  acme: {patterns: {topic: "t.{topic}", group: "g.{group}", transactional_id: "x.{transactional.id}"}, policies: [p]}
plans: {gold: {config: {retention.ms: 1}}}
policies: {p: {delete: deny, plans: {default: gold}}}
`), ".")
	if err != nil {
		t.Fatal(err)
	}
	return cfg
}

func TestANilOrZeroConfigIsEmpty(t *testing.T) {
	for _, cfg := range []*config.Config{nil, {}} {
		if cfg.Warnings() != nil || cfg.Namespaces() != nil || cfg.Judge("default") != nil || cfg.Mapper("default", naming.Topic) != nil {
			t.Errorf("%#v is not empty", cfg)
		}
	}
}

func TestEachKindHasItsMapperAndWhatIsUnknownIsNil(t *testing.T) {
	cfg := embedded(t)
	for kind, want := range map[naming.Kind]string{naming.Topic: "t.a", naming.Group: "g.a", naming.TransactionalID: "x.a"} {
		if got, err := cfg.Mapper("acme", kind).Physical("a"); got != want {
			t.Errorf("%s: got %q, %v; want %q", kind, got, err, want)
		}
	}
	if cfg.Judge("other") != nil || cfg.Mapper("other", naming.Topic) != nil || cfg.Mapper("acme", naming.TransactionalID+1) != nil {
		t.Error("an unknown namespace or kind has a judge or a mapper")
	}
}

func TestACallerCannotChangeAConfig(t *testing.T) {
	cfg := embedded(t)
	cfg.Warnings()[0] = "changed"
	cfg.Namespaces()[0] = "changed"
	cfg.Judge("acme").Plan("orders").Wanted.Configs["retention.ms"] = "2"
	cfg.Judge("acme").Create(policy.Creation{Topic: policy.Topic{Name: "orders"}}).Topic.Configs["retention.ms"] = "3"
	*cfg.Judge("acme") = policy.Judge{}
	*cfg.Mapper("acme", naming.Topic) = naming.Mapper{}

	if slices.Contains(cfg.Warnings(), "changed") || slices.Contains(cfg.Namespaces(), "changed") {
		t.Errorf("warnings %q, namespaces %q", cfg.Warnings(), cfg.Namespaces())
	}
	if cfg.Judge("acme").Delete("orders") == nil {
		t.Error("the judge lost its policy")
	}
	if got := cfg.Judge("acme").Plan("orders").Wanted.Configs["retention.ms"]; got != "1" {
		t.Errorf("the plan's retention.ms became %s", got)
	}
	if cfg.Mapper("acme", naming.Topic).Whole() {
		t.Error("the mapper lost its pattern")
	}
}

func TestAFileThatCannotBeReadIsAProblemWithNoPosition(t *testing.T) {
	path := filepath.Join(t.TempDir(), "missing.yaml")
	_, err := config.Load(path)
	var got *config.Problem
	if !errors.As(err, &got) {
		t.Fatalf("%v wraps no Problem", err)
	}
	if want := (config.Problem{File: path, Message: "no such file or directory"}); *got != want || got.Error() != err.Error() {
		t.Errorf("got %#v from %q", *got, err)
	}
}
