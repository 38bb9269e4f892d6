package metrics

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxPartitions caps the partitions that have series, over all namespaces. A topic has all or none.
	maxPartitions = 10_000
	// idleExpiry is how long a topic goes unwritten before its series are dropped to make room for others.
	idleExpiry = time.Hour
	// skewHalfLife is the age at which a record counts half toward skew.
	skewHalfLife = 5 * time.Minute
)

// partitionWrites counts the records and bytes written to each partition, for at most maxPartitions of them. A namespace
// may use any room that is free, and is sure of an equal share with the others that have series.
type partitionWrites struct {
	// evictions counts the topics whose series were dropped. A meter that found no room does not take the lock to try
	// again until this changes.
	evictions atomic.Uint64

	mu        sync.Mutex
	room      int // how many more partitions may have series
	topics    map[topicKey]*topic
	holders   map[string]*holder // by namespace
	sampledAt time.Time
}

type topicKey struct{ namespace, name string }

// holder is the series that one namespace has.
type holder struct {
	topics     []topicKey // in the order in which they got series
	partitions int
}

type topic struct {
	partitions atomic.Pointer[[]*partition] // nil once its series are dropped
	writtenAt  time.Time                    // under partitionWrites.mu
	id         [16]byte                     // of the topic that was written to, or zero; under partitionWrites.mu
}

type partition struct {
	records, bytes atomic.Uint64

	// Under partitionWrites.mu: records at the last sample, and those records weighted by age.
	sampled uint64
	recent  float64
}

func newPartitionWrites() *partitionWrites {
	return &partitionWrites{room: maxPartitions, topics: map[topicKey]*topic{}, holders: map[string]*holder{}, sampledAt: time.Now()}
}

// topicMeter is what a connection keeps. It outlives the topic's series, and brings them back with the next write.
type topicMeter struct {
	writes     *partitionWrites
	key        topicKey
	partitions int
	untracked  *atomic.Uint64

	topic         atomic.Pointer[topic] // nil: there was no room
	evictionsSeen atomic.Uint64         // partitionWrites.evictions at the last requestSeries
}

func (pw *partitionWrites) meter(key topicKey, partitions int, untracked *atomic.Uint64) *topicMeter {
	m := &topicMeter{writes: pw, key: key, partitions: partitions, untracked: untracked}
	m.requestSeries()
	return m
}

// requestSeries tries to get series for the meter's topic.
func (m *topicMeter) requestSeries() {
	m.evictionsSeen.Store(m.writes.evictions.Load())
	m.topic.Store(m.writes.track(m.key, m.partitions))
}

func (m *topicMeter) Wrote(index int32, records, bytes int) {
	partitions := m.topic.Load().partitionList()
	if partitions == nil && m.evictionsSeen.Load() != m.writes.evictions.Load() {
		m.requestSeries()
		partitions = m.topic.Load().partitionList()
	}
	if records < 0 { // the count in a batch's header comes unchecked from the client, like the index
		return
	}
	if index < 0 || int(index) >= len(partitions) {
		m.untracked.Add(uint64(records))
		return
	}
	partitions[index].records.Add(uint64(records))
	partitions[index].bytes.Add(uint64(bytes))
}

// partitionList returns the topic's counters, or nil if it has none. The topic may be nil.
func (t *topic) partitionList() []*partition {
	if t == nil {
		return nil
	}
	if p := t.partitions.Load(); p != nil {
		return *p
	}
	return nil
}

// track gives a topic counters for count partitions, if there is room, and keeps those that it has. It returns nil for
// a topic that has no series.
func (pw *partitionWrites) track(key topicKey, count int) *topic {
	pw.mu.Lock()
	defer pw.mu.Unlock()
	t := pw.topics[key]
	old := t.partitionList()
	growth := count - len(old)
	if count < 1 || growth == 0 || growth > pw.room && growth > pw.unusedShare(key.namespace) {
		return t
	}
	for growth > pw.room {
		pw.evictFromLargest()
	}
	h := pw.holders[key.namespace]
	if h == nil {
		h = new(holder)
		pw.holders[key.namespace] = h
	}
	if t == nil {
		t = &topic{writtenAt: pw.sampledAt}
		pw.topics[key], h.topics = t, append(h.topics, key)
	}
	resized := make([]*partition, count)
	for i := copy(resized, old); i < count; i++ {
		resized[i] = new(partition)
	}
	pw.room -= growth
	h.partitions += growth
	t.partitions.Store(&resized)
	return t
}

// unusedShare is how many more partitions a namespace is sure of.
func (pw *partitionWrites) unusedShare(namespace string) int {
	if h := pw.holders[namespace]; h != nil {
		return maxPartitions/len(pw.holders) - h.partitions
	}
	return maxPartitions / (len(pw.holders) + 1)
}

// evictFromLargest drops the series of the newest topic of the namespace that has the most.
func (pw *partitionWrites) evictFromLargest() {
	largest := new(holder)
	for _, h := range pw.holders {
		if h.partitions > largest.partitions {
			largest = h
		}
	}
	pw.evict(largest.topics[len(largest.topics)-1])
}

// evict drops a topic's series.
func (pw *partitionWrites) evict(key topicKey) {
	h, count := pw.holders[key.namespace], len(*pw.topics[key].partitions.Swap(nil))
	delete(pw.topics, key)
	pw.room += count
	h.partitions -= count
	at := slices.Index(h.topics, key)
	if h.topics = slices.Delete(h.topics, at, at+1); len(h.topics) == 0 {
		delete(pw.holders, key.namespace)
	}
	pw.evictions.Add(1)
}

// sample updates the age-weighted record counts that skew is computed from, and drops the series of idle topics.
func (pw *partitionWrites) sample(now time.Time) {
	pw.mu.Lock()
	defer pw.mu.Unlock()
	decay := math.Exp2(-now.Sub(pw.sampledAt).Seconds() / skewHalfLife.Seconds())
	pw.sampledAt = now
	for key, t := range pw.topics {
		for _, p := range t.partitionList() {
			records := p.records.Load()
			if records != p.sampled {
				t.writtenAt = now
			}
			p.recent = p.recent*decay + float64(records-p.sampled)
			p.sampled = records
		}
		if now.Sub(t.writtenAt) >= idleExpiry {
			pw.evict(key)
		}
	}
}

// ForgetTopic drops the counts of a topic that has been deleted.
func (m *Metrics) ForgetTopic(namespace, name string) {
	m.writes.mu.Lock()
	defer m.writes.mu.Unlock()
	if key := (topicKey{namespace, name}); m.writes.topics[key] != nil {
		m.writes.evict(key)
	}
}

// ForgetRecreated drops the counts of each topic whose id has changed since the last call. That finds those which were
// deleted and created again through another replica, or at the brokers.
func (m *Metrics) ForgetRecreated(idOf func(namespace, name string) [16]byte) {
	m.writes.mu.Lock()
	defer m.writes.mu.Unlock()
	for key, t := range m.writes.topics {
		switch id := idOf(key.namespace, key.name); {
		case t.id == [16]byte{}:
			t.id = id
		case id != t.id && id != [16]byte{}:
			m.writes.evict(key)
		}
	}
}

// Writes is how the writes to one topic are distributed over its partitions, on this replica.
type Writes struct {
	Records []uint64 `json:"records"` // by partition
	Bytes   []uint64 `json:"bytes"`
	// Skew is the busiest partition's recent records over the mean: 1 is even, and the partition count is all on one.
	Skew float64 `json:"skew"`
	// TopicID is zero while it is not known.
	TopicID [16]byte `json:"-"`
}

// Writes reports on a topic, by logical name. It is nil for one with no recent writes, or beyond the cap.
func (m *Metrics) Writes(namespace, name string) *Writes {
	m.writes.mu.Lock()
	defer m.writes.mu.Unlock()
	return m.writes.topics[topicKey{namespace, name}].writes()
}

func (t *topic) writes() *Writes {
	var w Writes
	var busiest, sum float64
	for _, p := range t.partitionList() {
		records := p.records.Load()
		w.Records, w.Bytes = append(w.Records, records), append(w.Bytes, p.bytes.Load())
		recent := p.recent + float64(records-p.sampled)
		busiest, sum = max(busiest, recent), sum+recent
	}
	if sum == 0 {
		return nil
	}
	w.Skew, w.TopicID = busiest*float64(len(w.Records))/sum, t.id
	return &w
}

func (pw *partitionWrites) scrape(out Scrape, compact bool) {
	pw.mu.Lock()
	all := make(map[topicKey]*Writes, len(pw.topics))
	for key, t := range pw.topics {
		all[key] = t.writes()
	}
	pw.mu.Unlock()
	maps.DeleteFunc(all, func(_ topicKey, w *Writes) bool { return w == nil })

	records := out.Counter("partition_records_total", "Records forwarded to a partition.", "namespace", "topic", "partition")
	bytes := out.Counter("partition_bytes_total", "Bytes of batches forwarded to a partition.", "namespace", "topic", "partition")
	skew := out.Gauge("topic_skew_ratio", "The busiest partition's recent records over the mean; 1 is even.", "namespace", "topic")
	for key, w := range all {
		skew.Set(w.Skew, key.namespace, key.name)
		for i := range w.Records {
			records.Set(float64(w.Records[i]), key.namespace, key.name, strconv.Itoa(i))
			if !compact {
				bytes.Set(float64(w.Bytes[i]), key.namespace, key.name, strconv.Itoa(i))
			}
		}
	}
}
