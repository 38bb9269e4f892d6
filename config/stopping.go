package config

import (
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/yamlfile"
)

// readBlocked adds to the clients that the namespace shuts out.
func (ns *namespace) readBlocked(n yamlfile.Node) {
	m := n.Mapping()
	defer m.Close()
	ns.Blocked.Principals = append(ns.Blocked.Principals, readGlobs(m.Get("principals"))...)
	ns.Blocked.ClientIDs = append(ns.Blocked.ClientIDs, readGlobs(m.Get("client_ids"))...)
}

func readFence(n yamlfile.Node) snapshot.Fence {
	switch refuseBlank(n).OneOf("none", "writes", "all") {
	case "writes":
		return snapshot.FenceWrites
	case "all":
		return snapshot.FenceAll
	}
	return snapshot.FenceNone
}
