package cluster

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/naming"
)

// Counts are a topic's partitions and replication factor. Zero is not known, or not set.
type Counts struct {
	Partitions        int32
	ReplicationFactor int16
}

// Defaults is a broker's settings for a topic whose creator specifies nothing.
type Defaults struct {
	// Counts are num.partitions and default.replication.factor. A CreateTopics gets the controller's, which can differ.
	Counts
	// Explicit is those of Counts that the broker's config sets. Auto-creation takes them, and the controller's for the rest.
	Explicit        Counts
	AutoCreate      bool              // false too where the brokers do not say
	Configs         map[string]string // by topic key, in that key's unit
	ZeroIsUnlimited bool              // as in policy.Topic
	// Partial says that the brokers describe few of their settings, as Redpanda's do, or none, as those of Event Hubs
	// and MSK Serverless. Configs then also has what the controller tells of a new topic, if it does.
	Partial bool
}

// ErrCountsNotTold means that the controller would not say which counts it gives a new topic. The gateway's login may
// lack Create or DescribeConfigs on topics, or the cluster may be too old.
var ErrCountsNotTold = errors.New("the controller does not tell its default counts")

// ReadDefaults returns the defaults that a CreateTopics gets: a broker's, with the controller's counts if it tells them.
// It needs DescribeConfigs on the cluster, and asks the controller under a name that has the pattern.
func ReadDefaults(ctx context.Context, client *kgo.Client, pattern naming.Pattern) (Defaults, error) {
	r := newRouter(client)
	defaults, err := r.readDefaults(ctx)
	if err != nil {
		return Defaults{}, err
	}
	probed, err := r.probeDefaults(ctx, pattern)
	if errors.Is(err, ErrCountsNotTold) && (defaults.Partial || defaults.Counts != (Counts{})) {
		return defaults, nil
	}
	defaults.Counts = probed.Counts
	return defaults.completedBy(probed), err
}

// completedBy returns d with the configs that a probe found, if the brokers' own description is partial.
func (d Defaults) completedBy(probed Defaults) Defaults {
	if d.Partial {
		d.Configs = maps.Clone(d.Configs)
		maps.Copy(d.Configs, probed.Configs)
	}
	return d
}

func (r *router) readDefaults(ctx context.Context) (Defaults, error) {
	metadata, err := r.metadata(ctx, metadataTopics(nil)) // which also says which brokers are live
	if err != nil {
		return Defaults{}, err
	}
	configs, err := r.describeOneBroker(ctx)
	if err != nil {
		return Defaults{}, err
	}
	all := valuesOf(configs)
	explicit := valuesOf(slices.DeleteFunc(configs, func(c kmsg.DescribeConfigsResponseResourceConfig) bool {
		return c.Source == kmsg.ConfigSourceDefaultConfig
	}))
	return Defaults{
		Counts: countsOf(all), Explicit: countsOf(explicit), ZeroIsUnlimited: isRedpanda(metadata), Partial: len(all) == 0 || isRedpanda(metadata),
		AutoCreate: strings.EqualFold(all["auto.create.topics.enable"], "true"), Configs: topicDefaults(all),
	}, nil
}

// isRedpanda goes by the prefix that Redpanda gives its cluster id.
func isRedpanda(metadata *kmsg.MetadataResponse) bool {
	return metadata.ClusterID != nil && strings.HasPrefix(*metadata.ClusterID, "redpanda.")
}

// countsOf leaves a count at zero if the settings lack it.
func countsOf(settings map[string]string) Counts {
	partitions, _ := strconv.ParseInt(settings["num.partitions"], 10, 32)
	replicas, _ := strconv.ParseInt(settings["default.replication.factor"], 10, 16)
	return Counts{int32(partitions), int16(replicas)}
}

// probeDefaults learns the controller's default Counts and Configs from a validate-only CreateTopics, which creates
// nothing. The replication factor is zero if there are too few live brokers for it.
func (r *router) probeDefaults(ctx context.Context, pattern naming.Pattern) (Defaults, error) {
	name := pattern.Prefix + ProbeName + "-" + rand.Text()[:8] + pattern.Suffix
	answer, err := r.validateCreation(ctx, name, -1)
	if err == nil && answer.ErrorCode == kerr.InvalidReplicationFactor.Code {
		answer, err = r.validateCreation(ctx, name, 1)
		answer.ReplicationFactor = 0
	}
	switch refusal := kerr.ErrorForCode(cmp.Or(answer.ErrorCode, answer.ConfigErrorCode)); {
	case err != nil || kerr.IsRetriable(refusal):
		return Defaults{}, fmt.Errorf("asking the controller for its default counts: %w", cmp.Or(err, refusal))
	case refusal != nil:
		return Defaults{}, fmt.Errorf("%w: a validate-only creation of %s got %w", ErrCountsNotTold, name, refusal)
	case answer.NumPartitions <= 0:
		return Defaults{}, ErrCountsNotTold
	}
	probed := Defaults{Counts: Counts{answer.NumPartitions, answer.ReplicationFactor}, Configs: map[string]string{}}
	for _, c := range answer.Configs {
		if c.Value != nil {
			probed.Configs[c.Name] = *c.Value
		}
	}
	return probed, nil
}

// validateCreation asks what would become of a topic with the default number of partitions.
func (r *router) validateCreation(ctx context.Context, name string, replicas int16) (kmsg.CreateTopicsResponseTopic, error) {
	reply, err := ask(ctx, r, hedgeAfter, func(ctx context.Context, broker kmsg.Requestor, _ int32) (*kmsg.CreateTopicsResponse, error) {
		request := kmsg.NewPtrCreateTopicsRequest()
		request.ValidateOnly = true
		request.Topics = []kmsg.CreateTopicsRequestTopic{{Topic: name, NumPartitions: -1, ReplicationFactor: replicas}}
		reply, err := request.RequestWith(ctx, broker)
		if err == nil && len(reply.Topics) == 1 && reply.Topics[0].ErrorCode == kerr.NotController.Code { // under ZooKeeper
			reply, err = request.RequestWith(ctx, r.client)
		}
		if err == nil && len(reply.Topics) != 1 {
			err = errMissingFromReply
		}
		return reply, err
	})
	if err != nil {
		return kmsg.CreateTopicsResponseTopic{}, err
	}
	return reply.Topics[0], nil
}

// describeOneBroker returns the configs of the first broker that answers. A broker describes only itself. There are
// none if the service has no such thing as a broker's configs.
func (r *router) describeOneBroker(ctx context.Context) ([]kmsg.DescribeConfigsResponseResourceConfig, error) {
	nodes := r.preferred()
	if len(nodes) == 0 {
		return nil, errors.New("the cluster lists no broker")
	}
	reply, err := hedge(ctx, r, nodes, hedgeAfter, func(ctx context.Context, broker kmsg.Requestor, node int32) (*kmsg.DescribeConfigsResponse, error) {
		itself := kmsg.DescribeConfigsRequestResource{ResourceType: kmsg.ConfigResourceTypeBroker, ResourceName: strconv.Itoa(int(node))}
		return (&kmsg.DescribeConfigsRequest{Resources: []kmsg.DescribeConfigsRequestResource{itself}}).RequestWith(ctx, broker)
	})
	if err == nil && len(reply.Resources) != 1 {
		err = errMissingFromReply
	}
	if err == nil && hasNoBrokerConfigs(reply.Resources[0]) {
		return nil, nil
	}
	if err == nil {
		err = kerr.ErrorForCode(reply.Resources[0].ErrorCode)
	}
	if err != nil {
		return nil, fmt.Errorf("describing the brokers' configs: %w", err)
	}
	return reply.Resources[0].Configs, nil
}

// hasNoBrokerConfigs reports whether an answer is that of Event Hubs, or of MSK Serverless, to every description of a
// broker. Kafka gives the second code too, when an address has passed to another broker, and that remains an error.
func hasNoBrokerConfigs(answer kmsg.DescribeConfigsResponseResource) bool {
	wrongBroker := answer.ErrorMessage != nil && strings.Contains(*answer.ErrorMessage, "Unexpected broker id")
	return answer.ErrorCode == kerr.UnknownTopicOrPartition.Code || answer.ErrorCode == kerr.InvalidRequest.Code && !wrongBroker
}

// valuesOf returns the configs that have a value, by key.
func valuesOf(configs []kmsg.DescribeConfigsResponseResourceConfig) map[string]string {
	values := map[string]string{}
	for _, c := range configs {
		if c.Value != nil {
			values[c.Name] = *c.Value
		}
	}
	return values
}
