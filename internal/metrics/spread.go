package metrics

import (
	"maps"
	"math"
	"strconv"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxPartitions caps the partitions that have series, over all namespaces. A topic has all or none.
	maxPartitions = 10_000
	// forgetAfter is how long a topic goes unwritten before its series make room for others.
	forgetAfter = time.Hour
	// skewHalfLife is the age at which a record counts half toward skew.
	skewHalfLife = 5 * time.Minute
)

// spread counts writes by partition.
type spread struct {
	// freed changes whenever room is made. Until then, a meter that found none does not take the lock to ask again.
	freed atomic.Uint64

	mu        sync.Mutex
	room      int
	topics    map[topicKey]*topic
	sampledAt time.Time
}

type topicKey struct{ namespace, name string }

type topic struct {
	partitions atomic.Pointer[[]*partition] // nil once forgotten
	writtenAt  time.Time                    // under spread.mu
}

type partition struct {
	records, bytes atomic.Uint64

	// Under spread.mu: records at the last sample, and those records weighted by age.
	sampled uint64
	recent  float64
}

func newSpread(room int) *spread {
	return &spread{room: room, topics: map[topicKey]*topic{}, sampledAt: time.Now()}
}

// topicMeter is what a connection keeps. It outlives the topic's series, and brings them back with the next write.
type topicMeter struct {
	spread     *spread
	key        topicKey
	partitions int
	untracked  *atomic.Uint64

	topic   atomic.Pointer[topic] // nil: there was no room
	askedAt atomic.Uint64         // spread.freed at the last request for room
}

func (s *spread) meter(key topicKey, partitions int, untracked *atomic.Uint64) *topicMeter {
	m := &topicMeter{spread: s, key: key, partitions: partitions, untracked: untracked}
	m.ask()
	return m
}

func (m *topicMeter) ask() {
	m.askedAt.Store(m.spread.freed.Load())
	m.topic.Store(m.spread.admit(m.key, m.partitions))
}

func (m *topicMeter) Wrote(index int32, records, bytes int) {
	partitions := m.topic.Load().list()
	if partitions == nil && m.askedAt.Load() != m.spread.freed.Load() {
		m.ask()
		partitions = m.topic.Load().list()
	}
	if records < 0 { // the count in a batch's header is the client's word too
		return
	}
	if index < 0 || int(index) >= len(partitions) {
		m.untracked.Add(uint64(records))
		return
	}
	partitions[index].records.Add(uint64(records))
	partitions[index].bytes.Add(uint64(bytes))
}

func (t *topic) list() []*partition {
	if t == nil {
		return nil
	}
	if p := t.partitions.Load(); p != nil {
		return *p
	}
	return nil
}

// admit gives a topic count partitions if there is room. It returns nil for a topic that has no series.
func (s *spread) admit(key topicKey, count int) *topic {
	s.mu.Lock()
	defer s.mu.Unlock()
	t := s.topics[key]
	old := t.list()
	if count < 1 || count == len(old) || count-len(old) > s.room {
		return t
	}
	if t == nil {
		t = &topic{writtenAt: s.sampledAt}
		s.topics[key] = t
	}
	resized := make([]*partition, count)
	for i := copy(resized, old); i < count; i++ {
		resized[i] = new(partition)
	}
	s.room -= count - len(old)
	t.partitions.Store(&resized)
	return t
}

func (s *spread) sample(now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	decay := math.Exp2(-now.Sub(s.sampledAt).Seconds() / skewHalfLife.Seconds())
	s.sampledAt = now
	for key, t := range s.topics {
		for _, p := range t.list() {
			records := p.records.Load()
			if records != p.sampled {
				t.writtenAt = now
			}
			p.recent = p.recent*decay + float64(records-p.sampled)
			p.sampled = records
		}
		if now.Sub(t.writtenAt) >= forgetAfter {
			s.room += len(t.list())
			t.partitions.Store(nil)
			delete(s.topics, key)
			s.freed.Add(1)
		}
	}
}

// Writes is how the writes to one topic have spread, on this replica.
type Writes struct {
	Records []uint64 `json:"records"` // by partition
	Bytes   []uint64 `json:"bytes"`
	// Skew is the busiest partition's recent records over the mean: 1 is even, and the partition count is all on one.
	Skew float64 `json:"skew"`
}

// Writes reports on a topic, by logical name. It is nil for one with no recent writes, or beyond the cap.
func (m *Metrics) Writes(namespace, name string) *Writes {
	m.spread.mu.Lock()
	defer m.spread.mu.Unlock()
	return m.spread.topics[topicKey{namespace, name}].writes()
}

func (t *topic) writes() *Writes {
	var w Writes
	var busiest, sum float64
	for _, p := range t.list() {
		records := p.records.Load()
		w.Records, w.Bytes = append(w.Records, records), append(w.Bytes, p.bytes.Load())
		recent := p.recent + float64(records-p.sampled)
		busiest, sum = max(busiest, recent), sum+recent
	}
	if sum == 0 {
		return nil
	}
	w.Skew = busiest * float64(len(w.Records)) / sum
	return &w
}

func (s *spread) scrape(out Scrape) {
	s.mu.Lock()
	all := make(map[topicKey]*Writes, len(s.topics))
	for key, t := range s.topics {
		all[key] = t.writes()
	}
	s.mu.Unlock()
	maps.DeleteFunc(all, func(_ topicKey, w *Writes) bool { return w == nil })

	records := out.Counter("partition_records_total", "Records forwarded to a partition.", "namespace", "topic", "partition")
	bytes := out.Counter("partition_bytes_total", "Bytes of batches forwarded to a partition.", "namespace", "topic", "partition")
	skew := out.Gauge("topic_skew_ratio", "The busiest partition's recent records over the mean; 1 is even.", "namespace", "topic")
	for key, w := range all {
		skew.Set(w.Skew, key.namespace, key.name)
		for i := range w.Records {
			records.Set(float64(w.Records[i]), key.namespace, key.name, strconv.Itoa(i))
			bytes.Set(float64(w.Bytes[i]), key.namespace, key.name, strconv.Itoa(i))
		}
	}
}
