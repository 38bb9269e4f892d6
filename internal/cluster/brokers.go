package cluster

import (
	"maps"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// AnyBroker stands for the broker behind a bootstrap address.
const AnyBroker int32 = -1

const (
	// avoidFor is how long an address that failed is tried last.
	avoidFor = 30 * time.Second
	// forgetAfter is how long a broker that Metadata does not list is still known. The broker that answered may lag.
	forgetAfter = time.Minute
)

// brokers is where the brokers of one cluster are. Only a reply that names that cluster can move one.
type brokers struct {
	mu        sync.Mutex
	clusterID string // from the first reply that had one; it never changes
	addresses map[int32]string
	live      []int32              // those that Metadata last listed, sorted; replaced, never edited
	absent    map[int32]time.Time  // the other known ones, and since when
	failed    map[string]time.Time // by address: when a dial last failed
	turn      int                  // index of the bootstrap address that was last put first
}

func (b *brokers) inherit(earlier *brokers) {
	earlier.mu.Lock()
	defer earlier.mu.Unlock()
	b.clusterID, b.live = earlier.clusterID, earlier.live
	maps.Copy(b.addresses, earlier.addresses)
	maps.Copy(b.absent, earlier.absent)
}

func joinAddress(host string, port int32) string {
	return net.JoinHostPort(host, strconv.Itoa(int(port)))
}

// LearnBrokers records the brokers of a Metadata reply that passes, if it names this cluster. It fails if the reply
// names another.
func (c *Cluster) LearnBrokers(reply *kmsg.MetadataResponse) error {
	if err := c.CheckID(idOf(reply)); err != nil || idOf(reply) == "" || len(reply.Brokers) == 0 {
		return err
	}
	changed := c.brokers.replace(reply.Brokers)
	if changed {
		c.refreshSoon() // which brings every listener's ports up to date
	}
	return nil
}

// replace makes listed the live brokers, and reports whether their ids differ from those before.
func (b *brokers) replace(listed []kmsg.MetadataResponseBroker) (changed bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, node := range b.live {
		b.absent[node] = time.Now()
	}
	before := b.live
	b.live = make([]int32, len(listed))
	for i, broker := range listed {
		b.live[i], b.addresses[broker.NodeID] = broker.NodeID, joinAddress(broker.Host, broker.Port)
		delete(b.absent, broker.NodeID)
	}
	slices.Sort(b.live)
	for node, since := range b.absent {
		if time.Since(since) > forgetAfter {
			delete(b.absent, node)
			delete(b.addresses, node)
		}
	}
	return !slices.Equal(before, b.live)
}

// LearnBroker takes note of a broker in a reply that may not name its cluster, such as FindCoordinator's. An unknown
// broker becomes known, as an absent one. A known one is not moved: a refresh finds out whether it has.
func (c *Cluster) LearnBroker(node int32, host string, port int32) {
	b, address := &c.brokers, joinAddress(host, port)
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.addresses[node] != address {
		c.refreshSoon()
	}
	if b.addresses[node] == "" {
		b.addresses[node], b.absent[node] = address, time.Now()
	}
}

// IsLiveAt reports whether a broker is known to be live at this address. It allocates nothing.
func (c *Cluster) IsLiveAt(node int32, host string, port int32) bool {
	b := &c.brokers
	b.mu.Lock()
	defer b.mu.Unlock()
	if !slices.Contains(b.live, node) {
		return false
	}
	knownHost, knownPort, _ := net.SplitHostPort(b.addresses[node]) // joinAddress made it
	number, _ := strconv.Atoi(knownPort)
	return host != "" && host == knownHost && int(port) == number
}

// Nodes are the ids of the live brokers, sorted. The caller must not change them.
func (c *Cluster) Nodes() []int32 {
	c.brokers.mu.Lock()
	defer c.brokers.mu.Unlock()
	return c.brokers.live
}

// AbsentNodes are the ids of the brokers that are not live, and not yet forgotten.
func (c *Cluster) AbsentNodes() []int32 {
	c.brokers.mu.Lock()
	defer c.brokers.mu.Unlock()
	return slices.Collect(maps.Keys(c.brokers.absent))
}

// Addresses are where to try for a node, best first; none for an unknown node. For AnyBroker they are the
// bootstrap addresses in turn and then the live brokers, with those that failed lately last.
func (c *Cluster) Addresses(node int32) []string {
	b := &c.brokers
	b.mu.Lock()
	defer b.mu.Unlock()
	if node != AnyBroker {
		if address, ok := b.addresses[node]; ok {
			return []string{address}
		}
		c.refreshSoon() // another replica may have told the client of a new broker
		return nil
	}
	b.turn = (b.turn + 1) % len(c.config.Bootstrap)
	all := slices.Concat(c.config.Bootstrap[b.turn:], c.config.Bootstrap[:b.turn])
	for _, node := range b.live {
		if address := b.addresses[node]; !slices.Contains(all, address) {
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
	c.brokers.avoid(address)
	c.refreshSoon()
}

func (b *brokers) avoid(address string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.failed[address] = time.Now()
}

// NamesBroker reports whether text contains a broker's address, or its host if that has a dot or colon and so cannot be
// an ordinary word.
func (c *Cluster) NamesBroker(text string) bool {
	c.brokers.mu.Lock()
	defer c.brokers.mu.Unlock()
	for _, address := range c.brokers.addresses {
		host, _, _ := net.SplitHostPort(address) // joinAddress made it
		if strings.Contains(text, address) || strings.ContainsAny(host, ".:") && strings.Contains(text, host) {
			return true
		}
	}
	return false
}
