package api

import (
	"reflect"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/naming"
)

// mapRequest turns a request's names into physical ones and takes out the items that are refused. It returns a
// refusal for the whole request.
func (x *exchange) mapRequest(n *node, request reflect.Value) *event.Refusal {
	x.resolveIDs(n, request)
	return x.mapRequestStruct(n, request, "")
}

// mapRequestStruct maps the fields of one structure. Path leads to it from the request, and ends in a dot unless it is
// empty.
func (x *exchange) mapRequestStruct(n *node, v reflect.Value, path string) *event.Refusal {
	n.dropUnknownTags(v)
	for _, c := range n.children {
		var r *event.Refusal
		if field := v.Field(c.Index); field.Kind() == reflect.Slice {
			r = x.mapRequestList(c, field, v, path+c.Name)
		} else {
			r = x.mapRequestValue(c, field, v, path+c.Name)
		}
		if r != nil {
			return r
		}
	}
	return nil
}

// mapRequestList maps the items of a list, and removes those that are refused. It never turns an empty list into a null
// one, which often means "all" or "unchanged".
func (x *exchange) mapRequestList(c child, list, parent reflect.Value, path string) *event.Refusal {
	kept := 0
	for i := 0; i < list.Len() && !x.tooManyRefused(); i++ {
		item := list.Index(i)
		r := x.mapRequestValue(c, item, parent, path)
		switch {
		case r == nil:
			list.Index(kept).Set(item)
			kept++
		case r.WholeRequest || x.row.allOrNothing:
			return r
		case x.row.replyList(x.row.layouts[x.version]().reply.Struct, path) != nil:
			saved := reflect.New(item.Type()).Elem()
			saved.Set(item)
			x.addRefused(refusedItem{path, x.lastMapped[naming.Group].logical, saved, r})
			x.nothingLeft = x.nothingLeft || path == c.Name && kept == 0 && i == list.Len()-1
		}
	}
	list.SetLen(kept)
	return nil
}

// mapRequestValue maps one field, or one item of a list. Parent is the structure that holds it.
func (x *exchange) mapRequestValue(c child, v, parent reflect.Value, path string) *event.Refusal {
	value := reflect.Indirect(v)
	switch {
	case !value.IsValid():
		return nil // null stays null
	case c.node != nil:
		return x.mapRequestStruct(c.node, value, path+".")
	case c.role == topicID:
		return x.checkTopicID(idOf(value), c.unchecked)
	}
	physical, r := x.physicalText(c, value.String(), parent)
	if r == nil {
		setText(v, physical)
	}
	return r
}

// checkTopicID checks a topic id. Where an item may have a name instead, a zero id means that it does.
func (x *exchange) checkTopicID(id [16]byte, unchecked bool) *event.Refusal {
	isAudited := x.readsUncommitted && x.ns.topicByID(id) != nil
	if id == [16]byte{} && x.takesNameOrID() || x.ns.hasEveryTopic() && !isAudited {
		return nil
	}
	find := x.topicByID
	if unchecked {
		find = x.anyTopicByID
	}
	t, r := find(id)
	if r != nil {
		return r
	}
	return x.refuseReadOnly(t)
}

// takesNameOrID reports whether an item of this API may give a topic either way in the same version.
func (x *exchange) takesNameOrID() bool {
	return x.row.key == kmsg.Metadata || x.row.key == kmsg.DeleteTopics
}

// physicalText maps a string of a request as its role says.
func (x *exchange) physicalText(c child, text string, parent reflect.Value) (string, *event.Refusal) {
	switch c.role {
	case topicName:
		if text == "" && x.takesNameOrID() && hasID(parent) {
			return "", nil
		}
		return x.physicalTopic(text, c.unchecked)
	case groupID:
		return x.physicalGroup(text)
	case transactionalID:
		return x.physicalTransactionalID(text)
	case coordinatorKey:
		if x.coordinatorType == transactionCoordinator {
			return x.physicalTransactionalID(text)
		}
		return x.physicalGroup(text)
	case resourceName:
		return x.physicalResource(resourceType(parent), text)
	case topicRegex:
		if text == "" { // it removes the regex
			return "", nil
		}
		return x.physicalRegex(text)
	default:
		return text, nil
	}
}

// physicalResource maps the name of a config resource.
func (x *exchange) physicalResource(kind kmsg.ConfigResourceType, name string) (string, *event.Refusal) {
	switch {
	case kind == kmsg.ConfigResourceTypeTopic:
		return x.physicalTopic(name, false)
	case kind == kmsg.ConfigResourceTypeGroupConfig:
		return x.physicalGroup(name)
	case x.mayUseClusterResource(kind) && x.row.key == kmsg.DescribeConfigs:
		return name, x.permit(onCluster(access.DescribeConfigs))
	case x.mayUseClusterResource(kind):
		return name, x.permitAdministration()
	}
	return "", x.reportOutOfScope(event.Refuse(kerr.ClusterAuthorizationFailed, "this namespace has only its topics' and groups' configs"))
}

// mayUseClusterResource lets anyone describe a broker, since describeConfigs keeps only what is harmless.
func (x *exchange) mayUseClusterResource(kind kmsg.ConfigResourceType) bool {
	return x.ns.seesCluster || kind == kmsg.ConfigResourceTypeBroker && x.row.key == kmsg.DescribeConfigs
}

// resourceType reads the type that stands beside a config resource's name.
func resourceType(item reflect.Value) kmsg.ConfigResourceType {
	kind := item.FieldByName("ResourceType")
	if !kind.IsValid() {
		kind = item.FieldByName("Type")
	}
	return kmsg.ConfigResourceType(kind.Int())
}

func idOf(v reflect.Value) [16]byte { return [16]byte(v.Bytes()) }

func hasID(item reflect.Value) bool {
	id := item.FieldByName("TopicID")
	return id.IsValid() && !id.IsZero()
}

// dropUnknownTags removes the tagged fields that kmsg does not know. Nobody has reviewed them, and Kafka has added
// broker addresses as tagged fields before.
func (n *node) dropUnknownTags(v reflect.Value) {
	if n.Tags >= 0 {
		v.Field(n.Tags).SetZero()
	}
}
