package policy

// ReadsCounts reports whether the verdict of Create can depend on a topic's partitions, and on its replication factor,
// where the request and the plan leave them to the default. With enforcedOnly, policies that audit are left out.
func (j *Judge) ReadsCounts(name string, enforcedOnly bool) (partitions, replicationFactor bool) {
	for p := range j.policiesFor(name) {
		if p.Audit && enforcedOnly {
			continue
		}
		partitions = partitions || p.Partitions.Key() != ""
		replicationFactor = replicationFactor || p.ReplicationFactor.Key() != ""
		for _, e := range p.Expressions {
			partitions = partitions || e.Reads.Partitions
			replicationFactor = replicationFactor || e.Reads.ReplicationFactor
		}
		if wanted := j.choosePlan(p, name).values; p.Audit && wanted != nil {
			partitions = partitions || wanted.Partitions != 0
			replicationFactor = replicationFactor || wanted.ReplicationFactor != 0
		}
	}
	return partitions, replicationFactor
}
