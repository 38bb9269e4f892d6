package topicchange

import "github.com/twmb/franz-go/pkg/kmsg"

// maxRepartitions is the longest chain of repartition topics that is followed, whatever order it is listed in.
const maxRepartitions = 100

// internalTopicSizes works out the partitions that a broker gives a Streams topology's internal topics. Source
// returns zero for a topic that does not exist; then, as with a source given by regex, no size is known.
func internalTopicSizes(topology []subtopology, source func(string) int32) map[string]int32 {
	sizes := map[string]int32{}
	// inputs is the size of each subtopology's widest source, and tasks that of its widest input of either kind.
	inputs := make([]int32, len(topology))
	tasks := func(i int) int32 {
		widest := inputs[i]
		for _, t := range topology[i].RepartitionSourceTopics {
			widest = max(widest, sizes[t.Topic])
		}
		return widest
	}
	fixed := map[string]bool{}
	for i, s := range topology {
		for _, name := range s.SourceTopics {
			if source(name) == 0 {
				return map[string]int32{}
			}
			inputs[i] = max(inputs[i], source(name))
		}
		if len(s.SourceTopicRegex) > 0 {
			return map[string]int32{}
		}
		for _, t := range s.RepartitionSourceTopics {
			if t.NumPartitions > 0 {
				sizes[t.Topic], fixed[t.Topic] = max(sizes[t.Topic], t.NumPartitions), true
			}
		}
	}

	// A repartition topic is as wide as the widest subtopology that writes it.
	for round, grew := 0, true; grew; round++ {
		if round > maxRepartitions {
			return map[string]int32{}
		}
		grew = false
		for i, s := range topology {
			width := tasks(i)
			for _, name := range s.RepartitionSinkTopics {
				if !fixed[name] && sizes[name] < width {
					sizes[name], grew = width, true
				}
			}
		}
	}
	for _, s := range topology {
		for _, group := range s.CopartitionGroups {
			copartition(&s, group, sizes, fixed, source)
		}
	}
	for i, s := range topology {
		width := tasks(i)
		for _, t := range s.StateChangelogTopics {
			sizes[t.Topic] = max(sizes[t.Topic], width)
		}
	}
	return sizes
}

// copartition gives a join's repartition topics the size of its source or fixed topics, or else of the widest.
func copartition(s *subtopology, group kmsg.StreamsGroupHeartbeatRequestTopologySubtopologyCopartitionGroup,
	sizes map[string]int32, fixed map[string]bool, source func(string) int32,
) {
	var given, widest int32
	var open []string
	for _, i := range group.SourceTopics {
		if i >= 0 && int(i) < len(s.SourceTopics) {
			given = max(given, source(s.SourceTopics[i]))
		}
	}
	for _, i := range group.RepartitionSourceTopics {
		if i < 0 || int(i) >= len(s.RepartitionSourceTopics) {
			continue // the broker refuses the topology
		}
		if name := s.RepartitionSourceTopics[i].Topic; fixed[name] {
			given = max(given, sizes[name])
		} else {
			open, widest = append(open, name), max(widest, sizes[name])
		}
	}
	if given == 0 {
		given = widest
	}
	for _, name := range open {
		sizes[name] = given
	}
}
