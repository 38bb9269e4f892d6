package topicchange

import (
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/policy"
)

// This file works out what the entries of the two alter APIs do to a topic's or a broker's settings.

type configEdit = kmsg.IncrementalAlterConfigsRequestResourceConfig

func keysOf(edits []configEdit) []string {
	keys := make([]string, len(edits))
	for i, e := range edits {
		keys[i] = e.Name
	}
	return keys
}

// keyList joins config keys for the audit trail, which gets no values: a vendor's topic config may hold a secret.
func keyList(keys []string) string {
	if len(keys) == 0 {
		return "none"
	}
	return strings.Join(keys, ", ")
}

// cleanupPolicy is the one list among topic configs that has a default. Kafka appends to and subtracts from that
// built-in default, not the broker's; other brokers start from nothing. On a broker its name starts with "log.".
const cleanupPolicy, builtInCleanupPolicy = "cleanup.policy", "delete"

// editConfigs applies a request's operations to settings. With resolveLists, an append to or a subtraction from the
// cleanup policy is rewritten to set its result, so that the broker stores what was judged.
func editConfigs(settings map[string]string, configs []configEdit, resolveLists bool) *event.Refusal {
	if len(slices.Compact(slices.Sorted(slices.Values(keysOf(configs))))) < len(configs) {
		return event.Refuse(kerr.InvalidRequest, "a config key is given more than once")
	}
	for i := range configs {
		switch config := &configs[i]; {
		case config.Op == kmsg.IncrementalAlterConfigOpDelete:
			delete(settings, config.Name)
		case config.Value == nil:
			return event.Refuse(kerr.InvalidRequest, "only a delete may have a null value")
		case config.Op == kmsg.IncrementalAlterConfigOpSet:
			settings[config.Name] = *config.Value
		case config.Op == kmsg.IncrementalAlterConfigOpAppend || config.Op == kmsg.IncrementalAlterConfigOpSubtract:
			list, set := settings[config.Name]
			isCleanupPolicy := strings.TrimPrefix(config.Name, "log.") == cleanupPolicy
			if !set && isCleanupPolicy {
				list = builtInCleanupPolicy
			}
			list = editList(list, *config.Value, config.Op == kmsg.IncrementalAlterConfigOpAppend)
			settings[config.Name] = list
			if resolveLists && isCleanupPolicy {
				config.Op, config.Value = kmsg.IncrementalAlterConfigOpSet, &list
			}
		default:
			return event.Refuse(kerr.InvalidRequest, "unknown config operation")
		}
	}
	return nil
}

// editReplicationFactor gives a topic the replication factor that an edit sets as a config, which is how Redpanda
// changes it. Apache Kafka refuses that key, and neither takes it for the count at creation.
func editReplicationFactor(t *policy.Topic, edits []configEdit) *event.Refusal {
	for _, e := range edits {
		if e.Name != rule.ReplicationFactorKey || e.Op == kmsg.IncrementalAlterConfigOpDelete || e.Value == nil {
			continue
		}
		replicas, err := strconv.ParseInt(rule.Normal(e.Name, *e.Value), 10, 16)
		if err != nil || replicas < 1 {
			return event.Refuse(kerr.InvalidConfig, "replication.factor must be a whole number from 1 to 32767")
		}
		t.ReplicationFactor = int16(replicas)
	}
	return nil
}

// editList adds comma-separated items to a list, or removes them from it. The result has no item twice. As in Kafka,
// an item with a space before or after it removes nothing.
func editList(list, items string, add bool) string {
	skip := map[string]bool{"": true}
	if add {
		list += "," + items
	} else {
		for item := range strings.SplitSeq(items, ",") {
			skip[item] = true
		}
	}
	var kept []string
	for item := range strings.SplitSeq(list, ",") {
		if item = strings.TrimSpace(item); !skip[item] {
			kept, skip[item] = append(kept, item), true
		}
	}
	return strings.Join(kept, ",")
}
