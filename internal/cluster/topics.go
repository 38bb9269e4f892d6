package cluster

import (
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// EarlierCountsTTL is how long after a topic has grown its earlier partition count is still given out.
	EarlierCountsTTL = 15 * time.Minute

	// maxTopics bounds each map. What is evicted is looked up again when it is needed.
	maxTopics = 200_000
	// maxWanted bounds the topics that one refresh asks about.
	maxWanted = 5_000
	// maxUnknown bounds those of them that are not known to exist. A client can make up any number of such names, and
	// they must not keep others' partition counts from being refreshed.
	maxUnknown = maxWanted / 5
)

// topics caches topic ids and partition counts, by physical name.
type topics struct {
	mu         sync.RWMutex
	names      map[[16]byte]string // an id never changes its name, so these never go stale
	partitions map[string]*partitionHistory
	wanted     map[string]struct{} // asked about on the data lane, and not known
}

// partitionHistory is a topic's partition count, and those that it had within EarlierCountsTTL.
type partitionHistory struct {
	id     [16]byte
	counts []int32     // the current one, then earlier ones; replaced, never edited
	until  []time.Time // when each of the earlier ones expires
	used   atomic.Bool // since the last refresh
}

// inherit copies another cache, for the sake of its earlier partition counts, which no look-up could bring back.
func (t *topics) inherit(earlier *topics) {
	earlier.mu.RLock()
	defer earlier.mu.RUnlock()
	maps.Copy(t.names, earlier.names)
	for name, s := range earlier.partitions {
		t.partitions[name] = &partitionHistory{id: s.id, counts: s.counts, until: s.until}
	}
}

// LearnTopic records a topic's id, where it is not zero, and its partition count, where it is above zero.
func (c *Cluster) LearnTopic(physical string, id [16]byte, partitions int) {
	t := &c.topics
	t.mu.Lock()
	defer t.mu.Unlock()
	if _, known := t.names[id]; !known && id != [16]byte{} {
		evictIfFull(t.names)
		t.names[id] = physical
	}
	if partitions <= 0 {
		return
	}
	count := int32(partitions)
	s := t.partitions[physical]
	// A topic never shrinks, so a lower count is a lagging broker's unless the topic was created again. Only a reply
	// with ids can tell. The counts of the topic that was deleted then place no key correctly.
	hasID := id != [16]byte{}
	if s == nil || hasID && id != s.id && (s.id != [16]byte{} || count < s.counts[0]) {
		evictIfFull(t.partitions)
		t.partitions[physical] = &partitionHistory{id: id, counts: []int32{count}}
		return
	}
	if count > s.counts[0] {
		s.counts = append([]int32{count}, s.counts...)
		s.until = append([]time.Time{time.Now().Add(EarlierCountsTTL)}, s.until...)
	}
	if hasID {
		s.id = id
	}
}

// ForgetPartitions drops the partition counts of a topic that has just been deleted or created.
func (c *Cluster) ForgetPartitions(physical string) {
	c.topics.mu.Lock()
	defer c.topics.mu.Unlock()
	delete(c.topics.partitions, physical)
}

// evictIfFull deletes arbitrary entries until m has room for one more.
func evictIfFull[K comparable, V string | *partitionHistory](m map[K]V) {
	for key := range m {
		if len(m) < maxTopics {
			return
		}
		delete(m, key)
	}
}

// TopicName is the physical name of a topic id, if it is known.
func (c *Cluster) TopicName(id [16]byte) (string, bool) {
	c.topics.mu.RLock()
	defer c.topics.mu.RUnlock()
	name, ok := c.topics.names[id]
	return name, ok
}

// TopicID is the id that a topic was last seen with, or zero.
func (c *Cluster) TopicID(physical string) (id [16]byte) {
	c.topics.mu.RLock()
	defer c.topics.mu.RUnlock()
	if s := c.topics.partitions[physical]; s != nil {
		id = s.id
	}
	return id
}

// PartitionCounts returns a topic's partition count, followed by those that it had within EarlierCountsTTL, or nil
// if it is not known. Either way the next refresh asks about the topic. It does not allocate or wait.
func (c *Cluster) PartitionCounts(physical string) []int32 {
	t := &c.topics
	t.mu.RLock()
	if s := t.partitions[physical]; s != nil {
		defer t.mu.RUnlock()
		if !s.used.Load() {
			s.used.Store(true)
		}
		return s.counts
	}
	_, wanted := t.wanted[physical]
	full := len(t.wanted) >= maxUnknown
	t.mu.RUnlock()
	if !wanted && !full {
		t.mu.Lock()
		t.wanted[physical] = struct{}{}
		t.mu.Unlock()
	}
	return nil
}

// prepareRefresh drops the earlier counts that have expired, and returns the topics that the next refresh should ask
// about.
func (t *topics) prepareRefresh(now time.Time) []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	ask := slices.Collect(maps.Keys(t.wanted))
	clear(t.wanted)
	for name, s := range t.partitions {
		for n := len(s.until); n > 0 && now.After(s.until[n-1]); n-- {
			s.counts, s.until = s.counts[:n], s.until[:n-1]
		}
		if len(ask) < maxWanted && s.used.Load() {
			s.used.Store(false)
			ask = append(ask, name)
		}
	}
	return ask
}
