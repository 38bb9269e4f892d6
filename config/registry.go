package config

import (
	"slices"
	"strings"

	"github.com/topicwarden/topicwarden/internal/record"
	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/yamlfile"
)

func readRegistry(n yamlfile.Node) *snapshot.Registry {
	if !n.Present() {
		return nil
	}
	m := n.Mapping()
	defer m.Close()
	address := m.Require("url")
	r := &snapshot.Registry{URL: strings.TrimSuffix(address.Word(), "/"), Username: m.Get("username").Word()}
	if r.Username != "" {
		r.Password = requireSecret(m, "password")
	} else {
		refuseKeys(m, "needs username", "password", "password_file")
	}
	u, isWeb := parseWebURL(r.URL)
	if r.URL != "" && (!isWeb || u.User != nil || u.RawQuery != "" || strings.ContainsAny(r.URL, "#,")) {
		address.Errorf("must be one http or https URL with no query; a login goes under username and password")
	}
	if tls := readClientTLS(m.Get("tls")); tls != nil {
		r.TLS = *tls
		if isWeb && u.Scheme != "https" {
			m.Get("tls").Errorf("is for an https url")
		}
	}
	return r
}

// readSchemaParts reads produce.schema.
func readSchemaParts(n yamlfile.Node) (required []record.Part) {
	m := refuseBlank(n).Mapping()
	defer m.Close()
	for _, part := range []record.Part{record.Key, record.Value} {
		if m.Get(part.String()).OneOf("optional", "required") == "required" {
			required = append(required, part)
		}
	}
	return required
}

// readCompatibility reads a policy's subjects.
func readCompatibility(n yamlfile.Node) (levels []string) {
	m := n.Mapping()
	defer m.Close()
	for _, item := range nonEmptyItems(m.Get("compatibility")) {
		levels = append(levels, item.OneOf("backward", "backward_transitive", "forward", "forward_transitive", "full", "full_transitive", "none"))
	}
	return levels
}

// checkRegistries records a mistake for a namespace whose rules need a registry that its cluster lacks, and for
// namespaces of different clusters that would meet in one registry.
func (l *loader) checkRegistries() {
	byURL := map[string][]*snapshot.Namespace{}
	for _, name := range sortedNames(l.namespaces) {
		ns := l.namespaces[name]
		needsOne := slices.ContainsFunc(ns.Rules.Policies, func(p *rule.Policy) bool {
			return len(p.Compatibility) > 0 || p.Produce != nil && len(p.Produce.Schemas) > 0
		})
		switch {
		case ns.Cluster == nil || !ns.hasMappers:
		case ns.Cluster.Registry != nil:
			byURL[ns.Cluster.Registry.URL] = append(byURL[ns.Cluster.Registry.URL], ns.Namespace)
		case needsOne:
			ns.key.Errorf("has a policy with produce.schema or subjects, which needs clusters.%s.schema_registry", ns.Cluster.Name)
		}
	}
	for _, sharing := range byURL {
		if !slices.ContainsFunc(sharing, func(ns *snapshot.Namespace) bool { return ns.Cluster != sharing[0].Cluster }) {
			continue
		}
		if err := snapshot.Overlap(sharing); err != nil {
			l.namespaces[sharing[0].Name].key.Errorf("several clusters have one schema registry, so their namespaces must differ: %v", splitJoined(err)[0])
		}
	}
}
