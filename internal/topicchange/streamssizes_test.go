package topicchange

import (
	"maps"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestInternalTopicsAreSizedAsABrokerSizesThem(t *testing.T) {
	type copartitions = []kmsg.StreamsGroupHeartbeatRequestTopologySubtopologyCopartitionGroup
	one := func(name string, partitions int32) []kmsg.TopicInfo {
		return []kmsg.TopicInfo{{Topic: name, NumPartitions: partitions}}
	}
	writer := subtopology{SourceTopics: []string{"narrow", "wide"}, RepartitionSinkTopics: []string{"r"}}
	for name, c := range map[string]struct {
		topology []subtopology
		want     map[string]int32
	}{
		"a chain, listed backwards": {[]subtopology{
			{RepartitionSourceTopics: one("r2", 0), StateChangelogTopics: one("log", 0)},
			{RepartitionSourceTopics: one("r", 0), RepartitionSinkTopics: []string{"r2"}},
			writer,
		}, map[string]int32{"r": 8, "r2": 8, "log": 8}},
		"a fixed count": {
			[]subtopology{writer, {RepartitionSourceTopics: one("r", 3), StateChangelogTopics: one("log", 0)}},
			map[string]int32{"r": 3, "log": 3},
		},
		"a join, with indexes out of range": {[]subtopology{writer, {
			SourceTopics: []string{"narrow"}, RepartitionSourceTopics: one("r", 0), StateChangelogTopics: one("log", 0),
			CopartitionGroups: copartitions{{SourceTopics: []int16{-1, 0, 9}, RepartitionSourceTopics: []int16{-1, 0, 9}}},
		}}, map[string]int32{"r": 2, "log": 2}},
		"a missing source": {[]subtopology{{SourceTopics: []string{"wide", "missing"}, StateChangelogTopics: one("log", 0)}}, nil},
		"a regex":          {[]subtopology{{SourceTopicRegex: []string{".*"}, StateChangelogTopics: one("log", 0)}}, nil},
		"a cycle":          {[]subtopology{{RepartitionSourceTopics: one("r", 0), RepartitionSinkTopics: []string{"r"}}}, nil},
	} {
		got := internalTopicSizes(c.topology, func(name string) int32 { return map[string]int32{"narrow": 2, "wide": 8}[name] })
		if !maps.Equal(got, c.want) {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
