package preflight

import (
	"fmt"
	"net"
	"slices"
	"strconv"

	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// checkPorts checks that each listener has a port of its own for every node. It binds none, since a running gateway may
// hold them.
func (c *checker) checkPorts(nodes []int32) {
	for _, l := range c.snapshot.Listeners {
		if l.Cluster != c.cluster || len(l.BrokerPorts) == 0 {
			continue
		}
		if unserved := withoutPort(l, nodes); len(unserved) > 0 {
			c.add(Failed, fmt.Sprintf("listener %s has no port for the brokers %v", l.Address, unserved),
				"give it "+suggestPorts(c.snapshot, l, nodes))
		} else {
			c.add(Passed, fmt.Sprintf("listener %s has a port for each broker", l.Address), "")
		}
	}
}

// withoutPort returns those of the sorted nodes that no range holds, or whose port a lower one has.
func withoutPort(l *snapshot.Listener, nodes []int32) (unserved []int32) {
	taken := map[int]bool{}
	for _, node := range nodes {
		port, ok := l.BrokerPort(node)
		if !ok || taken[port] {
			unserved = append(unserved, node)
		}
		taken[port] = true
	}
	return unserved
}

// suggestPorts returns a setting that serves every node, on ports that the rest of the config leaves free. It has room
// for as many brokers again, because a service that replaces its brokers runs the old and the new side by side.
func suggestPorts(s *snapshot.Snapshot, l *snapshot.Listener, nodes []int32) string {
	size := 2 * len(nodes)
	for withoutPort(&snapshot.Listener{BrokerPorts: []snapshot.PortRange{{LastID: int32(size - 1), Auto: true}}}, nodes) != nil {
		size++
	}
	used := []int{portOf(s.Admin.Address)}
	for _, other := range s.Listeners {
		used = append(used, portOf(other.Address))
		for _, r := range other.BrokerPorts {
			for i := 0; other != l && i <= int(r.LastID-r.FirstID); i++ {
				used = append(used, r.FirstPort+i)
			}
		}
	}
	slices.Sort(used)
	first := l.BrokerPorts[0].FirstPort
	for _, port := range used {
		if first <= port && port < first+size {
			first = port + 1
		}
	}
	return fmt.Sprintf("broker_ports: { auto: %d-%d }", first, first+size-1)
}

// portOf is zero for an empty address.
func portOf(address string) int {
	_, text, _ := net.SplitHostPort(address) // the loader has checked it
	port, _ := strconv.Atoi(text)
	return port
}
