package access

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/acl"
	"github.com/topicwarden/topicwarden/internal/record/recordtest"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

// neighbours is a gateway on which stats borrows shop's topic orders as sales, and others reach shop's names too.
type neighbours struct {
	*rig.Gateway
	t         *testing.T
	bootstrap string
}

const sharesForWriting = "shares: { orders: { with: [stats], access: write } }"

func startNeighbours(t *testing.T, shop string) *neighbours {
	kafka := rig.StartKafka(t, kfake.SeedTopics(1, "shop-orders", "stats-own"), kfake.AllowAutoTopicCreation())
	n := &neighbours{t: t, bootstrap: kafka.Bootstrap()}
	n.Gateway = rig.StartGateway(t, n.config(shop))
	return n
}

// config takes more settings of shop.
func (n *neighbours) config(shop string) string {
	return fmt.Sprintf(`
clusters: { main: { bootstrap: %q, patterns: { topic: "{tenant}-{topic}" } } }
namespaces:
  shop: { tenant: shop, %s }
  stats: { tenant: stats, policies: [careful], borrows: { sales: { from: shop, topic: orders } } }
  old: { tenant: old, aliases: { topics: { o: { name: shop-orders } }, groups: { g: { name: shop-g } } } }
  all: { scope: cluster, patterns: { topic: "{topic}" } }
policies:
  keyed: { topics: [orders], produce: { key: required } }
  misnamed: { naming: { pattern: "x.*", existing_topics: deny } }
  careful: { topics: [sales], produce: { acks: all } }
listeners:
  - { $LISTEN_shop, namespace: shop }
  - { $LISTEN_stats, namespace: stats }
  - { $LISTEN_old, namespace: old }
  - { $LISTEN_all, namespace: all }
`, n.bootstrap, shop)
}

func (n *neighbours) reload(shop string) { testkit.Must(n.t, n.Reload(n.Parse(n.config(shop)))) }

func (n *neighbours) connect(namespace string) *rig.Raw {
	return rig.Dial(n.t, n.BrokerAddress(namespace, 0))
}

// reported returns the decisions since the last call, each as "namespace name rule".
func (n *neighbours) reported() (all []string) {
	for _, d := range n.TakeDecisions() {
		all = append(all, d.Client.Namespace+" "+d.Logical+" "+d.Rule)
	}
	return all
}

func read(c *rig.Raw, topic string) int16 {
	return rig.Ask[*kmsg.FetchResponse](c, rig.Fetch(topic, 100)).Topics[0].Partitions[0].ErrorCode
}

// changeTopic tries every way to change a topic but writing, and returns the error codes.
func changeTopic(c *rig.Raw, topic string) map[string]int16 {
	return map[string]int16{
		"create": rig.Ask[*kmsg.CreateTopicsResponse](c, &kmsg.CreateTopicsRequest{
			Version: 5, Topics: []kmsg.CreateTopicsRequestTopic{{Topic: topic, NumPartitions: 1, ReplicationFactor: 1}},
		}).Topics[0].ErrorCode,
		"grow": rig.Ask[*kmsg.CreatePartitionsResponse](c, &kmsg.CreatePartitionsRequest{
			Topics: []kmsg.CreatePartitionsRequestTopic{{Topic: topic, Count: 2}},
		}).Topics[0].ErrorCode,
		"alter": rig.Ask[*kmsg.IncrementalAlterConfigsResponse](c, &kmsg.IncrementalAlterConfigsRequest{
			Resources: []kmsg.IncrementalAlterConfigsRequestResource{{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: topic}},
		}).Resources[0].ErrorCode,
		"truncate": rig.Ask[*kmsg.DeleteRecordsResponse](c, &kmsg.DeleteRecordsRequest{
			Topics: []kmsg.DeleteRecordsRequestTopic{{Topic: topic, Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{}}}},
		}).Topics[0].Partitions[0].ErrorCode,
		"delete": rig.Ask[*kmsg.DeleteTopicsResponse](c, &kmsg.DeleteTopicsRequest{Version: 4, TopicNames: []string{topic}}).Topics[0].ErrorCode,
	}
}

func TestABorrowedTopicIsWrittenUnderBothNamespacesRulesAndNeverChanged(t *testing.T) {
	t.Parallel()
	n := startNeighbours(t, "policies: [keyed], "+sharesForWriting)
	stats := n.connect("stats")
	keyed := rig.Produce("sales", 1)
	keyed.Topics[0].Partitions[0].Records = recordtest.Plain().Batch(kmsg.Record{Key: []byte("k")})
	send := func() int16 { return rig.Ask[*kmsg.ProduceResponse](stats, keyed).Topics[0].Partitions[0].ErrorCode }
	wantCode(t, "a good record", send(), nil)
	wantCode(t, "without the owner's key", write(stats, "sales"), kerr.PolicyViolation)
	wantTexts(t, "reports", n.reported(), "shop orders produce.key", "stats sales produce.key")
	keyed.Acks = 1
	wantCode(t, "without the receiver's acks", send(), kerr.PolicyViolation)
	wantTexts(t, "reports", n.reported(), "shop orders produce.acks", "stats sales produce.acks")
	changes := changeTopic(stats, "sales")
	wantCode(t, "create", changes["create"], kerr.TopicAlreadyExists)
	delete(changes, "create")
	for change, code := range changes {
		wantCode(t, change, code, kerr.PolicyViolation)
	}

	n.reload("policies: [misnamed], " + sharesForWriting)
	wantCode(t, "against the owner's naming rule", write(stats, "sales"), kerr.PolicyViolation)
}

func TestAShareIsNarrowedAndWithdrawnAtTheReload(t *testing.T) {
	t.Parallel()
	n := startNeighbours(t, sharesForWriting)
	stats := n.connect("stats")
	wantCode(t, "write", write(stats, "sales"), nil)

	n.reload("shares: { orders: { with: [stats] } }")
	wantCode(t, "write to a share for reading", write(stats, "sales"), kerr.PolicyViolation)
	wantCode(t, "read", read(stats, "sales"), nil)
	wantTexts(t, "topics", listTopics(stats), "own", "sales")

	n.reload("")
	stats.WantClosed()
	stats = n.connect("stats")
	wantCode(t, "read after the withdrawal", read(stats, "sales"), kerr.TopicAuthorizationFailed)
	firstUse := &kmsg.MetadataRequest{Version: 9, AllowAutoTopicCreation: true, Topics: []kmsg.MetadataRequestTopic{{Topic: new("sales")}}}
	wantCode(t, "auto-creation", rig.Ask[*kmsg.MetadataResponse](stats, firstUse).Topics[0].ErrorCode, kerr.TopicAuthorizationFailed)
	wantTexts(t, "topics", listTopics(stats), "own")
}

func TestTheBrokersACLsLetAReceiverDoWhatTheShareDoes(t *testing.T) {
	t.Parallel()
	n := startNeighbours(t, sharesForWriting)
	for share, want := range map[string]string{"write": "DESCRIBE_CONFIGS READ WRITE", "read": "DESCRIBE_CONFIGS READ"} {
		s := snapshot.Open((*snapshot.Sealed)(n.Parse(n.config(strings.Replace(sharesForWriting, "write", share, 1)))))
		bindings, err := acl.Confine(s.Namespace("stats"), "User:stats")
		testkit.Must(t, err)
		var operations []string
		for _, b := range slices.DeleteFunc(bindings, func(b acl.Binding) bool { return b.Name != "shop-orders" }) {
			operations = append(operations, b.Operation.String())
		}
		wantTexts(t, share, operations, strings.Fields(want)...)
	}
}
