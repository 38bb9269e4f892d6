//go:build bench && linux

package bench

import (
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/internal/testkit/certs"
	"github.com/topicwarden/topicwarden/internal/testkit/ports"
	"github.com/topicwarden/topicwarden/test/internal/harness"
	"github.com/topicwarden/topicwarden/test/internal/load"
)

const (
	direct        = "direct"
	haproxy       = "haproxy"
	haproxySplice = "haproxy-splice"
	gateway       = "topicwarden"
	gatewayFull   = "topicwarden-full" // with access, activity and a store
	haproxyTLS    = haproxy + overTLS
	gatewayTLS    = gateway + overTLS

	// overTLS routes end the client's TLS and speak plain TCP to the broker.
	overTLS = "-tls"
)

func ownRoutes() []string {
	return []string{direct, haproxy, haproxySplice, gateway, gatewayFull, haproxyTLS, gatewayTLS}
}

// route is one way to the broker.
type route struct {
	name      string
	bootstrap string
	broker    load.Endpoint
	// aliased leads into a gateway's namespace that has an alias. It is nil for other proxies.
	aliased *route
	trust   *certs.Authority // nil: plain TCP
	// leaks says that Metadata gives away the broker's own address, so that real clients would go around the proxy.
	leaks bool

	pid     int              // 0: no proxy
	restart func()           // nil: not ours to restart
	gateway *harness.Gateway // nil: not topicwarden
}

// startKafka starts a broker that discards what the loads write within a second or so.
func startKafka(t *testing.T, listeners ...harness.Listener) *harness.Kafka {
	return harness.StartKafka(t, harness.KafkaOptions{
		Listeners: listeners,
		JVM:       []string{"-Xms1g", "-Xmx1g", "-XX:+UseParallelGC"},
		Properties: map[string]string{
			"log.dirs":                                  logFolder(t),
			"log.initial.task.delay.ms":                 "0",
			"log.retention.check.interval.ms":           "250",
			"log.segment.delete.delay.ms":               "0",
			"auto.create.topics.enable":                 "false",
			"group.coordinator.append.linger.ms":        "0",
			"max.incremental.fetch.session.cache.slots": "100000", // one for each consumer of the mixed load, on every route
			// Kafka's defaults of 100 KiB would make the broker the bottleneck of every route.
			"socket.send.buffer.bytes":    "-1",
			"socket.receive.buffer.bytes": "-1",
		},
	})
}

// startRoutes starts the broker and the chosen proxies, and fills the topics behind each.
func startRoutes(t *testing.T, names []string) []*route {
	trust := certs.NewAuthority(t)
	pair := trust.Issue(t, "bench", "127.0.0.1")

	// A TCP relay needs a listener of the broker's that advertises the relay.
	var listeners []harness.Listener
	relays := map[string]string{}
	for _, name := range names {
		if strings.HasPrefix(name, haproxy) {
			address := harness.Loopback(ports.Range(t, 1))
			relays[name] = address
			listeners = append(listeners, harness.Listener{Name: listenerFor(name), Advertised: func(int) string { return address }})
		}
	}
	if *brokerPort != 0 {
		listeners = append(listeners, harness.Listener{Name: "GUESTS", Port: *brokerPort})
	}
	kafka := startKafka(t, listeners...)

	var routes []*route
	for _, name := range names {
		r := &route{name: name, bootstrap: kafka.Bootstrap()}
		if strings.HasSuffix(name, overTLS) {
			r.trust = trust
		}
		switch {
		case relays[name] != "":
			r.bootstrap = relays[name]
			r.startHAProxy(t, kafka.Brokers[0].Address(listenerFor(name)), pair)
		case name != direct:
			r.startGateway(t, kafka.Bootstrap(), pair)
		}
		routes = append(routes, r)
	}
	routes = append(routes, externalProxies...)
	for _, r := range routes {
		r.findBroker(t)
		fillTopics(t, r.broker)
		if r.aliased != nil {
			r.aliased.findBroker(t)
			fillTopics(t, r.aliased.broker)
		}
	}
	return routes
}

func listenerFor(route string) string { return strings.ToUpper(strings.ReplaceAll(route, "-", "_")) }

func (r *route) findBroker(t *testing.T) {
	r.broker = load.Endpoint{Address: r.bootstrap}
	if r.trust != nil {
		r.broker.TLS = r.trust.Client("127.0.0.1")
	}
	harness.Eventually(t, func() error {
		advertised, err := r.broker.Broker()
		if err != nil {
			return fmt.Errorf("%s: %w", r.name, err)
		}
		if r.leaks = advertised == harness.Loopback(*brokerPort); !r.leaks {
			r.broker.Address = advertised
		}
		return nil
	})
}

func (r *route) startHAProxy(t *testing.T, upstream string, pair certs.Pair) {
	dir := t.TempDir()
	bind, tuning, options := r.bootstrap, "", ""
	if r.trust != nil {
		cert, err := os.ReadFile(pair.Cert)
		testkit.Must(t, err)
		key, err := os.ReadFile(pair.Key)
		testkit.Must(t, err)
		bind += " ssl crt " + harness.WriteFile(t, filepath.Join(dir, "pair.pem"), string(slices.Concat(cert, key)))
	}
	if r.name == haproxySplice {
		tuning, options = "tune.pipesize 1048576", "option splice-request\n  option splice-response"
	}
	config := harness.WriteFile(t, filepath.Join(dir, "haproxy.cfg"), fmt.Sprintf(`
global
  maxconn %d
  %s
listen kafka
  mode tcp
  timeout connect 10s
  timeout client 10m
  timeout server 10m
  bind %s
  %s
  server broker %s
`, idleConnections+100, tuning, bind, options, upstream))

	start := func() *harness.Process {
		process := harness.Command{Name: r.name, Args: []string{"haproxy", "-db", "-f", config}}.Start(t)
		r.pid = process.Pid()
		process.Await(t, func() error { return accepts(r.bootstrap) })
		return process
	}
	process := start()
	r.restart = func() {
		process.Kill()
		process = start()
	}
}

func (r *route) startGateway(t *testing.T, upstream string, pair certs.Pair) {
	r.bootstrap = harness.ListenAddress(t)
	r.aliased = &route{name: r.name, bootstrap: harness.ListenAddress(t), trust: r.trust}
	var security, store, access string
	if r.name == gatewayFull {
		store = "store: {}" // which turns activity on too
		access = `access: { grants: [{ principals: [ANONYMOUS], role: owner, topics: ["bench.*"], groups: ["bench-*"] }] }`
	}
	if r.trust != nil {
		security = fmt.Sprintf(", tls: { cert: %q, key: %q }", pair.Cert, pair.Key)
	}
	r.gateway = harness.StartGateway(t, harness.GatewayOptions{Binary: *binary, Config: fmt.Sprintf(`
clusters:
  bench:
    bootstrap: %q
    patterns: { topic: "{tenant}-{instance}-{environment}-{topic}" }
    %s
namespaces:
  acme-dev:
    tenant: acme
    instance: dta
    environment: dev
    policies: [house-style]
    %s
  acme-old:
    tenant: acme
    instance: dta
    environment: old
    policies: [house-style]
    aliases: { topics: { bench.legacy: { name: legacy_bench } } }
    %[3]s
listeners:
  - { address: %[4]q, namespace: acme-dev%[6]s }
  - { address: %[5]q, namespace: acme-old%[6]s }
plans:
  gold: { config: { max.message.bytes: "1048576", retention.ms: "86400000" } }
policies:
  house-style:
    naming: { pattern: '\w+\.\w+' }
    plans: { assign: { "bench.*": gold } }
admin: { address: "${ADMIN_ADDRESS}", pprof: true }
`, upstream, store, access, r.bootstrap, r.aliased.bootstrap, security)})
	r.pid = r.gateway.Pid()
	r.restart = func() {
		r.gateway.Restart(t)
		r.pid = r.gateway.Pid()
	}
}

func accepts(address string) error {
	socket, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	return socket.Close()
}
