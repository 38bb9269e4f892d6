package api

import (
	"encoding/binary"

	"github.com/twmb/franz-go/pkg/kbin"

	"github.com/topicwarden/topicwarden/internal/wire"
)

// The consumer protocol's subscriptions and assignments are edited, not decoded and encoded again, so that user data
// and the fields of newer versions stay byte for byte. User data holds topic names too, but only clients read it.

// rename maps a topic name, or says to leave the topic out.
type rename func(string) (string, bool)

// mapSubscription maps a subscription's topics and owned partitions. It returns nothing if the topics do not parse.
func mapSubscription(in []byte, to rename) ([]byte, bool) {
	if len(in) == 0 {
		return in, true
	}
	c := wire.NewCursor(in, false)
	version := c.Int16()
	out := mapTopicList(&c, kbin.AppendInt16(nil, version), to, false)
	if c.Err() != nil {
		return nil, false
	}
	rest := in[c.Offset():]
	if version >= 1 {
		start := c.Offset()
		c.Bytes() // user data
		owned := mapTopicList(&c, append(out, in[start:c.Offset()]...), to, true)
		if c.Err() == nil { // older KafkaJS calls v0's layout v1
			out, rest = owned, in[c.Offset():]
		}
	}
	return append(out, rest...), true
}

// mapAssignment maps an assignment's topics. It returns nothing if they do not parse.
func mapAssignment(in []byte, to rename) ([]byte, bool) {
	if len(in) == 0 {
		return in, true
	}
	c := wire.NewCursor(in, false)
	out := mapTopicList(&c, kbin.AppendInt16(nil, c.Int16()), to, true)
	if c.Err() != nil {
		return nil, false
	}
	return append(out, in[c.Offset():]...), true
}

// mapTopicList appends the list of topics at c, each with a list of partitions or none, under their new names.
func mapTopicList(c *wire.Cursor, out []byte, to rename, withPartitions bool) []byte {
	countAt, kept := len(out), 0
	out = append(out, 0, 0, 0, 0)
	for n := c.Count(); n > 0 && c.Err() == nil; n-- {
		name, ok := to(c.Text().Value)
		var partitions []byte
		if withPartitions {
			partitions = c.Take(4 * max(int(c.Int32()), 0))
		}
		if !ok {
			continue
		}
		kept++
		out = kbin.AppendString(out, name)
		if withPartitions {
			out = append(kbin.AppendArrayLen(out, len(partitions)/4), partitions...)
		}
	}
	binary.BigEndian.PutUint32(out[countAt:], uint32(kept))
	return out
}
