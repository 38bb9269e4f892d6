package config

import (
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/topicwarden/topicwarden/internal/yamlfile"
)

const maxPort = 65535

// address is where the gateway listens. The zero value stands for a missing or invalid one.
type address struct {
	host string
	port int
}

func (a address) String() string { return net.JoinHostPort(a.host, strconv.Itoa(a.port)) }

// readAddress reads host:port, or a port alone. A missing host means loopback, so that nothing is open to the network
// by omission.
func readAddress(n yamlfile.Node) address {
	text := n.Word()
	if text == "" {
		return address{}
	}
	if !strings.Contains(text, ":") {
		text = ":" + text
	}
	host, portText, err := net.SplitHostPort(text)
	if host == "" {
		host = "127.0.0.1"
	}
	port, ok := parsePort(portText)
	switch {
	case portText == "0":
		n.Errorf("port 0 would differ at each start, and clients remember addresses; choose a port")
	case err != nil || !ok || !isHost(host):
		n.Errorf("%s must be host:port or a port from 1 to %d, such as 127.0.0.1:9192 or [::1]:9192", n.Quoted(), maxPort)
	default:
		return address{host, port}
	}
	return address{}
}

func parsePort(text string) (int, bool) {
	port, err := strconv.ParseUint(text, 10, 16)
	return int(port), err == nil && port > 0
}

// hostName matches a host name. It allows "_", which DNS does not, because Compose service names have it.
var hostName = regexp.MustCompile(`^[\w-]+(\.[\w-]+)*\.?$`)

func isHost(host string) bool {
	_, err := netip.ParseAddr(host)
	return err == nil || len(host) <= 253 && hostName.MatchString(host)
}

// hostIP returns the IP address of a host. It is the zero Addr for any name but localhost, because loading does no DNS
// look-ups.
func hostIP(host string) netip.Addr {
	if strings.EqualFold(host, "localhost") {
		host = "127.0.0.1"
	}
	ip, _ := netip.ParseAddr(host)
	return ip.Unmap()
}

// hostsOverlap reports whether binding a port on one host would keep it from being bound on the other.
func hostsOverlap(a, b string) bool {
	ipA, ipB := hostIP(a), hostIP(b)
	return ipA.IsUnspecified() || ipB.IsUnspecified() || ipA.IsValid() && ipA == ipB || strings.EqualFold(a, b)
}

// parseWebURL parses an http or https URL. It drops the parser's error, which repeats the URL and any secret in it.
func parseWebURL(text string) (*url.URL, bool) {
	u, err := url.Parse(text)
	return u, err == nil && (u.Scheme == "http" || u.Scheme == "https") && u.Hostname() != ""
}

// isSecureURL reports whether text is an https URL, or an http one on loopback, so that the network can neither read
// nor change what is sent there.
func isSecureURL(text string) bool {
	u, ok := parseWebURL(text)
	return ok && (u.Scheme == "https" || hostIP(u.Hostname()).IsLoopback())
}
