package rig

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/rs/zerolog"

	"github.com/topicwarden/topicwarden/config"
	"github.com/topicwarden/topicwarden/internal/activity"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/logqueue"
	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/proxy"
)

// brokerPorts is how many ports follow a listener's own.
const brokerPorts = 8

// Gateway is a running server, and a record of what it has told its log and its observer.
//
// In its configuration, $PORT_name stands for the first of nine ports that are the gateway's, $PORT_name+N for a later
// one, and $LISTEN_name for a listener's address on that first port with its broker_ports for nodes 0 to 7:
//
//	listeners: [{ $LISTEN_a, namespace: a }]
type Gateway struct {
	*proxy.Server
	t       testing.TB
	network *Network
	config  string
	options []proxy.Option
	ports   map[string]int
	stop    func()
	seen    *record

	logQueue *logqueue.Queue
}

// StartGateway returns once the gateway is ready.
func StartGateway(t testing.TB, config string, options ...proxy.Option) *Gateway {
	t.Helper()
	return loopback.StartGateway(t, config, options...)
}

// StartGateway starts a gateway that listens and dials on this network, and returns once it is ready.
func (n *Network) StartGateway(t testing.TB, config string, options ...proxy.Option) *Gateway {
	t.Helper()
	g := n.launchGateway(t, config, options...)
	g.AwaitReady()
	return g
}

// LaunchGateway does not wait for the cluster. A connection that ends in an internal error fails the test.
func LaunchGateway(t testing.TB, config string) *Gateway {
	t.Helper()
	return loopback.launchGateway(t, config)
}

func (n *Network) launchGateway(t testing.TB, config string, options ...proxy.Option) *Gateway {
	t.Helper()
	g := &Gateway{t: t, network: n, config: config, options: options, ports: map[string]int{}, seen: &record{}}
	g.Restart()
	t.Cleanup(func() {
		g.Stop()
		if g.Closes(event.InternalError) > 0 {
			t.Error("a connection ended in an internal error")
		}
		if log := g.Log(); t.Failed() {
			t.Logf("the gateway's log ends:\n%s", log[max(0, len(log)-4000):])
		}
	})
	return g
}

// Restart stops the server if it runs, and launches a new one on the same ports.
func (g *Gateway) Restart() {
	g.t.Helper()
	g.Stop()
	options := []proxy.Option{proxy.WithLogger(zerolog.New(g.seen)), func(w *event.Wiring) { w.Observer, g.logQueue = g.seen, w.LogQueue }}
	if g.network != loopback {
		options = append(options, proxy.WithListener(g.network.listen), proxy.WithDialer(g.network.dial))
	}
	server, err := proxy.New(g.Parse(g.config), append(options, g.options...)...)
	testkit.Must(g.t, err)
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error, 1)
	go func() { done <- server.Run(ctx) }()
	g.Server, g.stop = server, func() {
		cancel()
		if err := <-done; err != nil {
			g.t.Errorf("the gateway ended with: %v", err)
		}
	}
}

// Stop drains the server.
func (g *Gateway) Stop() {
	if g.stop != nil {
		g.stop()
		g.stop = nil
	}
}

// AwaitReady waits until the brokers are known and their ports are open.
func (g *Gateway) AwaitReady() {
	g.t.Helper()
	testkit.Await(g.t, "the gateway to be ready", func() bool { return g.Ready() == nil })
}

// Parse loads a configuration with this gateway's ports in it, as for Reload.
func (g *Gateway) Parse(text string) *config.Config {
	g.t.Helper()
	text = regexp.MustCompile(`\$LISTEN_(\w+)`).
		ReplaceAllString(text, fmt.Sprintf(`address: "127.0.0.1:$$PORT_$1", broker_ports: { 0-%d: $$PORT_$1+1 }`, brokerPorts-1))
	port := regexp.MustCompile(`\$PORT_(\w+)(?:\+(\d))?`)
	text = port.ReplaceAllStringFunc(text, func(match string) string {
		parts := port.FindStringSubmatch(match)
		if g.ports[parts[1]] == 0 {
			g.ports[parts[1]] = g.network.reservePorts(g.t, 1+brokerPorts)
		}
		return fmt.Sprint(g.ports[parts[1]] + int((parts[2] + "0")[0]-'0'))
	})
	cfg, err := config.Parse([]byte(text), g.t.TempDir())
	testkit.Must(g.t, err)
	return cfg
}

// Address is the bootstrap address of $LISTEN_name.
func (g *Gateway) Address(name string) string { return g.BrokerAddress(name, -1) }

// BrokerAddress is where $LISTEN_name serves a node.
func (g *Gateway) BrokerAddress(name string, node int32) string {
	g.t.Helper()
	if g.ports[name] == 0 {
		g.t.Fatalf("the configuration has no $LISTEN_%s", name)
	}
	return fmt.Sprint("127.0.0.1:", g.ports[name]+1+int(node))
}

// Dial connects a raw client to the bootstrap address of $LISTEN_name.
func (g *Gateway) Dial(name string) *Raw {
	g.t.Helper()
	return g.network.Dial(g.t, g.Address(name))
}

// Status is what the admin port would report.
func (g *Gateway) Status() event.Status { return g.seen.gateway.Status() }

// Activity is a namespace's activity, as the admin port would report it.
func (g *Gateway) Activity(namespace string) activity.Summary {
	summary, err := g.seen.gateway.Activity(g.t.Context(), namespace)
	testkit.Must(g.t, err)
	return summary
}

// Log is every line so far, as JSON.
func (g *Gateway) Log() string {
	g.logQueue.Flush()
	g.seen.mu.Lock()
	defer g.seen.mu.Unlock()
	return g.seen.log.String()
}

// AwaitLog waits for one line that holds all of the texts.
func (g *Gateway) AwaitLog(texts ...string) {
	g.t.Helper()
	testkit.Await(g.t, fmt.Sprintf("a log line with %q", texts), func() bool {
		return slices.ContainsFunc(strings.Split(g.Log(), "\n"), func(line string) bool {
			return !slices.ContainsFunc(texts, func(text string) bool { return !strings.Contains(line, text) })
		})
	})
}

// TakeDecisions returns the decisions since the last call.
func (g *Gateway) TakeDecisions() []event.Decision {
	g.seen.mu.Lock()
	defer g.seen.mu.Unlock()
	taken := g.seen.decisions
	g.seen.decisions = nil
	return taken
}

// Closes counts the connections that have ended for a reason.
func (g *Gateway) Closes(reason event.Reason) int {
	g.seen.mu.Lock()
	defer g.seen.mu.Unlock()
	return g.seen.closes[reason]
}

// AwaitClose waits until some connection has ended for a reason.
func (g *Gateway) AwaitClose(reason event.Reason) {
	g.t.Helper()
	testkit.Await(g.t, "a close by "+string(reason), func() bool { return g.Closes(reason) > 0 })
}

// record is a server's log writer and observer.
type record struct {
	event.NopObserver
	gateway event.Gateway

	mu        sync.Mutex
	log       strings.Builder
	decisions []event.Decision
	closes    map[event.Reason]int
}

func (r *record) Attach(g event.Gateway) { r.gateway = g }

func (r *record) Write(line []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.log.Write(line)
}

func (r *record) Decided(d event.Decision) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.decisions = append(r.decisions, d)
}

func (r *record) Closed(c event.Close) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.closes == nil {
		r.closes = map[event.Reason]int{}
	}
	r.closes[c.Reason]++
}
