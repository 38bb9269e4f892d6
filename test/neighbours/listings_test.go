package neighbours

import (
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

// listingTime is how long a listingCluster takes over a listing.
const listingTime = 100 * time.Millisecond

// listingCluster is a gateway in front of two brokers that list slowly. Namespaces a and b have one upstream login, and
// c has another.
type listingCluster struct {
	*rig.Gateway
	brokers []*rig.Stub
	// created adds the topic a.new to the listings that begin from now on.
	created atomic.Bool
}

// What a listingCluster does with a listing depends on its client id.
const (
	hangingClient   = "hangs"     // no answer for a minute
	droppedClient   = "dropped"   // the connection closes
	throttledClient = "throttled" // the reply has a throttle time
)

func startListingCluster(t *testing.T, network *rig.Network) *listingCluster {
	c := new(listingCluster)
	for node := range int32(2) {
		broker := network.StartStub(t, nil, node, "a.orders", "b.events", "c.stock")
		broker.Handle(kmsg.Metadata, func(request rig.Request, reply kmsg.Response) bool {
			if request.Request.(*kmsg.MetadataRequest).Topics != nil {
				return true
			}
			metadata := reply.(*kmsg.MetadataResponse)
			if c.created.Load() {
				metadata.Topics = append(metadata.Topics, kmsg.MetadataResponseTopic{Topic: new("a.new")})
			}
			time.Sleep(listingTime)
			switch request.ClientID {
			case hangingClient:
				time.Sleep(time.Minute)
			case throttledClient:
				metadata.ThrottleMillis = 500
			}
			return request.ClientID != droppedClient
		})
		broker.Handle(kmsg.ListGroups, func(_ rig.Request, reply kmsg.Response) bool {
			time.Sleep(listingTime)
			reply.(*kmsg.ListGroupsResponse).Groups = []kmsg.ListGroupsResponseGroup{{Group: fmt.Sprint("a.on", node)}, {Group: "b.other"}}
			return true
		})
		c.brokers = append(c.brokers, broker)
	}
	rig.Join(c.brokers...)
	c.Gateway = network.StartGateway(t, fmt.Sprintf(`
clusters:
  main:
    bootstrap: %q
    sasl: { mechanism: PLAIN, username: gateway, password: secret }
    patterns: { topic: "{tenant}.{topic}", group: "{tenant}.{group}" }
namespaces:
  a: { tenant: a, principals: [alice] }
  b: { tenant: b }
  c: { tenant: c, upstream: { sasl: { mechanism: PLAIN, username: c, password: secret } } }
listeners:
  - { $LISTEN_a, namespace: a }
  - { $LISTEN_b, namespace: b }
  - { $LISTEN_c, namespace: c }
  - { $LISTEN_relay, sasl: { mode: relay } }
`, c.brokers[0].Address()))
	return c
}

func allTopics() *kmsg.MetadataRequest { return &kmsg.MetadataRequest{Version: 12} }

// askForAllTopics returns once the gateway has done what it can about the request.
func askForAllTopics(client *rig.Raw, clientID string) *rig.Raw {
	client.ClientID = &clientID
	client.Send(allTopics())
	synctest.Wait()
	return client
}

func wantListed(t *testing.T, client *rig.Raw, want ...string) *kmsg.MetadataResponse {
	t.Helper()
	reply := client.Receive().(*kmsg.MetadataResponse)
	var got []string
	for _, topic := range reply.Topics {
		got = append(got, *topic.Topic)
	}
	if !slices.Equal(got, want) {
		t.Fatalf("the topics are %q, want %q", got, want)
	}
	return reply
}

func (c *listingCluster) wantListings(t *testing.T, key kmsg.Key, want int) {
	t.Helper()
	if got := len(c.brokers[0].Seen(key, rig.RawClientID)) + len(c.brokers[1].Seen(key, rig.RawClientID)); got != want {
		t.Errorf("the brokers got %d %s requests, want %d", got, key.Name(), want)
	}
}

func TestAThousandClientsShareListings(t *testing.T) {
	rig.InMemory(t, func(t *testing.T, network *rig.Network) {
		c := startListingCluster(t, network)
		var a, b []*rig.Raw
		for range 500 {
			a = append(a, askForAllTopics(network.Dial(t, c.BrokerAddress("a", 0)), rig.RawClientID))
			b = append(b, askForAllTopics(network.Dial(t, c.BrokerAddress("b", 0)), rig.RawClientID))
		}
		for i := range a {
			wantListed(t, a[i], "orders")
			wantListed(t, b[i], "events")
		}
		c.wantListings(t, kmsg.Metadata, 2) // the first client's, and one for all who came during it
	})
}

func TestASharedListingShowsATopicThatWasJustCreated(t *testing.T) {
	rig.InMemory(t, func(t *testing.T, network *rig.Network) {
		c := startListingCluster(t, network)
		before := askForAllTopics(network.Dial(t, c.BrokerAddress("a", 0)), rig.RawClientID)
		c.created.Store(true)
		after := askForAllTopics(network.Dial(t, c.BrokerAddress("a", 0)), rig.RawClientID)
		wantListed(t, before, "orders")
		wantListed(t, after, "orders", "new")
	})
}

func TestListingsAreSharedOnlyAmongEqualRequestsOfOneLoginToOneBroker(t *testing.T) {
	type asker struct {
		listener string
		node     int32
		request  kmsg.Request
	}
	groups := &kmsg.ListGroupsRequest{Version: 4}
	for name, test := range map[string]struct {
		askers   [2]asker
		listings int
	}{
		"equal":            {[2]asker{{"a", 0, allTopics()}, {"b", 0, allTopics()}}, 2},
		"equal, of groups": {[2]asker{{"a", 0, groups}, {"b", 0, groups}}, 2},
		"login":            {[2]asker{{"a", 0, allTopics()}, {"c", 0, allTopics()}}, 4},
		"version":          {[2]asker{{"a", 0, allTopics()}, {"a", 0, &kmsg.MetadataRequest{Version: 13}}}, 4},
		"flags":            {[2]asker{{"a", 0, allTopics()}, {"a", 0, &kmsg.MetadataRequest{Version: 12, IncludeTopicAuthorizedOperations: true}}}, 4},
		"filter":           {[2]asker{{"a", 0, groups}, {"a", 0, &kmsg.ListGroupsRequest{Version: 4, StatesFilter: []string{"Empty"}}}}, 4},
		"broker":           {[2]asker{{"a", 0, groups}, {"a", 1, groups}}, 4},
		"relayed login":    {[2]asker{{"relay", 0, allTopics()}, {"relay", 0, allTopics()}}, 10},
	} {
		t.Run(name, func(t *testing.T) {
			rig.InMemory(t, func(t *testing.T, network *rig.Network) {
				c := startListingCluster(t, network)
				var clients []*rig.Raw
				for _, asker := range slices.Repeat(test.askers[:], 5) {
					client := network.Dial(t, c.BrokerAddress(asker.listener, asker.node))
					if asker.listener == "relay" {
						rig.Ask[kmsg.Response](client, &kmsg.SASLHandshakeRequest{Version: 1, Mechanism: "PLAIN"})
						rig.Ask[kmsg.Response](client, &kmsg.SASLAuthenticateRequest{SASLAuthBytes: []byte("\x00alice\x00secret")})
					}
					client.Send(asker.request)
					synctest.Wait()
					clients = append(clients, client)
				}
				for _, client := range clients {
					client.Receive()
				}
				c.wantListings(t, kmsg.Key(test.askers[0].request.Key()), test.listings)
			})
		})
	}
}

// The troubled client arrives first during a listing, so the next one would go out on its upstream connection.
func TestATroubledClientDoesNotHoldUpThoseWhoShareAListing(t *testing.T) {
	for name, test := range map[string]struct {
		trouble func(*testing.T, *rig.Raw)
		within  time.Duration
	}{
		"it leaves": {func(t *testing.T, client *rig.Raw) {
			testkit.Must(t, askForAllTopics(client, "leaves").Close())
		}, 2 * listingTime},
		"its Fetch is waiting": {func(_ *testing.T, client *rig.Raw) {
			client.Send(rig.Fetch("events", 1000))
			askForAllTopics(client, "fetches")
		}, 2 * listingTime},
		"the broker throttles it": {func(_ *testing.T, client *rig.Raw) { askForAllTopics(client, throttledClient) }, 2 * listingTime},
		"the broker drops it":     {func(_ *testing.T, client *rig.Raw) { askForAllTopics(client, droppedClient) }, 4 * listingTime},
		"the broker ignores it":   {func(_ *testing.T, client *rig.Raw) { askForAllTopics(client, hangingClient) }, 5*time.Second + 3*listingTime},
	} {
		t.Run(name, func(t *testing.T) {
			rig.InMemory(t, func(t *testing.T, network *rig.Network) {
				c := startListingCluster(t, network)
				c.brokers[0].Handle(kmsg.Fetch, func(rig.Request, kmsg.Response) bool {
					time.Sleep(time.Minute)
					return true
				})
				start := time.Now()
				askForAllTopics(network.Dial(t, c.BrokerAddress("a", 0)), "first")
				test.trouble(t, network.Dial(t, c.BrokerAddress("b", 0)))
				var others []*rig.Raw
				for range 10 {
					others = append(others, askForAllTopics(network.Dial(t, c.BrokerAddress("a", 0)), rig.RawClientID))
				}
				for _, client := range others {
					if reply := wantListed(t, client, "orders"); reply.ThrottleMillis != 0 {
						t.Error("another client's throttle time was passed on")
					}
				}
				if took := time.Since(start); took > test.within {
					t.Errorf("the others waited %v", took)
				}
				if n := len(c.brokers[0].Seen(kmsg.Metadata, rig.RawClientID)); n > 2 {
					t.Errorf("the others sent %d listings", n)
				}
			})
		})
	}
}

func TestAClientThatNeverReadsHoldsOnlyItsOwnPartOfAListing(t *testing.T) {
	rig.InMemory(t, func(t *testing.T, network *rig.Network) {
		c := startListingCluster(t, network)
		// Its own part is more than the connection buffers, and the rest is ten times that.
		const own = 3 << 20
		c.brokers[0].Handle(kmsg.ListGroups, func(_ rig.Request, reply kmsg.Response) bool {
			listing := reply.(*kmsg.ListGroupsResponse)
			for _, tenant := range "abbbbbbbbbb" {
				group := kmsg.ListGroupsResponseGroup{Group: fmt.Sprintf("%c.readers", tenant), ProtocolType: string(make([]byte, 1<<10))}
				listing.Groups = append(listing.Groups, slices.Repeat([]kmsg.ListGroupsResponseGroup{group}, own>>10)...)
			}
			return true
		})
		network.Dial(t, c.BrokerAddress("a", 0)).Send(&kmsg.ListGroupsRequest{Version: 4})
		synctest.Wait()
		if held := c.Status().BufferBytes; held < own || held > 3*own {
			t.Errorf("it holds %d bytes for a reply of %d", held, own)
		}
		start := time.Now()
		rig.Ask[kmsg.Response](network.Dial(t, c.BrokerAddress("a", 0)), &kmsg.ListGroupsRequest{Version: 4})
		if took := time.Since(start); took > 0 {
			t.Errorf("the next client waited %v", took)
		}
	})
}

// The memory of a listing is used again for the next, which must never show in a client's reply.
func TestListingsOfEveryKindAtOnceStayApart(t *testing.T) {
	rig.InMemory(t, func(t *testing.T, network *rig.Network) {
		c := startListingCluster(t, network)
		var clients sync.WaitGroup
		for namespace, topic := range map[string]string{"a": "orders", "b": "events", "c": "stock"} {
			for i := range 10 {
				clients.Go(func() {
					client := network.Dial(t, c.BrokerAddress(namespace, int32(i%2)))
					for range i {
						client.Send(allTopics())
						wantListed(t, client, topic)
						rig.Ask[*kmsg.ListGroupsResponse](client, &kmsg.ListGroupsRequest{Version: int16(i % 4)})
					}
				})
			}
		}
		clients.Wait()
	})
}
