package snapshot

// Cluster is one upstream Kafka cluster.
type Cluster struct {
	Name      string
	Bootstrap []string // host:port, trimmed
	// Upstream is how the gateway itself connects and logs in: for look-ups, and for clients whose login is not relayed.
	Upstream Upstream
	// Store is what the names of the store's topics start with, before a dot. Empty: there is no store.
	Store string
}
