package preflight

import (
	"context"
	"math"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/kversion"
)

// probe sends a request that needs one right on each name and changes nothing, and returns the error code for each. Kafka
// checks the right before it looks whether a name exists.
type probe func(ctx context.Context, names []string) (map[string]int16, error)

// noPartition is one that no topic has.
const noPartition = math.MaxInt32

// prober has the probes of one cluster.
type prober struct {
	client   *kgo.Client // made with byName
	replicas int16       // for a validate-only creation
}

// byName keeps a client to the versions of Produce and Fetch that name topics, since a missing topic has no id.
func byName() kgo.Opt {
	versions := kversion.Stable()
	versions.SetMaxKeyVersion(kmsg.Produce.Int16(), 12)
	versions.SetMaxKeyVersion(kmsg.Fetch.Int16(), 12)
	return kgo.MaxVersions(versions)
}

func (p prober) describe(ctx context.Context, names []string) (map[string]int16, error) {
	request := kmsg.NewPtrMetadataRequest()
	for _, name := range names {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	reply, err := request.RequestWith(ctx, p.client)
	if err != nil {
		return nil, err
	}
	codes := map[string]int16{}
	for _, t := range reply.Topics {
		if t.Topic != nil {
			codes[*t.Topic] = t.ErrorCode
		}
	}
	return codes, nil
}

func (p prober) describeConfigs(ctx context.Context, names []string) (map[string]int16, error) {
	request := kmsg.NewPtrDescribeConfigsRequest()
	for _, name := range names {
		request.Resources = append(request.Resources, kmsg.DescribeConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: name})
	}
	reply, err := request.RequestWith(ctx, p.client)
	if err != nil {
		return nil, err
	}
	codes := map[string]int16{}
	for _, r := range reply.Resources {
		codes[r.ResourceName] = r.ErrorCode
	}
	return codes, nil
}

func (p prober) create(ctx context.Context, names []string) (map[string]int16, error) {
	request := kmsg.NewPtrCreateTopicsRequest()
	request.ValidateOnly = true
	for _, name := range names {
		request.Topics = append(request.Topics, kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: 1, ReplicationFactor: p.replicas})
	}
	reply, err := request.RequestWith(ctx, p.client)
	if err != nil {
		return nil, err
	}
	codes := map[string]int16{}
	for _, t := range reply.Topics {
		codes[t.Topic] = t.ErrorCode
	}
	return codes, nil
}

func (p prober) read(ctx context.Context, names []string) (map[string]int16, error) {
	request := kmsg.NewPtrFetchRequest()
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.Partition = noPartition
	for _, name := range names {
		request.Topics = append(request.Topics, kmsg.FetchRequestTopic{Topic: name, Partitions: []kmsg.FetchRequestTopicPartition{partition}})
	}
	reply, err := request.RequestWith(ctx, p.client)
	if err != nil {
		return nil, err
	}
	codes := map[string]int16{}
	for _, t := range reply.Topics {
		for _, answer := range t.Partitions {
			codes[t.Topic] = answer.ErrorCode
		}
	}
	return codes, nil
}

// write sends no records, to a partition that does not exist.
func (p prober) write(ctx context.Context, names []string) (map[string]int16, error) {
	request := kmsg.NewPtrProduceRequest()
	partition := kmsg.ProduceRequestTopicPartition{Partition: noPartition, Records: []byte{}}
	for _, name := range names {
		request.Topics = append(request.Topics, kmsg.ProduceRequestTopic{Topic: name, Partitions: []kmsg.ProduceRequestTopicPartition{partition}})
	}
	reply, err := request.RequestWith(ctx, p.client)
	if err != nil {
		return nil, err
	}
	codes := map[string]int16{}
	for _, t := range reply.Topics {
		for _, answer := range t.Partitions {
			codes[t.Topic] = answer.ErrorCode
		}
	}
	return codes, nil
}
