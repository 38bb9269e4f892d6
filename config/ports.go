package config

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/yamlfile"
)

// lastDefaultNodeID is the highest node id with a port by default. A listener and its brokers then take exactly 100
// ports.
const lastDefaultNodeID = 98

// portUse is a range of ports that the gateway may bind, and the setting that asks for it.
type portUse struct {
	node        yamlfile.Node
	owner       string
	host        string
	first, last int
}

func (c portUse) String() string {
	if c.first == c.last {
		return fmt.Sprintf("port %d of %s", c.first, c.owner)
	}
	return fmt.Sprintf("ports %d-%d of %s", c.first, c.last, c.owner)
}

// recordPort notes one port for checkPortsDisjoint.
func (l *loader) recordPort(n yamlfile.Node, owner string, at address) {
	if at.port != 0 {
		l.ports = append(l.ports, portUse{n, owner, at.host, at.port, at.port})
	}
}

// recordBrokerPorts notes a range of brokers' ports for checkPortsDisjoint, or records a mistake if it ends above the
// last port.
func (l *loader) recordBrokerPorts(n yamlfile.Node, at address, r snapshot.PortRange) {
	last := lastPort(r)
	if last > maxPort {
		n.Errorf("brokers %d to %d need ports up to %d, and the last port is %d; choose lower ones or fewer with broker_ports",
			r.FirstID, r.LastID, last, maxPort)
	} else if at.port != 0 {
		l.ports = append(l.ports, portUse{n, "the brokers behind " + at.String(), at.host, r.FirstPort, last})
	}
}

func lastPort(r snapshot.PortRange) int { return r.FirstPort + int(r.LastID-r.FirstID) }

// readBrokerPorts returns a listener's ranges, by node id.
func (l *loader) readBrokerPorts(n, addressNode yamlfile.Node, at address) []snapshot.PortRange {
	if !n.Present() {
		r := snapshot.PortRange{LastID: lastDefaultNodeID, FirstPort: at.port + 1}
		l.recordBrokerPorts(addressNode, at, r)
		return []snapshot.PortRange{r}
	}
	entries := n.Entries()
	if n.IsMapping() && len(entries) == 0 {
		n.Errorf("gives no broker a port")
	}
	var ranges, auto []snapshot.PortRange
	for _, entry := range entries {
		if entry.Name == "auto" {
			auto = l.readAutoPorts(entry.Value.Required(), at)
			continue
		}
		first, last, ok := parseRange(entry.Name)
		r := snapshot.PortRange{FirstID: first, LastID: last, FirstPort: entry.Value.Required().Int(1, maxPort, 0)}
		switch {
		case !ok:
			entry.Key.Errorf("%s must be a node id or a rising range of them, such as 1001-1010, or auto", entry.Key.Quoted())
		case slices.ContainsFunc(ranges, func(o snapshot.PortRange) bool { return o.FirstID <= r.LastID && r.FirstID <= o.LastID }):
			entry.Key.Errorf("%s holds a node id that already has a port", entry.Key.Quoted())
		case r.FirstPort != 0:
			l.recordBrokerPorts(entry.Value, at, r)
			ranges = append(ranges, r)
		}
	}
	slices.SortFunc(ranges, func(a, b snapshot.PortRange) int { return cmp.Compare(a.FirstID, b.FirstID) })
	return append(ranges, auto...)
}

// readAutoPorts reads the ports for the brokers that no other range holds. It returns no range after a mistake.
func (l *loader) readAutoPorts(n yamlfile.Node, at address) []snapshot.PortRange {
	text := n.Word()
	if text == "" {
		return nil
	}
	first, last, ok := parseRange(text)
	if !ok || !strings.Contains(text, "-") || first < 1 || last > maxPort {
		n.Errorf("%s must be a rising range of ports, such as 9500-9531", n.Quoted())
		return nil
	}
	r := snapshot.PortRange{LastID: last - first, FirstPort: int(first), Auto: true}
	l.recordBrokerPorts(n, at, r)
	return []snapshot.PortRange{r}
}

// parseRange reads a number, or a rising range such as 1001-1010.
func parseRange(text string) (int32, int32, bool) {
	firstText, lastText, isRange := strings.Cut(text, "-")
	if !isRange {
		lastText = firstText
	}
	first, firstErr := strconv.ParseUint(strings.TrimSpace(firstText), 10, 31)
	last, lastErr := strconv.ParseUint(strings.TrimSpace(lastText), 10, 31)
	return int32(first), int32(last), firstErr == nil && lastErr == nil && first <= last
}

// checkPortsDisjoint records a mistake where two settings ask for the same port on the same host.
func (l *loader) checkPortsDisjoint() {
	slices.SortStableFunc(l.ports, func(a, b portUse) int { return cmp.Compare(a.first, b.first) })
	for i, earlier := range l.ports {
		for _, later := range l.ports[i+1:] {
			if later.first > earlier.last {
				break
			}
			if hostsOverlap(earlier.host, later.host) {
				later.node.Errorf("%s and %s overlap; move one, or narrow a range with broker_ports", earlier, later)
				break
			}
		}
	}
}
