package wire

import (
	"encoding/binary"
	"slices"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Listing is a reply that lists a cluster's topics, groups, transactions or config resources, with the place of each
// entry. It lets a namespace take its own entries without decoding the others. It is safe for concurrent use.
type Listing struct {
	frame    []byte
	flexible bool
	listAt   int32 // where the list's length is
	tailAt   int32 // where the list ends
	entries  []listingEntry
}

// listingEntry holds no pointer, so that the garbage collector need not read the many that a listing has.
type listingEntry struct {
	start, end      int32
	nameAt, nameEnd int32
	items           int32 // itself, its partitions and its tagged fields
	resource        kmsg.ConfigResourceType
}

// Keep chooses an entry of a listing. The name is part of the frame, and empty if it is null. The type is zero
// unless the entry is a config resource that has one.
type Keep func(name string, resource kmsg.ConfigResourceType) bool

// Memory returns the listing's frame, emptied, to read another into. Only Walk may follow.
func (l *Listing) Memory() []byte { return l.frame[:0] }

// Walk finds the entries in a reply to a Metadata, ListGroups, ListTransactions or ListConfigResources request. The
// listing must be new, or one that nobody uses any more. The frame must not change afterwards.
func (l *Listing) Walk(frame []byte, request kmsg.Request) (*Listing, error) {
	key, version := kmsg.Key(request.Key()), request.GetVersion()
	c := NewCursor(frame, request.IsFlexible())
	c.Take(lengthSize + MinReply)
	c.SkipTags(0)
	c.skipListingHead(key, version)
	l.frame, l.flexible, l.listAt = frame, c.flexible, int32(c.at)
	count := c.length()
	const shortEntry = 16 // bytes; it keeps a false count from taking much memory
	l.entries = slices.Grow(l.entries[:0], max(0, min(count, len(frame)/shortEntry)))
	for len(l.entries) < count && c.err == nil {
		l.entries = append(l.entries, listingEntry{})
		c.readListingEntry(&l.entries[len(l.entries)-1], key, version)
	}
	l.tailAt = int32(c.at)
	if key == kmsg.Metadata && 8 <= version && version <= 10 {
		c.Take(4) // the cluster's authorized operations
	}
	if key == kmsg.Metadata && version >= 13 {
		c.Take(2) // error code
	}
	c.SkipTags(0)
	if c.err != nil {
		return nil, c.err
	}
	return l, nil
}

// skipListingHead skips the fields before the list.
func (c *Cursor) skipListingHead(key kmsg.Key, version int16) {
	switch key {
	case kmsg.Metadata:
		c.skipMetadataHead(version)
	case kmsg.ListGroups:
		if version >= 1 {
			c.Take(4) // throttle time
		}
		c.Take(2) // error code
	case kmsg.ListTransactions:
		c.Take(4 + 2) // throttle time and error code
		for range c.Count() {
			c.skipText() // an unknown state filter
		}
	default:
		c.Take(4 + 2) // throttle time and error code
	}
}

func (c *Cursor) skipMetadataHead(version int16) {
	if version >= 3 {
		c.Take(4) // throttle time
	}
	for range c.Count() { // brokers
		c.Take(4)    // node id
		c.skipText() // host
		c.Take(4)    // port
		if version >= 1 {
			c.skipText() // rack
		}
		c.SkipTags(0)
	}
	if version >= 2 {
		c.skipText() // cluster id
	}
	if version >= 1 {
		c.Take(4) // controller id
	}
}

// readListingEntry reads one entry. MaxItems holds for each by itself, since a cluster may have more in all.
func (c *Cursor) readListingEntry(e *listingEntry, key kmsg.Key, version int16) {
	e.start, c.items = int32(c.at), 1
	if key == kmsg.Metadata {
		c.Take(2) // error code
	}
	length := c.skipText()
	e.nameAt, e.nameEnd = int32(c.at-length), int32(c.at)
	switch key {
	case kmsg.Metadata:
		c.skipTopicAfterName(version)
	case kmsg.ListGroups:
		c.skipText() // protocol type
		if version >= 4 {
			c.skipText() // state
		}
		if version >= 5 {
			c.skipText() // type
		}
	case kmsg.ListTransactions:
		c.Take(8)    // producer id
		c.skipText() // state
	default:
		if version >= 1 {
			if b := c.Take(1); len(b) == 1 {
				e.resource = kmsg.ConfigResourceType(b[0])
			}
		}
	}
	c.SkipTags(0)
	e.end, e.items = int32(c.at), int32(c.items)
}

// shortLength is the highest compact length that takes one byte, which holds the length plus one.
const shortLength = 0x7e

// skipText skips a string that may be null, and returns its length. It is several times faster than NullableText.
func (c *Cursor) skipText() int {
	var n int
	switch {
	case !c.flexible:
		n = int(c.Int16())
	case c.at < len(c.b) && c.b[c.at]-1 <= shortLength:
		n = int(c.b[c.at] - 1)
		c.at++
	default:
		n = c.uvarint() - 1
	}
	if n == -1 {
		return 0
	}
	return len(c.Take(n))
}

func (c *Cursor) skipTopicAfterName(version int16) {
	if version >= 10 {
		c.Take(16) // id
	}
	if version >= 1 {
		c.Take(1) // whether it is internal
	}
	fixed, lists := 2+4+4, 2 // a partition's error code, number and leader; its replicas and those in sync
	if version >= 5 {
		lists++ // offline replicas
	}
	if version >= 7 {
		fixed += 4 // leader epoch
	}
	for range c.Count() {
		if end := c.plainPartitionEnd(fixed, lists); end > 0 {
			c.at = end
			continue
		}
		c.Take(fixed)
		for range lists {
			c.Take(4 * max(c.length(), 0))
		}
		c.SkipTags(0)
	}
	if version >= 8 {
		c.Take(4) // authorized operations
	}
}

// plainPartitionEnd is the fast way over a partition, which is what most of a large listing consists of. It returns
// where the partition ends, or zero unless that is whole, has short lists and has no tagged field.
func (c *Cursor) plainPartitionEnd(fixed, lists int) int {
	b, at := c.b, c.at+fixed
	for range lists {
		switch {
		case at+4 > len(b):
			return 0
		case c.flexible && b[at]-1 <= shortLength:
			at += 1 + 4*int(b[at]-1)
		case !c.flexible && binary.BigEndian.Uint32(b[at:]) <= shortLength:
			at += 4 + 4*int(b[at+3])
		default:
			return 0
		}
	}
	switch {
	case at >= len(b):
		return 0
	case !c.flexible:
		return at
	case b[at] == 0:
		return at + 1
	}
	return 0
}

// Selection is some of a listing's entries.
type Selection struct {
	// Size is the most bytes that Frame returns. Items is how many entries, partitions and tagged fields it lists.
	Size, Items int

	listing *Listing
	kept    []int32 // indexes of entries
}

// Select returns the entries that keep chooses.
func (l *Listing) Select(keep Keep) Selection {
	s := Selection{listing: l, Size: int(l.listAt) + binary.MaxVarintLen32 + len(l.frame[l.tailAt:])}
	for i := range l.entries {
		if e := &l.entries[i]; keep(unsafeString(l.frame[e.nameAt:e.nameEnd]), e.resource) {
			s.kept = append(s.kept, int32(i))
			s.Size += int(e.end - e.start)
			s.Items += int(e.items)
		}
	}
	return s
}

// Frame returns a copy of the reply that lists only the selected entries.
func (s Selection) Frame() []byte {
	l := s.listing
	frame := append(make([]byte, 0, s.Size), l.frame[:l.listAt]...)
	if l.flexible {
		frame = kbin.AppendCompactArrayLen(frame, len(s.kept))
	} else {
		frame = kbin.AppendArrayLen(frame, len(s.kept))
	}
	for _, i := range s.kept {
		frame = append(frame, l.frame[l.entries[i].start:l.entries[i].end]...)
	}
	frame = append(frame, l.frame[l.tailAt:]...)
	SetLength(frame)
	return frame
}
