package kmsgfields_test

import (
	"errors"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
	"pgregory.net/rapid"

	"github.com/topicwarden/topicwarden/internal/kmsgfields"
	"github.com/topicwarden/topicwarden/internal/kmsgfields/kmsgtest"
	"github.com/topicwarden/topicwarden/internal/wire"
)

func TestLayoutFollowsTheVersion(t *testing.T) {
	for version, want := range map[int16]string{12: "Topic", 13: "TopicID"} {
		layout := kmsgfields.Of(&kmsg.FetchRequest{Version: version})
		if topic := layout.Field("Topics").Struct; topic.Fields[0].Name != want || len(topic.Fields) != 2 {
			t.Errorf("v%d: a topic has %v, want %s and its partitions", version, topic.Fields, want)
		}
		if !layout.Field("ClusterID").Tagged || layout.Field("Rack").Tagged {
			t.Errorf("v%d: ClusterID is a tagged field and Rack is not", version)
		}
	}
}

func TestCountReadsExactlyWhatKmsgWrites(t *testing.T) {
	for key := range int16(kmsg.MaxKey + 1) {
		for version := range kmsg.RequestForKey(key).MaxVersion() + 1 {
			draw := rapid.Custom(func(t *rapid.T) kmsg.Request {
				request := kmsg.RequestForKey(key)
				request.SetVersion(version)
				rapid.Bool().Draw(t, "a generator must draw, and some requests have no fields")
				kmsgtest.Fill(t, request, kmsgtest.Options{Tagged: true, UnknownTags: true})
				return request
			})
			for seed := range 4 {
				request := draw.Example(seed)
				body, layout := request.AppendTo(nil), kmsgfields.Of(request)
				if _, err := layout.Count(body, request.IsFlexible()); err != nil {
					t.Fatalf("%s v%d: %v\n%+v", kmsg.NameForKey(key), version, err, request)
				}
				if len(body) == 0 {
					continue
				}
				if _, err := layout.Count(body[:len(body)-1], request.IsFlexible()); err == nil {
					t.Fatalf("%s v%d: the last byte is not read\n%+v", kmsg.NameForKey(key), version, request)
				}
			}
		}
	}
}

func TestCountRefusesMoreThanTheStatedItems(t *testing.T) {
	request := &kmsg.DescribeGroupsRequest{Version: 5, Groups: make([]string, wire.MaxItems)}
	layout := kmsgfields.Of(request)
	if items, err := layout.Count(request.AppendTo(nil), true); err != nil || items != wire.MaxItems {
		t.Errorf("at the limit: %d items, %v", items, err)
	}
	request.Groups = append(request.Groups, "")
	if _, err := layout.Count(request.AppendTo(nil), true); !errors.Is(err, wire.ErrTooManyItems) {
		t.Errorf("over the limit: %v", err)
	}
}
