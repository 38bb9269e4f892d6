package config

import (
	"regexp"
	"strings"

	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/internal/yamlfile"
)

// softwareName is what brokers accept as a client's software (KIP-511).
var softwareName = regexp.MustCompile(`^[a-zA-Z0-9]([a-zA-Z0-9.-]*[a-zA-Z0-9])?$`)

func (l *loader) readClients(n yamlfile.Node) rule.Clients {
	m := n.Mapping()
	defer m.Close()
	c := rule.Clients{ID: l.readIDConvention(m.Get("id")), MinVersions: map[string]rule.Version{}}
	for _, entry := range m.Get("min_versions").Entries() {
		name := strings.ToLower(entry.Name)
		if _, twice := c.MinVersions[name]; twice {
			entry.Key.Errorf("is listed twice, since case does not count")
		} else if !softwareName.MatchString(name) {
			entry.Key.Errorf("is no name that a client can give; write the whole name, such as apache-kafka-java")
		}
		c.MinVersions[name], _ = parseValue(entry.Value.Required(), rule.ParseVersion)
	}
	return c
}

func readConsume(n yamlfile.Node) rule.Consume {
	m := n.Mapping()
	defer m.Close()
	if m.Get("isolation").OneOf("any", rule.ReadCommitted) == rule.ReadCommitted {
		return rule.Consume{Isolation: rule.ReadCommitted}
	}
	return rule.Consume{}
}
