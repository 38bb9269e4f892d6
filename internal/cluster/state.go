package cluster

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/policy"
)

const (
	// topicsPerRead keeps a DescribeConfigs reply under a megabyte.
	topicsPerRead = 500
	// Brokers disagree about a topic for a moment after it is created or deleted. A read waits that out, for
	// settleTries pauses that start at settlePause and double.
	settleTries = 6
	settlePause = 25 * time.Millisecond
)

// ListTopics returns the physical name of every topic that the login may describe, sorted, but for the brokers' own.
func ListTopics(ctx context.Context, client *kgo.Client) ([]string, error) {
	counts, err := CountPartitions(ctx, client)
	return slices.Sorted(maps.Keys(counts)), err
}

// ReadTopics returns the present state of topics, by physical name, which is their Name too. A topic that does not
// exist is left out and is not created; one that cannot be read is an error. The error may hold physical names, so
// it is for the log and not for a client. Topics share their Defaults maps, which must not be changed.
func ReadTopics(ctx context.Context, client *kgo.Client, physical []string) (map[string]policy.Topic, error) {
	r := topicReader{client: client, topics: make(map[string]policy.Topic, len(physical))}
	for names := range slices.Chunk(slices.Compact(slices.Sorted(slices.Values(physical))), topicsPerRead) {
		if err := r.readSettled(ctx, names); err != nil {
			return nil, err
		}
	}
	return r.topics, nil
}

type topicReader struct {
	client *kgo.Client
	topics map[string]policy.Topic

	brokerDefaults map[string]string // nil until a topic needs them
	lastDefaults   map[string]string
}

func (r *topicReader) readSettled(ctx context.Context, names []string) error {
	for try := 0; ; try++ {
		unsettled, err := r.read(ctx, names)
		if err != nil || len(unsettled) == 0 {
			return err
		}
		names = slices.Sorted(maps.Keys(unsettled))
		if try == settleTries {
			return fmt.Errorf("reading topic %s: %w", names[0], unsettled[names[0]])
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("reading topic %s: %w", names[0], context.Cause(ctx))
		case <-time.After(settlePause << try):
		}
	}
}

// read stores the topics that exist. It returns those that are worth asking about again, with the reason.
func (r *topicReader) read(ctx context.Context, names []string) (map[string]error, error) {
	unsettled := make(map[string]error, len(names))
	for _, name := range names {
		unsettled[name] = errLeftOut
	}
	metadata, err := readMetadata(ctx, r.client, names)
	if err != nil {
		return nil, err
	}
	found := map[string]policy.Topic{}
	for _, t := range metadata.Topics {
		if t.Topic == nil || unsettled[*t.Topic] == nil {
			continue
		}
		switch name, err := *t.Topic, kerr.ErrorForCode(t.ErrorCode); {
		case errors.Is(err, kerr.UnknownTopicOrPartition), errors.Is(err, kerr.InvalidTopicException):
			delete(unsettled, name)
		case kerr.IsRetriable(err):
			unsettled[name] = err
		case err != nil:
			return nil, fmt.Errorf("reading topic %s: %w", name, err)
		case len(t.Partitions) > 0:
			found[name] = counted(t)
		}
	}
	if len(found) == 0 {
		return unsettled, nil
	}
	if r.brokerDefaults == nil {
		settings, err := readBrokerConfigs(ctx, r.client, metadata.Brokers)
		if err != nil {
			return nil, err
		}
		r.brokerDefaults = topicDefaults(settings)
	}
	return unsettled, r.readConfigs(ctx, found, unsettled)
}

var errLeftOut = errors.New("the broker's answer leaves it out")

// counted takes the smallest replica set as the replication factor: a reassignment inflates the others for a while.
func counted(t kmsg.MetadataResponseTopic) policy.Topic {
	replicas := len(t.Partitions[0].Replicas)
	for _, p := range t.Partitions {
		replicas = min(replicas, len(p.Replicas))
	}
	return policy.Topic{Name: *t.Topic, Partitions: int32(len(t.Partitions)), ReplicationFactor: int16(replicas)}
}

// readConfigs completes and stores the topics found, and takes them off unsettled.
func (r *topicReader) readConfigs(ctx context.Context, found map[string]policy.Topic, unsettled map[string]error) error {
	req := kmsg.NewPtrDescribeConfigsRequest()
	for name := range found {
		req.Resources = append(req.Resources, kmsg.DescribeConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: name})
	}
	resp, err := req.RequestWith(ctx, r.client)
	if err != nil {
		return fmt.Errorf("describing topic configs: %w", err)
	}
	for _, resource := range resp.Resources {
		topic, asked := found[resource.ResourceName]
		switch err := kerr.ErrorForCode(resource.ErrorCode); {
		case !asked:
		case kerr.IsRetriable(err): // "unknown topic" too: only Metadata says that a topic is absent
			unsettled[topic.Name] = err
		case err != nil:
			return fmt.Errorf("describing the configs of topic %s: %w", topic.Name, err)
		default:
			topic.Configs, topic.Defaults = r.split(resource.Configs)
			r.topics[topic.Name] = topic
			delete(unsettled, topic.Name)
		}
	}
	return nil
}

// split parts what is set on a topic from what it would have otherwise. A topic's description does not say what
// lies under a key that it sets, so that comes from the broker's.
func (r *topicReader) split(described []kmsg.DescribeConfigsResponseResourceConfig) (configs, defaults map[string]string) {
	configs, defaults = map[string]string{}, maps.Clone(r.brokerDefaults)
	for _, c := range described {
		_, known := defaults[c.Name]
		switch {
		case c.Value == nil:
		case c.Source == kmsg.ConfigSourceDynamicTopicConfig:
			configs[c.Name] = *c.Value
		case !known:
			defaults[c.Name] = *c.Value
		}
	}
	if r.lastDefaults == nil || !maps.Equal(defaults, r.lastDefaults) {
		r.lastDefaults = defaults
	}
	return configs, r.lastDefaults
}

// readMetadata never creates a topic. Nil names ask for every topic, and empty ones for none.
func readMetadata(ctx context.Context, client *kgo.Client, names []string) (*kmsg.MetadataResponse, error) {
	req := kmsg.NewPtrMetadataRequest()
	req.AllowAutoTopicCreation = false
	if names != nil {
		req.Topics = make([]kmsg.MetadataRequestTopic, len(names))
		for i := range names {
			req.Topics[i].Topic = &names[i]
		}
	}
	resp, err := req.RequestWith(ctx, client)
	if err == nil {
		err = kerr.ErrorForCode(resp.ErrorCode)
	}
	if err != nil {
		return nil, fmt.Errorf("reading metadata: %w", err)
	}
	return resp, nil
}
