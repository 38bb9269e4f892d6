package gateway

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/record/recordtest"
	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

func TestAdvertisedVersionsAreThoseOfBothGatewayAndBroker(t *testing.T) {
	t.Parallel()
	g, stub := overStub(t, setting{})
	for brokers, expected := range map[int16]int16{99: 13, 7: 7} {
		stub.Advertise(kmsg.Metadata, brokers)
		want(t, "newest Metadata", []int16{advertised(g.Dial("a"))[kmsg.Metadata].MaxVersion}, expected)
	}
	raw := g.Dial("a")
	raw.Send(metadata(14))
	raw.WantClosed()
	g.AwaitLog("unsupported_api", "Metadata v14")
	want(t, "requests at the broker", []int{len(stub.Seen(kmsg.Metadata, rig.RawClientID))}, 0)
}

func TestApiVersionsFallsBackInTheOldestLayout(t *testing.T) {
	t.Parallel()
	stub := rig.StartStub(t, 0, "a.dev.t")
	stub.Advertise(kmsg.ApiVersions, 2)
	g := rig.StartGateway(t, setting{}.on(stub.Address()))
	raw := g.Dial("a")
	for _, step := range [][2]int16{{99, 5}, {5, 2}} {
		before := len(raw.Received)
		reply := rig.Ask[*kmsg.ApiVersionsResponse](raw, apiVersions(step[0]))
		wantCodes(t, reply, kerr.UnsupportedVersion)
		want(t, "size and the version to try", []int{len(raw.Received) - before, int(reply.ApiKeys[0].MaxVersion)}, 20, int(step[1]))
	}
	wantCodes(t, ask(raw, apiVersions(2)))

	reply, err := metadata(0).RequestWith(timeoutContext(t), rig.Client(t, g.Address("a")))
	testkit.Must(t, err)
	want(t, "franz-go's topics", texts(reply, "Topic"), "t")
}

func TestProduceIsListedFromVersionZeroAndBatchesKeepTheirCodec(t *testing.T) {
	t.Parallel()
	s := overKafka(t, setting{policy: "produce: { key: required }"})
	raw := s.Dial("a")
	want(t, "oldest Produce", []int16{advertised(raw)[kmsg.Produce].MinVersion}, 0)
	for i, format := range recordtest.Formats() {
		to := target{name: string(rune('a' + i)), records: format.Batch(kmsg.Record{Key: []byte("k"), Value: make([]byte, 1000)})}
		testkit.Must(t, s.kafka.CreateTopic("a.dev."+to.name, 1, nil))
		wantCodes(t, ask(raw, produce(7, -1, to)))
		if !sameBatch(fetched(ask(raw, fetch(11, to))), to.records) {
			t.Errorf("a batch in %s was changed", format.Name)
		}
	}
	raw.Send(produce(2, -1, target{name: "a"}))
	raw.WantClosed()
	s.AwaitClose(event.UnsupportedAPI)
}

func TestUnknownAndInternalAPIsAreNeitherListedNorForwarded(t *testing.T) {
	t.Parallel()
	g, stub := overStub(t, setting{})
	stub.Advertise(10000, 3)
	listed := advertised(g.Dial("a"))
	for _, key := range []kmsg.Key{10000, kmsg.Envelope, kmsg.LeaderAndISR, kmsg.Vote, kmsg.ReadShareGroupState, kmsg.PushTelemetry} {
		if _, ok := listed[key]; ok {
			t.Errorf("key %d is listed", key)
		}
	}
	raw := g.Dial("a")
	_, err := raw.Write([]byte{0, 0, 0, 10, 10000 >> 8, 10000 & 255, 0, 0, 0, 0, 0, 1, 255, 255})
	testkit.Must(t, err)
	raw.WantClosed()
	g.AwaitLog("unsupported_api", "10000")
}
