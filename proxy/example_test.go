package proxy_test

import (
	"context"
	"fmt"
	"log"
	"net"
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

	var network kfake.VirtualNetwork // in place of TCP, so that the example needs no free port
	server, err := proxy.New(cfg,
		proxy.WithListener(func(_ context.Context, kind, address string) (net.Listener, error) {
			return network.Listen(kind, address)
		}),
		proxy.WithHooks(proxy.Hooks{OnDecision: func(d proxy.Decision) {
			fmt.Println("hook:", d.Kind, d.Outcome, d.Logical)
		}}))
	if err != nil {
		log.Panic(err)
	}
	defer server.Close()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	go func() {
		if err := server.Run(ctx); err != nil {
			log.Print(err)
		}
	}()

	client, err := kgo.NewClient(kgo.SeedBrokers("127.0.0.1:9692"), kgo.Dialer(network.DialContext))
	if err != nil {
		log.Panic(err)
	}
	defer client.Close()
	for _, name := range []string{"shop.orders", "orders"} {
		if created, err := kadm.NewClient(client).CreateTopic(ctx, 1, 1, nil, name); err != nil {
			fmt.Println("client:", created.ErrMessage)
		}
	}
	fmt.Println("on the broker:", cluster.TopicInfo("dev.shop.orders") != nil)
	// Output:
	// hook: topic_change applied shop.orders
	// hook: violation refused orders
	// client: policy house-style: topic name "orders" must match \w+\.\w+
	// on the broker: true
}
