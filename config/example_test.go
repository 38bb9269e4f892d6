package config_test

import (
	"errors"
	"fmt"

	"github.com/topicwarden/topicwarden/config"
	"github.com/topicwarden/topicwarden/naming"
)

// A config maps and judges names as the proxy would, with no cluster at hand.
func Example() {
	cfg, err := config.Parse([]byte(`
clusters:
  main:
    bootstrap: kafka:9092
    patterns: { topic: "{tenant}.{topic}" }
namespaces:
  acme: { tenant: acme, policies: [keep-data] }
  globex: { tenant: globex }
listeners:
  - { address: "0.0.0.0:9192", namespace: acme }
policies:
  keep-data: { delete: deny }
`), ".")
	if err != nil {
		fmt.Println(err)
		return
	}
	for _, namespace := range cfg.Namespaces() {
		physical, _ := cfg.Mapper(namespace, naming.Topic).Physical("orders")
		fmt.Println(physical, "may be deleted:", cfg.Judge(namespace).Delete("orders").Refusal() == nil)
	}
	fmt.Println(cfg.Warnings())
	// Output:
	// acme.orders may be deleted: false
	// globex.orders may be deleted: true
	// [listener 0.0.0.0:9192 is open to the network with no authentication]
}

func ExampleProblem() {
	_, err := config.Parse([]byte(`
clusters:
  main: { bootstrap: kafka }
listeners:
  - address: 0
`), ".")
	if first, ok := errors.AsType[*config.Problem](err); ok {
		fmt.Println(first.Message)
	}
	if all, ok := err.(interface{ Unwrap() []error }); ok {
		for _, wrapped := range all.Unwrap() {
			if p, ok := errors.AsType[*config.Problem](wrapped); ok {
				fmt.Println(p.File, p.Line, p.Column, p.Key)
			}
		}
	}
	// Output:
	// "kafka" must be host:port, such as kafka-1:9092, or several with commas between
	// config 3 22 clusters.main.bootstrap
	// config 5 14 listeners[0].address
}

func ExampleParse() {
	_, err := config.Parse([]byte(`
clusters:
  main: { bootstrap: "kafka:9092" }
listeners:
  - address: 127.0.0.1:9192
plans:
  gold: { config: { retention.ms: 7d } }
policies:
  sizing:
    partitons: { max: 12 }
    plans: { default: glod }
`), ".")
	fmt.Println(err)
	// Output:
	// config:10:5: policies.sizing: unknown key "partitons"; did you mean "partitions"?
	// config:11:23: policies.sizing.plans.default: unknown plan "glod"; did you mean "gold"?
}
