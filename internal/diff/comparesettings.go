package diff

import (
	"fmt"
	"reflect"

	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// compareNamespaceSettings compares the fields of a namespace that have no comparison of their own.
func (c *Comparison) compareNamespaceSettings(was, now *snapshot.Namespace) {
	of := func(ns *snapshot.Namespace, dir string) settings {
		s := settingsOf(ns, dir, "Name", "Cluster", "Topics", "Groups", "TransactionalIDs", "Scope", "Judge", "Rules", "JudgesConfigs",
			"EnforcesConfigs", "JudgesIDs", "ListsTopics", "Principals", "Upstream", "Access", "Shares", "Borrows", "Blocked")
		s.addFields("", reflect.ValueOf(ns.Rules), []string{"Name", "Tenant", "Instance", "Environment", "Policies", "Exempt", "PlansChecked"})
		return s
	}
	for _, e := range edits(of(was, c.Old.Dir), of(now, c.New.Dir)) {
		switch {
		case e.key == "fence":
			c.Add(now.Fence > was.Fence, Permissions, now.Name, "fence changes from %s to %s", was.Fence, now.Fence)
		case e.under("topics", "partitions", "connections", "produce_rate", "fetch_rate", "shared"):
			c.Add(e.now == "", Quotas, now.Name, "quotas.%s", e)
		default:
			c.Add(e.now == "", Settings, now.Name, "%s", e)
		}
	}
	before, after := settingsOf(was.Upstream, c.Old.Dir), settingsOf(now.Upstream, c.New.Dir)
	for _, e := range edits(before, after) {
		c.Add(harmless, Settings, now.Name, "on the way to the brokers, %s", e)
	}
	if identity(was.Upstream, before) != identity(now.Upstream, after) {
		c.Add(breaking, Permissions, now.Name, "its connections will close, and the brokers will see another login, with that one's ACLs")
	}
}

// identity says who the brokers take the gateway to be.
func identity(u snapshot.Upstream, s settings) string {
	who := fmt.Sprint(u.TLS != nil, s["tls.cert"])
	if u.SASL != nil {
		who += fmt.Sprint(u.SASL.Mechanism, u.SASL.Username, u.SASL.AWS, s["sasl.oauth.token_file"], u.SASL.OAuth.TokenURL, u.SASL.OAuth.ClientID, u.SASL.OAuth.Scope, u.SASL.OAuth.Extensions)
	}
	return who
}

// compareGateway compares the settings that belong to no namespace or listener.
func (c *Comparison) compareGateway() {
	of := func(s *snapshot.Snapshot) settings {
		all := settingsOf(s, s.Dir, "Clusters", "Namespaces", "Listeners", "Warnings", "Baselines", "Dir", "Files", "Hash", "HighestFence")
		for _, cluster := range s.Clusters {
			for key, value := range settingsOf(cluster, s.Dir, "Name", "Upstream") {
				all["clusters."+cluster.Name+"."+key] = value
			}
		}
		return all
	}
	for _, e := range edits(of(c.Old), of(c.New)) {
		c.Add(harmless, Settings, "", "%s", e)
	}
}
