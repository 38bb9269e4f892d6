package api

import (
	"reflect"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/naming"
)

// mapRequest turns a request's names into physical ones and takes out the items that are refused. It returns a
// refusal for the whole request.
func (x *exchange) mapRequest(n *node, request reflect.Value) *refusal {
	x.resolveIDs(n, request)
	return x.structIn(n, request, "")
}

func (x *exchange) structIn(n *node, v reflect.Value, path string) *refusal {
	n.dropUnknownTags(v)
	for _, c := range n.children {
		var r *refusal
		if field := v.Field(c.Index); field.Kind() == reflect.Slice {
			r = x.listIn(c, field, v, path+c.Name)
		} else {
			r = x.valueIn(c, field, v, path+c.Name)
		}
		if r != nil {
			return r
		}
	}
	return nil
}

// listIn never turns an empty list into a null one, which often means "all" or "unchanged".
func (x *exchange) listIn(c child, list, parent reflect.Value, path string) *refusal {
	kept := 0
	for i := 0; i < list.Len() && !x.tooManyRefused(); i++ {
		item := list.Index(i)
		r := x.valueIn(c, item, parent, path)
		switch {
		case r == nil:
			list.Index(kept).Set(item)
			kept++
		case r.whole || x.row.indivisible:
			return r
		case x.row.answerList(x.row.layouts[x.version]().reply.Struct, path) != nil:
			saved := reflect.New(item.Type()).Elem()
			saved.Set(item)
			x.setAside(refusedItem{path, x.last[naming.Group].logical, saved, r})
			x.emptied = x.emptied || path == c.Name && kept == 0 && i == list.Len()-1
		}
	}
	list.SetLen(kept)
	return nil
}

func (x *exchange) valueIn(c child, v, parent reflect.Value, path string) *refusal {
	value := reflect.Indirect(v)
	switch {
	case !value.IsValid():
		return nil // null stays null
	case c.node != nil:
		return x.structIn(c.node, value, path+".")
	case c.role == topicID:
		return x.idIn(idOf(value), parent)
	}
	physical, r := x.textIn(c.role, value.String(), parent)
	if r == nil {
		setText(v, physical)
	}
	return r
}

// idIn checks a topic id. Where an item may have a name instead, a zero id means that it does.
func (x *exchange) idIn(id [16]byte, item reflect.Value) *refusal {
	if id == [16]byte{} && x.namesOrIDs() || x.ns.config.Topics.Whole() {
		return nil
	}
	t, r := x.topicByID(id)
	if r != nil {
		return r
	}
	return x.mayChange(t)
}

func (x *exchange) namesOrIDs() bool {
	return x.row.key == kmsg.Metadata || x.row.key == kmsg.DeleteTopics
}

func (x *exchange) textIn(role role, text string, parent reflect.Value) (string, *refusal) {
	switch role {
	case topicName:
		if text == "" && x.namesOrIDs() && hasID(parent) {
			return "", nil
		}
		return x.topicIn(text)
	case groupID:
		return x.groupIn(text)
	case transactionalID:
		return x.transactorIn(text)
	case coordinatorKey:
		if x.coordinatorType == transactionCoordinator {
			return x.transactorIn(text)
		}
		return x.groupIn(text)
	case resourceName:
		return x.resourceIn(resourceType(parent), text)
	case topicRegex:
		if text == "" { // it removes the regex
			return "", nil
		}
		return x.regexIn(text)
	default:
		return text, nil
	}
}

func (x *exchange) resourceIn(kind kmsg.ConfigResourceType, name string) (string, *refusal) {
	switch {
	case kind == kmsg.ConfigResourceTypeTopic:
		return x.topicIn(name)
	case kind == kmsg.ConfigResourceTypeGroupConfig:
		return x.groupIn(name)
	case x.mayUseClusterResource(kind):
		return name, nil
	}
	return "", x.outOfScope(refuse(kerr.ClusterAuthorizationFailed, "this namespace has only its topics' and groups' configs"))
}

// mayUseClusterResource lets anyone describe a broker, since describeConfigs keeps only what is harmless.
func (x *exchange) mayUseClusterResource(kind kmsg.ConfigResourceType) bool {
	return x.ns.whole || kind == kmsg.ConfigResourceTypeBroker && x.row.key == kmsg.DescribeConfigs
}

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

// dropUnknownTags keeps out what nobody has reviewed: Kafka has added broker addresses as tagged fields before.
func (n *node) dropUnknownTags(v reflect.Value) {
	if n.Tags >= 0 {
		v.Field(n.Tags).SetZero()
	}
}
