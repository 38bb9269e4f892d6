package julieops

import (
	"cmp"
	"strings"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/glob"
	"github.com/topicwarden/topicwarden/internal/yamlfile"
)

// Clients are the consumers, producers, streams and connectors of a topology. They are read only when their grants are
// asked for, so a mistake in them does not stop a config that has no use for them.
type Clients struct {
	sections []clientSection
	compiled bool
	grants   []access.Grant
	warnings []string
}

// clientSection is one list of clients, in a project or on a topic.
type clientSection struct {
	kind   string // its key in the descriptor
	list   yamlfile.Node
	topics access.Allowance // what consumers read and producers write, without the operation
	prefix string           // of the project's names, if they have one
}

// add remembers the sections of these kinds that a project or a topic has.
func (c *Clients) add(owner *yamlfile.Mapping, topics []string, prefix string, kinds ...string) {
	for _, kind := range kinds {
		section := clientSection{kind: kind, list: owner.Get(kind), prefix: prefix}
		if len(clientsIn(section.list.Lenient())) == 0 {
			continue
		}
		section.topics = access.Allowance{Type: access.Topic, Exact: map[string]bool{}}
		for _, name := range topics {
			section.topics.Names, section.topics.Exact[name] = append(section.topics.Names, glob.Literal(name)), true
		}
		c.sections = append(c.sections, section)
	}
}

// clientsIn returns a section's clients. One of connectors may have them under access_control, beside their configs.
func clientsIn(section yamlfile.Node) []yamlfile.Node {
	if m := section.Lenient().Mapping(); m.Get("access_control").Present() || m.Get("artefacts").Present() || m.Get("artifacts").Present() {
		return section.Mapping().Get("access_control").Items()
	}
	return section.Items()
}

// Position says where the first client is written. It is empty if there is none.
func (c *Clients) Position() string {
	if len(c.sections) == 0 {
		return ""
	}
	return c.sections[0].list.Position()
}

// Grants returns a grant for each client, and warnings of those that get less than JulieOps would give them. Only the
// first call compiles them and records mistakes. The results are shared, and must not be changed.
func (c *Clients) Grants() (grants []access.Grant, warnings []string) {
	if !c.compiled {
		c.compiled = true
		for _, section := range c.sections {
			for _, item := range clientsIn(section.list) {
				c.readClient(section, item.Mapping())
			}
		}
	}
	return c.grants, c.warnings
}

func (c *Clients) readClient(section clientSection, client *yamlfile.Mapping) {
	g := access.Grant{Source: client.Position()}
	allow := func(kind access.ResourceType, names []glob.Glob, operations ...access.Operation) {
		if len(names) > 0 {
			g.Allows = append(g.Allows, access.Allowance{Type: kind, Names: names, Operations: access.Of(operations...)})
		}
	}
	nameUnder := func(key, fallback string) string { return cmp.Or(client.Get(key).Word(), fallback) }
	switch section.kind {
	case "consumers":
		section.topics.Operations = access.Of(access.Read)
		g.Allows = append(g.Allows, section.topics)
		allow(access.Group, namesOf(nameUnder("group", "*")), access.Read)
	case "producers":
		section.topics.Operations = access.Of(access.Write)
		g.Allows = append(g.Allows, section.topics)
		allow(access.TransactionalID, namesOf(nameUnder("transactionId", "")), access.Write)
	case "streams":
		own := c.applicationNames(client, section.prefix)
		allow(access.Topic, own, access.All)
		allow(access.Group, own, access.Read)
		if client.Get("exactlyOnce").Bool() {
			allow(access.TransactionalID, own, access.Write)
		}
	case "connectors":
		own := namesOf(nameUnder("configs_topic", "connect-configs"), nameUnder("offset_topic", "connect-offsets"), nameUnder("status_topic", "connect-status"))
		allow(access.Topic, own, access.Read, access.Write, access.Create)
		allow(access.Group, namesOf(nameUnder("group", "connect-cluster")), access.Read)
	}
	if section.kind == "streams" || section.kind == "connectors" {
		topics := client.Get("topics").Mapping()
		allow(access.Topic, listedNames(topics.Get("read")), access.Read)
		allow(access.Topic, listedNames(topics.Get("write")), access.Write)
	}
	g.Principals, g.Memberships = c.readPrincipal(client.Require("principal"))
	if len(g.Principals)+len(g.Memberships) > 0 {
		c.grants = append(c.grants, g)
	}
}

// readPrincipal reads a user, or a group of users. Its text is never a pattern.
func (c *Clients) readPrincipal(n yamlfile.Node) (principals, memberships []glob.Glob) {
	text := n.Word()
	kind, name, _ := strings.Cut(text, ":")
	name = strings.TrimSpace(name)
	switch {
	case text == "":
	case name == "" || kind != "User" && kind != "Group":
		n.Errorf("%s must be User:NAME, or Group:NAME for a membership", n.Quoted())
	case name == "*":
		c.warnings = append(c.warnings, n.Position()+": "+text+` is granted nothing, since a descriptor's principal is never a pattern; `+
			`for everyone, write a grant with principals: ["*"]`)
	case kind == "Group":
		memberships = []glob.Glob{glob.Literal(name)}
	default:
		principals = []glob.Glob{glob.Literal(name)}
	}
	return principals, memberships
}

// applicationNames returns the names that a Streams application makes for itself: those that start with its id, or
// without one, with its project's prefix.
func (c *Clients) applicationNames(application *yamlfile.Mapping, projectPrefix string) []glob.Glob {
	prefix := cmp.Or(application.Get("applicationId").Word(), projectPrefix)
	if prefix == "" {
		c.warnings = append(c.warnings, application.Position()+": this application is granted no group and no topics of its own, "+
			"since name_format gives its project no prefix; give it an applicationId")
		return nil
	}
	return namesOf(prefix + "*")
}

func listedNames(list yamlfile.Node) (names []glob.Glob) {
	for _, item := range list.Items() {
		names = append(names, namesOf(item.Word())...)
	}
	return names
}

// namesOf converts JulieOps' names, in which only a * at the end is special. It leaves out empty ones.
func namesOf(texts ...string) (names []glob.Glob) {
	for _, text := range texts {
		if prefix, isPrefix := strings.CutSuffix(text, "*"); isPrefix {
			names = append(names, glob.Prefix(prefix))
		} else if text != "" {
			names = append(names, glob.Literal(text))
		}
	}
	return names
}
