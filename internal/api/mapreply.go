package api

import (
	"errors"
	"reflect"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/kmsgfields"
	"github.com/topicwarden/topicwarden/naming"
)

// mapReply turns a reply's names into logical ones and its addresses into the gateway's, and drops each entry that
// is not the namespace's. It never looks at the request: a reply can hold more than was asked for.
func (x *exchange) mapReply(n *node, reply reflect.Value) error {
	if err := x.checkCluster(reply.Addr().Interface().(kmsg.Response)); err != nil {
		return event.Fail(event.ConfigChanged, err)
	}
	x.idLookupFailure = nil
	x.resolveIDs(n, reply)
	if x.idLookupFailure != nil {
		return event.Fail(event.LookupFailed, errors.New("the reply holds topic ids whose owner could not be looked up"))
	}
	visible := x.mapReplyStruct(n, reply)
	if !visible {
		return BadReply(int16(x.row.key), x.version, errors.New("it is about another namespace"))
	}
	return nil
}

// checkCluster fails if a reply names another cluster than the one that the brokers' ports lead to. A client that
// was told that id would take its records to be there.
func (x *exchange) checkCluster(reply kmsg.Response) error {
	switch reply := reply.(type) {
	case *kmsg.MetadataResponse:
		return x.ns.cluster.LearnBrokers(reply)
	case *kmsg.DescribeClusterResponse:
		return x.ns.cluster.CheckID(reply.ClusterID)
	default:
		return nil
	}
}

// mapReplyStruct maps the fields of one structure, and reports whether the namespace may see it.
func (x *exchange) mapReplyStruct(n *node, v reflect.Value) bool {
	n.dropUnknownTags(v)
	for _, c := range n.children {
		field := v.Field(c.Index)
		if field.Kind() == reflect.Slice {
			x.mapReplyList(c, field, v)
			continue
		}
		visible := x.mapReplyValue(c, field, v)
		if !visible && c.node == nil {
			return false
		}
		if !visible { // an optional part, such as a cursor
			field.SetZero()
		}
	}
	if n.operations != nil {
		x.narrowOperations(n, v)
	}
	return true
}

// mapReplyList maps the items of a list, and drops those that are not the namespace's.
func (x *exchange) mapReplyList(c child, list, parent reflect.Value) {
	kept := 0
	for i := range list.Len() {
		item := list.Index(i)
		hiddenBefore := x.topicHidden
		visible := x.mapReplyValue(c, item, parent)
		if x.topicHidden && !hiddenBefore && subscribesByRegex(item) {
			x.topicHidden = false
		}
		if x.topicHidden && x.row.needs.everyTopic && c.Name == "Groups" {
			x.refuseDescribedGroup(c, item)
		}
		if visible {
			if kept != i {
				list.Index(kept).Set(item)
			}
			kept++
		}
	}
	list.SetLen(kept)
}

// subscribesByRegex reports whether an item is a group's member with a regex. The broker assigns it topics that it may
// not describe and never hears of, and those must not keep it from describing its own group.
func subscribesByRegex(item reflect.Value) bool {
	member, isMember := item.Addr().Interface().(*kmsg.ConsumerGroupDescribeResponseGroupMember)
	return isMember && member.SubscribedTopicRegex != nil && *member.SubscribedTopicRegex != ""
}

// refuseDescribedGroup replaces the description of a group that uses a topic which the client may not describe.
func (x *exchange) refuseDescribedGroup(list child, group reflect.Value) {
	answer := kmsgfields.New(group.Type())
	x.row.mirror(group, answer, list.Struct, event.Refuse(kerr.TopicAuthorizationFailed, "the group uses topics that this principal may not describe"))
	group.Set(answer)
	x.topicHidden = false
}

// mapReplyValue maps one field, or one item of a list, and reports whether the namespace may see it. Parent is the
// structure that holds it.
func (x *exchange) mapReplyValue(c child, v, parent reflect.Value) bool {
	value := reflect.Indirect(v)
	switch {
	case !value.IsValid():
		return true
	case c.node != nil:
		return x.mapReplyStruct(c.node, value)
	case c.role == topicID:
		return !x.ns.isForeign(idOf(value)) && (c.unchecked || x.mayShowID(idOf(value)))
	case c.role == brokerHost:
		return x.mapBrokerAddress(parent)
	}
	logical, ok := x.logicalText(c.role, value.String(), parent)
	if ok && logical != value.String() {
		setText(v, logical)
	}
	return ok && (c.unchecked || x.mayShowText(c.role, logical))
}

// mayShowText reports whether the client may see a logical name of the reply. The names of other roles only answer
// those of the request, which were checked.
func (x *exchange) mayShowText(role role, logical string) bool {
	if role != topicName && role != groupID && role != transactionalID || logical == "" {
		return true
	}
	shown := x.mayShow(role.resourceType(), logical)
	x.topicHidden = x.topicHidden || !shown && role == topicName
	return shown
}

func (x *exchange) mayShowID(id [16]byte) bool {
	if !x.rights.Enforced() {
		return true
	}
	t := x.ns.topicByID(id)
	return t == nil || x.mayShow(access.Topic, t.logical)
}

// logicalText maps a string of a reply as its role says. It returns false for another namespace's name.
func (x *exchange) logicalText(role role, text string, parent reflect.Value) (string, bool) {
	switch role {
	case topicName:
		if text == "" && hasID(parent) { // an error for a topic that was asked for by id
			return "", !x.ns.isForeign(idOf(parent.FieldByName("TopicID")))
		}
		return x.logicalName(naming.Topic, text)
	case groupID:
		return x.logicalName(naming.Group, text)
	case transactionalID:
		return x.logicalName(naming.TransactionalID, text)
	case coordinatorKey:
		if x.coordinatorType == transactionCoordinator {
			return x.logicalName(naming.TransactionalID, text)
		}
		return x.logicalName(naming.Group, text)
	case resourceName:
		return x.logicalResource(resourceType(parent), text)
	case topicRegex:
		return x.ns.config.Topics.LogicalRegex(text), true
	case errorText:
		return x.logicalErrorText(text), true
	default:
		return text, true
	}
}

func (x *exchange) logicalResource(kind kmsg.ConfigResourceType, name string) (string, bool) {
	switch kind {
	case kmsg.ConfigResourceTypeTopic:
		return x.logicalName(naming.Topic, name)
	case kmsg.ConfigResourceTypeGroupConfig:
		return x.logicalName(naming.Group, name)
	default:
		return name, x.mayUseClusterResource(kind)
	}
}

// logicalName maps a name back, and remembers the pair for an error text that may follow.
func (x *exchange) logicalName(kind naming.Kind, physical string) (string, bool) {
	logical, ok := x.ns.config.Mapper(kind).Logical(physical)
	if ok {
		x.lastMapped[kind] = namePair{logical, physical}
	}
	return logical, ok
}

// mapBrokerAddress replaces a broker's address. A broker that has none on this listener is left out of a list of brokers,
// and is a coordinator that is not available.
func (x *exchange) mapBrokerAddress(broker reflect.Value) bool {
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
