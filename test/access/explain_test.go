package access

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/governance"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/naming"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

const lendingSettings = `
clusters: { main: { bootstrap: %q, patterns: { topic: "{tenant}-{topic}" } } }
namespaces:
  a:
    tenant: a
    principals: ["a-*"]
    policies: [receiver]
    access:
      grants:
        - { principals: [a-admin], role: admin }
        - { principals: [a-app], role: producer, topics: [own, lent-*] }
    aliases: { topics: { aliased: { name: b-aliased }, frozen: { name: b-frozen, read_only: true } } }
    borrows:
      lent-read: { from: b, topic: read }
      lent-write: { from: b, topic: write }
      lent-keyed: { from: b, topic: keyed }
      lent-not: { from: b, topic: private }
  b:
    tenant: b
    principals: ["b-*"]
    policies: [owner]
    fence: %s
    shares: { read: { with: [a] }, write: { with: [a], access: write }, keyed: { with: [a], access: write } }
policies:
  receiver: { topics: [own], delete: deny }
  owner: { topics: [keyed], produce: { key: required } }
listeners: [{ $LISTEN_login, sasl: { mode: terminate, users: %q } }]`

// attempts do an operation on a name, and return the error code.
var attempts = map[string]func(c *rig.Raw, name string) int16{
	"write": write,
	"read": func(c *rig.Raw, name string) int16 {
		return rig.Ask[*kmsg.FetchResponse](c, rig.Fetch(name, 100)).Topics[0].Partitions[0].ErrorCode
	},
	"describe": func(c *rig.Raw, name string) int16 {
		return rig.Ask[*kmsg.MetadataResponse](c, &kmsg.MetadataRequest{Version: 9, Topics: []kmsg.MetadataRequestTopic{{Topic: &name}}}).Topics[0].ErrorCode
	},
	"alter": func(c *rig.Raw, name string) int16 {
		request := &kmsg.CreatePartitionsRequest{Version: 3, ValidateOnly: true, Topics: []kmsg.CreatePartitionsRequestTopic{{Topic: name, Count: 2}}}
		return rig.Ask[*kmsg.CreatePartitionsResponse](c, request).Topics[0].ErrorCode
	},
	"delete": func(c *rig.Raw, name string) int16 {
		topic := kmsg.DeleteRecordsRequestTopic{Topic: name, Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{}}}
		return rig.Ask[*kmsg.DeleteRecordsResponse](c, &kmsg.DeleteRecordsRequest{Version: 2, Topics: []kmsg.DeleteRecordsRequestTopic{topic}}).Topics[0].Partitions[0].ErrorCode
	},
}

func TestExplainAgreesWithTheGatewayOnGrantsSharesAndFences(t *testing.T) {
	t.Parallel()
	kafka := rig.StartKafka(t, kfake.SeedTopics(1, "a-own", "a-other", "b-aliased", "b-frozen", "b-read", "b-write", "b-keyed", "b-private"))
	users := rig.UsersFile(t, "a-admin", "a-app")
	for _, fence := range []string{"none", "writes", "all"} {
		text := fmt.Sprintf(lendingSettings, kafka.Bootstrap(), fence, users)
		g := rig.StartGateway(t, text)
		loaded := snapshot.Open((*snapshot.Sealed)(g.Parse(text)))
		for _, user := range []string{"a-admin", "a-app"} {
			c := logIn(t, g, user)
			for _, topic := range []string{"own", "other", "aliased", "frozen", "lent-read", "lent-write", "lent-keyed", "lent-not"} {
				for operation, attempt := range attempts {
					q := governance.Question{Kind: naming.Topic, Name: topic, Operation: operation, Principal: user, Producer: governance.Producer{Key: new(false)}}
					e := governance.Explain(loaded, loaded.Namespace("a"), q)
					if code := attempt(c, topic); e.Clean() != (code == 0) {
						t.Errorf("fence %s, %s, %s %s: the gateway answers %d, and explain %+v", fence, user, operation, topic, code, e)
					}
				}
			}
		}
	}
}
