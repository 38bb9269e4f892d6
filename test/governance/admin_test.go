package governance_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// admin sends administrative requests exactly as they are written, including the invalid ones that kadm would not send.
type admin struct {
	t      *testing.T
	client *kgo.Client
}

// answer is the outcome of one item of a request.
type answer struct {
	code    int16
	message string
}

func answerOf(code int16, message *string) answer {
	if message == nil {
		return answer{code: code}
	}
	return answer{code, *message}
}

func (a answer) String() string { return fmt.Sprintf("%v (%s)", kerr.ErrorForCode(a.code), a.message) }

func send[Response kmsg.Response](a admin, req kmsg.Request) Response {
	a.t.Helper()
	resp, err := a.client.Request(a.t.Context(), req)
	if err != nil {
		a.t.Fatalf("%s: %v", kmsg.NameForKey(req.Key()), err)
	}
	return resp.(Response)
}

func topic(name string, partitions int32, replicas int16, configs ...string) kmsg.CreateTopicsRequestTopic {
	t := kmsg.CreateTopicsRequestTopic{Topic: name, NumPartitions: partitions, ReplicationFactor: replicas}
	for _, c := range configs {
		key, value, _ := strings.Cut(c, "=")
		t.Configs = append(t.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: key, Value: &value})
	}
	return t
}

// assigned is a topic whose partitions are all placed by hand on the same brokers.
func assigned(name string, partitions int32, brokers ...int32) kmsg.CreateTopicsRequestTopic {
	t := topic(name, -1, -1)
	for p := range partitions {
		t.ReplicaAssignment = append(t.ReplicaAssignment, kmsg.CreateTopicsRequestTopicReplicaAssignment{Partition: p, Replicas: brokers})
	}
	return t
}

func (a admin) create(t kmsg.CreateTopicsRequestTopic) answer { return a.createAll(false, t)[0] }

func (a admin) createAll(validateOnly bool, topics ...kmsg.CreateTopicsRequestTopic) []answer {
	req := kmsg.NewPtrCreateTopicsRequest()
	req.Topics, req.ValidateOnly = topics, validateOnly
	got := send[*kmsg.CreateTopicsResponse](a, req).Topics
	answers := make([]answer, len(topics))
	for i, asked := range topics {
		at := slices.IndexFunc(got, func(t kmsg.CreateTopicsResponseTopic) bool { return t.Topic == asked.Topic })
		if at < 0 {
			a.t.Fatalf("no answer for %s", asked.Topic)
		}
		answers[i] = answerOf(got[at].ErrorCode, got[at].ErrorMessage)
	}
	return answers
}

func (a admin) grow(name string, total int32, validateOnly bool) answer {
	req := kmsg.NewPtrCreatePartitionsRequest()
	req.Topics, req.ValidateOnly = []kmsg.CreatePartitionsRequestTopic{{Topic: name, Count: total}}, validateOnly
	got := send[*kmsg.CreatePartitionsResponse](a, req).Topics[0]
	return answerOf(got.ErrorCode, got.ErrorMessage)
}

// edits reads key=value as a set, key+=value as an append, key-=value as a subtraction and a bare key as a delete.
func edits(name string, texts ...string) kmsg.IncrementalAlterConfigsRequestResource {
	resource := kmsg.IncrementalAlterConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: name}
	for _, text := range texts {
		key, value, valued := strings.Cut(text, "=")
		c := kmsg.IncrementalAlterConfigsRequestResourceConfig{Name: strings.TrimRight(key, "+-"), Value: &value}
		switch {
		case !valued:
			c.Op, c.Value = kmsg.IncrementalAlterConfigOpDelete, nil
		case strings.HasSuffix(key, "+"):
			c.Op = kmsg.IncrementalAlterConfigOpAppend
		case strings.HasSuffix(key, "-"):
			c.Op = kmsg.IncrementalAlterConfigOpSubtract
		}
		resource.Configs = append(resource.Configs, c)
	}
	return resource
}

func (a admin) edit(name string, texts ...string) answer {
	return a.editAll(false, edits(name, texts...))[name]
}

func (a admin) editAll(validateOnly bool, resources ...kmsg.IncrementalAlterConfigsRequestResource) map[string]answer {
	req := kmsg.NewPtrIncrementalAlterConfigsRequest()
	req.Resources, req.ValidateOnly = resources, validateOnly
	answers := map[string]answer{}
	for _, got := range send[*kmsg.IncrementalAlterConfigsResponse](a, req).Resources {
		answers[got.ResourceName] = answerOf(got.ErrorCode, got.ErrorMessage)
	}
	for _, asked := range resources {
		if _, ok := answers[asked.ResourceName]; !ok {
			a.t.Fatalf("no answer for %s", asked.ResourceName)
		}
	}
	return answers
}

// replace is the legacy AlterConfigs, under which every key left out returns to its default. A bare key is null.
func (a admin) replace(name string, validateOnly bool, configs ...string) answer {
	resource := kmsg.AlterConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: name}
	for _, c := range edits(name, configs...).Configs {
		resource.Configs = append(resource.Configs, kmsg.AlterConfigsRequestResourceConfig{Name: c.Name, Value: c.Value})
	}
	req := kmsg.NewPtrAlterConfigsRequest()
	req.Resources, req.ValidateOnly = []kmsg.AlterConfigsRequestResource{resource}, validateOnly
	got := send[*kmsg.AlterConfigsResponse](a, req).Resources[0]
	return answerOf(got.ErrorCode, got.ErrorMessage)
}

func (a admin) reassign(name string, partition int32, brokers ...int32) answer {
	req := kmsg.NewPtrAlterPartitionAssignmentsRequest()
	req.Topics = []kmsg.AlterPartitionAssignmentsRequestTopic{{
		Topic: name, Partitions: []kmsg.AlterPartitionAssignmentsRequestTopicPartition{{Partition: partition, Replicas: brokers}},
	}}
	resp := send[*kmsg.AlterPartitionAssignmentsResponse](a, req)
	if resp.ErrorCode != 0 {
		return answerOf(resp.ErrorCode, resp.ErrorMessage)
	}
	got := resp.Topics[0].Partitions[0]
	return answerOf(got.ErrorCode, got.ErrorMessage)
}

func (a admin) delete(name string) answer {
	req := kmsg.NewPtrDeleteTopicsRequest()
	req.TopicNames, req.Topics = []string{name}, []kmsg.DeleteTopicsRequestTopic{{Topic: &name}}
	got := send[*kmsg.DeleteTopicsResponse](a, req).Topics[0]
	return answerOf(got.ErrorCode, got.ErrorMessage)
}

func (a admin) truncate(name string) answer {
	req := kmsg.NewPtrDeleteRecordsRequest()
	req.Topics = []kmsg.DeleteRecordsRequestTopic{{Topic: name, Partitions: []kmsg.DeleteRecordsRequestTopicPartition{{Offset: -1}}}}
	return answer{code: send[*kmsg.DeleteRecordsResponse](a, req).Topics[0].Partitions[0].ErrorCode}
}

// ask is a Metadata request that allows auto-creation.
func (a admin) ask(name string) answer {
	req := kmsg.NewPtrMetadataRequest()
	req.Topics, req.AllowAutoTopicCreation = []kmsg.MetadataRequestTopic{{Topic: &name}}, true
	return answer{code: send[*kmsg.MetadataResponse](a, req).Topics[0].ErrorCode}
}
