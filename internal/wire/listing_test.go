package wire_test

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/topicwarden/topicwarden/internal/kmsgfields/kmsgtest"
	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/internal/wire"
)

var listingKeys = []kmsg.Key{kmsg.Metadata, kmsg.ListGroups, kmsg.ListTransactions, kmsg.ListConfigResources}

func requestAt(key kmsg.Key, version int16) kmsg.Request {
	request := key.Request()
	request.SetVersion(version)
	return request
}

func drawListing(t *rapid.T, request kmsg.Request) kmsg.Response {
	reply := request.ResponseKind()
	kmsgtest.Fill(t, reply, kmsgtest.Options{Tagged: true, UnknownTags: true})
	if metadata, ok := reply.(*kmsg.MetadataResponse); ok {
		for _, topic := range metadata.Topics {
			for i := range topic.Partitions { // around the length that no longer fits in one byte
				topic.Partitions[i].ISR = make([]int32, rapid.SampledFrom([]int{0, 3, 126, 127, 128, 256}).Draw(t, "replicas"))
			}
		}
	}
	if groups, ok := reply.(*kmsg.ListGroupsResponse); ok {
		for i := range groups.Groups {
			groups.Groups[i].Group += strings.Repeat("g", rapid.SampledFrom([]int{0, 120, 300}).Draw(t, "padding"))
		}
	}
	return reply
}

// keepHalf depends on every byte of the name, and on the type.
func keepHalf(name string, resource kmsg.ConfigResourceType) bool {
	return (crc32.ChecksumIEEE([]byte(name))+uint32(resource))%2 == 0
}

// selectDecoded does to a decoded reply what Select does to its bytes.
func selectDecoded(reply kmsg.Response, keep wire.Keep) {
	switch r := reply.(type) {
	case *kmsg.MetadataResponse:
		r.Topics = slices.DeleteFunc(r.Topics, func(e kmsg.MetadataResponseTopic) bool {
			if e.Topic == nil {
				return !keep("", 0)
			}
			return !keep(*e.Topic, 0)
		})
	case *kmsg.ListGroupsResponse:
		r.Groups = slices.DeleteFunc(r.Groups, func(e kmsg.ListGroupsResponseGroup) bool { return !keep(e.Group, 0) })
	case *kmsg.ListTransactionsResponse:
		r.TransactionStates = slices.DeleteFunc(r.TransactionStates, func(e kmsg.ListTransactionsResponseTransactionState) bool {
			return !keep(e.TransactionalID, 0)
		})
	case *kmsg.ListConfigResourcesResponse:
		r.ConfigResources = slices.DeleteFunc(r.ConfigResources, func(e kmsg.ListConfigResourcesResponseConfigResource) bool {
			if r.Version == 0 {
				return !keep(e.Name, 0)
			}
			return !keep(e.Name, kmsg.ConfigResourceType(e.Type))
		})
	}
}

func TestListingWalkerEqualsKmsg(t *testing.T) {
	for _, key := range listingKeys {
		t.Run(key.Name(), func(t *testing.T) {
			eachVersion(t, key, 0, func(t *rapid.T, version int16) {
				request := requestAt(key, version)
				reply := drawListing(t, request)
				frame := replyFrame(reply, 7)
				listing, err := new(wire.Listing).Walk(frame, request)
				if err != nil {
					t.Fatalf("%v", err)
				}
				selection := listing.Select(keepHalf)
				selectDecoded(reply, keepHalf)
				if got := selection.Frame(); !bytes.Equal(got, replyFrame(reply, 7)) || len(got) > selection.Size {
					t.Fatalf("the selection is not kmsg's encoding of the filtered reply, in at most %d bytes", selection.Size)
				}
				if _, err := new(wire.Listing).Walk(frame[:rapid.IntRange(0, len(frame)-1).Draw(t, "cut")], request); err == nil {
					t.Fatalf("a reply that is cut short was accepted")
				}
			})
		})
	}
}

// largeMetadata lists namespaces of 50 topics, each of which has four partitions of three replicas.
func largeMetadata(namespaces int) (kmsg.Request, []byte) {
	reply := &kmsg.MetadataResponse{Version: 12}
	replicas := []int32{1, 2, 3}
	partitions := slices.Repeat([]kmsg.MetadataResponseTopicPartition{{Replicas: replicas, ISR: replicas}}, 4)
	for i := range namespaces * 50 {
		name := fmt.Sprintf("tenant%d.topic%d", i/50, i%50)
		reply.Topics = append(reply.Topics, kmsg.MetadataResponseTopic{Topic: &name, Partitions: partitions})
	}
	return requestAt(kmsg.Metadata, reply.Version), replyFrame(reply, 7)
}

func keepOneTenant(name string, _ kmsg.ConfigResourceType) bool {
	return strings.HasPrefix(name, "tenant7.")
}

func TestForeignEntriesOfAListingTakeNoAllocation(t *testing.T) {
	request, frame := largeMetadata(1100) // more than wire.MaxItems
	var selection wire.Selection
	allocations := testing.AllocsPerRun(1, func() {
		listing, err := new(wire.Listing).Walk(frame, request)
		testkit.Must(t, err)
		selection = listing.Select(keepOneTenant)
	})
	if allocations > 20 || selection.Items != 50+50*4 {
		t.Errorf("%.0f allocations, and %d items", allocations, selection.Items)
	}
}

func BenchmarkSelectOneNamespaceOfAThousand(b *testing.B) {
	request, frame := largeMetadata(1000)
	b.SetBytes(int64(len(frame)))
	for b.Loop() {
		listing, err := new(wire.Listing).Walk(frame, request)
		testkit.Must(b, err)
		listing.Select(keepOneTenant).Frame()
	}
}

// FuzzListingWalker checks that whatever the walker selects, kmsg would have selected too.
func FuzzListingWalker(f *testing.F) {
	for i, key := range listingKeys {
		for version := range key.Request().MaxVersion() + 1 {
			reply := rapid.Custom(func(t *rapid.T) kmsg.Response { return drawListing(t, requestAt(key, version)) })
			f.Add(uint8(i), uint8(version), replyFrame(reply.Example(int(version)), 7))
		}
	}
	f.Fuzz(func(t *testing.T, api, version uint8, frame []byte) {
		key := listingKeys[int(api)%len(listingKeys)]
		request := requestAt(key, int16(version)%(key.Request().MaxVersion()+1))
		listing, err := new(wire.Listing).Walk(frame, request)
		if err != nil {
			return
		}
		decode := func(frame []byte) (kmsg.Response, error) {
			body, err := wire.ReplyBody(frame, request.IsFlexible())
			testkit.Must(t, err)
			reply := request.ResponseKind()
			return reply, reply.ReadFrom(body)
		}
		got, gotErr := decode(listing.Select(keepHalf).Frame())
		want, err := decode(frame)
		if err != nil {
			return // kmsg is stricter, perhaps about an entry that was left out
		}
		selectDecoded(want, keepHalf)
		if gotErr != nil || !bytes.Equal(got.AppendTo(nil), want.AppendTo(nil)) {
			t.Fatalf("the walker selects %+v (%v), and kmsg %+v", got, gotErr, want)
		}
	})
}
