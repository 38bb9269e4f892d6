package api

import (
	"bytes"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func addPrefix(name string) (string, bool) {
	return "dev." + name, name != "illegal" && len(name) < 250
}
func cutPrefix(name string) (string, bool) { return strings.CutPrefix(name, "dev.") }

func subscription(version int16, topics ...string) []byte {
	s := kmsg.ConsumerMemberMetadata{Version: version, Topics: topics, UserData: []byte("orders"), Rack: kmsg.StringPtr("orders")}
	for _, topic := range topics {
		s.OwnedPartitions = append(s.OwnedPartitions, kmsg.ConsumerMemberMetadataOwnedPartition{Topic: topic, Partitions: []int32{1, 2}})
	}
	return append(s.AppendTo(nil), "\xffa later version's orders"...)
}

func assignment(topics ...string) []byte {
	a := kmsg.ConsumerMemberAssignment{UserData: []byte("orders")}
	for _, topic := range topics {
		a.Topics = append(a.Topics, kmsg.ConsumerMemberAssignmentTopic{Topic: topic, Partitions: []int32{3}})
	}
	return append(a.AppendTo(nil), "a later version's orders"...)
}

func TestOnlyAPayloadsTopicListsAreTouched(t *testing.T) {
	for version := range int16(5) {
		got, ok := mapSubscription(subscription(version, "orders", "illegal", "prices"), addPrefix)
		if want := subscription(version, "dev.orders", "dev.prices"); !ok || !bytes.Equal(got, want) {
			t.Errorf("subscription v%d:\n%q, want\n%q", version, got, want)
		}
	}
	got, ok := mapAssignment(assignment("dev.orders", "test.orders"), cutPrefix)
	if want := assignment("orders"); !ok || !bytes.Equal(got, want) {
		t.Errorf("assignment:\n%q, want\n%q", got, want)
	}
}

func TestASubscriptionThatCallsV0sLayoutV1IsMapped(t *testing.T) {
	mislabelled := func(topic string) []byte {
		b := (&kmsg.ConsumerMemberMetadata{Topics: []string{topic}}).AppendTo(nil)
		b[1] = 1
		return b
	}
	if got, ok := mapSubscription(mislabelled("orders"), addPrefix); !ok || !bytes.Equal(got, mislabelled("dev.orders")) {
		t.Errorf("got %q", got)
	}
}

func TestAPayloadWhoseTopicsDoNotParseIsNotPassed(t *testing.T) {
	for _, edit := range []func([]byte, rename) ([]byte, bool){mapSubscription, mapAssignment} {
		if got, ok := edit([]byte("\x00\x00\x00\x00\x00\x02\x00\x06orders"), addPrefix); ok || got != nil {
			t.Errorf("got %q", got)
		}
	}
}

// FuzzGroupPayloads holds that mapping a mapped payload back and forth changes nothing.
func FuzzGroupPayloads(f *testing.F) {
	f.Add(subscription(3, "orders", "prices"))
	f.Add(assignment("orders"))
	f.Fuzz(func(t *testing.T, payload []byte) {
		for _, edit := range []func([]byte, rename) ([]byte, bool){mapSubscription, mapAssignment} {
			physical, ok := edit(payload, addPrefix)
			if !ok {
				continue
			}
			logical, _ := edit(physical, cutPrefix)
			if again, _ := edit(logical, addPrefix); !bytes.Equal(again, physical) {
				t.Fatalf("%q became %q", physical, again)
			}
		}
	})
}
