//go:build interop

package interop

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/harness"
)

// tool is one of Kafka's tools, of the cluster's release, pointed at the namespace.
func (ns *namespace) tool(t *testing.T, name, args string) harness.Command {
	return ns.sharedCluster.kafka.Version.Tool(t, name, strings.Fields("--bootstrap-server "+ns.bootstrap+" "+args)...)
}

func (ns *namespace) consoleProducer(t *testing.T, topic, lines string) harness.Command {
	command := ns.tool(t, "ConsoleProducer", "--topic "+topic)
	if ns.sharedCluster.kafka.Version == harness.Kafka3 {
		command = harness.Kafka3.Java(t, "kafka.tools.ConsoleProducer", "--bootstrap-server", ns.bootstrap, "--topic", topic)
	}
	command.Stdin = lines
	return command
}

func contains(t *testing.T, output string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(output, want) {
			t.Fatalf("want %q in:\n%s", want, output)
		}
	}
}

func toolsMeetTheNamingRule(t *testing.T, s *sharedCluster) {
	ns := &namespace{unmapped: true, settings: "policies: [dotted]"}
	s.serve(t, `policies: { dotted: { naming: { pattern: '\w+\.\w+' } } }`, ns)
	const reason = `policy dotted: topic name "%s" must match \w+\.\w+`

	refused := ns.tool(t, "TopicCommand", "--create --topic invalid_topic").Run(t)
	contains(t, refused.Output(), "PolicyViolationException", fmt.Sprintf(reason, "invalid_topic"))
	if refused.ExitCode == 0 || s.hasTopic(t, "invalid_topic") {
		t.Errorf("the tool exited with %d; the topic exists: %t", refused.ExitCode, s.hasTopic(t, "invalid_topic"))
	}

	ns.tool(t, "TopicCommand", "--create --topic invalid.valid --partitions 3").MustRun(t)
	s.awaitTopic(t, "invalid.valid", 3)
	ns.consoleProducer(t, "invalid.valid", "one\ntwo\nthree\n").MustRun(t)
	read := ns.tool(t, "consumer.ConsoleConsumer", "--topic invalid.valid --from-beginning --max-messages 3").MustRun(t)
	contains(t, read, "one\n", "two\n", "three\n")

	// Had the producer waited for the topic, it would report a TimeoutException.
	contains(t, ns.consoleProducer(t, "test", "one\n").Run(t).Output(), "InvalidTopicException")
	if s.hasTopic(t, "test") {
		t.Error("producing created the topic test")
	}

	s.createTopic(t, "misnamed", 1, 1)
	contains(t, ns.consoleProducer(t, "misnamed", "one\n").Run(t).Output(), "PolicyViolationException", fmt.Sprintf(reason, "misnamed"))
	testkit.Must(t, sameItems(s.storedValues(t, "misnamed"), nil))
}

// The tap checks that nothing which these tools ask for holds a physical name or a broker's address.
func toolsSeeOnlyLogicalNames(t *testing.T, s *sharedCluster) {
	ns := &namespace{tenant: "company"}
	s.serve(t, "", ns)
	run := func(name, args string) string { return ns.tool(t, name, args).MustRun(t) }

	run("TopicCommand", "--create --topic foo --partitions 3")
	s.awaitTopic(t, "company-dta-dev-foo", 3)
	contains(t, ns.tool(t, "TopicCommand", "--create --topic foo").Run(t).Output(), "Topic 'foo' already exists")
	contains(t, run("TopicCommand", "--describe --partition-size-limit-per-response 2"), "Topic: foo", "PartitionCount: 3")

	c := ns.connect(t, franzGo)
	c.mustDo(request{Op: "producer", Idempotent: true, TransactionalID: "tx"})
	c.commitTransaction("foo", numbered("value", 3))
	run("consumer.ConsoleConsumer", "--topic foo --group g --from-beginning --max-messages 3")

	contains(t, run("consumer.group.ConsumerGroupCommand", "--describe --all-groups"), "\ng ", " foo ")
	contains(t, run("TransactionsCommand", "list"), "\ntx ")
	contains(t, run("TransactionsCommand", "describe --transactional-id tx"), "tx ")
	contains(t, run("GetOffsetShell", "--topic foo"), "foo:2:")
	contains(t, run("LogDirsCommand", "--describe"), `"foo-0"`)
	contains(t, run("ConfigCommand", "--describe --all --entity-type brokers --entity-name 1"), "message.max.bytes=")

	groups, err := s.admin.ListGroups(t.Context())
	testkit.Must(t, err)
	transactions, err := s.admin.ListTransactions(t.Context(), nil, nil)
	testkit.Must(t, err)
	if !slices.Contains(groups.Groups(), "company-dta-dev-g") || !slices.Contains(transactions.TransactionalIDs(), "company-dta-dev-tx") {
		t.Errorf("the brokers have the groups %v and the transactional ids %v", groups.Groups(), transactions.TransactionalIDs())
	}
}
