package config

import (
	"strings"

	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/yamlfile"
)

func (l *loader) readListeners(n yamlfile.Node) {
	for _, item := range nonEmptyItems(n) {
		m := item.Mapping()
		if m.IsMapping() {
			l.out.Listeners = append(l.out.Listeners, l.readListener(m))
		}
		m.Close()
	}
}

func (l *loader) readListener(m *yamlfile.Mapping) *snapshot.Listener {
	addressNode := m.Require("address")
	at := readAddress(addressNode)
	l.recordPort(addressNode, "the listener", at)
	listener := &snapshot.Listener{
		Address:        at.String(),
		AdvertisedHost: readAdvertisedHost(m.Get("advertised_host")),
		ListenerSecurity: snapshot.ListenerSecurity{
			TLS:            readServerTLS(m.Get("tls")),
			SASL:           readSASL(m.Get("sasl")),
			BrokerHosts:    readBrokerHosts(m),
			TrustedProxies: readTrustedProxies(m.Get("proxy_protocol")),
		},
	}
	if protocol := m.Get("protocol").OneOf("kafka", "console", "schema-registry"); protocol != "kafka" {
		listener.Protocol = snapshot.Protocol(protocol)
	}
	if listener.Protocol != snapshot.Kafka {
		l.bindNamespace(listener, m)
		checkHTTPListener(listener, m)
		return listener
	}
	if !m.Get("broker_hosts").Present() {
		listener.BrokerPorts = l.readBrokerPorts(m.Get("broker_ports"), addressNode, at)
	}
	listener.AdvertisedPort = readAdvertisedPort(m.Get("advertised_port"), at, listener.BrokerPorts)
	l.bindNamespace(listener, m)

	if c := listener.Cluster; c != nil && listener.Relays() && !hasCredentials(c.Upstream) {
		m.Get("sasl").Errorf("relay needs a login of the gateway's own for look-ups: set sasl or tls.cert under clusters.%s", c.Name)
	}
	return listener
}

// checkHTTPListener records the settings that only a Kafka listener can have.
func checkHTTPListener(listener *snapshot.Listener, m *yamlfile.Mapping) {
	refuseKeys(m, "is for a Kafka listener, which tells its clients of brokers", "advertised_host", "advertised_port", "broker_ports", "broker_hosts")
	if c := listener.Cluster; listener.Protocol == snapshot.SchemaRegistry && c != nil && c.Registry == nil {
		m.Get("protocol").Errorf("needs clusters.%s.schema_registry to stand in front of", c.Name)
	}
	if listener.Relays() {
		m.Get("sasl").Errorf("an HTTP listener cannot relay logins to a broker; use mode: terminate")
	}
}

// bindNamespace sets the listener's cluster and, unless each client's principal is to pick it, its namespace.
func (l *loader) bindNamespace(listener *snapshot.Listener, m *yamlfile.Mapping) {
	namespaceNode, clusterNode := m.Get("namespace"), m.Get("cluster")
	if !namespaceNode.Present() && len(l.namespaces) > 1 {
		if !listener.Authenticates() {
			namespaceNode.Errorf("is required where there are several, unless sasl or tls.client_ca lets the principal pick one")
		} else if c := l.chooseCluster(clusterNode); c != nil {
			listener.Cluster = c.Cluster
			checkPrincipalRouting(c, m.Node)
		}
		return
	}
	ns := onlyValue(l.namespaces)
	if namespaceNode.Present() {
		ns = lookUp(namespaceNode, "namespace", l.namespaces)
	}
	named := lookUp(clusterNode, "cluster", l.clusters)
	if ns == nil || ns.cluster == nil {
		return
	}
	if named != nil && named != ns.cluster {
		clusterNode.Errorf("namespace %q is on cluster %q", ns.Name, ns.cluster.Name)
	}
	listener.Namespace, listener.Cluster = ns.Namespace, ns.Cluster
}

func readAdvertisedHost(n yamlfile.Node) string {
	host := strings.TrimSuffix(strings.TrimPrefix(n.Word(), "["), "]")
	switch {
	case host == "":
	case !isHost(host):
		n.Errorf("%s must be a host name or an IP address, with no port", n.Quoted())
	case hostIP(host).IsUnspecified():
		n.Errorf("clients cannot connect to %s; give the name that they reach the gateway by", n.Quoted())
	}
	return host
}

// readBrokerHosts reads a listener's broker_hosts, and checks the settings that it needs or rules out.
func readBrokerHosts(listener *yamlfile.Mapping) string {
	n := listener.Get("broker_hosts")
	hosts := strings.ToLower(n.Word())
	if hosts == "" {
		return ""
	}
	if strings.Count(hosts, "{id}") != 1 || !hostName.MatchString(strings.Replace(hosts, "{id}", "0", 1)) {
		n.Errorf("%s must be a host name with {id} in it once, such as broker-{id}.kafka.example.com", n.Quoted())
	}
	if !listener.Get("tls").Present() {
		n.Errorf("needs tls, because brokers are told apart by the server name in the TLS handshake")
	}
	if !listener.Get("advertised_host").Present() {
		n.Errorf("needs advertised_host, the bootstrap's own server name")
	}
	if ports := listener.Get("broker_ports"); ports.Present() {
		ports.Errorf("cannot be used with broker_hosts, which serves every broker on the listener's own port")
	}
	return hosts
}

// readAdvertisedPort reads advertised_port, and checks that the brokers' ports, which move by the same distance, stay
// valid.
func readAdvertisedPort(n yamlfile.Node, at address, ranges []snapshot.PortRange) int {
	port := n.Int(1, maxPort, 0)
	if port == 0 || at.port == 0 {
		return port
	}
	for _, r := range ranges {
		if first, last := r.FirstPort+port-at.port, lastPort(r)+port-at.port; first < 1 || last > maxPort {
			n.Errorf("moves the brokers' ports by the same distance, to %d..%d, which is outside 1..%d", first, last, maxPort)
		}
	}
	return port
}
