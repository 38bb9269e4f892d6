package julieops

import (
	"strings"

	"github.com/topicwarden/topicwarden/internal/yamlfile"
)

// This file finds the topics that a descriptor accounts for without declaring them, so that they are never deleted.

// internalPrefix starts the names that JulieOps takes for Kafka's or a platform's own.
const internalPrefix = "_"

// spareApplications spares the topics of a project's Streams applications and Connect clusters. Their sections may
// have any shape, unless they are also read as grants.
func (r *topologyReader) spareApplications(project *yamlfile.Mapping, projectPrefix string) {
	for _, application := range project.Get("streams").Lenient().Items() {
		id := application.Mapping().Get("applicationId").Word()
		if id == "" { // JulieOps then lets the application have any id that starts with the project's name
			id = strings.TrimRight(projectPrefix, "._-")
		}
		if id != "" {
			r.topology.SparedPrefixes = append(r.topology.SparedPrefixes, id)
		}
	}
	for _, connector := range clientsIn(project.Get("connectors").Lenient()) {
		for _, key := range []string{"configs_topic", "offset_topic", "status_topic"} {
			r.topology.Spared[connector.Mapping().Get(key).Word()] = true
		}
	}
}

// spareDeadLetters spares the topic that JulieOps adds to a declared one under topology.dlq.topics.generate. That
// setting is not in the descriptor, so it is taken to be on.
func (r *topologyReader) spareDeadLetters(declared string) {
	r.topology.Spared[declared+".dlq"] = true
	r.topology.Spared[declared+r.format.separator+"dlq"] = true
}
