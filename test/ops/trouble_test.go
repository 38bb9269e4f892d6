//go:build ops

package ops

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/topicwarden/topicwarden/internal/testkit/certs"
	"github.com/topicwarden/topicwarden/internal/testkit/ports"
	"github.com/topicwarden/topicwarden/test/internal/harness"
)

const busyConfig = `
clusters:
  main: { bootstrap: %q, patterns: { topic: "{tenant}-{topic}" } }
namespaces:
  acme: { tenant: acme, policies: [style, sizing], principals: [app], quotas: { partitions: 65, produce_rate: 10MB/s } }
listeners:
  - { address: %q, namespace: acme }
  - { address: %q, namespace: acme, sasl: { mode: terminate, users: %q } }
plans: { gold: { config: { retention.ms: "86400000" } } }
policies:
  style: { naming: { pattern: '\w+\.\w+' }, plans: { default: gold } }
  sizing: { mode: audit, partitions: { max: 4 } }
audit: { webhooks: [{ url: %q }] }
`

const brokenConfig = `
clusters:
  main: { bootstrap: %q }
  gone: { bootstrap: %q, store: {} }
namespaces:
  main: { cluster: main }
  gone: { cluster: gone }
listeners:
  - { address: "127.0.0.1:%d", namespace: main, broker_ports: { 0-0: %d } }
  - { address: %q, namespace: gone, tls: { cert: %q, key: %q } }
limits: { connections: 1 }
`

// startFailingGateways gives every panel and alert something to show: one gateway with clients that keep breaking
// rules, and one that is full, has lost a cluster and its store, has no port for a broker, has an expired certificate
// and has refused a reload.
func startFailingGateways(t *testing.T) (busy, broken *harness.Gateway) {
	t.Helper()
	brokers := kfake.MustCluster(kfake.NumBrokers(2), kfake.SeedTopics(60, "acme-shop.orders"), kfake.BlackholeProduce())
	t.Cleanup(brokers.Close)
	receiver := httptest.NewServer(http.NotFoundHandler())
	t.Cleanup(receiver.Close)
	binary, users := harness.Binary(t), filepath.Join(t.TempDir(), "users.yaml")
	harness.Command{Args: []string{binary, "user", "add", "--users", users, "app"}, Stdin: "right-password\n"}.MustRun(t)

	upstream, open, guarded := brokers.ListenAddrs()[0], harness.ListenAddress(t), harness.ListenAddress(t)
	busy = harness.StartGateway(t, harness.GatewayOptions{Binary: binary, Config: fmt.Sprintf(busyConfig, upstream, open, guarded, users, receiver.URL)})
	port := ports.Range(t, 3)
	expired := certs.NewAuthority(t).IssueBetween(t, time.Now().Add(-time.Hour), time.Now().Add(-time.Minute), "gateway")
	broken = harness.StartGateway(t, harness.GatewayOptions{
		Binary: binary, NoWait: true,
		Config: fmt.Sprintf(brokenConfig, upstream, harness.Loopback(port+2), port, port+1, harness.ListenAddress(t), expired.Cert, expired.Key),
	})
	broken.WriteConfig(t, "clusters: 7")
	broken.Signal(t, syscall.SIGHUP)

	// A rate needs a counter that goes on rising after the first scrape. That most of this fails is the point.
	ctx, cancel := context.WithCancel(context.Background())
	client := harness.Client(t, open, kgo.ConsumeTopics("shop.orders"), kgo.FetchMaxWait(100*time.Millisecond))
	var running sync.WaitGroup
	t.Cleanup(func() {
		cancel()
		running.Wait()
	})
	for _, trouble := range []func(){
		func() { breakRules(ctx, kadm.NewClient(client)) },
		func() { writeOneKey(ctx, client) },
		func() { client.PollFetches(ctx) },
		func() { failToLogIn(ctx, guarded) },
		func() { holdConnection(ctx, harness.Loopback(port)) },
		func() { holdConnection(ctx, harness.Loopback(port)) },
		func() { hangUp(ctx, open) },
	} {
		running.Go(func() {
			for ; ctx.Err() == nil; time.Sleep(100 * time.Millisecond) {
				trouble()
			}
		})
	}
	return busy, broken
}

func breakRules(ctx context.Context, admin *kadm.Client) {
	_, _ = admin.DeleteTopic(ctx, "shop.wide")
	_, _ = admin.CreateTopics(ctx, 5, 1, map[string]*string{"retention.ms": new("1")}, "misnamed", "shop.wide")
}

func writeOneKey(ctx context.Context, client *kgo.Client) {
	records := make([]*kgo.Record, 1000)
	for i := range records {
		records[i] = &kgo.Record{Topic: "shop.orders", Key: []byte("hot")}
	}
	client.ProduceSync(ctx, records...)
}

func failToLogIn(ctx context.Context, address string) {
	var clients sync.WaitGroup
	for range 20 { // at once, since the gateway delays each failure
		clients.Go(func() { hangUp(ctx, address, kgo.SASL(plain.Auth{User: "app", Pass: "wrong"}.AsMechanism())) })
	}
	clients.Wait()
}

func hangUp(ctx context.Context, address string, options ...kgo.Opt) {
	if client, err := kgo.NewClient(append(options, kgo.SeedBrokers(address), kgo.RequestRetries(0))...); err == nil {
		_, _ = client.SeedBrokers()[0].Request(ctx, kmsg.NewPtrMetadataRequest())
		client.Close()
	}
}

// holdConnection returns when the gateway closes the connection.
func holdConnection(ctx context.Context, address string) {
	if conn, err := net.Dial("tcp", address); err == nil {
		defer conn.Close()
		defer context.AfterFunc(ctx, func() { conn.Close() })()
		_, _ = conn.Read(make([]byte, 1))
	}
}
