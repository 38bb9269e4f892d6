package acl

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// GatewayPrincipal returns who the brokers take the gateway's own client for, or "" if the config does not show it.
func GatewayPrincipal(c *snapshot.Cluster) string {
	switch login := c.Upstream; {
	case login.SASL != nil && login.SASL.Username != "":
		return "User:" + login.SASL.Username
	case login.SASL == nil && (login.TLS == nil || login.TLS.Cert == ""):
		return "User:" + access.Anonymous
	}
	return ""
}

// ProtectStore returns the ACLs that let the gateway use a cluster's store, and that keep other principals from it.
// Those are Denies, since the principal of a namespace that maps nothing is commonly allowed every topic.
func ProtectStore(c *snapshot.Cluster, gateway string, others []string) ([]Binding, error) {
	var bindings []Binding
	add := func(principal string, permission kmsg.ACLPermissionType, operations ...access.Operation) {
		for _, operation := range operations {
			bindings = append(bindings, Binding{principal, permission, operation, access.Topic, kmsg.ACLResourcePatternTypePrefixed, c.Store + "."})
		}
	}
	for _, principal := range others {
		if err := checkPrincipal(principal); err != nil {
			return nil, err
		}
		// A Deny for either of these would lock the gateway out too.
		if principal != gateway && principal != "User:*" {
			add(principal, kmsg.ACLPermissionTypeDeny, access.All)
		}
	}
	add(gateway, kmsg.ACLPermissionTypeAllow, access.Create, access.Describe, access.DescribeConfigs, access.Read, access.Write)
	return bindings, checkPrincipal(gateway)
}
