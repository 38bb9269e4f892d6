package security

import (
	"cmp"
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

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/topicwarden/topicwarden/internal/auth"
	"github.com/topicwarden/topicwarden/internal/brokerauth"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/internal/testkit/certs"
	"github.com/topicwarden/topicwarden/internal/users"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

// TestMain runs more tests at once than there are processors, since most of them wait for a session or a delay.
func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "12") // the command line, parsed later, still wins
	rig.Main(m)
}

func passwordOf(user string) string { return "secret-of-" + user }

func passwordMechanisms() []string {
	return []string{brokerauth.Plain, brokerauth.ScramSHA256, brokerauth.ScramSHA512}
}

// credentials takes a password, or a token for OAUTHBEARER.
func credentials(mechanism, user, secret string) sasl.Mechanism {
	switch mechanism {
	case brokerauth.Plain:
		return plain.Auth{User: user, Pass: secret}.AsMechanism()
	case brokerauth.ScramSHA256:
		return scram.Auth{User: user, Pass: secret}.AsSha256Mechanism()
	case brokerauth.ScramSHA512:
		return scram.Auth{User: user, Pass: secret}.AsSha512Mechanism()
	default:
		return oauth.Auth{Token: secret}.AsMechanism()
	}
}

func as(user string) sasl.Mechanism { return credentials(brokerauth.Plain, user, passwordOf(user)) }

func writeUsers(t testing.TB, path string, names ...string) string {
	t.Helper()
	set := users.New()
	for _, name := range names {
		var err error
		set, err = set.With(name, passwordOf(name))
		testkit.Must(t, err)
	}
	testkit.Must(t, set.Write(path))
	return path
}

// startKfake has the topic t in both namespaces.
func startKfake(t *testing.T, options ...kfake.Opt) rig.Kafka {
	t.Helper()
	return rig.StartKafka(t, append([]kfake.Opt{kfake.NumBrokers(2), kfake.SeedTopics(2, "a.t", "b.t")}, options...)...)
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

// Parts of a configuration. What starts with $ is filled in by gateway.config.
const (
	gatewayLogin = "sasl: { mechanism: PLAIN, username: gateway, password: secret-of-gateway }"
	serverTLS    = "tls: { cert: $CERT, key: $KEY }"
	mutualTLS    = "tls: { cert: $CERT, key: $KEY, client_ca: $CA }"
	relay        = "sasl: { mode: relay }"
	terminate    = "sasl: { mode: terminate, users: $USERS, oauth: { jwks_file: $JWKS, issuer: '" + certs.IssuerName + "', audience: kafka } }"
	tenants      = `{ a: { tenant: a, principals: [alice, ann, CN=alice, "both*"] }, b: { tenant: b, principals: [bob, "spiffe://b/*", "*both"] } }`
)

// settings describe a gateway. The strings are entries of YAML flow mappings.
type settings struct {
	bootstrap  string
	cluster    string
	listener   string
	namespaces string // a whole mapping; default: tenants
	more       string // top-level lines

	network *rig.Network // default: loopback
}

// gateway has one listener, and the files that its settings may name.
type gateway struct {
	*rig.Gateway
	t       *testing.T
	address string

	ca     *certs.Authority
	pair   certs.Pair
	issuer *certs.Issuer
	users  string
}

func startGateway(t *testing.T, s settings) *gateway {
	t.Helper()
	g := &gateway{t: t, ca: certs.NewAuthority(t), issuer: certs.NewIssuer(t)}
	g.pair = g.ca.Issue(t, "gateway", "127.0.0.1", "kafka.test", "*.kafka.test")
	if strings.Contains(s.listener, "$USERS") {
		g.users = writeUsers(t, filepath.Join(t.TempDir(), "users.yaml"), "alice", "ann", "bob", "both", "stranger")
	}
	g.Gateway = s.network.StartGateway(t, g.config(s))
	g.address = g.Address("main")
	t.Cleanup(func() {
		g.Stop()
		wantNoSecrets(t, g.Log())
	})
	return g
}

func wantNoSecrets(t *testing.T, log string) {
	t.Helper()
	if strings.Contains(log, "secret-of-") || strings.Contains(log, "eyJhbGci") {
		t.Error("a password or a token was logged")
	}
}

func (g *gateway) config(s settings) string {
	address := "$LISTEN_main"
	if strings.Contains(s.listener, "broker_hosts") {
		address = `address: "127.0.0.1:$PORT_main"`
	}
	if s.cluster != "" {
		s.cluster = ", " + s.cluster
	}
	text := fmt.Sprintf("clusters: { main: { bootstrap: %q, patterns: { topic: '{tenant}.{topic}' }%s } }\nnamespaces: %s\nlisteners: [{ %s, %s }]\n%s",
		s.bootstrap, s.cluster, cmp.Or(s.namespaces, tenants), address, s.listener, s.more)
	return strings.NewReplacer("$CERT", g.pair.Cert, "$KEY", g.pair.Key, "$CA", g.ca.File, "$USERS", g.users, "$JWKS", g.issuer.File).Replace(text)
}

func (g *gateway) reload(s settings) {
	g.t.Helper()
	testkit.Must(g.t, g.Reload(g.Parse(g.config(s))))
}

// wantFailedLogin waits for such a decision, and forgets all those so far.
func (g *gateway) wantFailedLogin(rule auth.Rule) (found event.Decision) {
	g.t.Helper()
	testkit.Await(g.t, "a failed login by "+string(rule), func() bool {
		return slices.ContainsFunc(g.TakeDecisions(), func(d event.Decision) bool {
			found = d
			return d.Kind == event.FailedLogin && d.Rule == string(rule)
		})
	})
	return found
}

func (g *gateway) secure(pair ...certs.Pair) kgo.Opt {
	return kgo.DialTLSConfig(g.ca.Client("127.0.0.1", pair...))
}

// login is a user's good credentials for any mechanism.
func (g *gateway) login(mechanism, user string) sasl.Mechanism {
	if mechanism == brokerauth.OAuthBearer {
		return credentials(mechanism, "", g.issuer.Token(g.t, user))
	}
	return credentials(mechanism, user, passwordOf(user))
}

// consume reads a topic from its start until each of the values has come, and returns how often each did.
func consume(t *testing.T, address, topic string, values []string, options ...kgo.Opt) map[string]int {
	t.Helper()
	client := rig.Client(t, address, append(slices.Clone(options), kgo.ConsumeTopics(topic), kgo.FetchMaxWait(50*time.Millisecond))...)
	defer client.Close()
	ctx, cancel := context.WithTimeout(t.Context(), testkit.Timeout)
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
	client := rig.Client(t, address, options...)
	defer client.Close()
	ctx, cancel := context.WithTimeout(t.Context(), testkit.Timeout)
	defer cancel()
	value := rand.Text()
	testkit.Must(t, client.ProduceSync(ctx, &kgo.Record{Topic: "t", Value: []byte(value)}).FirstErr())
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
	client := rig.Client(t, address, append(options, kgo.WithHooks(&watch), kgo.ProducerLinger(0))...)
	ctx, cancel := context.WithTimeout(t.Context(), span+testkit.Timeout)
	defer cancel()
	var values []string
	var failure error
	for end := time.Now().Add(span); time.Now().Before(end); time.Sleep(10 * time.Millisecond) {
		values = append(values, rand.Text())
		client.Produce(ctx, &kgo.Record{Topic: "t", Value: []byte(values[len(values)-1])}, func(_ *kgo.Record, err error) {
			failure = errors.Join(failure, err)
		})
	}
	testkit.Must(t, client.Flush(ctx))
	testkit.Must(t, failure)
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
	testkit.Must(t, err)
	testkit.Must(t, os.WriteFile(path+".new", text, 0o600))
	testkit.Must(t, os.Rename(path+".new", path))
}
