package api

import (
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/wire"
	"github.com/topicwarden/topicwarden/naming"
)

// askBroker sends a request on the client's behalf. If the reply lists the whole cluster, other namespaces' entries are
// left out before it is decoded. That only saves work: mapReply still decides what the client sees.
func (x *exchange) askBroker(request kmsg.Request) (kmsg.Response, error) {
	config := x.ns.config
	switch request := request.(type) {
	case *kmsg.MetadataRequest:
		if request.Topics == nil {
			return x.list(request, ownedBy(config.Topics))
		}
	case *kmsg.ListGroupsRequest:
		return x.list(request, ownedBy(config.Groups))
	case *kmsg.ListTransactionsRequest:
		return x.list(request, ownedBy(config.TransactionalIDs))
	case *kmsg.ListConfigResourcesRequest:
		return x.list(request, x.mayOwnResource)
	}
	return x.conn.Call(request)
}

// list shares listings unless the namespace sees the whole cluster, in which case decoding is most of the cost.
func (x *exchange) list(request kmsg.Request, keep wire.Keep) (kmsg.Response, error) {
	return x.conn.List(request, keep, !x.ns.seesCluster)
}

// ownedBy keeps the entries that names maps. It runs for every name in the cluster, so it tries the prefix first.
func ownedBy(names *naming.Mapper) wire.Keep {
	prefix, _ := names.Affixes()
	if names.HasAliases() {
		prefix = "" // an alias's target may be any name
	}
	return func(physical string, _ kmsg.ConfigResourceType) bool {
		if !strings.HasPrefix(physical, prefix) {
			return false
		}
		_, ours := names.Logical(physical)
		return ours
	}
}

// mayOwnResource is false for another namespace's topic or group.
func (x *exchange) mayOwnResource(physical string, kind kmsg.ConfigResourceType) bool {
	ours := true
	switch kind {
	case kmsg.ConfigResourceTypeTopic:
		_, ours = x.ns.config.Topics.Logical(physical)
	case kmsg.ConfigResourceTypeGroupConfig:
		_, ours = x.ns.config.Groups.Logical(physical)
	default:
	}
	return ours
}
