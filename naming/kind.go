// Package naming turns the logical names that clients use into the physical names that a broker stores, and back.
//
// A [Mapper] holds one namespace's names of one [Kind]. Mapping is pure and reversible: it needs no state and no
// I/O, and a name that maps one way maps back to itself.
package naming

import "fmt"

// Kind says whether a name is that of a topic, a group or a transactional producer.
type Kind uint8

// The kinds of name. Kafka requires each name to be unique among those of its kind in a cluster.
const (
	Topic Kind = iota
	Group
	TransactionalID
)

// String is the kind as settings, logs and metrics spell it.
func (k Kind) String() string {
	switch k {
	case Topic:
		return "topic"
	case Group:
		return "group"
	case TransactionalID:
		return "transactional_id"
	}
	return fmt.Sprintf("Kind(%d)", uint8(k))
}

// noun is the kind as a sentence spells it.
func (k Kind) noun() string {
	switch k {
	case Group:
		return "group id"
	case TransactionalID:
		return "transactional id"
	default:
		return "topic name"
	}
}

// placeholder stands for the logical name in a pattern.
func (k Kind) placeholder() string {
	if k == TransactionalID {
		return "{transactional.id}"
	}
	return "{" + k.String() + "}"
}
