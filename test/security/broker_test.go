//go:build interop

package security

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/IBM/sarama"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/topicwarden/topicwarden/internal/brokerauth"
	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/harness"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

// saramaSCRAM adapts franz-go's SCRAM for Sarama, which has none.
type saramaSCRAM struct {
	mechanism string
	session   sasl.Session
	first     []byte
	done      bool
}

func (c *saramaSCRAM) Begin(user, password, _ string) (err error) {
	c.session, c.first, err = credentials(c.mechanism, user, password).Authenticate(context.Background(), "")
	return err
}

func (c *saramaSCRAM) Step(challenge string) (string, error) {
	if challenge == "" {
		return string(c.first), nil
	}
	done, token, err := c.session.Challenge([]byte(challenge))
	c.done = done
	return string(token), err
}

func (c *saramaSCRAM) Done() bool { return c.done }

func (s *deployment) sarama(t *testing.T) {
	produce := func(listener, mechanism, password, value string) error {
		config := sarama.NewConfig()
		config.Version, config.ApiVersionsRequest = sarama.V2_1_0_0, false
		config.Producer.Return.Successes, config.Metadata.Retry.Max = true, 0
		config.Net.TLS.Enable, config.Net.TLS.Config = true, s.ca.Client("127.0.0.1")
		login := &config.Net.SASL
		login.Enable, login.Version, login.Mechanism = true, sarama.SASLHandshakeV0, sarama.SASLMechanism(mechanism)
		login.User, login.Password = "bob", password
		login.SCRAMClientGeneratorFunc = func() sarama.SCRAMClient { return &saramaSCRAM{mechanism: mechanism} }
		producer, err := sarama.NewSyncProducer([]string{s.listeners[listener]}, config)
		if err != nil {
			return err
		}
		_, _, err = producer.SendMessage(&sarama.ProducerMessage{Topic: "t", Value: sarama.StringEncoder(value)})
		return errors.Join(err, producer.Close())
	}
	var values []string
	for _, listener := range []string{"relay", "terminate"} {
		for _, mechanism := range passwordMechanisms() {
			values = append(values, "sarama_"+listener+mechanism)
			testkit.Must(t, produce(listener, mechanism, passwordOf("bob"), values[len(values)-1]))
		}
	}
	consume(t, s.kafka.Bootstrap(), "b.t", values)
	err := produce("relay", brokerauth.Plain, "wrong", "")
	if late, ok := errors.AsType[net.Error](err); err == nil || ok && late.Timeout() {
		t.Errorf("a wrong password: got %v, want a closed connection", err)
	}
}

func (s *deployment) dial(t *testing.T, address string) *raw {
	client := dial(t, address)
	testkit.Must(t, client.startTLS(s.ca.Client("127.0.0.1")))
	return client
}

func (s *deployment) someoneElse(t *testing.T) {
	for _, listener := range []string{"relay", "terminate"} {
		s.dial(t, s.listeners[listener]).mustLogin(as("alice")).wantRefusedLogin(as("bob"))
	}
}

func (s *deployment) delegationToken(t *testing.T) {
	token, err := kadm.NewClient(s.direct(t, "alice")).CreateDelegationToken(t.Context(), kadm.CreateDelegationToken{MaxLifetime: time.Hour})
	testkit.Must(t, err)
	login := scram.Auth{User: token.TokenID, Pass: base64.StdEncoding.EncodeToString(token.HMAC), IsToken: true}.AsSha256Mechanism()
	harness.Eventually(t, func() error {
		_, err := s.dial(t, s.broker).login(login)
		return err
	})
	if message := s.dial(t, s.listeners["relay"]).wantRefusedLogin(login); !strings.Contains(message, "delegation token") {
		t.Errorf("the client is told %q", message)
	}
}

func (s *deployment) confinement(t *testing.T) {
	want := func(what string, got, want error) {
		t.Helper()
		if !errors.Is(got, want) {
			t.Errorf("%s: got %v, want %v", what, got, want)
		}
	}
	testkit.Must(t, s.direct(t, "bob").ProduceSync(t.Context(), &kgo.Record{Topic: "b.prices", Value: []byte("price")}).FirstErr())
	for _, user := range []string{"alice", "team-a"} {
		for topic, outcome := range map[string]error{"a.t": nil, "b.t": kerr.TopicAuthorizationFailed, "b.prices": kerr.TopicAuthorizationFailed} {
			want(user+" writing "+topic, s.direct(t, user).ProduceSync(t.Context(), &kgo.Record{Topic: topic}).FirstErr(), outcome)
		}
		consume(t, s.broker, "b.prices", []string{"price"}, s.secure(), kgo.SASL(as(user)))
		admin := kadm.NewClient(s.direct(t, user))
		topics, err := admin.ListTopics(t.Context())
		if err != nil || topics.Has("b.t") || !topics.Has("a.t") {
			t.Errorf("%s lists %v, %v", user, topics.Names(), err)
		}
		for kind, refusal := range []error{kerr.GroupAuthorizationFailed, kerr.TransactionalIDAuthorizationFailed} {
			for key, outcome := range map[string]error{"a.x": nil, "b.x": refusal} {
				find := &kmsg.FindCoordinatorRequest{Version: 2, CoordinatorType: int8(kind), CoordinatorKey: key}
				response, err := find.RequestWith(t.Context(), s.dial(t, s.broker).mustLogin(as(user)))
				testkit.Must(t, err)
				if got := kerr.ErrorForCode(response.ErrorCode); !kerr.IsRetriable(got) || outcome != nil {
					want(fmt.Sprintf("%s finding coordinator %d of %s", user, kind, key), got, outcome)
				}
			}
		}
	}
}

// lookups makes each kind of request whose verdict needs the broker's state.
func (s *deployment) lookups(t *testing.T) {
	options := []kgo.Opt{s.secure(), kgo.SASL(as("alice")), kgo.AllowAutoTopicCreation()}
	client := rig.Client(t, s.listeners["relay"], options...)
	admin := kadm.NewClient(client)
	ctx, cancel := context.WithTimeout(t.Context(), testkit.Timeout)
	defer cancel()

	_, err := admin.CreateTopic(ctx, -1, -1, nil, "made")
	testkit.Must(t, err)
	testkit.Must(t, client.ProduceSync(ctx, &kgo.Record{Topic: "made", Value: []byte("v")}, &kgo.Record{Topic: "auto"}).FirstErr())
	consume(t, s.listeners["relay"], "made", []string{"v"}, options...)
	for retention, want := range map[string]error{"60000": nil, "-1": kerr.PolicyViolation} {
		altered, err := admin.AlterTopicConfigs(ctx, []kadm.AlterConfig{{Name: "retention.ms", Value: &retention}}, "made")
		if err != nil || !errors.Is(altered[0].Err, want) {
			t.Errorf("retention.ms=%s: got %+v, %v; want %v", retention, altered, err, want)
		}
	}
	for count, want := range map[int]error{2: nil, 5: kerr.PolicyViolation} {
		grown, err := admin.UpdatePartitions(ctx, count, "made")
		if err != nil || !errors.Is(grown["made"].Err, want) {
			t.Errorf("%d partitions: got %+v, %v; want %v", count, grown, err, want)
		}
	}
	if log := s.gateway.Log(); strings.Contains(log, "AUTHORIZATION_FAILED") {
		t.Errorf("a look-up was denied:\n%s", log)
	}
}

func (s *deployment) sidecar(t *testing.T) {
	address := harness.ListenAddress(t)
	harness.Command{Args: []string{harness.Binary(t), "serve", "--listen", address, "--upstream", s.broker,
		"--tenant", "b", "--topic-pattern", "{tenant}.{topic}", "--upstream-tls-ca", s.ca.File,
		"--upstream-sasl-mechanism", brokerauth.ScramSHA512, "--upstream-sasl-username", "team-b",
		"--upstream-sasl-password-file", harness.WriteFile(t, filepath.Join(t.TempDir(), "password"), passwordOf("team-b")+"\n"),
	}}.Start(t).AwaitOutput(t, "user team-b")
	consume(t, s.kafka.Bootstrap(), "b.t", []string{roundTrip(t, address)})
}

// issuerOutage runs a sidecar from a Java client's file. The issuer goes down just as the first token is due for
// renewal, and the producer goes on until after that token has expired.
func (s *deployment) issuerOutage(t *testing.T) {
	const oauth = "org.apache.kafka.common.security.oauthbearer."
	properties := harness.WriteProperties(t, filepath.Join(t.TempDir(), "client.properties"), map[string]string{
		"bootstrap.servers": s.broker, "security.protocol": "SASL_SSL", "sasl.mechanism": "OAUTHBEARER",
		"ssl.truststore.location": s.ca.TrustStore(t, passwordOf("store")), "ssl.truststore.password": passwordOf("store"),
		"sasl.oauthbearer.token.endpoint.url": s.endpoint.URL + "/token",
		"sasl.login.callback.handler.class":   oauth + "OAuthBearerLoginCallbackHandler",
		"sasl.jaas.config":                    fmt.Sprintf("%sOAuthBearerLoginModule required clientId=admin clientSecret=%q;", oauth, passwordOf("admin")),
	})
	s.endpoint.failAtRenewal(5 * time.Second)
	address := harness.ListenAddress(t)
	sidecar := harness.Command{Args: []string{harness.Binary(t), "serve", "--listen", address, "--upstream-properties", properties,
		"--tenant", "b", "--topic-pattern", "{tenant}.{topic}", "--log-level", "debug"}}.Start(t)
	sidecar.AwaitOutput(t, "user admin")

	values := produceFor(t, 20*time.Second, address)
	stored := consume(t, s.kafka.Bootstrap(), "b.t", values)
	for _, value := range values {
		if stored[value] != 1 {
			t.Errorf("%s is stored %d times", value, stored[value])
		}
	}
	issued, refused := s.endpoint.counts()
	if issued < 2 || refused == 0 || !strings.Contains(sidecar.Output(), "status 503") {
		t.Errorf("the issuer gave %d tokens and refused %d requests; the log:\n%s", issued, refused, sidecar.Tail())
	}
	wantNoSecrets(t, sidecar.Output())
	t.Logf("%d records, each stored once; %d tokens, %d refused requests", len(values), issued, refused)
}
