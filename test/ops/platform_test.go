//go:build ops

package ops

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/harness"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

// Acme and globex share a topic each way. All that is globex's has "globex" or "secret" in its name.
const platformConfig = `
clusters:
  main: { bootstrap: %q, patterns: { topic: "{tenant}-{topic}" }, store: {} }
namespaces:
  acme:
    tenant: acme
    principals: ["acme-*"]
    policies: [style]
    quotas: { topics: 4, partitions: 160 }
    shares: { shop.orders: { with: [globex], access: read } }
    borrows: { shop.prices: { from: globex, topic: secret.prices } }
    blocked: { principals: [nobody] }
    access:
      grants:
        - { principals: [acme-ci], role: admin }
        - { principals: [acme-mailer], role: consumer, topics: [shop.orders], groups: [mailer] }
  globex:
    tenant: globex
    principals: ["globex-*"]
    policies: [style]
    quotas: { topics: 10 }
    shares: { secret.prices: { with: [acme], access: read } }
    borrows: { secret.orders: { from: acme, topic: shop.orders } }
    access: { grants: [{ principals: [globex-app], role: admin }] }
  "{tenant}": { tenant: [%s], principals: ["{tenant}-*"] }
listeners:
  - { address: %q, sasl: { mode: terminate, users: %[5]q } }
  - { address: %[4]q, protocol: console, sasl: { mode: terminate, users: %[5]q } }
plans: { gold: { config: { retention.ms: "86400000" } } }
policies:
  style:
    naming: { pattern: '\w+\.\w+' }
    groups: { pattern: "[a-z]+" }
    plans: { default: gold }
admin: { address: "${ADMIN_ADDRESS}", token: sesame }
`

const (
	markupClientID = `<img id="planted" src="x" onerror="document.title='planted'">`
	markupGroup    = `</bdi><b id="planted">bold</b><script>document.title='planted'</script>`
)

var longTopic = "shop." + strings.Repeat("long", 50)

// platform is a gateway with 1,000 namespaces on real Kafka, some of which have been used.
type platform struct {
	kafka            *harness.Kafka
	gateway          *harness.Gateway
	config           string
	address, console string // of the listeners for Kafka and for tenants' browsers
}

func startPlatform(t *testing.T) *platform {
	teams := make([]string, 998)
	for i := range teams {
		teams[i] = fmt.Sprint("team", i+1)
	}
	users := rig.UsersFile(t, "acme-ci", "acme-mailer", "globex-app", "team998-app", "team2-app", "team3-app")
	pl := &platform{kafka: harness.StartKafka(t, harness.KafkaOptions{}), address: harness.ListenAddress(t), console: harness.ListenAddress(t)}
	pl.config = fmt.Sprintf(platformConfig, pl.kafka.Bootstrap(), strings.Join(teams, ", "), pl.address, pl.console, users)
	pl.gateway = harness.StartGateway(t, harness.GatewayOptions{Config: pl.config})

	direct := []string{"acme-shop.drifted"}
	for i := range 105 {
		direct = append(direct, fmt.Sprint("team1-log.", i+1))
	}
	create(t, pl.kafka.Admin(t), 1, direct...)

	checkout, globex := pl.client(t, "acme-ci", "checkout"), pl.client(t, "globex-app", "secret-client")
	create(t, kadm.NewClient(checkout), 12, "shop.orders")
	create(t, kadm.NewClient(checkout), 130, longTopic)
	create(t, kadm.NewClient(checkout), 1, "shop.reborn")
	create(t, kadm.NewClient(globex), 1, "secret.prices", "secret.plans")
	for partition := range int32(12) {
		write(t, checkout, "shop.orders", partition, 101+int(partition))
	}
	write(t, checkout, longTopic, 129, 2000)
	write(t, checkout, "shop.reborn", 0, 77)
	write(t, globex, "secret.prices", 0, 5)
	pl.consume(t, "acme-mailer", "mail-sender", "mailer", "shop.orders")
	pl.consume(t, "acme-ci", "bookkeeper", "books", "shop.orders")
	pl.consume(t, "acme-ci", "pricer", "pricing", "shop.prices")
	pl.consume(t, "globex-app", "secret-reader", "secretgroup", "secret.orders")
	allow(t, checkout, "User:acme-intern", "shop.drifted")
	allow(t, globex, "User:globex-intern", "secret.plans")

	for client, topic := range map[*kgo.Client]string{
		checkout: "shop.prices", globex: "secret.orders", pl.client(t, "acme-mailer", "mail-sender", kgo.DisableIdempotentWrite()): "shop.orders",
	} {
		if client.ProduceSync(t.Context(), &kgo.Record{Topic: topic}).FirstErr() == nil {
			t.Fatalf("a write to %s was not refused", topic)
		}
	}
	for client, group := range map[*kgo.Client]string{pl.client(t, "acme-ci", markupClientID): markupGroup, globex: "secret-group"} {
		if kadm.NewClient(client).FindGroupCoordinators(t.Context(), group).Error() == nil {
			t.Fatalf("the group %s was not refused", group)
		}
	}
	return pl
}

func (pl *platform) client(t *testing.T, user, id string, options ...kgo.Opt) *kgo.Client {
	return harness.Client(t, pl.address, append(options, kgo.ClientID(id), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ConnIdleTimeout(10*time.Minute),
		kgo.SASL(plain.Auth{User: user, Pass: rig.Password}.AsMechanism()))...)
}

// create waits for the leaders too. A write to a partition without one would be retried, and so be counted again.
func create(t *testing.T, admin *kadm.Client, partitions int32, topics ...string) {
	t.Helper()
	created, err := admin.CreateTopics(t.Context(), partitions, 1, nil, topics...)
	testkit.Must(t, errors.Join(err, created.Error()))
	harness.Eventually(t, func() error {
		ends, err := admin.ListEndOffsets(t.Context(), topics...)
		return errors.Join(err, ends.Error())
	})
}

func write(t *testing.T, client *kgo.Client, topic string, partition int32, count int) {
	t.Helper()
	records := make([]*kgo.Record, count)
	for i := range records {
		records[i] = &kgo.Record{Topic: topic, Partition: partition, Value: []byte("order")}
	}
	testkit.Must(t, client.ProduceSync(t.Context(), records...).FirstErr())
}

// consume reads from a topic, and leaves a group that has committed offset 1 of partition 0.
func (pl *platform) consume(t *testing.T, user, id, group, topic string) {
	t.Helper()
	client := pl.client(t, user, id, kgo.ConsumeTopics(topic))
	defer client.Close()
	testkit.Must(t, client.PollFetches(t.Context()).Err())
	var offsets kadm.Offsets
	offsets.AddOffset(topic, 0, 1, -1)
	harness.Eventually(t, func() error { return kadm.NewClient(client).CommitAllOffsets(t.Context(), group, offsets) })
}

func allow(t *testing.T, admin *kgo.Client, principal, topic string) {
	t.Helper()
	acl := kadm.NewACLs().Allow(principal).Topics(topic).ResourcePatternType(kadm.ACLPatternPrefixed).Operations(kadm.OpRead)
	created, err := kadm.NewClient(admin).CreateACLs(t.Context(), acl)
	testkit.Must(t, err)
	testkit.Must(t, created[0].Err)
}
