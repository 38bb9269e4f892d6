package gateway

import (
	"runtime"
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

	for name, c := range map[string]struct {
		request kmsg.Request
		library string // where judging it spends its time
	}{
		"regexes":               {regexes, "\nregexp"},
		"batches":               {produce(12, 1, bombs...), "/compress/zstd."},
		"batches and a refusal": {produce(12, 1, append([]target{{name: "no/name"}}, bombs...)...), "/compress/zstd."},
	} {
		t.Run(name, func(t *testing.T) {
			g, stub := overStub(t, setting{policy: "produce: { key: required }", more: "limits: { drain_timeout: 300ms }"}, "a.dev.t")
			raw := g.Dial("a")
			ask(raw, apiVersions(3))
			raw.Send(c.request)
			testkit.Await(t, "judging to begin", func() bool { return aConnectionIsIn(c.library) })

			closed := make(chan error, 1)
			go func() { closed <- g.Close() }()
			testkit.Await(t, "the drain to end", func() bool { return len(closed) > 0 })
			testkit.Must(t, <-closed)
			// These show that the deadline cut the judging short.
			wantText(t, g.Log(), "limits.drain_timeout has passed")
			want(t, "closes for the shutdown", []int{g.Closes(event.Shutdown)}, 1)
			want(t, "requests at the broker", []int{len(stub.Seen(kmsg.Key(c.request.Key()), ""))}, 0)
			raw.WantClosed()
		})
	}
}

// aConnectionIsIn reports whether the stack of a goroutine that serves a connection holds the text. It sees the whole
// process, so its caller must not be a parallel test.
func aConnectionIsIn(text string) bool {
	stacks := make([]byte, 1<<20)
	stacks = stacks[:runtime.Stack(stacks, true)]
	return slices.ContainsFunc(strings.Split(string(stacks), "\n\n"), func(stack string) bool {
		return strings.Contains(stack, "topicwarden/proxy.") && strings.Contains(stack, text)
	})
}
