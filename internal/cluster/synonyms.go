package cluster

import (
	"strconv"
	"strings"
	"time"
)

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
