package resilience

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

// metadataFor is a request that is mapped in place, and so is its reply if the topic exists.
func metadataFor(topic string) kmsg.Request {
	return &kmsg.MetadataRequest{Version: 12, Topics: []kmsg.MetadataRequestTopic{{Topic: &topic}}}
}

func TestASmallControlReplyDoesNotWaitForMemory(t *testing.T) {
	t.Parallel()
	const partitions = 100
	inMemory(t, smallBudget, func(t *testing.T, stub *rig.Stub, g *rig.Gateway) {
		stub.Handle(kmsg.Metadata, func(_ rig.Request, reply kmsg.Response) bool {
			topics := reply.(*kmsg.MetadataResponse).Topics
			for i := range topics {
				topics[i].Partitions = slices.Repeat(topics[i].Partitions, partitions)
			}
			return true
		})
		other := served(g.Dial("a"))
		// Clients that do not read take the budget: first in large buffers, and then what is left in the smallest.
		for _, stalled := range []struct{ clients, size int }{{35, 128 << 10}, {5, 16 << 10}} {
			fillFetches(stub, stalled.size)
			for range stalled.clients {
				g.Dial("a").Send(slices.Repeat([]kmsg.Request{rig.Fetch("orders", 1<<20)}, 4<<20/stalled.size)...)
			}
			synctest.Wait()
		}
		if held := g.Status().BufferBytes; held < 4<<20 {
			t.Fatalf("clients that do not read hold only %d bytes", held)
		}

		asked := time.Now()
		got := len(rig.Ask[*kmsg.MetadataResponse](other, metadataFor("orders")).Topics[0].Partitions)
		if waited := time.Since(asked); waited > 0 || got != partitions {
			t.Errorf("%d partitions came after %v", got, waited)
		}
	})
}

func TestRepliesKeepTheirOrderWhetherOrNotTheControlLaneTakesOver(t *testing.T) {
	t.Parallel()
	const rounds = 50
	inMemory(t, "", func(t *testing.T, stub *rig.Stub, g *rig.Gateway) {
		fillFetches(stub, 10)
		raw := g.Dial("a")
		raw.Send(slices.Repeat([]kmsg.Request{rig.Fetch("orders", 10), metadataFor("missing"), metadataFor("orders")}, rounds)...)
		for range rounds {
			fetched(raw.Receive())
			for _, want := range []int16{kerr.UnknownTopicOrPartition.Code, 0} {
				if got := raw.Receive().(*kmsg.MetadataResponse).Topics[0]; got.ErrorCode != want {
					t.Fatalf("%s has the error %d, want %d", *got.Topic, got.ErrorCode, want)
				}
			}
		}
		if n := len(stub.Seen(kmsg.Metadata, rig.RawClientID)); n != 2*rounds {
			t.Errorf("the broker was asked %d times for %d requests", n, 2*rounds)
		}
	})
}

func TestABrokerThatHangsUpOnARequestInPlaceEndsItsConnection(t *testing.T) {
	t.Parallel()
	inMemory(t, "", func(t *testing.T, stub *rig.Stub, g *rig.Gateway) {
		raw := served(g.Dial("a"))
		holdReplies(t, stub, kmsg.Metadata)
		raw.Send(metadataFor("orders"), metadataFor("orders"))
		synctest.Wait()
		stub.HangUp()
		wantClosed(raw)
		g.AwaitClose(event.UpstreamClosed)
	})
}
