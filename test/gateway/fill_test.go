package gateway

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// subject is what one entry of a message is about.
type subject struct {
	topic, group, transactor string
	id                       [16]byte
}

// filling says how to fill a message of any API. It goes by kmsg's field names and does not use the gateway's table, so
// a field that the table overlooks is filled like any other.
type filling struct {
	// subjects each get an entry in every list. Fields outside lists are about the first.
	subjects    []subject
	resource    kmsg.ConfigResourceType
	coordinator int8
	all         bool // lists of topics are null

	// These are for replies.
	host string
	port int32
	text string // of every error
	tag  string // if not empty, in an unknown tagged field of every structure
}

func (f filling) request(key kmsg.Key, version int16) kmsg.Request {
	request := key.Request()
	f.fill(reflect.ValueOf(request).Elem(), "", "", f.subjects[0], f.requestValue)
	request.SetVersion(version)
	return request
}

func (f filling) reply(reply kmsg.Response) {
	version := reply.GetVersion()
	f.fill(reflect.ValueOf(reply).Elem(), "", "", f.subjects[0], f.replyValue)
	reply.SetVersion(version)
}

// chooser gives a field its value, or an invalid one to leave it at Kafka's default.
type chooser func(parent, name string, kind reflect.Kind, s subject) reflect.Value

func (f filling) fill(v reflect.Value, parent, name string, s subject, choose chooser) {
	switch {
	case name == "UnknownTags":
		if f.tag != "" {
			v.Addr().Interface().(*kmsg.Tags).Set(99, []byte(f.tag))
		}
	case f.omits(name):
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		f.fill(v.Elem(), parent, name, s, choose)
	case v.Kind() == reflect.Struct:
		if d, ok := v.Addr().Interface().(interface{ Default() }); ok {
			d.Default()
		}
		for i := range v.NumField() {
			f.fill(v.Field(i), name, v.Type().Field(i).Name, s, choose)
		}
	case v.Kind() == reflect.Slice && v.Type().Elem().Kind() != reflect.Uint8:
		v.Set(reflect.MakeSlice(v.Type(), len(f.subjects), len(f.subjects)))
		for i, each := range f.subjects {
			f.fill(v.Index(i), parent, name, each, choose)
		}
	default:
		if value := choose(parent, name, v.Kind(), s); value.IsValid() {
			v.Set(value.Convert(v.Type()))
		}
	}
}

// omits leaves out of a request what would narrow its reply to nothing, or have the broker turn it down unread.
func (f filling) omits(name string) bool {
	switch name {
	case "Topics", "Cursor":
		return f.all
	case "Assignment", "ClusterID", "ConfigNames", "CopartitionGroups", "InstanceID", "ProducerIDFilters", "ReplicaAssignment",
		"ReplicaState", "ServerAssignor", "StateFilters", "StatesFilter", "TypesFilter":
		return f.host == ""
	}
	return false
}

// name is the value of a field that holds a name or an id, in a request or a reply.
func (f filling) name(parent, name string, s subject) reflect.Value {
	if name == "Name" || name == "Key" || name == "Metadata" {
		name = parent + "." + name
	}
	switch name {
	case "Topic", "TopicNames", "SourceTopics", "SinkTopic", "RepartitionSinkTopics", "SubscribedTopicNames", "SubscribedTopics":
		return reflect.ValueOf(s.topic)
	case "TopicID":
		return reflect.ValueOf(s.id)
	case "Group", "Groups", "GroupID", "GroupIDs":
		return reflect.ValueOf(s.group)
	case "TransactionID", "TransactionalID", "TransactionalIDs":
		return reflect.ValueOf(s.transactor)
	case "CoordinatorKey", "CoordinatorKeys", "Coordinators.Key":
		return reflect.ValueOf([]string{s.group, s.transactor}[f.coordinator])
	case "ResourceName", "ConfigResources.Name":
		return reflect.ValueOf(map[kmsg.ConfigResourceType]string{topicConfig: s.topic, groupConfig: s.group}[f.resource])
	case "ResourceType", "ResourceTypes", "Type":
		return reflect.ValueOf(f.resource)
	case "SubscribedTopicRegex", "SourceTopicRegex":
		return reflect.ValueOf(s.topic + ".*")
	case "ProtocolType":
		return reflect.ValueOf("consumer")
	case "Protocols.Metadata", "ProtocolMetadata":
		subscription := kmsg.ConsumerMemberMetadata{Version: 1}
		for _, each := range f.subjects {
			subscription.Topics = append(subscription.Topics, each.topic)
			subscription.OwnedPartitions = append(subscription.OwnedPartitions, kmsg.ConsumerMemberMetadataOwnedPartition{Topic: each.topic})
		}
		return reflect.ValueOf(subscription.AppendTo(nil))
	case "MemberAssignment":
		var assignment kmsg.ConsumerMemberAssignment
		for _, each := range f.subjects {
			assignment.Topics = append(assignment.Topics, kmsg.ConsumerMemberAssignmentTopic{Topic: each.topic, Partitions: []int32{0}})
		}
		return reflect.ValueOf(assignment.AppendTo(nil))
	}
	return reflect.Value{}
}

// config is the key and value that say most about the kind of resource.
func (f filling) config(parent, name string, s subject) reflect.Value {
	entry := [2]string{"retention.ms", "86400000"}
	switch {
	case parent != "Configs" && parent != "ConfigSynonyms" || name != "Name" && name != "Key" && name != "Value":
		return reflect.Value{}
	case f.resource == groupConfig:
		entry = [2]string{deadLetters, s.topic}
	case f.resource != topicConfig && f.host != "":
		entry = [2]string{"advertised.listeners", address(f.host, f.port)}
	}
	if name == "Value" {
		return reflect.ValueOf(entry[1])
	}
	return reflect.ValueOf(entry[0])
}

func (f filling) requestValue(parent, name string, kind reflect.Kind, s subject) reflect.Value {
	for _, value := range []reflect.Value{f.name(parent, name, s), f.config(parent, name, s)} {
		if value.IsValid() && (value.Kind() == reflect.String) == (kind == reflect.String) {
			return value
		}
	}
	switch name {
	case "Records":
		return reflect.ValueOf(batch("", "v"))
	case "TransactionalIDPattern":
		return reflect.ValueOf(".*")
	case "CoordinatorType":
		return reflect.ValueOf(f.coordinator)
	case "Acks", "ReplicaID", "Timestamp", "ProducerID", "ProducerEpoch":
		return reflect.ValueOf(-1)
	case "MaxBytes", "PartitionMaxBytes", "SessionTimeoutMillis", "RebalanceTimeoutMillis", "TransactionTimeoutMillis":
		return reflect.ValueOf(30_000)
	case "MaxRecords", "BatchSize", "MaxNumOffsets", "NumPartitions", "ReplicationFactor", "Count", "ResponsePartitionLimit":
		return reflect.ValueOf(1)
	}
	switch {
	case strings.HasPrefix(name, "Include"):
		return reflect.ValueOf(true)
	case kind == reflect.String:
		return reflect.ValueOf("AAAAAAAAAAAAAAAAAAAAAg") // which passes for a member id
	}
	return reflect.Value{}
}

// replyValue is the value of a field in a reply. It panics on a string field that it does not know, so that a new field
// in kmsg cannot be left out of the sweep.
func (f filling) replyValue(parent, name string, kind reflect.Kind, s subject) reflect.Value {
	for _, value := range []reflect.Value{f.name(parent, name, s), f.config(parent, name, s)} {
		if value.IsValid() {
			return value
		}
	}
	switch {
	case name == "Host" && parent != "UserEndpoint", name == "Dir":
		return reflect.ValueOf(f.host)
	case name == "Port" && parent != "UserEndpoint":
		return reflect.ValueOf(f.port)
	case name == "ClusterID": // the stub's, since a reply that names another cluster is not passed on
		return reflect.ValueOf("stub")
	case name == "NodeID": // a broker that the listener has a port for, and one that it has none for
		return reflect.ValueOf(map[bool]int{true: 0, false: 5000}[s == f.subjects[0]])
	case strings.HasSuffix(name, "ErrorMessage"), name == "StatusDetail":
		return reflect.ValueOf(f.text)
	case kind != reflect.String && kind != reflect.Slice && kind != reflect.Array:
		return reflect.Value{}
	}
	// What clients wrote for each other, and Kafka's own vocabulary.
	opaque := strings.Fields(`Assignor AssignorName ClientHost ClientID ClientTags.Key ClientTags.Value Documentation
		FinalizedFeatures.Name GroupState GroupType InstanceID LeaderID MemberID Nodes.Name Partitions.Metadata ProcessID Processor.Name
		Protocol Rack RackID RecordBatches Records Source.Name State Stores SubtopologyID Successors SupportedFeatures.Name
		TransactionState UnknownStateFilters UserEndpoint.Host`)
	if !slices.Contains(opaque, name) && !slices.Contains(opaque, parent+"."+name) {
		panic(fmt.Sprintf("can %s.%s hold a name or an address?", parent, name))
	}
	return reflect.ValueOf("opaque")
}
