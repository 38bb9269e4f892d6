package neighbours

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/test/internal/rig"
)

// quotaCluster is a gateway in front of three brokers that auto-create topics and accept every creation. Each of its
// namespaces has the topic "old", a rule that needs look-ups, and a quota. That of "full" is used up.
type quotaCluster struct {
	*rig.Gateway
	t       *testing.T
	network *rig.Network
	brokers []*rig.Stub
}

var roomyNamespaces = strings.Split("abcdefghijklmnopqrstuvwxyz", "")

func overQuotaCluster(t *testing.T, test func(*testing.T, quotaCluster)) {
	rig.InMemory(t, func(t *testing.T, network *rig.Network) {
		c := quotaCluster{t: t, network: network}
		var topics, namespaces, listeners []string
		for _, name := range append([]string{"full"}, roomyNamespaces...) {
			quota := 100
			if name == "full" {
				quota = 1
			}
			topics = append(topics, name+".old")
			namespaces = append(namespaces, fmt.Sprintf("%s: { tenant: %[1]s, policies: [p], quotas: { topics: %d } }", name, quota))
			listeners = append(listeners, fmt.Sprintf("{ $LISTEN_%s, namespace: %[1]s }", name))
		}
		for node := range int32(3) {
			broker := network.StartStub(t, nil, node, topics...)
			broker.Handle(kmsg.CreateTopics, acceptCreations)
			broker.Handle(kmsg.DescribeConfigs, describeAutoCreation)
			c.brokers = append(c.brokers, broker)
		}
		rig.Join(c.brokers...)
		c.Gateway = network.StartGateway(t, fmt.Sprintf(`
clusters: { main: { bootstrap: %q, patterns: { topic: "{tenant}.{topic}", group: "{tenant}.{group}" } } }
policies: { p: { configs: { retention.ms: { max: 7d } } } }
namespaces: { %s }
listeners: [%s]`, c.brokers[0].Address(), strings.Join(namespaces, ", "), strings.Join(listeners, ", ")))
		test(t, c)
	})
}

func acceptCreations(request rig.Request, reply kmsg.Response) bool {
	created := reply.(*kmsg.CreateTopicsResponse)
	for _, asked := range request.Request.(*kmsg.CreateTopicsRequest).Topics {
		created.Topics = append(created.Topics, kmsg.CreateTopicsResponseTopic{Topic: asked.Topic, NumPartitions: 1, ReplicationFactor: 1})
	}
	return true
}

func describeAutoCreation(request rig.Request, reply kmsg.Response) bool {
	described := reply.(*kmsg.DescribeConfigsResponse)
	for _, asked := range request.Request.(*kmsg.DescribeConfigsRequest).Resources {
		described.Resources = append(described.Resources, kmsg.DescribeConfigsResponseResource{
			ResourceType: asked.ResourceType, ResourceName: asked.ResourceName,
			Configs: []kmsg.DescribeConfigsResponseResourceConfig{
				{Name: "auto.create.topics.enable", Value: new("true")}, {Name: "log.retention.ms", Value: new("3600000")},
			},
		})
	}
	return true
}

// validateCreation connects to a broker's port and sends a request that is judged in full and changes nothing.
func (c quotaCluster) validateCreation(namespace string, node int32, topic string) *rig.Raw {
	client := c.network.Dial(c.t, c.BrokerAddress(namespace, node))
	client.Send(&kmsg.CreateTopicsRequest{Version: 7, ValidateOnly: true, Topics: []kmsg.CreateTopicsRequestTopic{
		{Topic: topic, NumPartitions: 1, ReplicationFactor: 1},
	}})
	return client
}

func (c quotaCluster) wantAnswer(client *rig.Raw, want *kerr.Error) {
	c.t.Helper()
	if got := kerr.TypedErrorForCode(client.Receive().(*kmsg.CreateTopicsResponse).Topics[0].ErrorCode); got != want {
		c.t.Fatalf("got %v, want %v", got, want)
	}
}

// onMetadata has every broker call first with the topics of a Metadata request, before it answers.
func (c quotaCluster) onMetadata(first func([]kmsg.MetadataRequestTopic)) {
	for _, broker := range c.brokers {
		broker.Handle(kmsg.Metadata, func(request rig.Request, _ kmsg.Response) bool {
			first(request.Request.(*kmsg.MetadataRequest).Topics)
			return true
		})
	}
}

// asked counts the Metadata requests so far whose topics match.
func (c quotaCluster) asked(match func([]kmsg.MetadataRequestTopic) bool) (requests int) {
	for _, broker := range c.brokers {
		for _, request := range broker.Seen(kmsg.Metadata, "") {
			if match(request.Request.(*kmsg.MetadataRequest).Topics) {
				requests++
			}
		}
	}
	return requests
}

func isListing(topics []kmsg.MetadataRequestTopic) bool { return topics == nil }

func TestThousandsOfUnknownIDsCostTheBrokerLittle(t *testing.T) {
	overQuotaCluster(t, func(t *testing.T, c quotaCluster) {
		const ids, connections = 2000, 4
		c.onMetadata(func(topics []kmsg.MetadataRequestTopic) { // Kafka takes nine seconds for all the ids at once
			time.Sleep(9 * time.Second * time.Duration(len(topics)*len(topics)) / (ids * ids))
		})
		fetch := rig.Fetch("", 1)
		fetch.Version, fetch.Topics = 13, slices.Repeat(fetch.Topics, ids)
		for i := range fetch.Topics {
			fetch.Topics[i].TopicID = rig.TopicID(fmt.Sprint("unknown", i))
		}
		var loud []*rig.Raw
		for range connections {
			client := c.network.Dial(t, c.BrokerAddress("a", 0))
			client.Send(fetch)
			loud = append(loud, client)
		}
		synctest.Wait()

		start := time.Now()
		c.wantAnswer(c.validateCreation("b", 0, "new"), nil)
		if waited := time.Since(start); waited > 250*time.Millisecond {
			t.Errorf("the neighbour waited %v", waited)
		}
		for _, client := range loud {
			if got := client.Receive().(*kmsg.FetchResponse).Topics[0].Partitions[0].ErrorCode; got != kerr.UnknownTopicID.Code {
				t.Errorf("an unknown id got %v", kerr.ErrorForCode(got))
			}
		}
		if large := c.asked(func(topics []kmsg.MetadataRequestTopic) bool { return len(topics) > 50 }); large > 0 {
			t.Errorf("%d look-ups had over 50 ids", large)
		}
	})
}

func TestAClientThatDoesNotReadHoldsNoTurnToChangeTopics(t *testing.T) {
	overQuotaCluster(t, func(t *testing.T, c quotaCluster) {
		const size = 8 << 20 // more than the connection buffers
		c.brokers[0].Handle(kmsg.Fetch, func(_ rig.Request, reply kmsg.Response) bool {
			reply.(*kmsg.FetchResponse).Topics = []kmsg.FetchResponseTopic{
				{Topic: "a.old", Partitions: []kmsg.FetchResponseTopicPartition{{RecordBatches: make([]byte, size)}}},
			}
			return true
		})
		deaf := c.network.Dial(t, c.BrokerAddress("a", 0))
		deaf.Send(rig.Fetch("old", size), &kmsg.DeleteTopicsRequest{Version: 5, TopicNames: []string{"old"}})
		synctest.Wait()

		start := time.Now()
		c.wantAnswer(c.validateCreation("a", 0, "new"), nil)
		if waited := time.Since(start); waited > 0 {
			t.Errorf("the namespace's next change waited %v", waited)
		}
		deaf.Receive()
		deaf.Receive()
		if got := len(c.brokers[0].Seen(kmsg.DeleteTopics, "")); got != 1 {
			t.Errorf("the broker got %d deletions once the client had read on", got)
		}
	})
}

func TestQuotasShareListingsAndNeedNoneForATopicThatExists(t *testing.T) {
	overQuotaCluster(t, func(t *testing.T, c quotaCluster) {
		c.onMetadata(func(topics []kmsg.MetadataRequestTopic) {
			if isListing(topics) {
				time.Sleep(listingTime)
			}
		})
		listingsFor := func(topic string, want *kerr.Error) int {
			before := c.asked(isListing)
			var clients []*rig.Raw
			for _, namespace := range roomyNamespaces {
				clients = append(clients, c.validateCreation(namespace, 0, topic))
			}
			for _, client := range clients {
				c.wantAnswer(client, want)
			}
			return c.asked(isListing) - before
		}
		if got := listingsFor("old", kerr.TopicAlreadyExists); got != 0 {
			t.Errorf("topics that exist took %d listings", got)
		}
		// A request makes four look-ups before its listing, and each of them may wait behind another's listing.
		if got := listingsFor("new", nil); got < 1 || got > 6 {
			t.Errorf("new topics in %d namespaces took %d listings", len(roomyNamespaces), got)
		}
	})
}

func TestAProducerOnAMissingTopicUnderAFullQuotaTakesSixListingsAMinute(t *testing.T) {
	overQuotaCluster(t, func(t *testing.T, c quotaCluster) {
		producer, before := c.Dial("full"), c.asked(isListing)
		for range 120 {
			ask := &kmsg.MetadataRequest{Version: 12, AllowAutoTopicCreation: true, Topics: []kmsg.MetadataRequestTopic{{Topic: new("missing")}}}
			if got := rig.Ask[*kmsg.MetadataResponse](producer, ask).Topics[0].ErrorCode; got != kerr.UnknownTopicOrPartition.Code {
				t.Fatalf("got %v", kerr.ErrorForCode(got))
			}
			time.Sleep(500 * time.Millisecond)
		}
		if got := c.asked(isListing) - before; got < 1 || got > 6 {
			t.Errorf("it took %d listings", got)
		}
	})
}

func TestChangesThroughAHealthyBrokerGoRoundAHungOne(t *testing.T) {
	for hung := range int32(3) {
		t.Run(fmt.Sprint("broker ", hung), func(t *testing.T) {
			overQuotaCluster(t, func(t *testing.T, c quotaCluster) {
				released := make(chan struct{})
				defer close(released)
				for _, key := range []kmsg.Key{kmsg.ApiVersions, kmsg.Metadata, kmsg.DescribeConfigs, kmsg.CreateTopics} {
					c.brokers[hung].Handle(key, func(rig.Request, kmsg.Response) bool {
						<-released
						return false
					})
				}
				slow := 0
				for range 60 {
					start := time.Now()
					c.wantAnswer(c.validateCreation("a", (hung+1)%3, "new"), nil)
					if time.Since(start) > 0 {
						slow++
					}
					time.Sleep(time.Second)
				}
				if slow > 6 {
					t.Errorf("%d of 60 changes waited for the hung broker", slow)
				}
			})
		})
	}
}
