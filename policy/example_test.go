package policy_test

import (
	"fmt"

	"github.com/topicwarden/topicwarden/config"
	"github.com/topicwarden/topicwarden/policy"
)

// A judge comes from a config. This one refuses a misnamed topic, and gives a well-named one its plan.
func Example() {
	cfg, err := config.Parse([]byte(`
clusters:
  main: { bootstrap: "kafka:9092" }
listeners:
  - address: 127.0.0.1:9192
plans:
  standard: { config: { num.partitions: 6, retention.ms: 7d } }
policies:
  house-style:
    naming: { style: kebab-case }
    plans: { default: standard }
`), ".")
	if err != nil {
		fmt.Println(err)
		return
	}
	judge := cfg.Judge("default")
	fmt.Println(judge.Name("OrderEvents").Refusal().Message)

	outcome := judge.Create(policy.Creation{Topic: policy.Topic{Name: "order-events", Partitions: -1, ReplicationFactor: -1}})
	fmt.Println(outcome.Verdict.Refusal() == nil, outcome.Plan, outcome.Topic.Partitions, outcome.Topic.Configs)
	// Output:
	// policy house-style: topic name "OrderEvents" must be kebab-case: words of a-z and 0-9 joined by "-"; try "order-events"
	// true standard 6 map[retention.ms:604800000]
}

// A verdict may hold violations of policies that only audit. They are reported, and refuse nothing.
func ExampleVerdict_Refusal() {
	verdict := policy.Verdict{
		{Policy: "trial", Rule: "partitions", Audit: true},
		{Policy: "house-style", Rule: "naming.pattern"},
	}
	fmt.Println(verdict.Refusal().Rule)
	fmt.Println(verdict[:1].Refusal() == nil)
	// Output:
	// naming.pattern
	// true
}
