package security

import (
	"context"
	"crypto/rand"
	"errors"
	"flag"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/topicwarden/topicwarden/config"
	"github.com/topicwarden/topicwarden/internal/auth"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/users"
	"github.com/topicwarden/topicwarden/proxy"
	"github.com/topicwarden/topicwarden/test/certs"
	"github.com/topicwarden/topicwarden/test/ports"
)

// patience only ever delays a failure.
const patience = 30 * time.Second

// TestMain runs more tests at once than there are processors, since most of them wait for a session or a delay.
func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "12") // the command line, parsed later, still wins
	m.Run()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func passwordOf(user string) string { return "secret-of-" + user }

func passwordMechanisms() []string { return []string{auth.Plain, auth.ScramSHA256, auth.ScramSHA512} }

// credentials takes a password, or a token for OAUTHBEARER.
func credentials(mechanism, user, secret string) sasl.Mechanism {
	switch mechanism {
	case auth.Plain:
		return plain.Auth{User: user, Pass: secret}.AsMechanism()
	case auth.ScramSHA256:
		return scram.Auth{User: user, Pass: secret}.AsSha256Mechanism()
	case auth.ScramSHA512:
		return scram.Auth{User: user, Pass: secret}.AsSha512Mechanism()
	default:
		return oauth.Auth{Token: secret}.AsMechanism()
	}
}

func as(user string) sasl.Mechanism { return credentials(auth.Plain, user, passwordOf(user)) }

func writeUsers(t testing.TB, path string, names ...string) string {
	t.Helper()
	set := users.New()
	for _, name := range names {
		var err error
		set, err = set.With(name, passwordOf(name))
		must(t, err)
	}
	must(t, set.Write(path))
	return path
}

// startKfake has the topic t in both namespaces.
func startKfake(t *testing.T, options ...kfake.Opt) *kfake.Cluster {
	t.Helper()
	cluster, err := kfake.NewCluster(append([]kfake.Opt{kfake.NumBrokers(2), kfake.SeedTopics(2, "a.t", "b.t")}, options...)...)
	must(t, err)
	t.Cleanup(cluster.Close)
	return cluster
}

// withLogins makes kfake ask for SASL.
func withLogins(more ...kfake.Opt) []kfake.Opt {
	for _, user := range []string{"gateway", "alice", "bob"} {
		for _, mechanism := range passwordMechanisms() {
			more = append(more, kfake.Superuser(mechanism, user, passwordOf(user)))
		}
	}
	return append(more, kfake.EnableSASL())
}

// Parts of a configuration. What starts with $ is filled in by gateway.load.
const (
	gatewayLogin = "sasl: { mechanism: PLAIN, username: gateway, password: secret-of-gateway }"
	serverTLS    = "tls: { cert: $CERT, key: $KEY }"
	mutualTLS    = "tls: { cert: $CERT, key: $KEY, client_ca: $CA }"
	relay        = "sasl: { mode: relay }"
	terminate    = "sasl: { mode: terminate, users: $USERS, oauth: { jwks_file: $JWKS, issuer: '" + certs.IssuerName + "', audience: kafka } }"
	tenants      = `{ a: { tenant: a, principals: [alice, ann, CN=alice, "both*"] }, b: { tenant: b, principals: [bob, "spiffe://b/*", "*both"] } }`
)

// settings are the entries of YAML flow mappings.
type settings struct {
	bootstrap  string
	cluster    string
	listener   string
	namespaces string // a whole mapping; default: tenants
	more       string // top-level lines
}

// gateway is a server in this process, and a record of what it has told its observer and its log.
type gateway struct {
	event.Nobody
	t       *testing.T
	server  *proxy.Server
	port    int
	address string

	ca     *certs.Authority
	pair   certs.Pair
	issuer *certs.Issuer
	users  string

	mu        sync.Mutex
	log       strings.Builder
	decisions []event.Decision
	closes    []event.Close
}

func startGateway(t *testing.T, s settings) *gateway {
	t.Helper()
	g := &gateway{t: t, port: ports.Range(t, 4), ca: certs.NewAuthority(t), issuer: certs.NewIssuer(t)}
	g.address = fmt.Sprint("127.0.0.1:", g.port)
	g.pair = g.ca.Issue(t, "gateway", "127.0.0.1", "kafka.test", "*.kafka.test")
	if strings.Contains(s.listener, "$USERS") {
		g.users = writeUsers(t, filepath.Join(t.TempDir(), "users.yaml"), "alice", "ann", "bob", "both", "stranger")
	}
	var err error
	g.server, err = proxy.New(g.load(s), proxy.WithLogger(zerolog.New(g).Level(zerolog.DebugLevel)), func(w *event.Wiring) { w.Observer = g })
	must(t, err)
	ctx, stop := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- g.server.Run(ctx) }()
	t.Cleanup(func() {
		stop()
		must(t, <-done)
		if log := g.logged(); strings.Contains(log, "secret-of-") || strings.Contains(log, "eyJ") {
			t.Error("a password or a token was logged")
		}
		if t.Failed() {
			t.Log(g.logged())
		}
	})
	eventually(t, "the gateway to be ready", func() bool { return g.server.Ready() == nil })
	return g
}

func (g *gateway) load(s settings) *config.Config {
	g.t.Helper()
	if s.namespaces == "" {
		s.namespaces = tenants
	}
	if !strings.Contains(s.listener, "broker_hosts") {
		s.listener += fmt.Sprintf(", broker_ports: { 0-2: %d }", g.port+1)
	}
	if s.cluster != "" {
		s.cluster = ", " + s.cluster
	}
	text := fmt.Sprintf("clusters: { main: { bootstrap: %q, patterns: { topic: '{tenant}.{topic}' }%s } }\nnamespaces: %s\nlisteners: [{ address: %q, %s }]\n%s",
		s.bootstrap, s.cluster, s.namespaces, g.address, s.listener, s.more)
	text = strings.NewReplacer("$CERT", g.pair.Cert, "$KEY", g.pair.Key, "$CA", g.ca.File, "$USERS", g.users, "$JWKS", g.issuer.File).Replace(text)
	cfg, err := config.Parse([]byte(text), g.t.TempDir())
	must(g.t, err)
	return cfg
}

func (g *gateway) reload(s settings) {
	g.t.Helper()
	must(g.t, g.server.Reload(g.load(s)))
}

func (g *gateway) Write(line []byte) (int, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.log.Write(line)
}

func (g *gateway) Decided(d event.Decision) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.decisions = append(g.decisions, d)
}

func (g *gateway) Closed(c event.Close) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.closes = append(g.closes, c)
}

func (g *gateway) logged() string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.log.String()
}

func (g *gateway) wantLog(text string) {
	g.t.Helper()
	eventually(g.t, "the log to say "+text, func() bool { return strings.Contains(g.logged(), text) })
}

// wantFailedLogin waits for such a decision and takes it off the record.
func (g *gateway) wantFailedLogin(rule auth.Rule) (found event.Decision) {
	g.t.Helper()
	eventually(g.t, "a failed login by "+string(rule), func() bool {
		g.mu.Lock()
		defer g.mu.Unlock()
		i := slices.IndexFunc(g.decisions, func(d event.Decision) bool { return d.Kind == event.FailedLogin && d.Rule == string(rule) })
		if i >= 0 {
			found = g.decisions[i]
			g.decisions = slices.Delete(g.decisions, i, i+1)
		}
		return i >= 0
	})
	return found
}

func (g *gateway) wantClose(reason event.Reason) {
	g.t.Helper()
	eventually(g.t, "a close by "+string(reason), func() bool {
		g.mu.Lock()
		defer g.mu.Unlock()
		return slices.ContainsFunc(g.closes, func(c event.Close) bool { return c.Reason == reason })
	})
}

func (g *gateway) secure(pair ...certs.Pair) kgo.Opt {
	return kgo.DialTLSConfig(g.ca.Client("127.0.0.1", pair...))
}

// login is a user's good credentials for any mechanism.
func (g *gateway) login(mechanism, user string) sasl.Mechanism {
	if mechanism == auth.OAuthBearer {
		return credentials(mechanism, "", g.issuer.Token(g.t, user))
	}
	return credentials(mechanism, user, passwordOf(user))
}

func newClient(t *testing.T, address string, options ...kgo.Opt) *kgo.Client {
	t.Helper()
	client, err := kgo.NewClient(append([]kgo.Opt{kgo.SeedBrokers(address), kgo.DisableClientMetrics()}, options...)...)
	must(t, err)
	t.Cleanup(client.Close)
	return client
}

// consume reads a topic from its start until each of the values has come, and returns how often each did.
func consume(t *testing.T, address, topic string, values []string, options ...kgo.Opt) map[string]int {
	t.Helper()
	client := newClient(t, address, append(slices.Clone(options), kgo.ConsumeTopics(topic), kgo.FetchMaxWait(50*time.Millisecond))...)
	defer client.Close()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	seen := map[string]int{}
	for slices.ContainsFunc(values, func(v string) bool { return seen[v] == 0 }) {
		fetches := client.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			t.Fatalf("reading %s after %d values: %v", topic, len(seen), err)
		}
		fetches.EachRecord(func(r *kgo.Record) { seen[string(r.Value)]++ })
	}
	return seen
}

// roundTrip writes a new value to t, reads it back, and returns it.
func roundTrip(t *testing.T, address string, options ...kgo.Opt) string {
	t.Helper()
	client := newClient(t, address, options...)
	defer client.Close()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	value := rand.Text()
	must(t, client.ProduceSync(ctx, &kgo.Record{Topic: "t", Value: []byte(value)}).FirstErr())
	consume(t, address, "t", []string{value}, options...)
	return value
}

// disconnects counts the connections that a client has lost.
type disconnects struct {
	mu     sync.Mutex
	closed int
}

func (d *disconnects) OnBrokerDisconnect(kgo.BrokerMetadata, net.Conn) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.closed++
}

// produceFor writes steadily, fails on any lost connection, and returns the values.
func produceFor(t *testing.T, span time.Duration, address string, options ...kgo.Opt) []string {
	t.Helper()
	var watch disconnects
	client := newClient(t, address, append(options, kgo.WithHooks(&watch), kgo.ProducerLinger(0))...)
	ctx, cancel := context.WithTimeout(t.Context(), span+patience)
	defer cancel()
	var values []string
	var failure error
	for end := time.Now().Add(span); time.Now().Before(end); time.Sleep(10 * time.Millisecond) {
		values = append(values, rand.Text())
		client.Produce(ctx, &kgo.Record{Topic: "t", Value: []byte(values[len(values)-1])}, func(_ *kgo.Record, err error) {
			failure = errors.Join(failure, err)
		})
	}
	must(t, client.Flush(ctx))
	must(t, failure)
	watch.mu.Lock()
	defer watch.mu.Unlock()
	if watch.closed > 0 {
		t.Errorf("the producer lost %d connections", watch.closed)
	}
	return values
}

func replaceFile(t *testing.T, path, with string) {
	t.Helper()
	text, err := os.ReadFile(with)
	must(t, err)
	must(t, os.WriteFile(path+".new", text, 0o600))
	must(t, os.Rename(path+".new", path))
}
