package api

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/naming"
)

// This file reports deleted groups, and offsets that are deleted or reset, to the audit trail.

const (
	// commitGap is how long after a commit the next one still counts as a consumer's progress.
	commitGap = 10 * time.Minute
	// maxRemembered bounds the groups, and the partitions, whose commits a connection remembers.
	maxRemembered = 1024
	// maxListed bounds the partitions or topics that a report names.
	maxListed = 32
)

func deleteGroups(x *exchange, request *kmsg.DeleteGroupsRequest) (kmsg.Response, error) {
	return relayThen(x, request, func(reply *kmsg.DeleteGroupsResponse) {
		for _, g := range reply.Groups {
			if g.ErrorCode == 0 {
				x.reportGroupChange(g.Group, "deleted")
			}
		}
	})
}

func deleteOffsets(x *exchange, request *kmsg.OffsetDeleteRequest) (kmsg.Response, error) {
	group := request.Group
	return relayThen(x, request, func(reply *kmsg.OffsetDeleteResponse) {
		var deleted []string
		for _, t := range reply.Topics {
			for _, p := range t.Partitions {
				if reply.ErrorCode == 0 && p.ErrorCode == 0 {
					deleted = append(deleted, fmt.Sprintf("%s:%d", t.Topic, p.Partition))
				}
			}
		}
		x.reportOffsets(group, "deleted", deleted)
	})
}

func deleteShareOffsets(x *exchange, request *kmsg.DeleteShareGroupOffsetsRequest) (kmsg.Response, error) {
	group := request.GroupID
	return relayThen(x, request, func(reply *kmsg.DeleteShareGroupOffsetsResponse) {
		var deleted []string
		for _, t := range reply.Topics {
			if reply.ErrorCode == 0 && t.ErrorCode == 0 {
				deleted = append(deleted, t.Topic)
			}
		}
		x.reportOffsets(group, "deleted", deleted)
	})
}

// groupPartition is a group's place in one partition, by logical names.
type groupPartition struct {
	group, topic string
	partition    int32
}

func (p groupPartition) at(offset int64) string {
	return fmt.Sprintf("%s:%d to %d", p.topic, p.partition, offset)
}

func alterShareOffsets(x *exchange, request *kmsg.AlterShareGroupOffsetsRequest) (kmsg.Response, error) {
	group, asked := request.GroupID, map[groupPartition]int64{}
	for _, t := range request.Topics {
		for _, p := range t.Partitions {
			asked[groupPartition{group, t.Topic, p.Partition}] = p.StartOffset
		}
	}
	return relayThen(x, request, func(reply *kmsg.AlterShareGroupOffsetsResponse) {
		var set []string
		for _, t := range reply.Topics {
			for _, p := range t.Partitions {
				if place := (groupPartition{group, t.Topic, p.Partition}); reply.ErrorCode == 0 && p.ErrorCode == 0 {
					set = append(set, place.at(asked[place]))
				}
			}
		}
		x.reportOffsets(group, "set", set)
	})
}

// commitOffsets reports a commit from outside a generation, which is how tools reset offsets. A consumer that assigns
// itself partitions sends the same request, so commits that only continue the connection's earlier ones are left out.
func commitOffsets(x *exchange, request *kmsg.OffsetCommitRequest) (kmsg.Response, error) {
	if request.Version > 0 && request.Generation >= 0 {
		return x.relay(request)
	}
	// A topic that is given by its id may only be known after the relay.
	type topicPartition struct {
		topic     string
		id        [16]byte
		partition int32
	}
	group, asked := request.Group, map[topicPartition]int64{}
	for _, t := range request.Topics {
		for _, p := range t.Partitions {
			asked[topicPartition{t.Topic, t.TopicID, p.Partition}] = p.Offset
		}
	}
	return relayThen(x, request, func(reply *kmsg.OffsetCommitResponse) {
		if x.commits == nil {
			x.commits = &recentCommits{maphash.MakeSeed(), map[uint64]time.Time{}, map[uint64]int64{}}
		}
		var set []string
		rewound := false
		for _, t := range reply.Topics {
			name := t.Topic
			if name == "" {
				name = cmp.Or(x.ns.topicByID(t.TopicID), new(topic)).logical
			}
			for _, p := range t.Partitions {
				if p.ErrorCode == 0 {
					place, offset := groupPartition{group, name, p.Partition}, asked[topicPartition{t.Topic, t.TopicID, p.Partition}]
					before := x.commits.swapOffset(place, offset)
					set, rewound = append(set, place.at(offset)), rewound || offset < before
				}
			}
		}
		if len(set) == 0 {
			return
		}
		last := x.commits.swapTime(group, time.Now())
		if rewound || time.Since(last) > commitGap {
			x.reportOffsets(group, "set", set)
		}
	})
}

// recentCommits is what one connection has committed outside a generation. Its keys are hashes, since names can be long.
type recentCommits struct {
	seed    maphash.Seed
	times   map[uint64]time.Time
	offsets map[uint64]int64
}

func (c *recentCommits) swapTime(group string, now time.Time) time.Time {
	return swapBounded(c.times, maphash.String(c.seed, group), now)
}

func (c *recentCommits) swapOffset(p groupPartition, offset int64) int64 {
	return swapBounded(c.offsets, maphash.Comparable(c.seed, p), offset)
}

// swapBounded stores a value, unless its key is new and the map is full. It returns the earlier value, or zero.
func swapBounded[V time.Time | int64](m map[uint64]V, key uint64, value V) V {
	earlier, known := m[key]
	if known || len(m) < maxRemembered {
		m[key] = value
	}
	return earlier
}

// reportOffsets reports what was done to a group's offsets in some partitions or topics, if there are any.
func (x *exchange) reportOffsets(group, done string, places []string) {
	if len(places) > maxListed {
		places = append(places[:maxListed], fmt.Sprintf("and %d more", len(places)-maxListed))
	}
	if len(places) > 0 {
		x.reportGroupChange(group, "offsets "+done+": "+strings.Join(places, ", "))
	}
}

func (x *exchange) reportGroupChange(logical, message string) {
	physical, _ := x.ns.config.Groups.Physical(logical) // the broker has just accepted it
	d := x.decision(x.row.key, event.GroupChange, naming.Group, namePair{logical, physical})
	d.Message = message
	x.ns.observer.Decided(d)
}
