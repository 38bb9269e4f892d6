package snapshot

// Cluster is one upstream Kafka cluster.
type Cluster struct {
	Name      string
	Bootstrap []string // host:port, trimmed
	// Upstream is the gateway's own way in: for look-ups, and for clients whose login is not relayed.
	Upstream Upstream
}
