package gateway

import (
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/record/recordtest"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

// target is a partition of a topic, which a request names or gives by id as its version has it.
type target struct {
	name      string
	id        [16]byte
	partition int32
	records   []byte // to produce; default: one record
}

func batch(key, value string) []byte {
	r := kmsg.Record{Value: []byte(value)}
	if key != "" {
		r.Key = []byte(key)
	}
	return recordtest.Plain().Batch(r)
}

func ask(raw *rig.Raw, request kmsg.Request) kmsg.Response {
	return rig.Ask[kmsg.Response](raw, request)
}

// produce puts consecutive targets of one topic in one entry, as clients do.
func produce(version, acks int16, targets ...target) *kmsg.ProduceRequest {
	r := &kmsg.ProduceRequest{Version: version, Acks: acks, TimeoutMillis: 30_000}
	for i, to := range targets {
		if to.records == nil {
			to.records = batch("", "v")
		}
		if i == 0 || to.name != targets[i-1].name || to.id != targets[i-1].id {
			r.Topics = append(r.Topics, kmsg.ProduceRequestTopic{Topic: to.name, TopicID: to.id})
		}
		topic := &r.Topics[len(r.Topics)-1]
		topic.Partitions = append(topic.Partitions, kmsg.ProduceRequestTopicPartition{Partition: to.partition, Records: to.records})
	}
	return r
}

// fetch reads from the start, in no session.
func fetch(version int16, targets ...target) *kmsg.FetchRequest {
	r := kmsg.NewPtrFetchRequest()
	r.Version, r.ReplicaID, r.SessionEpoch, r.MaxBytes = version, -1, -1, 64<<20
	for _, from := range targets {
		p := kmsg.NewFetchRequestTopicPartition()
		p.Partition, p.PartitionMaxBytes = from.partition, 64<<20
		r.Topics = append(r.Topics, kmsg.FetchRequestTopic{Topic: from.name, TopicID: from.id, Partitions: []kmsg.FetchRequestTopicPartition{p}})
	}
	return r
}

func inSession(r *kmsg.FetchRequest, id, epoch int32) *kmsg.FetchRequest {
	r.SessionID, r.SessionEpoch = id, epoch
	return r
}

// fetched is all the batches of a reply.
func fetched(reply kmsg.Response) (batches []byte) {
	for _, t := range reply.(*kmsg.FetchResponse).Topics {
		for _, p := range t.Partitions {
			batches = append(batches, p.RecordBatches...)
		}
	}
	return batches
}

// metadata allows auto-creation. Without names it asks for every topic.
func metadata(version int16, names ...string) *kmsg.MetadataRequest {
	r := &kmsg.MetadataRequest{Version: version, AllowAutoTopicCreation: true}
	for _, name := range names {
		r.Topics = append(r.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	return r
}

func listing(raw *rig.Raw) []string { return texts(ask(raw, metadata(12)), "Topic") }

func createTopics(partitions int32, names ...string) *kmsg.CreateTopicsRequest {
	r := &kmsg.CreateTopicsRequest{Version: 7, TimeoutMillis: 30_000}
	for _, name := range names {
		r.Topics = append(r.Topics, kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: partitions, ReplicationFactor: -1})
	}
	return r
}

func createPartitions(count int32, names ...string) *kmsg.CreatePartitionsRequest {
	r := &kmsg.CreatePartitionsRequest{Version: 3, TimeoutMillis: 30_000}
	for _, name := range names {
		r.Topics = append(r.Topics, kmsg.CreatePartitionsRequestTopic{Topic: name, Count: count})
	}
	return r
}

func deleteTopics(targets ...target) *kmsg.DeleteTopicsRequest {
	r := &kmsg.DeleteTopicsRequest{Version: 6, TimeoutMillis: 30_000}
	for _, t := range targets {
		r.Topics = append(r.Topics, kmsg.DeleteTopicsRequestTopic{TopicID: t.id})
		if t.name != "" {
			r.Topics[len(r.Topics)-1].Topic = &t.name
		}
	}
	return r
}

// deleteRecords empties the first partitions.
func deleteRecords(names ...string) *kmsg.DeleteRecordsRequest {
	r := &kmsg.DeleteRecordsRequest{Version: 2, TimeoutMillis: 30_000}
	for _, name := range names {
		r.Topics = append(r.Topics, kmsg.DeleteRecordsRequestTopic{Topic: name, Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Offset: -1}}})
	}
	return r
}

func replaceConfigs(kind kmsg.ConfigResourceType, key, value string, names ...string) *kmsg.AlterConfigsRequest {
	r := &kmsg.AlterConfigsRequest{Version: 2}
	for _, name := range names {
		r.Resources = append(r.Resources, kmsg.AlterConfigsRequestResource{
			ResourceType: kind, ResourceName: name, Configs: []kmsg.AlterConfigsRequestResourceConfig{{Name: key, Value: &value}},
		})
	}
	return r
}

func setConfig(kind kmsg.ConfigResourceType, key, value string, names ...string) *kmsg.IncrementalAlterConfigsRequest {
	r := &kmsg.IncrementalAlterConfigsRequest{Version: 1}
	for _, name := range names {
		r.Resources = append(r.Resources, kmsg.IncrementalAlterConfigsRequestResource{
			ResourceType: kind, ResourceName: name, Configs: []kmsg.IncrementalAlterConfigsRequestResourceConfig{{Name: key, Value: &value}},
		})
	}
	return r
}

func describeConfigs(kind kmsg.ConfigResourceType, name string) *kmsg.DescribeConfigsRequest {
	return &kmsg.DescribeConfigsRequest{
		Version: 4, IncludeSynonyms: true, Resources: []kmsg.DescribeConfigsRequestResource{{ResourceType: kind, ResourceName: name}},
	}
}

// commit stores offset 1 from outside any generation.
func commit(version int16, group string, targets ...target) *kmsg.OffsetCommitRequest {
	r := kmsg.NewPtrOffsetCommitRequest()
	r.Version, r.Group = version, group
	for _, t := range targets {
		r.Topics = append(r.Topics, kmsg.OffsetCommitRequestTopic{
			Topic: t.name, TopicID: t.id, Partitions: []kmsg.OffsetCommitRequestTopicPartition{{Partition: t.partition, Offset: 1, LeaderEpoch: -1}},
		})
	}
	return r
}

// offsets asks about all of the group's topics if targets is nil.
func offsets(version int16, group string, targets []target) *kmsg.OffsetFetchRequest {
	r := &kmsg.OffsetFetchRequest{Version: version, Group: group, Groups: []kmsg.OffsetFetchRequestGroup{{Group: group, MemberEpoch: -1}}}
	if targets != nil {
		r.Topics, r.Groups[0].Topics = []kmsg.OffsetFetchRequestTopic{}, []kmsg.OffsetFetchRequestGroupTopic{}
	}
	for _, t := range targets {
		partitions := []int32{t.partition}
		r.Topics = append(r.Topics, kmsg.OffsetFetchRequestTopic{Topic: t.name, Partitions: partitions})
		r.Groups[0].Topics = append(r.Groups[0].Topics, kmsg.OffsetFetchRequestGroupTopic{Topic: t.name, TopicID: t.id, Partitions: partitions})
	}
	return r
}

func findCoordinator(version int16, kind int8, keys ...string) *kmsg.FindCoordinatorRequest {
	return &kmsg.FindCoordinatorRequest{Version: version, CoordinatorType: kind, CoordinatorKey: keys[0], CoordinatorKeys: keys}
}

func initProducer(transactionalID string) *kmsg.InitProducerIDRequest {
	return &kmsg.InitProducerIDRequest{Version: 4, TransactionalID: &transactionalID, TransactionTimeoutMillis: 60_000, ProducerID: -1, ProducerEpoch: -1}
}

func apiVersions(version int16) *kmsg.ApiVersionsRequest {
	r := kmsg.NewPtrApiVersionsRequest()
	r.Version, r.ClientSoftwareName, r.ClientSoftwareVersion = version, "raw", "1"
	return r
}

// advertised is the versions that a peer serves, by key.
func advertised(raw *rig.Raw) map[kmsg.Key]kmsg.ApiVersionsResponseApiKey {
	keys := map[kmsg.Key]kmsg.ApiVersionsResponseApiKey{}
	for _, k := range rig.Ask[*kmsg.ApiVersionsResponse](raw, apiVersions(2)).ApiKeys {
		keys[kmsg.Key(k.ApiKey)] = k
	}
	return keys
}
