package proxy_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/topicwarden/topicwarden/config"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/metrics"
	"github.com/topicwarden/topicwarden/proxy"
)

const (
	bootstrap  = "127.0.0.1:9692"
	baseConfig = `
clusters:
  main: { bootstrap: "%s", patterns: { topic: "{environment}.{topic}" } }
namespaces:
  dev: { environment: dev, policies: [house-style] }
listeners:
  - address: ` + bootstrap + `
policies:
  house-style: { naming: { pattern: '\w+\.\w+' } }
`
)

// network is an in-memory network with a broker on it. A server that went around its listen or dial function would
// reach neither the broker nor its clients.
type network struct {
	kfake.VirtualNetwork
	t      *testing.T
	broker string       // its address
	ports  atomic.Int32 // that servers have open
}

func newNetwork(t *testing.T) *network {
	// The broker's port is reserved on the real network too, so that a stray dial cannot reach another program.
	reserved, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { reserved.Close() })
	n := &network{t: t, broker: reserved.Addr().String()}
	t.Cleanup(kfake.MustCluster(kfake.Ports(reserved.Addr().(*net.TCPAddr).Port), kfake.ListenFn(n.Listen), kfake.SeedTopics(1, "dev.shop.orders")).Close)
	return n
}

// foreignListener has its own error for "closed", as listeners from outside package net do.
type foreignListener struct {
	net.Listener
	ports *atomic.Int32
}

func (l foreignListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, errors.New("gone")
	}
	return conn, nil
}

func (l foreignListener) Close() error {
	l.ports.Add(-1)
	return l.Listener.Close()
}

func (n *network) listen(_ context.Context, network, address string) (net.Listener, error) {
	l, err := n.Listen(network, address)
	if err != nil {
		return nil, err
	}
	n.ports.Add(1)
	return foreignListener{l, &n.ports}, nil
}

func (n *network) newServer(extraConfig string, options ...proxy.Option) (*proxy.Server, error) {
	cfg, err := config.Parse(fmt.Appendf(nil, baseConfig+"%s", n.broker, extraConfig), n.t.TempDir())
	if err != nil {
		n.t.Fatal(err)
	}
	server, err := proxy.New(cfg, append(options, proxy.WithListener(n.listen), proxy.WithDialer(n.DialContext))...)
	if err == nil {
		n.t.Cleanup(func() { server.Close() })
	}
	return server, err
}

func (n *network) mustServer(extraConfig string, options ...proxy.Option) *proxy.Server {
	server, err := n.newServer(extraConfig, options...)
	if err != nil {
		n.t.Fatal(err)
	}
	return server
}

// serveOneClient runs the server while a client writes a record and is refused a topic, and then closes it.
func (n *network) serveOneClient(server *proxy.Server, beforeClose func()) {
	t := n.t
	stopped := make(chan error)
	go func() { stopped <- server.Run(t.Context()) }()
	client, err := kgo.NewClient(kgo.SeedBrokers(bootstrap), kgo.Dialer(n.DialContext), kgo.ClientID("shop"), kgo.DisableClientMetrics())
	if err != nil {
		t.Fatal(err)
	}
	if err := client.ProduceSync(t.Context(), &kgo.Record{Topic: "shop.orders"}).FirstErr(); err != nil {
		t.Error(err)
	}
	if _, err := kadm.NewClient(client).CreateTopic(t.Context(), 1, 1, nil, "orders"); !errors.Is(err, kerr.PolicyViolation) {
		t.Errorf("creating a misnamed topic: %v", err)
	}
	client.Close()
	beforeClose()
	if err := errors.Join(server.Close(), <-stopped); err != nil {
		t.Error(err)
	}
}

func metricNames(t *testing.T, registry prometheus.Gatherer) []string {
	t.Helper()
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	var names []string
	for _, family := range families {
		names = append(names, family.GetName())
	}
	return names
}

func TestARegistererAndAnObserverBothGetTheMetricsInEitherOrder(t *testing.T) {
	for _, reversed := range []bool{false, true} {
		n, registry, observer := newNetwork(t), prometheus.NewPedanticRegistry(), metrics.New()
		options := []proxy.Option{proxy.WithRegisterer(registry), func(w *event.Wiring) { w.Observer = observer }}
		if reversed {
			slices.Reverse(options)
		}
		n.serveOneClient(n.mustServer("", options...), func() {
			for _, names := range [][]string{metricNames(t, registry), metricNames(t, observer.Registry)} {
				for _, want := range []string{"requests_total", "partition_records_total", "violations_total", "connections_accepted_total", "upstream_up"} {
					if !slices.Contains(names, "topicwarden_"+want) {
						t.Errorf("no %s in %q", want, names)
					}
				}
				if slices.Contains(names, "go_goroutines") {
					t.Error("the Go collector is registered")
				}
			}
		})
		if names := metricNames(t, registry); len(names) > 0 {
			t.Errorf("still registered: %q", names)
		}
	}
}

func TestAClashOfMetricsFailsNewAndLeavesTheOtherServersAlone(t *testing.T) {
	registry, other := prometheus.NewRegistry(), newNetwork(t)
	first := newNetwork(t).mustServer("", proxy.WithRegisterer(registry))
	if _, err := other.newServer("", proxy.WithRegisterer(registry)); !errors.As(err, new(prometheus.AlreadyRegisteredError)) {
		t.Fatalf("got %v", err)
	}
	if len(metricNames(t, registry)) == 0 || other.ports.Load() != 0 {
		t.Error("the failed New removed the first server's metrics, or left a port open")
	}
	newNetwork(t).mustServer("", proxy.WithRegisterer(prometheus.NewRegistry()))

	first.Close()
	other.mustServer("", proxy.WithRegisterer(registry))
	first.Close()
	if len(metricNames(t, registry)) == 0 {
		t.Error("a second Close removed the next server's metrics")
	}
}

func TestServersShareARegistryUnderLabelsOfTheirOwn(t *testing.T) {
	registry := prometheus.NewPedanticRegistry()
	labelled := func(name string) proxy.Option {
		return proxy.WithRegisterer(prometheus.WrapRegistererWith(prometheus.Labels{"gateway": name}, registry))
	}
	a, b := newNetwork(t).mustServer("", labelled("a")), newNetwork(t).mustServer("", labelled("b"))
	both := metricNames(t, registry)
	a.Close()
	one := metricNames(t, registry)
	b.Close()
	if none := metricNames(t, registry); len(both) == 0 || !slices.Equal(both, one) || len(none) > 0 {
		t.Errorf("got %q, then %q, then %q", both, one, none)
	}
}

func TestANewThatCannotListenRegistersNothing(t *testing.T) {
	n, registry := newNetwork(t), prometheus.NewRegistry()
	n.mustServer("")
	if _, err := n.newServer("", proxy.WithRegisterer(registry)); err == nil || len(metricNames(t, registry)) > 0 {
		t.Errorf("got %v and %q", err, metricNames(t, registry))
	}
}

func TestHooksHearEverythingEvenIfAnEarlierOnePanics(t *testing.T) {
	var (
		mu        sync.Mutex
		decisions []proxy.Decision
		closes    []proxy.ClosedConnection
		log       strings.Builder
	)
	n := newNetwork(t)
	n.serveOneClient(n.mustServer("", proxy.WithLogger(zerolog.New(zerolog.SyncWriter(&log))), proxy.WithHooks(proxy.Hooks{}),
		proxy.WithHooks(proxy.Hooks{
			OnDecision: func(proxy.Decision) { panic("in a hook") },
			OnClose:    func(proxy.ClosedConnection) { panic("in a hook") },
		}),
		proxy.WithHooks(proxy.Hooks{
			OnDecision: func(d proxy.Decision) { mu.Lock(); defer mu.Unlock(); decisions = append(decisions, d) },
			OnClose:    func(c proxy.ClosedConnection) { mu.Lock(); defer mu.Unlock(); closes = append(closes, c) },
		})), func() {})

	if len(decisions) != 1 {
		t.Fatalf("got %+v", decisions)
	}
	d := decisions[0]
	if d.Kind != "violation" || d.Outcome != "refused" || d.API != "CreateTopics" || d.Logical != "orders" || d.Policy != "house-style" ||
		d.Client.Namespace != "dev" || d.Client.ID != "shop" || d.Client.Listener != bootstrap || strings.Contains(d.Client.Address, "invalid") {
		t.Errorf("got %+v", d)
	}
	if !slices.ContainsFunc(closes, func(c proxy.ClosedConnection) bool { return c.Client == d.Client && c.Reason != "internal_error" }) {
		t.Errorf("got %+v", closes)
	}
	if !strings.Contains(log.String(), "panic: in a hook") {
		t.Errorf("the log is %s", &log)
	}
}

func TestCloseReleasesThePortsBeforeDuringAndAfterRun(t *testing.T) {
	n := newNetwork(t)
	for when, use := range map[string]func(*proxy.Server){
		"before": func(*proxy.Server) {},
		"during": func(s *proxy.Server) { n.serveOneClient(s, func() {}) },
		"after": func(s *proxy.Server) {
			ended, cancel := context.WithCancel(t.Context())
			cancel()
			if err := s.Run(ended); err != nil {
				t.Error(err)
			}
		},
	} {
		server := n.mustServer("")
		use(server)
		var closers sync.WaitGroup
		for range 3 {
			closers.Go(func() {
				if err := server.Close(); err != nil || n.ports.Load() != 0 {
					t.Errorf("%s: got %v, with %d ports open", when, err, n.ports.Load())
				}
			})
		}
		closers.Wait()
		if server.Run(t.Context()) == nil || server.Ready() == nil {
			t.Errorf("%s: a closed server runs or is ready", when)
		}
	}
}

func TestAServerSaysWhichSettingsItIgnores(t *testing.T) {
	const admin, audit = "admin: { address: 127.0.0.1:9190 }\n", "audit: { file: audit.jsonl }\n"
	for _, c := range []struct {
		settings             string
		servesAdmin          bool
		wantAdmin, wantAudit bool
	}{
		{settings: ""},
		{settings: admin, wantAdmin: true},
		{settings: audit, wantAudit: true},
		{settings: admin + audit, servesAdmin: true},
	} {
		var log strings.Builder
		newNetwork(t).mustServer(c.settings, proxy.WithLogger(zerolog.New(&log)), func(w *event.Wiring) { w.ServesAdmin = c.servesAdmin })
		if strings.Contains(log.String(), "admin settings are ignored") != c.wantAdmin || strings.Contains(log.String(), "audit settings are ignored") != c.wantAudit {
			t.Errorf("%+v: the log is %s", c, &log)
		}
	}
}

func TestAReloadLogsWhatChanged(t *testing.T) {
	var log strings.Builder
	n := newNetwork(t)
	server := n.mustServer("", proxy.WithLogger(zerolog.New(&log)))
	next, err := config.Parse(fmt.Appendf(nil, baseConfig+"limits: { connections: 7 }", n.broker), t.TempDir())
	if err == nil {
		err = server.Reload(next)
	}
	if err != nil || !strings.Contains(log.String(), `"changes":"1 change, 0 breaking; the gateway: limits.connections`) {
		t.Errorf("got %v, and the log is %s", err, &log)
	}
}
