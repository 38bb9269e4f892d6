//go:build interop

package rollout

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/naming"
	"github.com/topicwarden/topicwarden/test/internal/harness"
)

func TestRollingOutOnRealKafka(t *testing.T) {
	binary := harness.Binary(t)
	kafka := harness.StartKafka(t, harness.KafkaOptions{Properties: map[string]string{
		"log.retention.hours": "2", "log.roll.hours": "1", "num.partitions": "3", "auto.create.topics.enable": "true",
	}})
	client, dir := harness.Client(t, kafka.Bootstrap()), t.TempDir()
	plans := harness.WriteFile(t, filepath.Join(dir, "plans.yaml"), `plans: { silver: { config: { retention.ms: "6000" } } }`)
	// topicwarden runs a command on a topology of co.shop's topics, and checks its exit status and a part of its output.
	topicwarden := func(t *testing.T, topics string, status int, says string, args ...string) {
		t.Helper()
		topology := harness.WriteFile(t, filepath.Join(dir, "topology.yaml"), "context: co\nprojects: [{ name: shop, topics: ["+topics+"] }]")
		args = append(args, "--upstream", kafka.Bootstrap(), "--tenant", "acme", "--topic-pattern", "{tenant}-{topic}", "--plans", plans, "--topology", topology)
		got := harness.Command{Args: append([]string{binary}, args...)}.Run(t)
		if got.ExitCode != status || !strings.Contains(got.Output(), says) {
			t.Fatalf("%q exited %d, want %d and %q:\n%s", args, got.ExitCode, status, says, got.Output())
		}
	}
	await := func(t *testing.T, physical, want string) {
		t.Helper()
		harness.Eventually(t, func() error {
			topics, err := cluster.ReadTopics(t.Context(), client, []string{physical})
			if got := fmt.Sprint(topics[physical].Partitions, topics[physical].Configs); err == nil && got != want {
				return fmt.Errorf("%s is %s, want %s", physical, got, want)
			}
			return err
		})
	}

	t.Run("apply creates, mends and deletes, and a second run changes nothing", func(t *testing.T) {
		const first = "{ name: orders, plan: silver }, { name: old }"
		topicwarden(t, first, 0, "2 steps planned", "apply", "--dry-run")
		topicwarden(t, first, 0, "2 steps done", "apply")
		await(t, "acme-co.shop.orders", "3 map[retention.ms:6000]")
		await(t, "acme-co.shop.old", "3 map[]")
		topicwarden(t, first, 0, "2 in line already\n", "apply")
		topicwarden(t, first, 0, "2 compliant", "audit")

		const second = `{ name: orders, config: { retention.ms: "5000", num.partitions: "5" } }`
		topicwarden(t, second, 1, "plan.retention.ms", "audit")
		topicwarden(t, second, 0, "3 steps planned", "apply", "--allow-data-loss", "--allow-delete", "--dry-run")
		topicwarden(t, second, 0, "3 steps done", "apply", "--allow-data-loss", "--allow-delete")
		await(t, "acme-co.shop.orders", "5 map[retention.ms:5000]")
		await(t, "acme-co.shop.old", "0 map[]")
		topicwarden(t, second, 0, "1 topic checked: 1 compliant", "audit")
	})

	t.Run("audit judges the ids that exist, and a baseline tolerates them", func(t *testing.T) { idsAreAudited(t, binary, kafka) })

	t.Run("diff --live names what a change would hide or refuse", func(t *testing.T) { aChangeIsPreviewed(t, binary, kafka) })

	t.Run("a team changes its plan and leaves, and the trail has it all", func(t *testing.T) { aTeamLeaves(t, binary, kafka) })

	t.Run("a dry run finds a config that the broker does not know", func(t *testing.T) {
		topicwarden(t, `{ name: typo, config: { retention.mss: "1" } }`, 1, "INVALID_CONFIG: Unknown topic config name: retention.mss", "apply", "--dry-run")
	})

	t.Run("the defaults that are read are what a bare topic gets", func(t *testing.T) {
		topicwarden(t, "{ name: bare }", 0, "1 step done", "apply")
		await(t, "acme-co.shop.bare", "3 map[]")
		described, err := kafka.Admin(t).DescribeTopicConfigs(t.Context(), "acme-co.shop.bare")
		if err != nil {
			t.Fatal(err)
		}
		actual := map[string]string{}
		for _, c := range described[0].Configs {
			actual[c.Key] = c.MaybeValue()
		}
		defaults, err := cluster.ReadDefaults(t.Context(), client, naming.Pattern{})
		if err != nil || defaults.Partitions != 3 || defaults.ReplicationFactor != 1 || !defaults.AutoCreate || defaults.Configs["retention.ms"] != "7200000" {
			t.Fatalf("got %+v, %v", defaults, err)
		}
		for key := range defaults.Configs {
			if defaults.Configs[key] != actual[key] {
				t.Errorf("%s: read as %q, but a topic gets %q", key, defaults.Configs[key], actual[key])
			}
		}
		for key, value := range actual {
			if _, known := defaults.Configs[key]; !known {
				t.Errorf("%s: no default was read, but a topic gets %q", key, value)
			}
		}
	})
}
