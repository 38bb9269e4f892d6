package policy

import (
	"iter"
	"math"
	"strconv"
	"strings"

	"github.com/topicwarden/topicwarden/internal/rule"
)

// This file knows which of Kafka's topic configs change the effect of another. docs/reference/rules.md lists them for users.

// forever is the value with which Kafka switches off a limit that has no -1.
const forever = "9223372036854775807"

// effectiveConfig is config, with a value that stands for another config's replaced by that.
func (t *Topic) effectiveConfig(key string) (string, bool) {
	value, ok := t.config(key)
	if !ok {
		return "", false
	}
	return t.resolve(key, value)
}

// standsForAnother reports whether a value means "the same as another config". A local retention of -2 is the overall
// retention (KIP-405), and a remote copy lag of -1 is the local retention.
func standsForAnother(key, value string) bool {
	return strings.HasPrefix(key, "local.retention.") && value == "-2" || strings.HasPrefix(key, "remote.copy.lag.") && value == "-1"
}

// resolve returns what a value of key stands for on this topic.
func (t *Topic) resolve(key, value string) (string, bool) {
	if !standsForAnother(key, value) {
		return value, true
	}
	if overall, isLocal := strings.CutPrefix(key, "local."); isLocal {
		return t.config(overall)
	}
	local, ok := t.effectiveConfig("local.retention." + strings.TrimPrefix(key, "remote.copy.lag."))
	if local == "-1" {
		local = forever
	}
	return local, ok
}

// overrule says that because of the config by, a broker acts as if another config had this value.
type overrule struct{ by, value string }

// overrules yields the configs that overrule key on this topic.
func (t *Topic) overrules(key string) iter.Seq[overrule] {
	return func(yield func(overrule) bool) {
		for _, o := range t.findOverrules(key) {
			if o.value != "" && !yield(o) {
				return
			}
		}
	}
}

// findOverrules returns an array, which needs no allocation. Its unused items have no value.
func (t *Topic) findOverrules(key string) (found [2]overrule) {
	const cleanupPolicy = "cleanup.policy"
	neverCleaned := t.has(cleanupPolicy, "")
	switch key {
	case "retention.ms", "retention.bytes":
		if neverCleaned {
			found[0] = overrule{cleanupPolicy, "-1"}
		}
	case "delete.retention.ms", "max.compaction.lag.ms":
		if neverCleaned {
			found[0] = overrule{cleanupPolicy, forever}
		}
	case "local.retention.ms", "local.retention.bytes":
		// Local retention removes only what has been copied to remote storage.
		overall, _ := t.config(strings.TrimPrefix(key, "local."))
		switch copyDisabled := t.has("remote.log.copy.disable", "true"); {
		case neverCleaned && (copyDisabled || !t.has(remoteStorageKey, "true")):
			found[0] = overrule{cleanupPolicy, "-1"}
		case copyDisabled:
			found[0] = overrule{"remote.log.copy.disable", overall}
		case t.has(remoteStorageKey, "false"):
			found[0] = overrule{remoteStorageKey, overall}
		}
	case "segment.bytes":
		return t.segmentSizeOverrules()
	case "segment.ms":
		return t.segmentAgeOverrules()
	}
	return found
}

const remoteStorageKey = "remote.storage.enable"

// segmentSizeOverrules covers internal.segment.bytes, which replaces segment.bytes, and an index so small or so dense
// that it can fill up first, which closes the segment. An index that follows the broker's defaults is the operator's
// choice, and is left out.
func (t *Topic) segmentSizeOverrules() (found [2]overrule) {
	const (
		internalKey, indexKey, intervalKey = "internal.segment.bytes", "segment.index.bytes", "index.interval.bytes"
		defaultIndex, defaultInterval      = 10 << 20, 4096
		// The time index fills first. It gets an entry for each interval, and at most one for each batch.
		entrySize, smallestBatch = 12, 68
	)
	found[0].by = internalKey
	found[0].value, _ = t.config(internalKey)

	index, interval := t.number(indexKey, defaultIndex), t.number(intervalKey, defaultInterval)
	_, indexSet := t.Configs[indexKey]
	_, intervalSet := t.Configs[intervalKey]
	indexed := index / entrySize * max(interval, smallestBatch)
	if (indexSet || intervalSet) && indexed < t.number(internalKey, t.number("segment.bytes", 0)) {
		found[1] = overrule{indexKey, strconv.FormatInt(indexed, 10)}
		if !indexSet || interval < defaultInterval && index >= defaultIndex {
			found[1].by = intervalKey
		}
	}
	return found
}

// segmentAgeOverrules covers the compaction lag, after which a compacted topic's segment is closed too, and the jitter,
// which is subtracted. A broker's default jitter is the operator's choice, and is left out.
func (t *Topic) segmentAgeOverrules() (found [2]overrule) {
	const lagKey, jitterKey = "max.compaction.lag.ms", "segment.jitter.ms"
	age := t.number("segment.ms", 0)
	cleanup, _ := t.config("cleanup.policy")
	if lag := t.number(lagKey, math.MaxInt64); lag < age && strings.Contains(cleanup, "compact") {
		age, found[0] = lag, overrule{lagKey, strconv.FormatInt(lag, 10)}
	}
	_, set := t.Configs[jitterKey]
	if jitter := t.number(jitterKey, 0); set && jitter > 0 && age > 0 {
		found[1] = overrule{jitterKey, strconv.FormatInt(max(age-jitter, 1), 10)}
	}
	return found
}

// has reports whether a config is known to have this value.
func (t *Topic) has(key, value string) bool {
	found, known := t.config(key)
	return known && found == value
}

// number returns a config as a whole number, or otherwise if it is not known or is no number.
func (t *Topic) number(key string, otherwise int64) int64 {
	value, known := t.config(key)
	if !known {
		return otherwise
	}
	n, err := strconv.ParseInt(value, 10, 64)
	if err != nil {
		return otherwise
	}
	return n
}

// overruleIsNew reports whether an overrule of key is to be judged: a change must have brought it about or altered it.
// It also returns the value that counted in its place before the change.
func (s *judgedTopic) overruleIsNew(key string, o overrule) (was string, isNew bool) {
	if !s.isChange {
		return "", true
	}
	was, _ = s.before.effectiveConfig(key)
	for earlier := range s.before.overrules(key) {
		if earlier.by == o.by {
			was = earlier.value
		}
	}
	return was, !rule.SameValue(key, was, o.value)
}

// describeOverrule formats an overrule of key for a message, to follow "not".
func (t *Topic) describeOverrule(key string, o overrule) string {
	cause, _ := t.config(o.by)
	return describeAmount(key, o.value) + ", which " + o.by + "=" + describeAmount(o.by, cause) + " makes it"
}
