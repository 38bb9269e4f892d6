//go:build interop

package interop

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/test/internal/harness"
)

// This file makes the calls of two tools that hold a topic to a file, each with the client that the tool is built on.

type configs = map[string]string

// A reconciler is one pass of a tool over a topic that exists. It reports whether it sent a change.
type reconciler func(c *client, topic string, spec configs) (sent bool)

// terraformPass is Mongey's provider: what is not a default must be exactly the spec, or the whole spec is sent again.
// After that it waits for the exact match.
func terraformPass(c *client, topic string, spec configs) bool {
	describe := request{Op: "configs", Topic: topic}
	if maps.Equal(c.mustDo(describe).Set, spec) {
		return false
	}
	c.mustDo(request{Op: "replace", Topic: topic, Configs: spec})
	c.await(describe, func(got reply) error { return sameConfigs(got.Set, spec) })
	return true
}

// strimziPass is the Topic Operator: it sets the values that differ, and deletes the topic's own keys that the spec lacks.
func strimziPass(c *client, topic string, spec configs) bool {
	found := c.mustDo(request{Op: "configs", Topic: topic})
	alter := request{Op: "alter", Topic: topic, Configs: maps.Clone(spec)}
	maps.DeleteFunc(alter.Configs, func(key, value string) bool { return found.Effective[key] == value })
	for key := range found.Set {
		if _, wanted := spec[key]; !wanted {
			alter.Unset = append(alter.Unset, key)
		}
	}
	if len(alter.Configs)+len(alter.Unset) == 0 {
		return false
	}
	c.mustDo(alter)
	return true
}

func declarativeToolsConverge(t *testing.T, s *sharedCluster) {
	// A topic's name starts with its policy's, so that one client of each kind serves all six.
	var policies []string
	rest := "plans: plans.yaml\npolicies:\n"
	for _, onConflict := range []string{"override", "reject", "keep"} {
		for _, describe := range []string{"as_set", "as_default"} {
			name := onConflict + "-" + describe
			policies = append(policies, name)
			rest += fmt.Sprintf("  %s: { topics: ['%[1]s-*'], plans: { default: silver, on_conflict: %s, describe: %s } }\n", name, onConflict, describe)
		}
	}
	ns := &namespace{settings: "policies: [" + strings.Join(policies, ", ") + "]"}
	s.serve(t, rest, ns)
	terraform, strimzi := ns.connect(t, saramaGo), ns.connect(t, java)
	brokers := harness.Client(t, s.kafka.Bootstrap()).SeedBrokers()

	silver := configs{"retention.ms": "6000", "max.message.bytes": "524294"}
	other := configs{"retention.ms": "7000", "max.message.bytes": "524294"}
	for _, run := range []struct {
		onConflict, describe string
		tool                 *client
		named, stored        configs // the plan's keys in the tool's file, and on the brokers in the end
		resends              bool    // every pass sends deletions, which are not carried out
	}{
		{"override", "as_default", terraform, nil, silver, false},
		{"reject", "as_default", terraform, nil, silver, false},
		{"keep", "as_default", terraform, nil, silver, false},
		{"keep", "as_default", terraform, configs{"retention.ms": "7000"}, other, false},
		{"override", "as_set", terraform, silver, silver, false},
		{"reject", "as_set", terraform, silver, silver, false},
		{"keep", "as_set", terraform, other, other, false},
		{"keep", "as_set", terraform, nil, nil, false},

		{"override", "as_default", strimzi, nil, silver, false},
		{"reject", "as_default", strimzi, configs{"retention.ms": "6000"}, silver, false},
		{"keep", "as_default", strimzi, configs{"retention.ms": "7000"}, other, false},
		{"override", "as_set", strimzi, nil, silver, true},
		{"reject", "as_set", strimzi, nil, silver, true},
		{"keep", "as_set", strimzi, nil, nil, false},
	} {
		c, pass := run.tool, reconciler(terraformPass)
		if c == strimzi {
			pass = strimziPass
		}
		topic := fmt.Sprintf("%s-%s-%s-%d", run.onConflict, run.describe, c.name, len(run.named))
		first := configs{"segment.ms": "900000", "flush.ms": "9000"}
		c.mustDo(request{Op: "create", Topic: topic, Partitions: 1, Configs: merged(first, run.named)})
		awaitOwnConfigs(t, brokers, ns.physical(topic), merged(first, silver, run.named))

		// The file as it was at creation, then with one key changed and one removed, then with none of the team's own.
		for _, own := range []configs{first, {"segment.ms": "1800000"}, {}} {
			spec, stored := merged(own, run.named), merged(own, run.stored)
			pass(c, topic, spec)
			awaitOwnConfigs(t, brokers, ns.physical(topic), stored)
			if sent := pass(c, topic, spec); sent != run.resends {
				t.Errorf("%s with %v: the second pass sent a change: %t", topic, spec, sent)
			}
			awaitOwnConfigs(t, brokers, ns.physical(topic), stored)
		}
	}
}

// awaitOwnConfigs waits until every broker has exactly these configs set on a topic, since a tool may ask any.
func awaitOwnConfigs(t *testing.T, brokers []*kgo.Broker, physical string, want configs) {
	t.Helper()
	for _, broker := range brokers {
		harness.Eventually(t, func() error {
			describe := kmsg.NewPtrDescribeConfigsRequest()
			describe.Resources = []kmsg.DescribeConfigsRequestResource{{ResourceType: kmsg.ConfigResourceTypeTopic, ResourceName: physical}}
			described, err := describe.RequestWith(t.Context(), broker)
			if err != nil {
				return err
			}
			got := configs{}
			for _, c := range described.Resources[0].Configs {
				if c.Source == kmsg.ConfigSourceDynamicTopicConfig {
					got[c.Name] = *c.Value
				}
			}
			return sameConfigs(got, want)
		})
	}
}

func sameConfigs(got, want configs) error {
	if !maps.Equal(got, want) {
		return fmt.Errorf("got the configs %v, want %v", got, want)
	}
	return nil
}

// merged joins configs. The last value of a key counts.
func merged(parts ...configs) configs {
	all := configs{}
	for _, part := range parts {
		maps.Copy(all, part)
	}
	return all
}
