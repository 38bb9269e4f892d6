package cluster

import (
	"slices"
	"strconv"
	"testing"
	"time"
)

func TestMadeUpNamesDoNotKeepATopicInUseFromTheRefresh(t *testing.T) {
	c := &Cluster{topics: topics{partitions: map[string]*partitionHistory{}, wanted: map[string]struct{}{}}}
	c.LearnTopic("quiet.orders", [16]byte{}, 3)
	for i := range 2 * maxWanted {
		c.PartitionCounts("loud." + strconv.Itoa(i))
	}
	c.PartitionCounts("quiet.orders")
	if asked := c.topics.prepareRefresh(time.Now()); !slices.Contains(asked, "quiet.orders") {
		t.Errorf("the refresh asks about %d topics, but not the one in use", len(asked))
	}
}
