package cluster

import (
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// AnyBroker stands for the broker behind a bootstrap address.
const AnyBroker int32 = -1

// avoidFor is how long an address that failed is tried last.
const avoidFor = 30 * time.Second

// brokers is the address of every broker that has been seen. None is ever removed: one that is down drops out of
// Metadata, and comes back under the same id.
type brokers struct {
	mu        sync.Mutex
	addresses map[int32]string
	failed    map[string]time.Time // by address: when a dial last failed
	turn      int                  // index of the bootstrap address that was last put first
}

// LearnBroker records where a node is now.
func (c *Cluster) LearnBroker(node int32, host string, port int32) {
	address := net.JoinHostPort(host, strconv.Itoa(int(port)))
	c.brokers.mu.Lock()
	defer c.brokers.mu.Unlock()
	c.brokers.addresses[node] = address
}

// Nodes are the ids of the brokers that have been seen, sorted.
func (c *Cluster) Nodes() []int32 {
	c.brokers.mu.Lock()
	defer c.brokers.mu.Unlock()
	return slices.Sorted(maps.Keys(c.brokers.addresses))
}

// Addresses are where to try for a node, best first; none for an unknown node. For AnyBroker they are the
// bootstrap addresses in turn and then the known brokers, with those that failed lately last.
func (c *Cluster) Addresses(node int32) []string {
	b := &c.brokers
	b.mu.Lock()
	defer b.mu.Unlock()
	if node != AnyBroker {
		if address, ok := b.addresses[node]; ok {
			return []string{address}
		}
		return nil
	}
	b.turn = (b.turn + 1) % len(c.config.Bootstrap)
	all := slices.Concat(c.config.Bootstrap[b.turn:], c.config.Bootstrap[:b.turn])
	for _, address := range b.addresses {
		if !slices.Contains(all, address) {
			all = append(all, address)
		}
	}
	maps.DeleteFunc(b.failed, func(_ string, at time.Time) bool { return time.Since(at) > avoidFor })
	slices.SortStableFunc(all, func(x, y string) int { return b.failed[x].Compare(b.failed[y]) })
	return all
}

// DialFailed notes that an address did not answer. The broker may have moved, so a refresh follows.
func (c *Cluster) DialFailed(address string) {
	c.failedDials.Add(1)
	c.brokers.mu.Lock()
	c.brokers.failed[address] = time.Now()
	c.brokers.mu.Unlock()
	c.refreshSoon()
}

// NamesBroker reports whether text contains a broker's address, or its host if that has a dot or colon and so cannot be
// an ordinary word.
func (c *Cluster) NamesBroker(text string) bool {
	c.brokers.mu.Lock()
	defer c.brokers.mu.Unlock()
	for _, address := range c.brokers.addresses {
		host, _, _ := net.SplitHostPort(address) // LearnBroker joined it
		if strings.Contains(text, address) || strings.ContainsAny(host, ".:") && strings.Contains(text, host) {
			return true
		}
	}
	return false
}
