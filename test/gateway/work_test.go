package gateway

import (
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/record"
	"github.com/topicwarden/topicwarden/internal/record/recordtest"
	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/internal/wire"
)

// These tests send requests that are small beside the work that they ask for.

func TestAShortPatternCannotCompileToAHugeProgram(t *testing.T) {
	g, _ := overStub(t, setting{})
	list := func(pattern string) kmsg.Response {
		return ask(g.Dial("a"), &kmsg.ListTransactionsRequest{Version: 2, TransactionalIDPattern: &pattern})
	}
	wantCodes(t, list(`(orders|billing)-[a-f0-9]{8,64}-\d+`))
	wantCodes(t, list(strings.Repeat(".{1000}", 500)), kerr.InvalidRegularExpression)
	wantCodes(t, list("("), kerr.InvalidRegularExpression)
}

func TestTagsInsideATaggedFieldCountAsItems(t *testing.T) {
	g, _ := overStub(t, setting{})
	raw, request := g.Dial("a"), fetch(15)
	for tag := range uint32(wire.MaxItems + 1) {
		request.ReplicaState.UnknownTags.Set(tag, nil)
	}
	request.ReplicaState.Epoch = 1 // or the field is left out
	raw.Send(request)
	raw.WantClosed()
	g.AwaitClose(event.OverLimit)
}

func TestARefusedProduceLooksEachTopicUpOnce(t *testing.T) {
	g, stub := overStub(t, setting{policy: "produce: { partitioner: murmur2 }"}, "a.dev.t")
	const entries = 200
	request := produce(12, 1, target{name: "t"})
	request.Topics = slices.Repeat(request.Topics, entries)
	ask(g.Dial("a"), request)
	if asked := len(stub.Seen(kmsg.Metadata, "")); asked >= entries {
		t.Errorf("%d Metadata requests for one topic", asked)
	}
}

func TestADrainDoesNotWaitForHoursOfJudging(t *testing.T) {
	regexes := joinStreams("g", "t", "t")
	regexes.Topology.Subtopologies[0].SourceTopicRegex = slices.Repeat([]string{"^" + strings.Repeat(`[a-f]*\b`, 12)}, 100_000)

	zeros := recordtest.Encode(kmsg.Record{Key: []byte("k"), Value: make([]byte, 30<<20)})
	bomb := target{name: "t", records: recordtest.Wrap(record.Zstd, 1, recordtest.ZstdStream(1<<20)(zeros))}
	bombs := slices.Repeat([]target{bomb}, 10_000)

	for name, request := range map[string]kmsg.Request{
		"regexes":               regexes,
		"batches":               produce(12, 1, bombs...),
		"batches and a refusal": produce(12, 1, append([]target{{name: "no/name"}}, bombs...)...),
	} {
		t.Run(name, func(t *testing.T) {
			g, _ := overStub(t, setting{policy: "produce: { key: required }", more: "limits: { drain_timeout: 300ms }"}, "a.dev.t")
			raw := g.Dial("a")
			ask(raw, apiVersions(3))
			raw.Send(request)
			stopped := make(chan struct{})
			go func() {
				defer close(stopped)
				g.Stop()
			}()
			testkit.Await(t, "the drain to end", func() bool {
				select {
				case <-stopped:
					return true
				default:
					return false
				}
			})
		})
	}
}
