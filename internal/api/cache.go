package api

import (
	"sync"
	"unsafe"

	"github.com/topicwarden/topicwarden/policy"
)

const (
	// cacheLimit bounds the bytes of all namespaces' verdicts together. What is pushed out is decided again.
	cacheLimit = 24 << 20
	// namespaceCacheLimit is the most of that which one namespace holds.
	namespaceCacheLimit = cacheLimit / 2
)

// Cache accounts for the verdicts that the namespaces of one snapshot keep. When it is full, the namespace that holds
// most makes room, so none loses an entry to one that holds more. The zero value is ready.
type Cache struct {
	mu       sync.Mutex // taken before any topicCache's
	bytes    int
	parts    []*topicCache
	released bool
}

// topicCache is one namespace's part of a Cache. Its fields are written under both locks, and read under either.
type topicCache struct {
	shared *Cache

	mu     sync.RWMutex
	bytes  int
	byName map[string]*topic
	byID   map[[16]byte]*topic // holds only topics of byName
}

func (c *Cache) newPart() *topicCache {
	c.mu.Lock()
	defer c.mu.Unlock()
	part := &topicCache{shared: c}
	c.parts = append(c.parts, part)
	return part
}

// Release frees the verdicts and keeps no more. It is for a snapshot that has been replaced, which idle connections
// still refer to.
func (c *Cache) Release() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.released = true
	for _, part := range c.parts {
		part.shrinkTo(0)
	}
}

// named returns nil for a topic that is not cached, as withID does.
func (p *topicCache) named(logical string) *topic {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.byName[logical]
}

func (p *topicCache) withID(id [16]byte) *topic {
	p.mu.RLock()
	defer p.mu.RUnlock()
	return p.byID[id]
}

// add keeps t, and makes room for it.
func (p *topicCache) add(t *topic) {
	c, size := p.shared, t.size()
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.released || p.byName[t.logical] != nil || size > namespaceCacheLimit/4 {
		return
	}
	if p.bytes+size > namespaceCacheLimit {
		p.shrinkTo(p.bytes / 4 * 3)
	}
	for c.bytes+size > cacheLimit {
		largest := p
		for _, part := range c.parts {
			if part.bytes > largest.bytes {
				largest = part
			}
		}
		largest.shrinkTo(largest.bytes / 4 * 3)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.insert(t)
}

// addID makes a cached topic known by id, in place of any id that it had before it was made anew.
func (p *topicCache) addID(id [16]byte, t *topic) {
	p.shared.mu.Lock()
	defer p.shared.mu.Unlock()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.byName[t.logical] == t {
		delete(p.byID, t.cachedID)
		t.cachedID, p.byID[id] = id, t
	}
}

// insert needs both locks.
func (p *topicCache) insert(t *topic) {
	if p.byName == nil {
		p.byName, p.byID = map[string]*topic{}, map[[16]byte]*topic{}
	}
	p.byName[t.logical] = t
	if t.cachedID != [16]byte{} {
		p.byID[t.cachedID] = t
	}
	size := t.size()
	p.bytes += size
	p.shared.bytes += size
}

// shrinkTo keeps at most that many bytes of entries, chosen at random. It moves them to new maps, since a map never
// gives memory back. The caller holds the Cache's lock.
func (p *topicCache) shrinkTo(bytes int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	before := p.byName
	p.shared.bytes -= p.bytes
	p.bytes, p.byName, p.byID = 0, nil, nil
	for _, t := range before {
		if p.bytes+t.size() > bytes {
			return
		}
		p.insert(t)
	}
}

// size is about the memory that a cached topic takes.
func (t *topic) size() int {
	const overhead = 256 // its places in the maps, its produce rules and meter, and the allocator's rounding
	size := int(unsafe.Sizeof(*t)) + overhead + len(t.logical) + len(t.physical) + len(t.judgedName)
	for _, verdict := range []policy.Verdict{t.readOnly, t.writeVerdict, t.uncommittedVerdict} {
		for i := range verdict {
			size += int(unsafe.Sizeof(verdict[i])) + len(verdict[i].Message)
		}
	}
	if t.ownerRules != nil {
		size += t.ownerRules.size()
	}
	return size
}
