// Package access decides who may do what in a namespace, as Kafka's StandardAuthorizer does in a cluster. It takes
// grants from the config and ACLs from the store, works on logical names, and does no I/O.
package access

import (
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// Operation is one of Kafka's operations.
type Operation = kmsg.ACLOperation

// The operations.
const (
	Read            = kmsg.ACLOperationRead
	Write           = kmsg.ACLOperationWrite
	Create          = kmsg.ACLOperationCreate
	Delete          = kmsg.ACLOperationDelete
	Alter           = kmsg.ACLOperationAlter
	Describe        = kmsg.ACLOperationDescribe
	ClusterAction   = kmsg.ACLOperationClusterAction
	DescribeConfigs = kmsg.ACLOperationDescribeConfigs
	AlterConfigs    = kmsg.ACLOperationAlterConfigs
	IdempotentWrite = kmsg.ACLOperationIdempotentWrite
	All             = kmsg.ACLOperationAll
)

// ResourceType is the kind of thing that an operation is done on.
type ResourceType = kmsg.ACLResourceType

// The types of resource that a namespace has. The namespace itself is the cluster.
const (
	Topic           = kmsg.ACLResourceTypeTopic
	Group           = kmsg.ACLResourceTypeGroup
	TransactionalID = kmsg.ACLResourceTypeTransactionalId
	Cluster         = kmsg.ACLResourceTypeCluster
	// Subject is a schema registry's subject that belongs to no topic. Kafka has no such type, so only grants cover it.
	Subject ResourceType = 100
)

// ClusterName is the name of the one resource of type Cluster.
const ClusterName = "kafka-cluster"

// Operations is a set of operations, with the bits of Kafka's authorized-operations fields.
type Operations uint32

// Of returns the set of some operations. All stands for every one.
func Of(operations ...Operation) (set Operations) {
	for _, operation := range operations {
		if operation == All {
			return ^Operations(1<<Read - 1)
		}
		set |= 1 << operation
	}
	return set
}

// Has reports whether the set holds an operation.
func (set Operations) Has(operation Operation) bool { return set&(1<<operation) != 0 }

// withImplied adds the operations that come with being allowed those of the set. A denial implies nothing.
func (set Operations) withImplied() Operations {
	if set&Of(Read, Write, Delete, Alter) != 0 {
		set |= Of(Describe)
	}
	if set.Has(AlterConfigs) {
		set |= Of(DescribeConfigs)
	}
	return set
}

// Word spells an operation or a type of resource as settings and metrics do, such as describe_configs.
func Word(value fmt.Stringer) string {
	if value == Subject {
		return "subject"
	}
	return strings.ToLower(value.String())
}
