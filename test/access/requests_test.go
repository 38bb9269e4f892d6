//go:build interop

package access

import (
	"fmt"
	"reflect"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/kmsgfields"
	"github.com/topicwarden/topicwarden/internal/record/recordtest"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

// notCompared are the APIs that come before a login, and those that a mapped namespace refuses whatever its ACLs.
func notCompared() []kmsg.Key {
	return []kmsg.Key{
		kmsg.ApiVersions, kmsg.SASLHandshake, kmsg.SASLAuthenticate,
		kmsg.WriteTxnMarkers, kmsg.AlterReplicaLogDirs, kmsg.CreateDelegationToken, kmsg.RenewDelegationToken,
		kmsg.ExpireDelegationToken, kmsg.DescribeDelegationToken, kmsg.ElectLeaders, kmsg.AlterPartitionAssignments,
		kmsg.DescribeClientQuotas, kmsg.AlterClientQuotas, kmsg.DescribeUserSCRAMCredentials, kmsg.AlterUserSCRAMCredentials,
		kmsg.DescribeQuorum, kmsg.UpdateFeatures, kmsg.UnregisterBroker, kmsg.AddRaftVoter, kmsg.RemoveRaftVoter,
		kmsg.UnregisterController,
	}
}

// neverDenied are the APIs that only leave out what a principal may not see.
func neverDenied() []kmsg.Key {
	return []kmsg.Key{kmsg.ListGroups, kmsg.ListTransactions, kmsg.DescribeCluster}
}

// temporary is in each name that is used for one request. Nothing has such a name until a request creates it.
const temporary = "-tmp"

// question is what one request is about. A request that takes one name uses the first.
type question struct {
	key                              kmsg.Key
	version                          int16
	topics, groups, transactionalIDs []string
}

// temporaryName starts as another name does, so that the same prefixed ACLs cover it.
func (c *comparison) temporaryName(start string) string {
	c.names++
	return fmt.Sprint(start[:min(len(start), 2)], temporary, c.names)
}

func (c *comparison) newQuestion(key kmsg.Key, version int16) *question {
	some := func() []string {
		names := append(lastingNames(), c.temporaryName(pick(c, lastingNames()...)))
		c.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
		return names[:1+c.IntN(3)]
	}
	return &question{key, version, some(), some(), some()}
}

// of makes the question's groups those of one kind.
func (q *question) of(kind string) *question {
	for i := range q.groups {
		q.groups[i] += kind
	}
	return q
}

// build makes a request about the question's names and partition 0.
func build[Request any](q *question) *Request {
	v := kmsgfields.New(reflect.TypeFor[Request]())
	q.fill(v)
	return v.Addr().Interface().(*Request)
}

func (q *question) fill(v reflect.Value) {
	for field, f := range v.Fields() {
		switch field.Name {
		case "Topic":
			setName(f, q.topics[0])
		case "TopicID":
			f.Set(reflect.ValueOf(standIn(q.topics[0])))
		case "Group", "GroupID":
			setName(f, q.groups[0])
		case "TransactionalID":
			setName(f, q.transactionalIDs[0])
		case "MemberID":
			setName(f, "member")
		case "Topics", "TopicNames", "SubscribedTopicNames":
			for _, topic := range q.topics {
				(&question{topics: []string{topic}}).add(f, topic)
			}
		case "Groups", "GroupIDs":
			for _, group := range q.groups {
				(&question{topics: q.topics, groups: []string{group}}).add(f, group)
			}
		case "TransactionalIDs":
			f.Set(reflect.ValueOf(q.transactionalIDs))
		case "Partitions":
			q.add(f, "")
		case "NumPartitions", "ReplicationFactor":
			f.SetInt(1)
		case "Timestamp":
			f.SetInt(-1)
		case "TimeoutMillis", "TransactionTimeoutMillis", "SessionTimeoutMillis":
			f.SetInt(900_000)
		case "IncludeAuthorizedOperations", "IncludeClusterAuthorizedOperations", "IncludeTopicAuthorizedOperations":
			f.SetBool(true)
		}
	}
}

// add appends an item to a list of names, numbers or structures.
func (q *question) add(list reflect.Value, name string) {
	item := reflect.New(list.Type().Elem()).Elem()
	switch item.Kind() {
	case reflect.String:
		item.SetString(name)
	case reflect.Struct:
		item = kmsgfields.New(item.Type())
		q.fill(item)
	default:
	}
	list.Set(reflect.Append(list, item))
}

func setName(field reflect.Value, name string) {
	if field.Kind() == reflect.Pointer {
		field.Set(reflect.ValueOf(&name))
	} else {
		field.SetString(name)
	}
}

// builder makes the request of one API. What it does when it is allowed must not change later answers on one side only.
type builder func(*question) kmsg.Request

// named is the builder that needs only the names. Kind is that of the groups, if they are not classic.
func named[Request any](kind string) builder {
	return edited(kind, func(*question, *Request) {})
}

func edited[Request any](kind string, edit func(*question, *Request)) builder {
	return func(q *question) kmsg.Request {
		request := build[Request](q.of(kind))
		edit(q, request)
		return any(request).(kmsg.Request)
	}
}

// orAll is a list, or now and then the null that asks for all.
func orAll[Item any](c *comparison, items []Item) []Item { return pick(c, items, items, nil) }

// strangeProducer is a producer id that the broker has not given out.
const strangeProducer = 1 << 40

func (c *comparison) requests() map[kmsg.Key]builder {
	return map[kmsg.Key]builder{
		kmsg.Produce:  edited("", c.produce),
		kmsg.Fetch:    edited("", func(_ *question, r *kmsg.FetchRequest) { r.ReplicaID, r.SessionEpoch = -1, pick[int32](c, -1, 0) }),
		kmsg.Metadata: edited("", c.metadata),
		kmsg.DescribeTopicPartitions: edited("", func(_ *question, r *kmsg.DescribeTopicPartitionsRequest) {
			r.Topics = orAll(c, r.Topics)
		}),
		kmsg.DescribeCluster: named[kmsg.DescribeClusterRequest](""),
		kmsg.FindCoordinator: edited("", func(q *question, r *kmsg.FindCoordinatorRequest) {
			r.CoordinatorKey, r.CoordinatorKeys, r.CoordinatorType = q.groups[0], q.groups, pick[int8](c, 0, 1)
		}),

		kmsg.CreateTopics: edited("", func(_ *question, r *kmsg.CreateTopicsRequest) { r.ValidateOnly = c.IntN(4) > 0 }),
		kmsg.DeleteTopics: c.deleteTopics,
		kmsg.CreatePartitions: edited("", func(_ *question, r *kmsg.CreatePartitionsRequest) {
			r.ValidateOnly = true
			for i := range r.Topics {
				r.Topics[i].Count = 2
			}
		}),
		kmsg.DeleteRecords:        named[kmsg.DeleteRecordsRequest](""),
		kmsg.ListOffsets:          named[kmsg.ListOffsetsRequest](""),
		kmsg.OffsetForLeaderEpoch: named[kmsg.OffsetForLeaderEpochRequest](""),
		kmsg.DescribeProducers:    named[kmsg.DescribeProducersRequest](""),
		kmsg.DescribeLogDirs:      edited("", func(_ *question, r *kmsg.DescribeLogDirsRequest) { r.Topics = orAll(c, r.Topics) }),
		kmsg.ListPartitionReassignments: edited("", func(_ *question, r *kmsg.ListPartitionReassignmentsRequest) {
			r.Topics = orAll(c, r.Topics)
		}),

		kmsg.DescribeConfigs: edited("", func(q *question, r *kmsg.DescribeConfigsRequest) {
			for _, resource := range append(q.resources(), configResource{kmsg.ConfigResourceTypeBroker, "1"}) {
				r.Resources = append(r.Resources, kmsg.DescribeConfigsRequestResource{ResourceType: resource.kind, ResourceName: resource.name, ConfigNames: []string{"x"}})
			}
		}),
		kmsg.AlterConfigs: edited("", func(q *question, r *kmsg.AlterConfigsRequest) {
			r.ValidateOnly = true
			for _, resource := range q.resources() {
				r.Resources = append(r.Resources, kmsg.AlterConfigsRequestResource{ResourceType: resource.kind, ResourceName: resource.name})
			}
		}),
		kmsg.IncrementalAlterConfigs: edited("", func(q *question, r *kmsg.IncrementalAlterConfigsRequest) {
			r.ValidateOnly = true
			for _, resource := range q.resources() {
				r.Resources = append(r.Resources, kmsg.IncrementalAlterConfigsRequestResource{ResourceType: resource.kind, ResourceName: resource.name})
			}
		}),
		kmsg.ListConfigResources: edited("", func(_ *question, r *kmsg.ListConfigResourcesRequest) {
			r.ResourceTypes = []int8{int8(kmsg.ConfigResourceTypeTopic), int8(kmsg.ConfigResourceTypeGroupConfig)}
		}),

		kmsg.JoinGroup: edited("", func(_ *question, r *kmsg.JoinGroupRequest) {
			r.ProtocolType, r.Protocols = "connect", []kmsg.JoinGroupRequestProtocol{{Name: "default"}}
		}),
		kmsg.SyncGroup: edited("", func(_ *question, r *kmsg.SyncGroupRequest) {
			r.ProtocolType, r.Protocol = new("connect"), new("default")
		}),
		kmsg.Heartbeat: named[kmsg.HeartbeatRequest](""),
		kmsg.LeaveGroup: edited("", func(_ *question, r *kmsg.LeaveGroupRequest) {
			r.Members = []kmsg.LeaveGroupRequestMember{{MemberID: r.MemberID}}
		}),
		kmsg.DescribeGroups: named[kmsg.DescribeGroupsRequest](""),
		kmsg.ListGroups:     named[kmsg.ListGroupsRequest](""),
		kmsg.DeleteGroups:   named[kmsg.DeleteGroupsRequest](""),
		kmsg.OffsetCommit:   func(q *question) kmsg.Request { return offsetCommit(q) },
		kmsg.OffsetDelete:   named[kmsg.OffsetDeleteRequest](""),
		kmsg.OffsetFetch: edited("", func(q *question, r *kmsg.OffsetFetchRequest) {
			if q.version > 1 {
				r.Topics = orAll(c, r.Topics)
			}
			for i := range r.Groups {
				r.Groups[i].MemberID, r.Groups[i].Topics = nil, orAll(c, r.Groups[i].Topics)
			}
		}),

		kmsg.ConsumerGroupHeartbeat: edited(".consumer", func(_ *question, r *kmsg.ConsumerGroupHeartbeatRequest) {
			r.MemberID, r.MemberEpoch, r.SubscribedTopicNames = "stranger", 1, orAll(c, r.SubscribedTopicNames)
			r.Topics = slices.DeleteFunc(r.Topics, func(t kmsg.ConsumerGroupHeartbeatRequestTopic) bool { return t.TopicID != standIn("a") })
		}),
		kmsg.ConsumerGroupDescribe: named[kmsg.ConsumerGroupDescribeRequest](".consumer"),

		kmsg.ShareGroupHeartbeat: edited(".share", func(_ *question, r *kmsg.ShareGroupHeartbeatRequest) {
			r.MemberID, r.MemberEpoch, r.SubscribedTopicNames = "stranger", 1, orAll(c, r.SubscribedTopicNames)
		}),
		kmsg.ShareGroupDescribe: named[kmsg.ShareGroupDescribeRequest](".share"),
		kmsg.ShareFetch:         c.shareFetch,
		kmsg.ShareAcknowledge:   c.shareAcknowledge,
		kmsg.DescribeShareGroupOffsets: edited(".share", func(_ *question, r *kmsg.DescribeShareGroupOffsetsRequest) {
			for i := range r.Groups {
				r.Groups[i].Topics = orAll(c, r.Groups[i].Topics)
			}
		}),
		kmsg.AlterShareGroupOffsets:  named[kmsg.AlterShareGroupOffsetsRequest](".idle"),
		kmsg.DeleteShareGroupOffsets: named[kmsg.DeleteShareGroupOffsetsRequest](".idle"),

		kmsg.StreamsGroupHeartbeat: func(q *question) kmsg.Request {
			q.groups = []string{c.temporaryName(q.groups[0])}
			return streamsJoin(q)
		},
		kmsg.StreamsGroupDescribe:                  named[kmsg.StreamsGroupDescribeRequest](".streams"),
		kmsg.StreamsGroupTopologyDescriptionUpdate: named[kmsg.StreamsGroupTopologyDescriptionUpdateRequest](".streams"),

		kmsg.InitProducerID: edited("", func(q *question, r *kmsg.InitProducerIDRequest) {
			q.transactionalIDs = []string{c.temporaryName(q.transactionalIDs[0])}
			r.TransactionalID = pick(c, nil, &q.transactionalIDs[0])
		}),
		kmsg.AddPartitionsToTxn:   edited("", func(_ *question, r *kmsg.AddPartitionsToTxnRequest) { r.ProducerID = strangeProducer }),
		kmsg.AddOffsetsToTxn:      edited("", func(_ *question, r *kmsg.AddOffsetsToTxnRequest) { r.ProducerID = strangeProducer }),
		kmsg.EndTxn:               edited("", func(_ *question, r *kmsg.EndTxnRequest) { r.ProducerID = strangeProducer }),
		kmsg.TxnOffsetCommit:      edited("", func(_ *question, r *kmsg.TxnOffsetCommitRequest) { r.ProducerID = strangeProducer }),
		kmsg.DescribeTransactions: named[kmsg.DescribeTransactionsRequest](""),
		kmsg.ListTransactions:     named[kmsg.ListTransactionsRequest](""),

		kmsg.DescribeACLs: func(*question) kmsg.Request { return describeRequest(c.randomFilter()) },
		kmsg.CreateACLs:   edited("", func(_ *question, r *kmsg.CreateACLsRequest) { r.Creations = append(r.Creations, harmlessACL()) }),
		kmsg.DeleteACLs: edited("", func(_ *question, r *kmsg.DeleteACLsRequest) {
			r.Filters = append(r.Filters, everyACL())
			r.Filters[0].Principal = new("User:unknown")
		}),
	}
}

func (c *comparison) produce(q *question, r *kmsg.ProduceRequest) {
	r.Acks = -1
	records := rig.Produce("", 1).Topics[0].Partitions[0].Records
	if c.IntN(3) == 0 {
		r.TransactionID = &q.transactionalIDs[0]
		records = recordtest.Wrap(0, 1, recordtest.Encode(kmsg.Record{}), func(b *kmsg.RecordBatch) {
			const transactional = 1 << 4
			b.Attributes, b.ProducerID, b.ProducerEpoch, b.FirstSequence = transactional, strangeProducer, 0, 0
		})
	}
	for _, topic := range r.Topics {
		topic.Partitions[0].Records = records
	}
}

func (c *comparison) metadata(q *question, r *kmsg.MetadataRequest) {
	byID := q.version >= 12 && c.IntN(2) == 0
	for i := range r.Topics {
		if byID {
			r.Topics[i].Topic = nil
		} else {
			r.Topics[i].TopicID = [16]byte{}
		}
	}
	r.Topics, r.AllowAutoTopicCreation = orAll(c, r.Topics), c.IntN(2) == 0
}

// deleteTopics names a topic that is missing, and now and then one that is made for it.
func (c *comparison) deleteTopics(q *question) kmsg.Request {
	q.topics = []string{c.temporaryName(q.topics[0])}
	if q.version == 6 || c.IntN(4) == 0 {
		q.topics = append(q.topics, c.temporaryName(q.topics[0]))
		c.kafka.createTopics(q.topics[1])
		c.gateway.createTopics(q.topics[1])
	}
	r, byID := build[kmsg.DeleteTopicsRequest](q), c.IntN(3) > 0
	for i := range r.Topics {
		if byID {
			r.Topics[i].Topic = nil
		} else {
			r.Topics[i].TopicID = [16]byte{}
		}
	}
	return r
}

// shareFetch opens a session in a group of its own, since reading changes a group's offsets.
func (c *comparison) shareFetch(q *question) kmsg.Request {
	q.groups = []string{c.temporaryName(q.groups[0])}
	// On an id that it does not know, Kafka 4.4 fails with UNKNOWN_SERVER_ERROR.
	q.topics = slices.DeleteFunc(q.topics, isOthers)
	return build[kmsg.ShareFetchRequest](q)
}

// shareAcknowledge accepts a record that was never delivered, in a session that is open if the principal may open it.
func (c *comparison) shareAcknowledge(q *question) kmsg.Request {
	c.compareRequest(c.user, q, c.shareFetch(q))
	r := build[kmsg.ShareAcknowledgeRequest](q)
	r.ShareSessionEpoch = 1
	for _, topic := range r.Topics {
		topic.Partitions[0].AcknowledgementBatches = []kmsg.ShareAcknowledgeRequestTopicPartitionAcknowledgementBatch{
			{FirstOffset: 1 << 30, LastOffset: 1 << 30, AcknowledgeTypes: []int8{1}},
		}
	}
	return r
}

// offsetCommit is from outside the group, as an administrator's is.
func offsetCommit(q *question) *kmsg.OffsetCommitRequest {
	r := build[kmsg.OffsetCommitRequest](q)
	r.MemberID = ""
	return r
}

// streamsJoin reads the first topic, and has the others as changelogs.
func streamsJoin(q *question) *kmsg.StreamsGroupHeartbeatRequest {
	r := build[kmsg.StreamsGroupHeartbeatRequest](q)
	subtopology := kmsg.StreamsGroupHeartbeatRequestTopologySubtopology{SubtopologyID: "0", SourceTopics: q.topics[:1]}
	for _, topic := range q.topics[1:] {
		subtopology.StateChangelogTopics = append(subtopology.StateChangelogTopics, kmsg.TopicInfo{Topic: topic})
	}
	r.Topology = &kmsg.StreamsGroupHeartbeatRequestTopology{Subtopologies: []kmsg.StreamsGroupHeartbeatRequestTopologySubtopology{subtopology}}
	r.RebalanceTimeoutMillis, r.ProcessID = 1e6, new("process")
	r.ActiveTasks, r.StandbyTasks, r.WarmupTasks = []kmsg.TaskIDs{}, []kmsg.TaskIDs{}, []kmsg.TaskIDs{}
	return r
}

type configResource struct {
	kind kmsg.ConfigResourceType
	name string
}

func (q *question) resources() []configResource {
	resources := []configResource{{kmsg.ConfigResourceTypeGroupConfig, q.groups[0]}}
	for _, topic := range q.topics {
		resources = append(resources, configResource{kmsg.ConfigResourceTypeTopic, topic})
	}
	return resources
}
