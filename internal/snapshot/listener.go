package snapshot

// Listener is one bootstrap address and the broker addresses that go with it.
type Listener struct {
	Address   string // host:port; the port is never 0
	Protocol  Protocol
	Cluster   *Cluster
	Namespace *Namespace // nil: the verified principal picks one

	// AdvertisedHost is the host that clients are told. Empty: the address that the client connected to.
	AdvertisedHost string
	// BrokerPorts gives each broker its own port. Empty where BrokerHosts is set.
	BrokerPorts []PortRange

	ListenerSecurity
}

// Protocol is what a listener speaks.
type Protocol string

// The protocols. All but Kafka are HTTP, and have no brokers.
const (
	Kafka          Protocol = ""
	Console        Protocol = "console"
	SchemaRegistry Protocol = "schema-registry"
)

// HasBrokerPorts reports whether each broker needs a port of its own on the listener.
func (l *Listener) HasBrokerPorts() bool { return l.Protocol == Kafka && l.BrokerHosts == "" }

// PortRange serves the brokers FirstID to LastID on consecutive ports.
type PortRange struct {
	FirstID, LastID int32
	FirstPort       int
	// Auto has the range serve any node id, modulo its number of ports. Such a range starts at id 0, and comes last.
	Auto bool
}

// Serves reports whether the listener names ns, or lets a principal pick it.
func (l *Listener) Serves(ns *Namespace) bool {
	return l.Namespace == ns || l.Namespace == nil && l.Cluster == ns.Cluster
}

// BrokerPort is the port that serves a node id, if any range holds it.
func (l *Listener) BrokerPort(node int32) (int, bool) {
	for _, r := range l.BrokerPorts {
		if r.Auto {
			return r.FirstPort + int(node%(r.LastID+1)), true
		}
		if r.FirstID <= node && node <= r.LastID {
			return r.FirstPort + int(node-r.FirstID), true
		}
	}
	return 0, false
}
