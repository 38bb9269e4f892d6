package api

import "slices"

// metadataSeen is what an editor has read of a Metadata reply so far.
type metadataSeen struct {
	live    []int32 // the brokers that the cluster is known to have
	node    int32
	host    fieldValue
	topicID [16]byte
}

// metadataInPlace passes Metadata for named topics that exist, from a cluster whose brokers are as they were.
func metadataInPlace() *inPlace {
	isLive := func(e *Editor, v fieldValue) bool { return v.number < 0 || slices.Contains(e.seen.live, v.number) }
	needsNoNarrowing := func(e *Editor, v fieldValue) bool {
		return v.number == operationsNotAsked || !e.session.permissions.rights.Enforced()
	}
	return &inPlace{
		from: metadataCreationFlag,
		request: fieldChecks{
			"Topics": func(_ *Editor, v fieldValue) bool { return v.number > 0 },
			"AllowAutoTopicCreation": func(e *Editor, v fieldValue) bool {
				e.numbers = append(e.numbers, numberEdit{v.bytes, 0})
				return true
			},
		},
		reply: fieldChecks{
			"Brokers.NodeID": func(e *Editor, v fieldValue) bool { e.seen.node = v.number; return true },
			"Brokers.Host":   func(e *Editor, v fieldValue) bool { e.seen.host = v; return true },
			"Brokers.Port":   (*Editor).brokerPasses,
			"Brokers": func(e *Editor, v fieldValue) bool {
				e.seen.live = e.ns.cluster.Nodes()
				return int(v.number) == len(e.seen.live)
			},
			"ClusterID":                   func(e *Editor, v fieldValue) bool { return e.ns.cluster.HasID(v.text.Value) },
			"ControllerID":                isLive,
			"Topics.ErrorCode":            func(_ *Editor, v fieldValue) bool { return v.number == 0 },
			"Topics.TopicID":              func(e *Editor, v fieldValue) bool { e.seen.topicID = [16]byte(v.bytes); return true },
			"Topics.Partitions.Leader":    isLive,
			"Topics.Partitions":           (*Editor).learnTopic,
			"Topics.AuthorizedOperations": needsNoNarrowing,
			"AuthorizedOperations":        needsNoNarrowing,
		},
	}
}

// brokerPasses replaces the address of a live broker that has not moved.
func (e *Editor) brokerPasses(port fieldValue) bool {
	if !e.ns.cluster.IsLiveAt(e.seen.node, e.seen.host.text.Value, port.number) {
		return false
	}
	ourHost, ourPort, ok := e.session.conn.Advertise(e.seen.node)
	e.names.rename(e.seen.host.text, ourHost)
	e.numbers = append(e.numbers, numberEdit{port.bytes, ourPort})
	return ok
}

// learnTopic remembers a topic's id and partition count. One that the broker has just created is left to the engine,
// which reports that.
func (e *Editor) learnTopic(partitions fieldValue) bool {
	e.ns.cluster.LearnTopic(e.topic.physical, e.seen.topicID, int(partitions.number))
	return !e.ns.changes.Expects(e.topic.physical)
}
