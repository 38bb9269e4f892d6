package config_test

import (
	"fmt"

	"github.com/topicwarden/topicwarden/config"
)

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
