package snapshot

// Namespace is one tenant, instance and environment on one cluster: what a client sees as its whole Kafka.
type Namespace struct {
	Name    string
	Cluster *Cluster

	Tenant, Instance, Environment string

	// Upstream is the way in for this namespace's clients where their login is not relayed. What the namespace
	// does not set is the cluster's.
	Upstream Upstream

	ProduceRate, FetchRate Rate
	Connections            int // zero is unlimited
}
