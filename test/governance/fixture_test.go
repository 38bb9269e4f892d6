// Package governance_test drives a gateway as an administrator would, and checks what the brokers store.
// The scenarios run over kfake, and over real Kafka under the interop tag.
package governance_test

import (
	"crypto/rand"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/config"
	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/harness"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

// fakeCluster starts kfake like every cluster in this suite: three brokers that auto-create topics, with twelve
// partitions of three replicas.
func fakeCluster(t *testing.T) rig.Kafka {
	return rig.StartKafka(t, kfake.NumBrokers(3), kfake.DefaultNumPartitions(12), kfake.AllowAutoTopicCreation(),
		kfake.BrokerConfigs(map[string]string{"auto.create.topics.enable": "true", "log.cleanup.policy": "delete"}))
}

// fixture is a gateway with one namespace, whose topics no other test uses.
type fixture struct {
	admin         // through the gateway
	direct  admin // to the brokers, with physical names
	prefix  string
	address string
	text    string // of the config
	config  *config.Config
	gateway *rig.Gateway
}

// setting is the YAML of a fixture: the namespace's further keys, and the bodies of its plans and its one policy.
type setting struct {
	namespace, plans, policy string
	unmapped                 bool // the namespace is the whole cluster
}

func newFixture(t *testing.T, bootstrap string, with setting) *fixture {
	t.Helper()
	s := &fixture{}
	if !with.unmapped {
		s.prefix = strings.ToLower(rand.Text()[:8]) + "-"
	}
	text := fmt.Sprintf(`
clusters: { main: { bootstrap: "%s" } }
listeners: [{ $LISTEN_team }]
namespaces: { team: { patterns: { topic: "%s{topic}" }, policies: [p], %s } }
plans: { %s }
policies: { p: { %s } }
`, bootstrap, s.prefix, with.namespace, with.plans, with.policy)
	s.text, s.gateway = text, rig.StartGateway(t, text)
	s.address, s.config = s.gateway.Address("team"), s.gateway.Parse(text)
	s.admin = admin{t, harness.Client(t, s.address)}
	s.direct = admin{t, harness.Client(t, bootstrap)}
	return s
}

// createDirectly creates a topic on the brokers, as if before the policy. It waits until all of them know the topic,
// because the gateway may ask any.
func (s *fixture) createDirectly(name string, partitions int32, configs ...string) {
	s.t.Helper()
	s.want(nil, s.direct.create(topic(s.prefix+name, partitions, 3, configs...)))
	s.wantStored(name, partitions, configs...)
	for _, broker := range s.direct.client.DiscoveredBrokers() {
		testkit.Eventually(s.t, func() error {
			request := kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: new(s.prefix + name)}}}
			reply, err := request.RequestWith(s.t.Context(), broker)
			if err != nil {
				return err
			}
			return kerr.ErrorForCode(reply.Topics[0].ErrorCode)
		})
	}
}

// wantStored waits until the brokers hold the topic with these partitions and exactly these configs of its own.
func (s *fixture) wantStored(name string, partitions int32, configs ...string) {
	s.t.Helper()
	testkit.Eventually(s.t, func() error {
		found, err := cluster.ReadTopics(s.t.Context(), s.direct.client, []string{s.prefix + name})
		if err != nil {
			return err
		}
		if got := found[s.prefix+name]; got.Partitions != partitions || !maps.Equal(got.Configs, pairs(configs)) {
			return fmt.Errorf("%s: want %d partitions and %q, got %d and %v", name, partitions, configs, got.Partitions, got.Configs)
		}
		return nil
	})
}

// wantAbsent checks that a topic does not exist, by validating its creation. That goes to the controller, whose view is
// never stale.
func (s *fixture) wantAbsent(name string) {
	s.t.Helper()
	s.want(nil, s.direct.createAll(true, topic(s.prefix+name, 1, 1))[0])
}

// want checks an answer's code, that its message holds each of texts, and that it gives no physical name away.
func (s *fixture) want(code *kerr.Error, got answer, texts ...string) {
	s.t.Helper()
	if kerr.TypedErrorForCode(got.code) != code {
		s.t.Fatalf("want %v, got %v", code, got)
	}
	for _, text := range texts {
		if !strings.Contains(got.message, text) {
			s.t.Errorf("want %q in %q", text, got.message)
		}
	}
	if code == kerr.PolicyViolation && s.prefix != "" && strings.Contains(got.message, s.prefix) {
		s.t.Errorf("a physical name in %q", got.message)
	}
}

func (s *fixture) produce(name string) error {
	client := harness.Client(s.t, s.address, kgo.AllowAutoTopicCreation(), kgo.MetadataMinAge(10*time.Millisecond))
	return client.ProduceSync(s.t.Context(), &kgo.Record{Topic: name, Value: []byte("v")}).FirstErr()
}

// pairs turns "key=value" texts into a map.
func pairs(configs []string) map[string]string {
	m := map[string]string{}
	for _, c := range configs {
		key, value, _ := strings.Cut(c, "=")
		m[key] = value
	}
	return m
}
