//go:build interop

package security

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/acl"
	"github.com/topicwarden/topicwarden/internal/brokerauth"
	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/internal/testkit/certs"
	"github.com/topicwarden/topicwarden/internal/testkit/ports"
	"github.com/topicwarden/topicwarden/test/internal/harness"
)

// deployment is real Kafka with SASL_SSL, ACLs and 3-second sessions, behind a gateway with a listener of each kind. The
// only ACLs are those that the docs give for look-ups and those that `acls --apply` creates.
type deployment struct {
	kafka     *harness.Kafka
	broker    string // its SASL_SSL address
	gateway   *harness.Gateway
	listeners map[string]string
	ca        *certs.Authority
	issuer    *certs.Issuer
	endpoint  *tokenEndpoint
}

const deploymentConfig = `
clusters:
  main:
    bootstrap: %[1]s
    patterns: { topic: "{tenant}.{topic}" }
    tls: { ca: %[2]s }
    sasl: { mechanism: PLAIN, username: "${LOGIN:-gateway}", password: "secret-of-${LOGIN:-gateway}" }
namespaces:
  a:
    tenant: a
    principals: [alice, CN=alice]
    policies: [sizing]
    quotas: { topics: 50 }
    upstream: { sasl: { mechanism: SCRAM-SHA-512, username: team-a, password: secret-of-team-a } }
    aliases: { topics: { prices: { name: b.prices, read_only: true } } }
  b:
    tenant: b
    principals: [bob, CN=bob]
    upstream: { sasl: { mechanism: SCRAM-SHA-256, username: team-b, password: secret-of-team-b } }
policies:
  sizing: { partitions: { max: 4 }, configs: { retention.ms: { max: 30d } } }
listeners:
%[3]s`

func startDeployment(t *testing.T) *deployment {
	s := &deployment{ca: certs.NewAuthority(t), issuer: certs.NewIssuer(t), listeners: map[string]string{}}
	pair := s.ca.Issue(t, "server", "127.0.0.1", "kafka.test", "*.kafka.test")
	s.endpoint = startTokenEndpoint(t, s.issuer, 18*time.Second)
	s.startKafka(t, pair)

	usersFile := filepath.Join(t.TempDir(), "users.yaml")
	binary := harness.Binary(t)
	for _, user := range []string{"alice", "bob", "stranger"} {
		harness.Command{Args: []string{binary, "user", "add", user, "--users", usersFile}, Stdin: passwordOf(user) + "\n"}.MustRun(t)
	}
	var listeners string
	for name, listener := range map[string]string{
		"relay":       serverTLS + ", " + relay,
		"terminate":   serverTLS + ", " + withLifetime(terminate, "3s"),
		"certificate": mutualTLS,
		"sni":         serverTLS + ", " + relay + ", " + bySNI,
	} {
		port := ports.Range(t, 2)
		s.listeners[name] = harness.Loopback(port)
		if name != "sni" {
			listener += fmt.Sprintf(", broker_ports: { 1: %d }", port+1)
		}
		listeners += fmt.Sprintf("  - { address: %q, %s }\n", s.listeners[name], listener)
	}
	listeners = strings.NewReplacer("$CERT", pair.Cert, "$KEY", pair.Key, "$CA", s.ca.File, "$USERS", usersFile, "$JWKS", s.issuer.File).Replace(listeners)
	s.gateway = harness.StartGateway(t, harness.GatewayOptions{Binary: binary, Config: fmt.Sprintf(deploymentConfig, s.broker, s.ca.File, listeners)})

	for _, namespace := range []string{"a", "b"} {
		apply := harness.Command{Args: []string{binary, "acls", "--config", s.gateway.ConfigFile, "--namespace", namespace, "--apply"}, Env: []string{"ADMIN_ADDRESS=" + s.gateway.Admin}}
		if r := apply.Run(t); r.ExitCode != 1 || !strings.Contains(r.Stderr, "needs ALTER on the cluster") {
			t.Fatalf("acls --apply with the look-up login: exit %d, %s", r.ExitCode, r.Output())
		}
		apply.Env = append(apply.Env, "LOGIN=admin")
		apply.MustRun(t)
	}
	harness.Eventually(t, func() error { // ACLs take effect a moment later, in order
		topics, err := kadm.NewClient(s.direct(t, "team-b")).ListTopics(t.Context(), "b.t")
		if err != nil {
			return err
		}
		return topics.Error()
	})
	return s
}

func (s *deployment) startKafka(t *testing.T, pair certs.Pair) {
	const secure, modules = "listener.name.secure.", "org.apache.kafka.common.security."
	var passwords string
	var scram []string
	for _, user := range []string{"admin", "gateway", "alice", "bob", "stranger", "team-a", "team-b"} {
		passwords += fmt.Sprintf(" user_%s=%q", user, passwordOf(user))
		for _, mechanism := range []string{brokerauth.ScramSHA256, brokerauth.ScramSHA512} {
			scram = append(scram, "--add-scram", fmt.Sprintf("%s=[name=%s,password=%s]", mechanism, user, passwordOf(user)))
		}
	}
	jwks := s.endpoint.URL + "/keys"
	s.kafka = harness.StartKafka(t, harness.KafkaOptions{
		Listeners:  []harness.Listener{{Name: "SECURE", Protocol: "SASL_SSL"}},
		FormatArgs: scram,
		JVM:        []string{"-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls=" + jwks},
		Properties: map[string]string{
			"authorizer.class.name":       "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
			"super.users":                 "User:ANONYMOUS;User:admin",
			"delegation.token.secret.key": "only for this test",
			"connections.max.reauth.ms":   "3000",

			secure + "ssl.keystore.type":              "PEM",
			secure + "ssl.keystore.location":          keystore(t, pair),
			secure + "sasl.enabled.mechanisms":        "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
			secure + "plain.sasl.jaas.config":         modules + "plain.PlainLoginModule required" + passwords + ";",
			secure + "scram-sha-256.sasl.jaas.config": modules + "scram.ScramLoginModule required;",
			secure + "scram-sha-512.sasl.jaas.config": modules + "scram.ScramLoginModule required;",
			secure + "oauthbearer.sasl.jaas.config":   modules + "oauthbearer.OAuthBearerLoginModule required;",

			secure + "oauthbearer.sasl.server.callback.handler.class": modules + "oauthbearer.OAuthBearerValidatorCallbackHandler",

			"sasl.oauthbearer.jwks.endpoint.url": jwks,
			"sasl.oauthbearer.expected.audience": certs.Audience,
			"sasl.oauthbearer.expected.issuer":   certs.IssuerName,
		},
	})
	s.broker = s.kafka.Addresses("SECURE")[0]
	created, err := s.kafka.Admin(t).CreateTopics(t.Context(), 1, 1, nil, "a.t", "b.t", "b.prices")
	testkit.Must(t, err)
	testkit.Must(t, created.Error())
	testkit.Must(t, acl.Apply(t.Context(), harness.Client(t, s.kafka.Bootstrap()), documentedLookupACLs(t)))
}

// documentedLookupACLs reads the ACLs for look-ups from docs/reference/security.md, so that the tests show them to be enough.
func documentedLookupACLs(t *testing.T) (bindings []acl.Binding) {
	manual, err := os.ReadFile("../../docs/reference/security.md")
	testkit.Must(t, err)
	for _, found := range regexp.MustCompile(`--allow-principal User:gateway --operation (\w+) --(cluster|topic '\*')`).FindAllStringSubmatch(string(manual), -1) {
		b := acl.Binding{Principal: "User:gateway", Permission: kmsg.ACLPermissionTypeAllow, Pattern: kmsg.ACLResourcePatternTypeLiteral,
			Resource: kmsg.ACLResourceTypeTopic, Name: "*"}
		if found[2] == "cluster" {
			b.Resource, b.Name = kmsg.ACLResourceTypeCluster, "kafka-cluster"
		}
		b.Operation, err = kmsg.ParseACLOperation(found[1])
		testkit.Must(t, err)
		bindings = append(bindings, b)
	}
	if len(bindings) == 0 {
		t.Fatal("docs/reference/security.md gives no ACLs for look-ups")
	}
	return bindings
}

// keystore is a pair in one file, as Java wants it.
func keystore(t *testing.T, pair certs.Pair) string {
	key, err := os.ReadFile(pair.Key)
	testkit.Must(t, err)
	cert, err := os.ReadFile(pair.Cert)
	testkit.Must(t, err)
	return harness.WriteFile(t, filepath.Join(t.TempDir(), "keystore.pem"), string(key)+string(cert))
}

func (s *deployment) secure(pair ...certs.Pair) kgo.Opt {
	return kgo.DialTLSConfig(s.ca.Client("127.0.0.1", pair...))
}

// direct is a client that connects to the broker itself.
func (s *deployment) direct(t *testing.T, user string) *kgo.Client {
	return harness.Client(t, s.broker, s.secure(), kgo.SASL(as(user)))
}
