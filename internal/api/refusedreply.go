package api

import (
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/kmsgfields"
)

// Many replies have no error code of their own, so a refusal must answer every item of the request. Kafka's replies
// mirror their requests, and this file builds them from that likeness.

// refusedItem is an entry that was taken out of a request.
type refusedItem struct {
	list  string // the path of its list, at most one list deep
	group string // the logical id of the group whose list it was in, for a list inside a list
	item  reflect.Value
	*event.Refusal
}

// refuseAll answers every item of the request with r.
func (x *exchange) refuseAll(r *event.Refusal) (kmsg.Response, error) {
	request, err := x.decodeAgain()
	if err != nil {
		return nil, err
	}
	x.refused = nil
	reply := request.ResponseKind()
	layout := x.row.layouts[x.version]().reply.Struct
	x.row.mirror(reflect.ValueOf(request).Elem(), reflect.ValueOf(reply).Elem(), layout, r)
	return reply, nil
}

// mergeRefused adds an answer for each refused item to a reply that has been mapped back.
func (x *exchange) mergeRefused(n *node, reply reflect.Value) {
	groups := map[string]reflect.Value{}
	for _, refused := range x.refused {
		list := x.row.replyList(n.Struct, refused.list)
		parent := reply
		if outer, _, nested := strings.Cut(refused.list, "."); nested {
			if len(groups) == 0 {
				for _, group := range reply.FieldByName(outer).Seq2() {
					groups[group.Field(0).String()] = group
				}
			}
			if parent = groups[refused.group]; !parent.IsValid() {
				continue
			}
		}
		x.row.appendMirror(refused.item, parent, list, refused.Refusal)
	}
	x.refused, x.nothingLeft = nil, false
}

// replyList finds the reply's list that answers a request's list, or nil if none can carry an error.
func (r *row) replyList(reply *kmsgfields.Struct, path string) *kmsgfields.Field {
	var list *kmsgfields.Field
	for name := range strings.SplitSeq(path, ".") {
		if list = reply.Field(cmp.Or(r.replyLists[name], name)); list == nil || list.Struct == nil {
			return nil
		}
		reply = list.Struct
	}
	if !carriesError(reply) {
		return nil
	}
	return list
}

// carriesError reports whether a structure, or one inside it, has an error code.
func carriesError(s *kmsgfields.Struct) bool {
	return slices.ContainsFunc(s.Fields, func(f kmsgfields.Field) bool {
		return f.Name == "ErrorCode" || f.Struct != nil && carriesError(f.Struct)
	})
}

// appendMirror adds the answer for one refused item to a list of the reply.
func (r *row) appendMirror(item, parent reflect.Value, list *kmsgfields.Field, why *event.Refusal) {
	answer := kmsgfields.New(list.Type.Elem())
	r.mirror(item, answer, list.Struct, why)
	answers := parent.Field(list.Index)
	answers.Set(reflect.Append(answers, answer))
}

// mirror fills in the answer to a refused item: its identity, the error, and Kafka's values for "none". The item is a
// structure, a bare name or a bare partition number.
func (r *row) mirror(item, answer reflect.Value, layout *kmsgfields.Struct, why *event.Refusal) {
	for _, f := range layout.Fields {
		to := answer.Field(f.Index)
		switch f.Name {
		case "ErrorCode", "AcknowledgeErrorCode":
			to.SetInt(int64(why.Code))
		case "ErrorMessage":
			if why.Message != "" {
				setText(to, why.Message)
			}
		case "ErrorRecords":
			if why.Record != nil {
				to.Set(reflect.ValueOf([]kmsg.ProduceResponseTopicPartitionErrorRecord{{RelativeOffset: *why.Record, ErrorMessage: &why.Message}}))
			}
		case "BaseOffset", "Offset", "StartOffset", "EndOffset", "HighWatermark", "LowWatermark", "NodeID", "Port":
			to.SetInt(-1)
		case "RecordBatches", "Records":
			to.SetBytes([]byte{}) // librdkafka takes null for a broken reply
		case "Topic", "TopicID", "Partition", "Group", "GroupID", "TransactionalID", "Key", "ResourceType",
			"ResourceName", "Feature", "Entity", "User":
			copyIdentity(item, to, f.Name)
		}
	}
	r.mirrorLists(item, answer, layout, why)
}

// mirrorLists answers the entries of an item's lists. A list that the reply lacks may hold one that it has.
func (r *row) mirrorLists(item, answer reflect.Value, layout *kmsgfields.Struct, why *event.Refusal) {
	if item.Kind() != reflect.Struct {
		return
	}
	for field, items := range item.Fields() {
		if items.Kind() != reflect.Slice || items.Type().Elem().Kind() == reflect.Uint8 {
			continue
		}
		list := r.replyList(layout, field.Name)
		for _, inner := range items.Seq2() {
			if list != nil {
				r.appendMirror(inner, answer, list, why)
			} else {
				r.mirrorLists(inner, answer, layout, why)
			}
		}
	}
}

// copyIdentity copies the field that tells a client which item an answer is for.
func copyIdentity(item, to reflect.Value, name string) {
	from := item
	if item.Kind() == reflect.Struct {
		if name == "User" {
			name = "Name"
		}
		from = item.FieldByName(name)
	}
	if from = reflect.Indirect(from); !from.IsValid() {
		return
	}
	switch {
	case from.Type() == to.Type():
		to.Set(from)
	case from.Kind() == reflect.String && to.Kind() == reflect.Pointer:
		setText(to, from.String())
	case from.Kind() == reflect.Slice && to.Kind() == reflect.Slice: // a quota's entity, whose parts are alike
		for _, part := range from.Seq2() {
			to.Set(reflect.Append(to, part.Convert(to.Type().Elem())))
		}
	}
}

// setText sets a string or a nullable one.
func setText(v reflect.Value, text string) {
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.ValueOf(&text))
	} else {
		v.SetString(text)
	}
}
