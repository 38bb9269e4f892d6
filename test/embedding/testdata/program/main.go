// This program uses topicwarden as an outside module does, so it cannot import an internal package.
package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/topicwarden/topicwarden/config"
	"github.com/topicwarden/topicwarden/naming"
	"github.com/topicwarden/topicwarden/proxy"
)

const settings = `
clusters:
  main: { bootstrap: %s, patterns: { topic: "{environment}.{topic}" } }
namespaces:
  dev: { environment: dev, policies: [house-style] }
listeners:
  - address: 127.0.0.1:9692
policies:
  house-style: { naming: { pattern: '\w+\.\w+' } }
`

func main() {
	cluster := kfake.MustCluster(kfake.NumBrokers(1))
	defer cluster.Close()

	_, err := config.Parse([]byte("clusterz: {}"), ".")
	if problem, ok := errors.AsType[*config.Problem](err); ok {
		fmt.Println("problem in file:", problem.File)
	}
	cfg, err := config.Parse(fmt.Appendf(nil, settings, cluster.ListenAddrs()[0]), ".")
	check(err)
	fmt.Println("namespaces:", cfg.Namespaces(), "warnings:", len(cfg.Warnings()))
	fmt.Println("judged:", cfg.Judge("dev").Name("orders").Refusal().Rule)
	physical, err := cfg.Mapper("dev", naming.Topic).Physical("shop.orders")
	check(err)
	fmt.Println("mapped:", physical)

	serve(cfg)
	fmt.Println("on the broker:", cluster.TopicInfo(physical) != nil)
}

// serve runs a server on an in-memory network, and has a client create one good topic and one misnamed one.
func serve(cfg *config.Config) {
	var network kfake.VirtualNetwork
	registry := prometheus.NewRegistry()
	closed := make(chan proxy.ClosedConnection, 100)
	server, err := proxy.New(cfg,
		proxy.WithRegisterer(registry),
		proxy.WithListener(func(_ context.Context, kind, address string) (net.Listener, error) {
			return network.Listen(kind, address)
		}),
		proxy.WithDialer(new(net.Dialer).DialContext),
		proxy.WithHooks(proxy.Hooks{
			OnDecision: func(d proxy.Decision) { fmt.Println("hook:", d.Kind, d.Outcome, d.Logical) },
			OnClose:    func(c proxy.ClosedConnection) { closed <- c },
		}))
	check(err)
	ctx := context.Background()
	stopped := make(chan error)
	go func() { stopped <- server.Run(ctx) }()

	client, err := kgo.NewClient(kgo.SeedBrokers("127.0.0.1:9692"), kgo.Dialer(network.DialContext))
	check(err)
	_, err = kadm.NewClient(client).CreateTopic(ctx, 1, 1, nil, "shop.orders")
	check(err)
	_, err = kadm.NewClient(client).CreateTopic(ctx, 1, 1, nil, "orders")
	fmt.Printf("client: %.16s\n", err)
	client.Close()
	last := <-closed
	fmt.Println("closed:", last.Client.Namespace, last.Reason)

	families, err := registry.Gather()
	check(err)
	for _, family := range families {
		if family.GetName() == "topicwarden_violations_total" {
			fmt.Println("violations:", family.GetMetric()[0].GetCounter().GetValue())
		}
	}
	check(server.Close())
	check(<-stopped)
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
