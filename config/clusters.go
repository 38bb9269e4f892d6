package config

import (
	"net"
	"strings"

	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/yamlfile"
)

// cluster is a cluster that is being loaded, with the patterns that its namespaces inherit.
type cluster struct {
	*snapshot.Cluster
	patterns   patterns
	namespaces []*namespace
}

func (l *loader) readClusters(n yamlfile.Node) {
	for _, entry := range n.Entries() {
		m := entry.Value.Required().Mapping()
		l.clusters[entry.Name] = &cluster{
			Cluster: &snapshot.Cluster{
				Name:      entry.Name,
				Bootstrap: readBootstrap(m.Get("bootstrap")),
				Upstream:  readUpstream(m, snapshot.Upstream{}),
				Store:     readStore(m.Get("store")),
				Registry:  readRegistry(m.Get("schema_registry")),
			},
			patterns: readPatterns(m.Get("patterns")),
		}
		readClientProperties(refuseBlank(m.Get("client_properties")), l.clusters[entry.Name].Cluster)
		if m.IsMapping() && !m.Get("bootstrap").Present() && !m.Get("client_properties").Present() {
			m.Get("bootstrap").Errorf("is required, or else client_properties")
		}
		m.Close()
	}
	if n.IsMapping() && len(l.clusters) == 0 {
		n.Errorf("needs a cluster")
	}
	for _, name := range sortedNames(l.clusters) {
		l.out.Clusters = append(l.out.Clusters, l.clusters[name].Cluster)
	}
}

// readBootstrap reads a list of host:port addresses, of which one item may hold several with commas between.
func readBootstrap(n yamlfile.Node) []string {
	var addresses []string
	for _, item := range nonEmptyItems(n) {
		addresses = append(addresses, parseBootstrap(item, item.Word())...)
	}
	return addresses
}

// parseBootstrap splits the text of item into addresses.
func parseBootstrap(item yamlfile.Node, text string) (addresses []string) {
	if text != "" && strings.Trim(text, ", ") == "" {
		item.Errorf("has no address")
	}
	for address := range strings.SplitSeq(text, ",") {
		address = strings.TrimSpace(address)
		if address == "" {
			continue
		}
		host, port, err := net.SplitHostPort(address)
		_, isPort := parsePort(port)
		switch {
		case strings.Contains(address, "@"):
			item.Errorf("takes host:port only; a login goes under sasl")
		case strings.Contains(address, "://"):
			item.Errorf("%s must be host:port, with no scheme before it", item.Quoted())
		case err != nil || !isHost(host) || !isPort:
			item.Errorf("%s must be host:port, such as kafka-1:9092, or several with commas between", item.Quoted())
		default:
			addresses = append(addresses, address)
		}
	}
	return addresses
}

// chooseCluster returns the cluster that a value names, or the only one.
func (l *loader) chooseCluster(n yamlfile.Node) *cluster {
	if n.Present() {
		return lookUp(n, "cluster", l.clusters)
	}
	if len(l.clusters) > 1 {
		n.Errorf("is required where there are several clusters; %s", yamlfile.Suggest("", sortedNames(l.clusters)))
	}
	return onlyValue(l.clusters)
}
