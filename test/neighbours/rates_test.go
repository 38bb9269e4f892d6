package neighbours

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/test/internal/rig"
)

func TestARateHoldsHoweverConnectionsAreUsed(t *testing.T) {
	const rate, seconds = 100_000, 30 // of the test's own clock
	for _, c := range []struct {
		name          string
		clients, size int
		reconnect     bool
	}{
		{"one connection", 1, rate / 4, false},
		{"a connection for each request", 1, rate / 4, true},
		{"100 at once", 100, rate / 10, false},
		{"100 at once, with large requests", 100, rate, false},
		{"100 at once, with a connection for each request", 100, rate, true},
	} {
		for _, request := range []kmsg.Request{rig.Produce("t", c.size), rig.Fetch("t", int32(c.size)), rig.Fetch("alias", int32(c.size))} {
			t.Run(c.name+"/"+kmsg.NameForKey(request.Key()), func(t *testing.T) {
				aliases := "{}"
				if fetch, ok := request.(*kmsg.FetchRequest); ok && fetch.Topics[0].Topic == "alias" {
					aliases = "{ topics: { alias: { name: legacy } } }" // the replies are held whole, not streamed
				}
				rig.InMemory(t, func(t *testing.T, network *rig.Network) {
					stub := network.StartStub(t, nil, 0, "a.t", "b.t")
					g := network.StartGateway(t, fmt.Sprintf(`
clusters: { main: { bootstrap: %q, patterns: { topic: "{tenant}.{topic}" } } }
namespaces: { a: { tenant: a, aliases: %s, quotas: { produce_rate: 100KB/s, fetch_rate: 100KB/s } }, b: { tenant: b } }
listeners: [{ $LISTEN_a, namespace: a }, { $LISTEN_b, namespace: b }]`, stub.Address(), aliases))
					stub.Handle(kmsg.Fetch, func(r rig.Request, reply kmsg.Response) bool {
						time.Sleep(time.Millisecond) // so that the first requests are all sent before any size is known
						reply.(*kmsg.FetchResponse).Topics = []kmsg.FetchResponseTopic{{
							Topic:      r.Request.(*kmsg.FetchRequest).Topics[0].Topic,
							Partitions: []kmsg.FetchResponseTopicPartition{{RecordBatches: make([]byte, c.size)}},
						}}
						return true
					})

					var passed atomic.Int64
					var clients sync.WaitGroup
					end := time.Now().Add(seconds * time.Second)
					for range c.clients {
						clients.Go(func() {
							raw := g.Dial("a")
							for time.Now().Before(end) && passed.Load() < 2*rate*seconds { // without pauses the clock stands still
								sent := time.Now()
								raw.Send(request)
								carried := carriedRecords(raw.Receive())
								if carried && time.Now().Before(end) {
									passed.Add(int64(c.size))
								}
								if waited := time.Since(sent); waited > 16*time.Second {
									t.Errorf("a request waited %v, near clients' timeouts", waited)
								}
								if c.reconnect || !carried && request.Key() == kmsg.Produce.Int16() {
									_ = raw.Close()
									raw = g.Dial("a")
								}
							}
						})
					}
					time.Sleep(time.Second)
					neighbour, sent := g.Dial("b"), time.Now()
					neighbour.Send(request)
					if carried := carriedRecords(neighbour.Receive()); !carried || time.Since(sent) > time.Millisecond {
						t.Error("the neighbour was held up")
					}
					clients.Wait()
					if got := passed.Load() / seconds; got < rate*0.8 || got > rate*1.2 {
						t.Errorf("%d bytes a second, want %d", got, rate)
					}
				})
			})
		}
	}
}

// carriedRecords tells a stub's reply from the gateway's to a request that is over the rate.
func carriedRecords(reply kmsg.Response) bool {
	if fetched, ok := reply.(*kmsg.FetchResponse); ok {
		return len(fetched.Topics) > 0
	}
	return len(reply.(*kmsg.ProduceResponse).Topics) == 0
}

// A consumer that has caught up fetches again and gets nothing, which must take none of the rate from the others.
func TestConsumersThatHaveCaughtUpLeaveTheRateToTheRest(t *testing.T) {
	const consumers, size, due = 40, 50_000, 20 * time.Second
	rig.InMemory(t, func(t *testing.T, network *rig.Network) {
		stub := network.StartStub(t, nil, 0, "a.t")
		g := network.StartGateway(t, fmt.Sprintf(`
clusters: { main: { bootstrap: %q, patterns: { topic: "a.{topic}" } } }
namespaces: { a: { quotas: { fetch_rate: 100KB/s } } }
listeners: [{ $LISTEN_a }]`, stub.Address()))
		var asked, behind atomic.Int32
		stub.Handle(kmsg.Fetch, func(r rig.Request, reply kmsg.Response) bool {
			if r.ClientID != rig.RawClientID {
				time.Sleep(5 * time.Second) // a long poll at the end of the log
				return true
			}
			asked.Add(1)
			time.Sleep(time.Millisecond)
			reply.(*kmsg.FetchResponse).Topics = []kmsg.FetchResponseTopic{{
				Topic: "a.t", Partitions: []kmsg.FetchResponseTopicPartition{{RecordBatches: make([]byte, size)}},
			}}
			return true
		})

		behind.Store(consumers)
		start, allCaughtUp := time.Now(), time.Duration(0)
		var clients sync.WaitGroup
		for range consumers {
			clients.Go(func() {
				for raw := g.Dial("a"); behind.Load() > 0; {
					reply := rig.Ask[*kmsg.FetchResponse](raw, rig.Fetch("t", size))
					if carriedRecords(reply) {
						raw.ClientID = new("caught up")
						if left := behind.Add(-1); left == 0 {
							allCaughtUp = time.Since(start)
						}
					}
					time.Sleep(time.Duration(reply.ThrottleMillis) * time.Millisecond)
				}
			})
		}
		clients.Wait()
		if allCaughtUp < due*9/10 || allCaughtUp > due*11/10 || asked.Load() > 5*consumers/2 {
			t.Errorf("it took %v and %d replies from the broker; want %v and about two each", allCaughtUp, asked.Load(), due)
		}
	})
}
