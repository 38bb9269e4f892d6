package api

import (
	"fmt"
	"testing"
)

func cacheTopics(part *topicCache, n int) {
	for i := range n {
		name := fmt.Sprintf("%0200d", i)
		t := &topic{namePair: namePair{name, name}}
		part.add(t)
		part.addID([16]byte{1, byte(i), byte(i >> 8), byte(i >> 16)}, t)
	}
}

func TestAFullCacheTakesRoomFromTheNamespacesThatHoldMost(t *testing.T) {
	var cache Cache
	quiet, late := cache.newPart(), cache.newPart()
	cacheTopics(quiet, 1000)
	for range 4 {
		flooder := cache.newPart()
		cacheTopics(flooder, 20_000)
		if flooder.bytes > namespaceCacheLimit || cache.bytes > cacheLimit || len(flooder.byID) != len(flooder.byName) {
			t.Errorf("%d of %d bytes, in %d names and %d ids", flooder.bytes, cache.bytes, len(flooder.byName), len(flooder.byID))
		}
	}
	cacheTopics(late, 1000)
	if len(quiet.byName) != 1000 || len(late.byName) != 1000 {
		t.Errorf("the small namespaces keep %d and %d of 1000 topics", len(quiet.byName), len(late.byName))
	}

	cache.Release()
	cacheTopics(quiet, 1)
	if cache.bytes != 0 {
		t.Errorf("%d bytes after a release", cache.bytes)
	}
}
