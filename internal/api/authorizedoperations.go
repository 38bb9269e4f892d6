package api

import (
	"reflect"

	"github.com/topicwarden/topicwarden/internal/access"
)

// operationsNotAsked is in a field of authorized operations that the request did not ask for.
const operationsNotAsked = -1 << 31

// narrowOperations corrects a structure's field of authorized operations, in which the broker tells those of the
// upstream login. The structure's name has been mapped.
func (x *exchange) narrowOperations(n *node, v reflect.Value) {
	field := v.Field(n.operations.Index)
	if !x.rights.Enforced() || field.Int() == operationsNotAsked {
		return
	}
	for _, c := range n.children {
		if name := reflect.Indirect(v.Field(c.Index)); name.Kind() == reflect.String && (c.role == topicName || c.role == groupID) {
			field.SetInt(field.Int() & int64(x.rights.On(c.role.resourceType(), name.String())))
			return
		}
	}
	// The cluster here is the namespace, whose ACL calls need no right of the upstream login.
	allowed := x.rights.On(access.Cluster, access.ClusterName) & access.Of(access.Create, access.Alter, access.Describe,
		access.ClusterAction, access.DescribeConfigs, access.AlterConfigs, access.IdempotentWrite)
	if !allowed.Has(access.Describe) {
		allowed = 0
	}
	field.SetInt(int64(allowed))
}
