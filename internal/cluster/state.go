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
	// Brokers disagree about a topic for a moment after it is created or deleted. A read retries up to maxReadRetries
	// times, after pauses that start at retryPause and double.
	maxReadRetries = 6
	retryPause     = 25 * time.Millisecond
)

// ListTopics returns the sorted physical names of the topics that the login may describe, except Kafka's internal ones.
func ListTopics(ctx context.Context, client *kgo.Client) ([]string, error) {
	counts, err := CountPartitions(ctx, client)
	return slices.Sorted(maps.Keys(counts)), err
}

// ReadTopics returns the present state of topics, by physical name, which is their Name too. A topic that does not
// exist is left out and is not created; one that cannot be read is an error. The error may contain physical names, so
// it is for the log and not for a client. Topics share their Defaults maps, which must not be changed.
func ReadTopics(ctx context.Context, client *kgo.Client, physical []string) (map[string]policy.Topic, error) {
	return newRouter(client).readTopics(ctx, physical)
}

func (r *router) readTopics(ctx context.Context, physical []string) (map[string]policy.Topic, error) {
	reader := topicReader{router: r, topics: make(map[string]policy.Topic, len(physical))}
	for names := range slices.Chunk(slices.Compact(slices.Sorted(slices.Values(physical))), topicsPerRead) {
		if err := reader.readWithRetries(ctx, names); err != nil {
			return nil, err
		}
	}
	return reader.topics, nil
}

// topicReader collects the result of one ReadTopics.
type topicReader struct {
	router *router
	topics map[string]policy.Topic

	brokerDefaults map[string]string // nil until a topic needs them
	lastDefaults   map[string]string // of the previous topic, to be shared if the next has the same
}

// readWithRetries reads topics, and asks again about those for which the brokers gave a retriable error or no answer.
func (r *topicReader) readWithRetries(ctx context.Context, names []string) error {
	for try := 0; ; try++ {
		toRetry, err := r.read(ctx, names)
		if err != nil || len(toRetry) == 0 {
			return err
		}
		names = slices.Sorted(maps.Keys(toRetry))
		if try == maxReadRetries {
			return fmt.Errorf("reading topic %s: %w", names[0], toRetry[names[0]])
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("reading topic %s: %w", names[0], context.Cause(ctx))
		case <-time.After(retryPause << try):
		}
	}
}

// read stores the topics that exist. It returns those that are worth asking about again, with the reason.
func (r *topicReader) read(ctx context.Context, names []string) (map[string]error, error) {
	toRetry := make(map[string]error, len(names))
	for _, name := range names {
		toRetry[name] = errMissingFromReply
	}
	metadata, err := r.router.metadata(ctx, metadataTopics(names))
	if err != nil {
		return nil, err
	}
	found := map[string]policy.Topic{}
	for _, t := range metadata.Topics {
		if t.Topic == nil || toRetry[*t.Topic] == nil {
			continue
		}
		switch name, err := *t.Topic, kerr.ErrorForCode(t.ErrorCode); {
		case errors.Is(err, kerr.UnknownTopicOrPartition), errors.Is(err, kerr.InvalidTopicException):
			delete(toRetry, name)
		case kerr.IsRetriable(err):
			toRetry[name] = err
		case err != nil:
			return nil, fmt.Errorf("reading topic %s: %w", name, err)
		case len(t.Partitions) > 0:
			topic := topicWithCounts(t)
			topic.ZeroIsUnlimited = isRedpanda(metadata)
			found[name] = topic
		}
	}
	if len(found) == 0 {
		return toRetry, nil
	}
	if r.brokerDefaults == nil {
		configs, err := r.router.describeOneBroker(ctx)
		if err != nil {
			return nil, err
		}
		r.brokerDefaults = topicDefaults(valuesOf(configs))
	}
	return toRetry, r.readConfigs(ctx, found, toRetry)
}

var errMissingFromReply = errors.New("the broker's answer leaves it out")

// topicWithCounts returns a topic's name, partition count and replication factor. It takes the smallest replica set as
// the factor: a reassignment inflates the others for a while.
func topicWithCounts(t kmsg.MetadataResponseTopic) policy.Topic {
	replicas := len(t.Partitions[0].Replicas)
	for _, p := range t.Partitions {
		replicas = min(replicas, len(p.Replicas))
	}
	return policy.Topic{Name: *t.Topic, Partitions: int32(len(t.Partitions)), ReplicationFactor: int16(replicas)}
}

// readConfigs completes and stores the topics found, and takes them off toRetry.
func (r *topicReader) readConfigs(ctx context.Context, found map[string]policy.Topic, toRetry map[string]error) error {
	var resources []kmsg.DescribeConfigsRequestResource
	for name := range found {
		resources = append(resources, kmsg.DescribeConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: name})
	}
	resp, err := ask(ctx, r.router, hedgeAfter, func(ctx context.Context, broker kmsg.Requestor, _ int32) (*kmsg.DescribeConfigsResponse, error) {
		return (&kmsg.DescribeConfigsRequest{Resources: resources}).RequestWith(ctx, broker)
	})
	if err != nil {
		return fmt.Errorf("describing topic configs: %w", err)
	}
	for _, resource := range resp.Resources {
		topic, asked := found[resource.ResourceName]
		switch err := kerr.ErrorForCode(resource.ErrorCode); {
		case !asked:
		case kerr.IsRetriable(err): // "unknown topic" too: only Metadata says that a topic is absent
			toRetry[topic.Name] = err
		case err != nil:
			return fmt.Errorf("describing the configs of topic %s: %w", topic.Name, err)
		default:
			topic.Configs, topic.Defaults = r.splitConfigs(resource.Configs)
			r.topics[topic.Name] = topic
			delete(toRetry, topic.Name)
		}
	}
	return nil
}

// splitConfigs separates the configs that are set on a topic from the defaults that it would have otherwise. A topic's
// description does not give the default of a key that it sets, so that comes from the broker's description.
func (r *topicReader) splitConfigs(described []kmsg.DescribeConfigsResponseResourceConfig) (configs, defaults map[string]string) {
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
