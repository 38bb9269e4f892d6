package cluster

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Defaults is what the brokers give a topic whose creator specifies nothing.
type Defaults struct {
	Partitions        int32
	ReplicationFactor int16
	AutoCreate        bool              // false too where the brokers do not say
	Configs           map[string]string // by topic key, in that key's unit
}

// ReadDefaults asks a broker for its defaults. It needs DescribeConfigs on the cluster.
func ReadDefaults(ctx context.Context, client *kgo.Client) (Defaults, error) {
	metadata, err := readMetadata(ctx, client, []string{})
	if err != nil {
		return Defaults{}, err
	}
	settings, err := readBrokerConfigs(ctx, client, metadata.Brokers)
	if err != nil {
		return Defaults{}, err
	}
	defaults := Defaults{
		AutoCreate: strings.EqualFold(settings["auto.create.topics.enable"], "true"),
		Configs:    topicDefaults(settings),
	}
	partitions, errPartitions := strconv.ParseInt(settings["num.partitions"], 10, 32)
	replicas, errReplicas := strconv.ParseInt(settings["default.replication.factor"], 10, 16)
	defaults.Partitions, defaults.ReplicationFactor = int32(partitions), int16(replicas)
	if errPartitions != nil || errReplicas != nil {
		if defaults.Partitions, defaults.ReplicationFactor, err = probeCounts(ctx, client); err != nil {
			return Defaults{}, fmt.Errorf("the brokers do not report num.partitions and default.replication.factor, "+
				"and a validate-only CreateTopics failed: %w", err)
		}
	}
	return defaults, nil
}

// probeCounts learns the default counts of a cluster that does not describe them. It creates nothing.
func probeCounts(ctx context.Context, client *kgo.Client) (int32, int16, error) {
	req := kmsg.NewPtrCreateTopicsRequest()
	req.ValidateOnly = true
	req.Topics = []kmsg.CreateTopicsRequestTopic{{Topic: probeTopic + "-" + rand.Text(), NumPartitions: -1, ReplicationFactor: -1}}
	resp, err := req.RequestWith(ctx, client)
	if err != nil {
		return 0, 0, err
	}
	for _, t := range resp.Topics {
		if err := kerr.ErrorForCode(t.ErrorCode); err != nil {
			return 0, 0, err
		}
		if t.NumPartitions > 0 && t.ReplicationFactor > 0 {
			return t.NumPartitions, t.ReplicationFactor, nil
		}
	}
	return 0, 0, errors.New("the answer has no counts")
}

// readBrokerConfigs returns the settings of the first broker that answers. A broker describes only itself.
func readBrokerConfigs(ctx context.Context, client *kgo.Client, brokers []kmsg.MetadataResponseBroker) (map[string]string, error) {
	err := errors.New("the cluster lists no broker")
	for _, broker := range brokers {
		req := kmsg.NewPtrDescribeConfigsRequest()
		req.Resources = []kmsg.DescribeConfigsRequestResource{
			{ResourceType: kmsg.ConfigResourceTypeBroker, ResourceName: strconv.Itoa(int(broker.NodeID))},
		}
		var resp *kmsg.DescribeConfigsResponse
		if resp, err = req.RequestWith(ctx, client.Broker(int(broker.NodeID))); err != nil {
			continue
		}
		if len(resp.Resources) != 1 {
			err = fmt.Errorf("asked for one broker and got %d", len(resp.Resources))
			continue
		}
		if err = kerr.ErrorForCode(resp.Resources[0].ErrorCode); err != nil {
			continue
		}
		settings := map[string]string{}
		for _, c := range resp.Resources[0].Configs {
			if c.Value != nil {
				settings[c.Name] = *c.Value
			}
		}
		return settings, nil
	}
	return nil, fmt.Errorf("describing the brokers' configs: %w", err)
}

// synonym is a broker setting that gives a topic key its default.
type synonym struct {
	topic, broker string
	unit          time.Duration // of the broker's value, where the topic's is in milliseconds and it is not
}

// topicDefaults turns a broker's settings into topic keys. Of one key's synonyms, the first that is set counts.
func topicDefaults(settings map[string]string) map[string]string {
	// These keys have no broker setting, so Kafka fixes their defaults.
	defaults := map[string]string{
		"remote.storage.enable": "false", "remote.log.copy.disable": "false", "remote.log.delete.on.disable": "false",
		"leader.replication.throttled.replicas": "", "follower.replication.throttled.replicas": "",
		"errors.deadletterqueue.group.enable": "false",
	}
	for _, s := range synonyms() {
		value, set := settings[s.broker]
		if _, done := defaults[s.topic]; done || !set {
			continue
		}
		if n, err := strconv.ParseInt(value, 10, 32); err == nil && s.unit != 0 {
			value = strconv.FormatInt(max(n*s.unit.Milliseconds(), -1), 10) // any negative time means unlimited
		}
		defaults[s.topic] = value
	}
	return defaults
}

// synonyms lists the broker settings behind each topic key, in order of precedence.
func synonyms() []synonym {
	all := []synonym{
		{"retention.ms", "log.retention.ms", 0},
		{"retention.ms", "log.retention.minutes", time.Minute},
		{"retention.ms", "log.retention.hours", time.Hour},
		{"segment.ms", "log.roll.ms", 0},
		{"segment.ms", "log.roll.hours", time.Hour},
		{"segment.jitter.ms", "log.roll.jitter.ms", 0},
		{"segment.jitter.ms", "log.roll.jitter.hours", time.Hour},
		{"flush.ms", "log.flush.interval.ms", 0},
		{"flush.ms", "log.flush.scheduler.interval.ms", 0},
		{"flush.messages", "log.flush.interval.messages", 0},
		{"file.delete.delay.ms", "log.segment.delete.delay.ms", 0},
		{"max.message.bytes", "message.max.bytes", 0},
		{"min.cleanable.dirty.ratio", "log.cleaner.min.cleanable.ratio", 0},
		{"segment.index.bytes", "log.index.size.max.bytes", 0},
	}
	for _, family := range []struct{ prefix, keys string }{
		{"", `compression.type compression.gzip.level compression.lz4.level compression.zstd.level min.insync.replicas
			max.decompressed.message.bytes unclean.leader.election.enable`},
		{"log.", `cleanup.policy index.interval.bytes local.retention.bytes local.retention.ms message.downconversion.enable
			message.format.version message.timestamp.after.max.ms message.timestamp.before.max.ms
			message.timestamp.difference.max.ms message.timestamp.type preallocate remote.copy.lag.bytes remote.copy.lag.ms
			retention.bytes segment.bytes`},
		{"log.cleaner.", "delete.retention.ms max.compaction.lag.ms min.compaction.lag.ms"},
	} {
		for _, key := range strings.Fields(family.keys) {
			all = append(all, synonym{topic: key, broker: family.prefix + key})
		}
	}
	return all
}
