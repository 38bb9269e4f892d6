package proxy_test

import (
	"context"
	"fmt"
	"log"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/topicwarden/topicwarden/config"
	"github.com/topicwarden/topicwarden/proxy"
)

// A program runs a gateway of its own, here in front of an in-memory cluster.
func Example() {
	cluster := kfake.MustCluster(kfake.NumBrokers(1))
	defer cluster.Close()

	cfg, err := config.Parse(fmt.Appendf(nil, `
clusters:
  main: { bootstrap: %s, patterns: { topic: "{environment}.{topic}" } }
namespaces:
  dev: { environment: dev, policies: [house-style] }
listeners:
  - address: 127.0.0.1:9692
policies:
  house-style: { naming: { pattern: '\w+\.\w+' } }
`, cluster.ListenAddrs()[0]), ".")
	if err != nil {
		log.Panic(err)
	}
	server, err := proxy.New(cfg)
	if err != nil {
		log.Panic(err)
	}
	ctx, stop := context.WithTimeout(context.Background(), time.Minute)
	stopped := make(chan error)
	go func() { stopped <- server.Run(ctx) }()

	client, err := kgo.NewClient(kgo.SeedBrokers("127.0.0.1:9692"))
	if err != nil {
		log.Panic(err)
	}
	for _, name := range []string{"shop.orders", "orders"} {
		created, _ := kadm.NewClient(client).CreateTopic(ctx, 1, 1, nil, name)
		fmt.Printf("%s: %q\n", name, created.ErrMessage)
	}
	fmt.Println("on the broker:", cluster.TopicInfo("dev.shop.orders") != nil)

	client.Close()
	stop()
	if err := <-stopped; err != nil {
		log.Panic(err)
	}
	// Output:
	// shop.orders: ""
	// orders: "policy house-style: topic name \"orders\" must match \\w+\\.\\w+"
	// on the broker: true
}
