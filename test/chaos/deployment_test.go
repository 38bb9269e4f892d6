//go:build chaos && linux

package chaos

import (
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/internal/testkit/ports"
	"github.com/topicwarden/topicwarden/test/internal/harness"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

const (
	brokers    = 3
	partitions = 6
	// span is a listener's ports: the bootstrap, then one for each broker.
	span = 1 + brokers
)

// The namespaces are named for how their clients connect.
const (
	balanced = "balanced" // through HAProxy, to both replicas
	direct   = "direct"   // to the first replica
	withSASL = "sasl"     // to the second replica, which checks their logins
)

// The namespaces use the same names for their topics, group and transactional id. Each has a listener, in this order.
func namespaces() []string { return []string{balanced, direct, withSASL} }

// deployment is HAProxy, two replicas and three brokers, with an interrupter on each side of the replicas.
type deployment struct {
	kafka                  *harness.Kafka
	replicas               [2]*replica
	front                  int // HAProxy's first port
	clientSide, brokerSide interrupter
}

type replica struct {
	*harness.Gateway
	first   int // port
	config  string
	reloads int
}

func startDeployment(t *testing.T) *deployment {
	f := &deployment{front: ports.Range(t, span)}
	relays := ports.Range(t, brokers)
	relay := func(node int) string { return harness.Loopback(relays + node - 1) }
	f.kafka = harness.StartKafka(t, harness.KafkaOptions{
		Brokers: brokers, Listeners: []harness.Listener{{Name: "GATEWAYS", Advertised: relay}},
		Properties: map[string]string{
			"min.insync.replicas": "2", "auto.leader.rebalance.enable": "false",
			"broker.heartbeat.interval.ms": "500", "broker.session.timeout.ms": "5000",
		},
	})
	var bootstrap []string
	for _, b := range f.kafka.Brokers {
		f.brokerSide.relay(t, relay(b.ID), b.Address("GATEWAYS"))
		bootstrap = append(bootstrap, relay(b.ID))
	}
	for _, ns := range namespaces() {
		created, err := f.kafka.Admin(t).CreateTopics(t.Context(), partitions, brokers, nil, ns+".input", ns+".output")
		testkit.Must(t, err)
		testkit.Must(t, created.Error())
	}
	binary := harness.Binary(t)
	settings := map[string]string{
		balanced: fmt.Sprint("advertised_port: ", f.front),
		withSASL: fmt.Sprintf("sasl: { mode: terminate, users: %q }", rig.UsersFile(t, withSASL)),
	}
	for i := range f.replicas {
		r := &replica{first: ports.Range(t, span*len(namespaces()))}
		r.config = fmt.Sprintf("clusters: { main: { bootstrap: %q, patterns: { topic: \"{tenant}.{topic}\" } } }\n"+
			"namespaces: { \"{tenant}\": { tenant: [%s], policies: [safe] } }\nlisteners:\n",
			strings.Join(bootstrap, ","), strings.Join(namespaces(), ", "))
		for n, ns := range namespaces() {
			r.config += fmt.Sprintf("  - { address: %q, namespace: %s, broker_ports: { 1-%d: %d }, %s }\n",
				harness.Loopback(r.first+n*span), ns, brokers, r.first+n*span+1, settings[ns])
		}
		r.Gateway = harness.StartGateway(t, harness.GatewayOptions{Binary: binary, Config: r.nextConfig()})
		f.replicas[i] = r
	}
	f.startHAProxy(t)
	return f
}

// nextConfig switches between rules that read each record and rules that let large batches pass through a pipe.
func (r *replica) nextConfig() string {
	r.reloads++
	rules := []string{"{ acks: all, idempotent: true, key: required }", "{ acks: all, idempotent: true }"}
	return fmt.Sprintf("%spolicies: { safe: { produce: %s } }\n", r.config, rules[r.reloads%2])
}

func (f *deployment) startHAProxy(t *testing.T) {
	config := `
global
  maxconn 1000
defaults
  mode tcp
  balance roundrobin
  option redispatch 1
  timeout connect 5s
  timeout client 10m
  timeout server 10m
`
	for port := range span {
		config += fmt.Sprintf("listen port%d\n  bind %s\n", port, harness.Loopback(f.front+port))
		for i, r := range f.replicas {
			config += fmt.Sprintf("  server replica%d %s check inter 1s fall 1 rise 1\n", i, harness.Loopback(r.first+port))
		}
	}
	file := harness.WriteFile(t, filepath.Join(t.TempDir(), "haproxy.cfg"), config)
	harness.Command{Args: []string{"haproxy", "-db", "-f", file}}.Start(t).Await(t, func() error {
		conn, err := net.Dial("tcp", harness.Loopback(f.front+span-1))
		if err != nil {
			return err
		}
		return conn.Close()
	})
}

func (f *deployment) bootstrap(namespace string) string {
	first := map[string]int{balanced: f.front, direct: f.replicas[0].first, withSASL: f.replicas[1].first}[namespace]
	return harness.Loopback(first + slices.Index(namespaces(), namespace)*span)
}
