package proxy

import (
	"cmp"
	"errors"
	"strconv"
	"strings"
	"sync"

	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// Advertise returns the address at which the client is to reach a broker through the gateway. It opens the port first,
// so that a running server never gives out one that is not bound. It is part of api.Conn.
func (c *conn) Advertise(node int32) (host string, port int32, ok bool) {
	g := c.server.live.Load()
	l := g.listeners[c.listener]
	if l == nil {
		return "", 0, false
	}
	_, own := splitAddress(l.Address)
	shift := 0
	if l.AdvertisedPort != 0 {
		shift = l.AdvertisedPort - own
	}
	if l.BrokerHosts != "" {
		return g.brokerName(l, node), int32(own + shift), true
	}
	number, err := g.brokerPort(l, node)
	if err == nil {
		err = c.server.openRoute(g, g.brokerName(l, node), route{l.Address, node})
	}
	if errors.Is(err, errReloaded) {
		return c.Advertise(node)
	}
	if err != nil {
		return "", 0, false
	}
	return cmp.Or(l.AdvertisedHost, c.localHost), int32(number + shift), true
}

// brokerNames remembers the results of brokerName, so that Metadata need not allocate.
type brokerNames struct {
	mu      sync.Mutex
	byRoute map[route]string
}

// brokerName is a broker's host on a listener with broker_hosts, and on any other the address that its port is bound to.
func (g *generation) brokerName(l *snapshot.Listener, node int32) string {
	names, r := &g.brokerNames, route{l.Address, node}
	names.mu.Lock()
	defer names.mu.Unlock()
	if name, known := names.byRoute[r]; known {
		return name
	}
	name := strings.ReplaceAll(l.BrokerHosts, "{id}", strconv.Itoa(int(node)))
	if name == "" {
		number, _ := l.BrokerPort(node)
		name = addressOn(l, number)
	}
	if names.byRoute == nil {
		names.byRoute = map[route]string{}
	}
	names.byRoute[r] = name
	return name
}
