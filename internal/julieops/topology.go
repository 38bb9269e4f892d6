package julieops

import (
	"slices"
	"strings"

	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/internal/yamlfile"
	"github.com/topicwarden/topicwarden/naming"
)

type topologyReader struct {
	format   NameFormat
	plans    Plans
	topology *rule.Topology
	clients  Clients
	declared map[string]yamlfile.Node
}

// ReadTopology reads descriptors into one topology, and its clients.
func ReadTopology(descriptors []yamlfile.Node, format NameFormat, plans Plans) (*rule.Topology, *Clients) {
	r := &topologyReader{
		format:   format,
		plans:    plans,
		topology: &rule.Topology{Topics: map[string]rule.Declared{}, Spared: map[string]bool{}, SparedPrefixes: []string{internalPrefix}},
		declared: map[string]yamlfile.Node{},
	}
	for _, descriptor := range descriptors {
		r.readDescriptor(descriptor)
	}
	slices.Sort(r.topology.Prefixes)
	r.topology.Prefixes = slices.Compact(r.topology.Prefixes)
	return r.topology, &r.clients
}

func (r *topologyReader) readDescriptor(file yamlfile.Node) {
	m := file.Mapping()
	if file.Present() && !file.IsMapping() {
		return
	}
	parts := nameParts{topLevel: []namePart{{"context", r.readPart(m.Get("context").Required())}}}
	for _, entry := range file.Entries() {
		switch {
		case slices.Contains([]string{"context", "projects", "special_topics", "platform"}, entry.Name):
		case entry.Value.IsScalar():
			parts.topLevel = append(parts.topLevel, namePart{entry.Name, r.readPart(entry.Value)})
		default:
			r.warnOfSkippedPart(entry)
		}
	}
	for _, item := range m.Get("projects").Items() {
		r.readProject(item.Mapping(), parts)
	}
	for _, item := range m.Get("special_topics").Items() {
		topic := item.Mapping()
		r.declare(topic, r.readPart(topic.Require("name")))
	}
}

func (r *topologyReader) readProject(project *yamlfile.Mapping, parts nameParts) {
	parts.project = r.readPart(project.Require("name"))
	prefix, topics := r.format.prefix(parts), project.Get("topics")
	r.spareApplications(project, prefix)
	var names []string
	for _, topic := range topics.Items() {
		names = append(names, r.readTopic(topic.Mapping(), parts))
	}
	r.clients.add(project, names, prefix, "consumers", "producers", "streams", "connectors")
	// Unknown keys are ignored, so a misspelt "topics" must not mark the project's topics for deletion.
	if !topics.Present() && !topics.Blank() {
		return
	}
	r.topology.ListsTopics = true
	if prefix != "" {
		r.topology.Prefixes = append(r.topology.Prefixes, prefix)
	}
}

// readTopic declares a project's topic, and returns its full name.
func (r *topologyReader) readTopic(topic *yamlfile.Mapping, parts nameParts) (name string) {
	parts.topic, parts.dataType = r.readPart(topic.Require("name")), strings.TrimSpace(topic.Get("dataType").Text())
	if parts.topic != "" && parts.project != "" && parts.topLevel[0].value != "" {
		var err error
		name, err = r.format.name(parts)
		topic.Get("name").Check(err)
		r.spareDeadLetters(name)
	}
	r.declare(topic, name)
	return name
}

// declare adds a topic to the topology. An empty name means that the name had a mistake: the rest of the topic is then
// only checked.
func (r *topologyReader) declare(topic *yamlfile.Mapping, name string) {
	config, at := topic.Get("config"), topic.Get("name")
	declared, err := rule.NewDeclared(r.plans.Find(topic.Get("plan")), readConfig(config))
	config.Check(err)
	if name == "" {
		return
	}
	if first, twice := r.declared[name]; twice {
		at.Errorf("topic %q is declared twice, first at %s", name, first.Position())
		return
	}
	at.Check(checkLegal(name))
	r.clients.add(topic, []string{name}, "", "consumers", "producers")
	r.declared[name], r.topology.Topics[name] = at, declared
}

// checkLegal returns why Kafka would refuse a topic name, or nil. It asks a mapper that maps nothing, which refuses
// exactly what Kafka does.
func checkLegal(name string) error {
	_, err := new(naming.Mapper).Physical(name)
	return err
}
