package api

import (
	"errors"
	"reflect"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/naming"
)

// mapReply turns a reply's names into logical ones and its addresses into the gateway's, and drops each entry that
// is not the namespace's. It never looks at the request: a reply can hold more than was asked for.
func (x *exchange) mapReply(n *node, reply reflect.Value) error {
	x.unresolved = nil
	if x.resolveIDs(n, reply); x.unresolved != nil {
		return event.Fail(event.LookupFailed, errors.New("the reply holds topic ids whose owner could not be looked up"))
	}
	if !x.structOut(n, reply) {
		return BadReply(int16(x.row.key), x.version, errors.New("it is about another namespace"))
	}
	return nil
}

// structOut reports whether the structure may be shown.
func (x *exchange) structOut(n *node, v reflect.Value) bool {
	n.dropUnknownTags(v)
	for _, c := range n.children {
		field := v.Field(c.Index)
		switch {
		case field.Kind() == reflect.Slice:
			x.listOut(c, field, v)
		case x.valueOut(c, field, v):
		case c.node != nil:
			field.SetZero()
		default:
			return false
		}
	}
	return true
}

func (x *exchange) listOut(c child, list, parent reflect.Value) {
	kept := 0
	for i := range list.Len() {
		if item := list.Index(i); x.valueOut(c, item, parent) {
			if kept != i {
				list.Index(kept).Set(item)
			}
			kept++
		}
	}
	list.SetLen(kept)
}

func (x *exchange) valueOut(c child, v, parent reflect.Value) bool {
	value := reflect.Indirect(v)
	switch {
	case !value.IsValid():
		return true
	case c.node != nil:
		return x.structOut(c.node, value)
	case c.role == topicID:
		return !x.ns.foreign(idOf(value))
	case c.role == brokerHost:
		return x.brokerOut(parent)
	}
	logical, ok := x.textOut(c.role, value.String(), parent)
	if ok && logical != value.String() {
		setText(v, logical)
	}
	return ok
}

func (x *exchange) textOut(role role, text string, parent reflect.Value) (string, bool) {
	switch role {
	case topicName:
		if text == "" && hasID(parent) { // an error for a topic that was asked for by id
			return "", !x.ns.foreign(idOf(parent.FieldByName("TopicID")))
		}
		return x.nameOut(naming.Topic, text)
	case groupID:
		return x.nameOut(naming.Group, text)
	case transactionalID:
		return x.nameOut(naming.TransactionalID, text)
	case coordinatorKey:
		if x.coordinatorType == transactionCoordinator {
			return x.nameOut(naming.TransactionalID, text)
		}
		return x.nameOut(naming.Group, text)
	case resourceName:
		return x.resourceOut(resourceType(parent), text)
	case topicRegex:
		return x.ns.config.Topics.LogicalRegex(text), true
	case errorText:
		return x.errorTextOut(text), true
	default:
		return text, true
	}
}

func (x *exchange) resourceOut(kind kmsg.ConfigResourceType, name string) (string, bool) {
	switch kind {
	case kmsg.ConfigResourceTypeTopic:
		return x.nameOut(naming.Topic, name)
	case kmsg.ConfigResourceTypeGroupConfig:
		return x.nameOut(naming.Group, name)
	default:
		return name, x.mayUseClusterResource(kind)
	}
}

func (x *exchange) nameOut(kind naming.Kind, physical string) (string, bool) {
	logical, ok := x.ns.config.Mapper(kind).Logical(physical)
	if ok {
		x.last[kind] = namePair{logical, physical}
	}
	return logical, ok
}

// brokerOut replaces a broker's address. A broker that has none on this listener is left out of a list of brokers,
// and is a coordinator that is not available.
func (x *exchange) brokerOut(broker reflect.Value) bool {
	node, host, port := broker.FieldByName("NodeID"), broker.FieldByName("Host"), broker.FieldByName("Port")
	if node.Int() < 0 || host.String() == "" { // the placeholder of a failed look-up
		host.SetString("")
		return true
	}
	x.ns.cluster.LearnBroker(int32(node.Int()), host.String(), int32(port.Int()))
	ourHost, ourPort, ok := x.conn.Advertise(int32(node.Int()))
	if !ok {
		code := broker.FieldByName("ErrorCode")
		if !code.IsValid() {
			return false
		}
		code.SetInt(int64(kerr.CoordinatorNotAvailable.Code))
		node.SetInt(-1)
		ourHost, ourPort = "", -1
	}
	host.SetString(ourHost)
	port.SetInt(int64(ourPort))
	return true
}
