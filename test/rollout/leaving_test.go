//go:build interop

package rollout

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/harness"
)

// aTeamLeaves follows a team from a change of its plan to its purge, and then reads the trail.
func aTeamLeaves(t *testing.T, binary string, kafka *harness.Kafka) {
	ctx, dir, address := t.Context(), t.TempDir(), harness.ListenAddress(t)
	plans := harness.WriteFile(t, filepath.Join(dir, "plans.yaml"), `plans: { silver: { config: { retention.ms: "9000000" } } }`)
	trail := filepath.Join(dir, "audit.jsonl")
	settings := func(fence string) string {
		return fmt.Sprintf(`
clusters: { main: { bootstrap: %q, store: { prefix: _leaving } } }
listeners: [{ address: %q, namespace: team }]
audit: { file: %q }
namespaces:
  team: { patterns: { topic: "team-{topic}" }, policies: [house], fence: %s, access: { grants: [{ principals: [ANONYMOUS], role: admin }] } }
plans: %q
policies: { house: { plans: { default: silver } } }`, kafka.Bootstrap(), address, trail, fence, plans)
	}
	config := harness.WriteFile(t, filepath.Join(dir, "config.yaml"), settings("all"))
	topicwarden := func(status int, says string, args ...string) error {
		got := harness.Command{Args: append([]string{binary, "--config", config}, args...)}.Run(t)
		if got.ExitCode != status || !strings.Contains(got.Output(), says) {
			return fmt.Errorf("%q exited %d, want %d and %q:\n%s", args, got.ExitCode, status, says, got.Output())
		}
		return nil
	}
	await := func(status int, says string, args ...string) {
		t.Helper()
		harness.Eventually(t, func() error { return topicwarden(status, says, args...) })
	}

	for _, name := range []string{"team-orders", "gone-orders"} {
		_, err := kafka.Admin(t).CreateTopic(ctx, 1, 1, nil, name)
		testkit.Must(t, err)
	}
	await(1, "plan.retention.ms", "audit")
	testkit.Must(t, topicwarden(0, "retention.ms: 7200000 -> 9000000", "apply", "--plans-too"))
	await(0, "1 compliant", "audit")
	testkit.Must(t, topicwarden(0, "1 step planned", "purge", "-n", "team"))
	if topics, err := kafka.Admin(t).ListTopics(ctx); err != nil || topics.Has("_leaving.acls") {
		t.Fatalf("a command made the store, or: %v", err)
	}

	harness.StartGateway(t, harness.GatewayOptions{Config: settings("none"), Binary: binary})
	client := harness.Client(t, address)
	admin := kadm.NewClient(client)
	testkit.Must(t, client.ProduceSync(ctx, &kgo.Record{Topic: "orders"}).FirstErr())
	_, err := admin.CreateACLs(ctx, kadm.NewACLs().Topics("orders").ResourcePatternType(kadm.ACLPatternLiteral).Allow("User:app").Operations(kadm.OpRead))
	testkit.Must(t, err)
	var offsets kadm.Offsets
	offsets.AddOffset("orders", 0, 1, -1)
	for _, group := range []string{"idle", "emptied", "deleted"} {
		harness.Eventually(t, func() error { return admin.CommitAllOffsets(ctx, group, offsets) })
	}
	_, err = admin.DeleteOffsets(ctx, "emptied", offsets.TopicsSet())
	testkit.Must(t, err)
	_, err = admin.DeleteGroup(ctx, "deleted")
	testkit.Must(t, err)
	harness.Eventually(t, func() error { return resetShareGroup(t, client) })

	member := harness.Client(t, address, kgo.ConsumerGroup("mailer"), kgo.ConsumeTopics("orders"))
	member.PollFetches(ctx)
	testkit.Must(t, member.CommitUncommittedOffsets(ctx))
	testkit.Must(t, topicwarden(1, `group "mailer": it has members`, "purge", "-n", "team", "--yes"))
	member.Close()
	await(0, "--yes deletes", "purge", "-n", "team")
	testkit.Must(t, topicwarden(0, "steps done", "purge", "-n", "team", "--yes"))
	await(0, "owns nothing", "purge", "-n", "team")
	testkit.Must(t, topicwarden(0, "main,topic,gone-orders", "audit", "--orphans", "-o", "csv"))
	for _, name := range []string{"_leaving.acls", "__consumer_offsets", "__share_group_state"} {
		if topicwarden(0, name, "audit", "--orphans") == nil {
			t.Errorf("%s is listed as an orphan", name)
		}
	}

	harness.Eventually(t, func() (err error) {
		text, _ := os.ReadFile(trail)
		for _, entry := range []string{
			`"command":"apply","api":"IncrementalAlterConfigs"`, `"command":"purge","api":"DeleteTopics"`, `"command":"purge","api":"DeleteACLs"`,
			`"command":"purge","api":"DeleteGroups","resource":"group","logical_name":"queue"`,
			`"team-idle","message":"offsets set: orders:0 to 1"`, `"team-emptied","message":"offsets deleted: orders:0"`, `"team-deleted","message":"deleted"`,
			`"team-queue","message":"offsets set: orders:0 to 1"`, `"team-queue","message":"offsets deleted: orders"`,
		} {
			if !strings.Contains(string(text), entry) {
				err = errors.Join(err, fmt.Errorf("the trail lacks %s", entry))
			}
		}
		if err != nil || strings.Contains(string(text), `"team-mailer","message":"offsets`) {
			return errors.Join(err, fmt.Errorf("it holds:\n%s", text))
		}
		return nil
	})
}

// resetShareGroup sets and then deletes the offsets of the share group queue.
func resetShareGroup(t *testing.T, client *kgo.Client) error {
	altered, err := (&kmsg.AlterShareGroupOffsetsRequest{GroupID: "queue", Topics: []kmsg.AlterShareGroupOffsetsRequestTopic{
		{Topic: "orders", Partitions: []kmsg.AlterShareGroupOffsetsRequestTopicPartition{{StartOffset: 1}}},
	}}).RequestWith(t.Context(), client)
	if err != nil {
		return err
	}
	deleted, err := (&kmsg.DeleteShareGroupOffsetsRequest{
		GroupID: "queue", Topics: []kmsg.DeleteShareGroupOffsetsRequestTopic{{Topic: "orders"}},
	}).RequestWith(t.Context(), client)
	if err != nil {
		return err
	}
	return errors.Join(kerr.ErrorForCode(altered.ErrorCode), kerr.ErrorForCode(deleted.ErrorCode))
}
