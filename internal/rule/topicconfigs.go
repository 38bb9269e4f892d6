package rule

import (
	"slices"
	"strings"
)

// KafkaConfigs returns the topic configs of Apache Kafka 4. Other brokers and versions have more, so a key that is not
// listed may be a typo but is not certainly one.
func KafkaConfigs() []string {
	return strings.Fields(`
		cleanup.policy compression.gzip.level compression.lz4.level compression.type compression.zstd.level
		delete.retention.ms errors.deadletterqueue.group.enable file.delete.delay.ms flush.messages flush.ms
		follower.replication.throttled.replicas index.interval.bytes internal.segment.bytes leader.replication.throttled.replicas
		local.retention.bytes local.retention.ms max.compaction.lag.ms max.decompressed.message.bytes max.message.bytes
		message.timestamp.after.max.ms message.timestamp.before.max.ms message.timestamp.type min.cleanable.dirty.ratio
		min.compaction.lag.ms min.insync.replicas preallocate remote.copy.lag.bytes remote.copy.lag.ms
		remote.log.copy.disable remote.log.delete.on.disable remote.storage.enable retention.bytes retention.ms
		segment.bytes segment.index.bytes segment.jitter.ms segment.ms unclean.leader.election.enable`)
}

// CheckAmount returns an error if key is one of Kafka's time or size configs and value is not a valid time or size.
func CheckAmount(key, value string) error {
	if _, err := withoutUnit(key, value); err != nil && slices.Contains(KafkaConfigs(), key) {
		return err
	}
	return nil
}

// canonicalCase returns an enumerated value in the letter case that brokers require. Other values are returned as they
// are.
func canonicalCase(key, text string) string {
	switch key {
	case "cleanup.policy", "compression.type":
		return strings.ToLower(text)
	case "message.timestamp.type":
		for _, choice := range []string{"CreateTime", "LogAppendTime"} {
			if strings.EqualFold(text, choice) {
				return choice
			}
		}
	}
	return text
}
