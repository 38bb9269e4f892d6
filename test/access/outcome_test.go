//go:build interop

package access

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// outcome is what a reply says about permission: for each entry, by the path of names that leads to it, its error and
// its authorized operations.
type outcome map[string]string

const (
	ok     = "ok"
	closed = "the connection is closed"
	// unsupported marks an ACL or a filter with a value that the gateway does not take in its place.
	unsupported = "unsupported"
	// mayNotCreate is how Kafka tells a Streams member that it has joined, and lacks Create on an internal topic.
	mayNotCreate = "Unauthorized to CREATE"
)

func (s *side) outcomeOf(request kmsg.Request, reply kmsg.Response) outcome {
	o, asked := outcome{}, string(request.AppendTo(nil))
	var visit func(v reflect.Value, path string)
	visit = func(v reflect.Value, path string) {
		value := ok
		for field, f := range v.Fields() {
			switch {
			case strings.HasSuffix(field.Name, "ErrorCode") && f.Int() != 0 && value == ok:
				value = kerr.TypedErrorForCode(int16(f.Int())).Message
			case strings.HasSuffix(field.Name, "AuthorizedOperations") && f.Int() >= 0:
				o[path+" operations"] = fmt.Sprintf("%b", f.Int())
			}
		}
		if o[path] = value; value != ok { // clients read no further
			delete(o, path+" operations")
			return
		}
		for field, f := range v.Fields() {
			if slices.Contains([]string{"Brokers", "Configs", "ActiveProducers", "Status"}, field.Name) {
				continue
			}
			if f = reflect.Indirect(f); f.Kind() == reflect.Struct && field.Name != "UnknownTags" && field.IsExported() {
				visit(f, path)
			}
			if f.Kind() != reflect.Slice || f.Type().Elem().Kind() != reflect.Struct {
				continue
			}
			for i, item := range f.Seq2() {
				name := s.identity(item)
				if field.Name == "Results" {
					name = fmt.Sprint(i)
				}
				if !isOthers(name) || strings.Contains(asked, name) {
					visit(item, path+"/"+name)
				}
			}
		}
	}
	visit(reflect.ValueOf(reply).Elem(), "")
	if joined, isStreams := reply.(*kmsg.StreamsGroupHeartbeatResponse); isStreams && strings.Contains(fmt.Sprint(joined.Status), mayNotCreate) {
		o["status"] = mayNotCreate
	}
	return o
}

// identity is what tells an entry of a list from the others.
func (s *side) identity(item reflect.Value) string {
	var parts []string
	for _, name := range []string{
		"Topic", "Group", "GroupID", "TransactionalID", "Key", "ResourceName", "Name", "Type", "ResourceType", "ResourcePatternType",
		"Partition", "Principal", "Operation", "PermissionType",
	} {
		if f := reflect.Indirect(item.FieldByName(name)); f.IsValid() && !f.IsZero() {
			parts = append(parts, fmt.Sprint(f))
		}
	}
	if item.FieldByName("Principal").IsValid() {
		parts = append(parts, item.FieldByName("Host").String())
	}
	if id := item.FieldByName("TopicID"); len(parts) == 0 && id.IsValid() {
		return "id of " + s.topicOf(id.Interface().([16]byte))
	}
	return strings.Join(parts, " ")
}

// isOthers reports whether a listed name is only on the broker's side, or is one that comes and goes.
func isOthers(name string) bool {
	return strings.HasPrefix(name, mappedPrefix) || strings.HasPrefix(name, "_") || strings.Contains(name, temporary) && !strings.HasPrefix(name, "id of ")
}

func (o outcome) values() []string { return slices.Compact(slices.Sorted(maps.Values(o))) }

func (o outcome) hasError() bool {
	return slices.ContainsFunc(o.values(), func(v string) bool { return strings.Contains(v, "_") })
}

func isDenial(value string) bool { return strings.HasSuffix(value, "AUTHORIZATION_FAILED") }

func (o outcome) hasDenial() bool { return slices.ContainsFunc(o.values(), isDenial) }

// without returns the entries that other lacks, or has otherwise.
func (o outcome) without(other outcome) outcome {
	rest := maps.Clone(o)
	maps.DeleteFunc(rest, func(path, value string) bool { return other[path] == value })
	return rest
}

func (o outcome) String() string { return fmt.Sprint(map[string]string(o)) }

// isDocumented reports whether a difference is one of those that docs/reference/permissions.md lists.
func isDocumented(q *question, kafka, gateway outcome) bool {
	refusal := kerr.TopicAuthorizationFailed.Message
	instead := gateway.without(kafka).values()
	onlyRefusals := slices.Equal(instead, []string{refusal})
	onlyMissing := slices.Equal(kafka.without(gateway).values(), []string{kerr.UnknownTopicOrPartition.Message})
	switch q.key {
	case kmsg.Produce:
		return q.version < 8 && kafka.hasDenial() && onlyRefusals
	case kmsg.DeleteTopics:
		return onlyRefusals && onlyMissing
	case kmsg.AddPartitionsToTxn:
		return slices.Equal(instead, []string{kerr.OperationNotAttempted.Message}) && onlyMissing
	case kmsg.StreamsGroupHeartbeat:
		return onlyRefusals && kafka["status"] == mayNotCreate
	case kmsg.CreateACLs, kmsg.DeleteACLs:
		return strings.HasPrefix(q.topics[0], unsupported) && slices.Contains(gateway.values(), kerr.InvalidRequest.Message)
	}
	return false
}
