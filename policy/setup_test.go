package policy_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/topicwarden/topicwarden/internal/glob"
	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/policy"
)

// must unwraps a setting that a test has written correctly.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func judgeWith(policies ...rule.Policy) *policy.Judge {
	return must(policy.NewJudge(namespaceWith(policies...)))
}

// namespaceWith names the policies p, q, r and so on.
func namespaceWith(policies ...rule.Policy) rule.Namespace {
	ns := rule.Namespace{Name: "acme-dev", Tenant: "acme", Environment: "dev"}
	for i, p := range policies {
		p.Name = string(rune('p' + i))
		ns.Policies = append(ns.Policies, &p)
	}
	return ns
}

func globsOf(texts ...string) (globs []glob.Glob) {
	for _, text := range texts {
		globs = append(globs, must(glob.Compile(text)))
	}
	return globs
}

// pairs reads settings written as key=value.
func pairs(settings ...string) map[string]string {
	m := map[string]string{}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		m[key] = value
	}
	return m
}

func planOf(name string, settings ...string) *rule.Plan {
	return must(rule.NewPlan(name, pairs(settings...)))
}

func assign(topics string, plan *rule.Plan) []rule.Assignment {
	return []rule.Assignment{{Topics: globsOf(topics)[0], Plan: plan}}
}

func declare(name string, plan *rule.Plan, settings ...string) *rule.Topology {
	return &rule.Topology{Topics: map[string]rule.Declared{name: must(rule.NewDeclared(plan, pairs(settings...)))}}
}

func matching(text string) rule.Convention {
	return rule.Convention{Pattern: must(rule.CompilePattern(text))}
}

func between(key, low, high string) rule.Bound { return must(rule.NewBound(key, low, high, nil)) }

func celRule(source string) []*rule.Expression {
	return []*rule.Expression{must(rule.CompileExpression("1", source, "not so"))}
}

// existing is a topic of three partitions and three replicas on a broker with Kafka's defaults.
func existing(name string, settings ...string) policy.Topic {
	return policy.Topic{
		Name: name, Partitions: 3, ReplicationFactor: 3, Configs: pairs(settings...),
		Defaults: pairs("retention.ms=604800000", "local.retention.ms=-2", "cleanup.policy=delete", "min.insync.replicas=1"),
	}
}

func sized(t policy.Topic, partitions int32, replicas int16) policy.Topic {
	t.Partitions, t.ReplicationFactor = partitions, replicas
	return t
}

// creating returns a request for t, to a broker whose defaults are twelve partitions and one replica.
func creating(t policy.Topic) policy.Creation {
	return policy.Creation{Topic: t, DefaultPartitions: 12, DefaultReplicationFactor: 1}
}

// wantViolations checks that a verdict has violations of exactly these rules, in order.
func wantViolations(t *testing.T, v policy.Verdict, rules ...string) {
	t.Helper()
	var got []string
	for _, violation := range v {
		got = append(got, violation.Rule)
	}
	if !slices.Equal(got, rules) {
		t.Errorf("want %q broken, got %+v", rules, v)
	}
}
