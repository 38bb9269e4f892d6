//go:build interop

package interop

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/harness"
)

// withRole starts a gateway on which a tenant's clients, which have no login, have one grant.
func (s *sharedCluster) withRole(t *testing.T, tenant, grant string) *namespace {
	ns := &namespace{tenant: tenant, settings: "access: { grants: [{ principals: [ANONYMOUS], role: " + grant + " }] }"}
	s.serve(t, "", ns)
	return ns
}

// wantDenied ends the test unless err is the client's wording of a denial on that type of resource.
func (c *client) wantDenied(resource string, err error) {
	c.t.Helper()
	if !matches(err, "(?i)"+resource+".?authorization") {
		c.t.Fatalf("%s: got %v, want a denial on the %s", c.name, err, resource)
	}
}

func (c *client) try(r request) error {
	_, err := c.do(r)
	return err
}

func aRoleAllowsItsWorkAndNoMore(t *testing.T, s *sharedCluster) {
	forEach(t, []string{java, librdkafka, franzGo}, func(t *testing.T, name string) {
		tenant, records := s.tenant(), numbered("order", 3)
		owner := s.withRole(t, tenant, "owner, topics: [orders], groups: [mailer]").connect(t, name)
		owner.mustDo(request{Op: "create", Topic: "orders", Partitions: 1})
		owner.wantDenied("topic", owner.try(request{Op: "create", Topic: "other", Partitions: 1}))
		s.awaitTopic(t, owner.ns.physical("orders"), 1)
		s.createTopic(t, owner.ns.physical("secret"), 1, 1)

		producer := s.withRole(t, tenant, "producer, topics: [orders], transactional_ids: [tx]").connect(t, name)
		producer.mustDo(request{Op: "producer", Idempotent: true, TransactionalID: "tx"})
		producer.commitTransaction("orders", records[:1])
		testkit.Await(t, "the commit marker, which the broker writes after it has answered", func() bool {
			ends, err := s.admin.ListEndOffsets(t.Context(), owner.ns.physical("orders"))
			return err == nil && ends[owner.ns.physical("orders")][0].Offset == 2
		})
		producer.mustDo(request{Op: "producer", Idempotent: true})
		producer.send("orders", records[1:])
		producer.wantDenied("topic", producer.trySend(request{Topic: "secret", Records: records[:1]}))
		producer.wantDenied("transactional.?id", producer.try(request{Op: "producer", Idempotent: true, TransactionalID: "other"}))

		consumer := s.withRole(t, tenant, "consumer, topics: [orders], groups: [mailer, newer]").connect(t, name)
		for group, protocol := range map[string]string{"mailer": "classic", "newer": "consumer"} {
			consumer.mustDo(request{Op: "join", Topic: "orders", Group: group, Protocol: protocol})
			consumer.read(values(records))
			consumer.mustDo(request{Op: "leave"})
		}
		consumer.mustDo(request{Op: "producer"})
		consumer.wantDenied("topic", consumer.trySend(request{Topic: "orders", Records: records[:1]}))
		consumer.wantDenied("group", consumer.try(request{Op: "delete_group", Group: "mailer"}))
		consumer.mustDo(request{Op: "join", Topic: "orders", Group: "other"})
		consumer.wantDenied("group", consumer.try(request{Op: "poll", Count: 1}))

		viewer := s.withRole(t, tenant, "viewer, topics: [orders], groups: [mailer]").connect(t, name)
		viewer.awaitNames(request{Op: "topics"}, "orders")
		viewer.awaitNames(request{Op: "groups"}, "mailer")
		viewer.mustDo(request{Op: "describe", Topic: "orders"})
		viewer.await(request{Op: "offsets", Group: "mailer"}, func(r reply) error { return onlyOffsets(r.Offsets, "orders", 4) })
		viewer.wantDenied("topic", viewer.try(request{Op: "alter", Topic: "orders", Configs: map[string]string{"retention.ms": "1"}}))
		viewer.wantDenied("topic", viewer.try(request{Op: "delete", Topic: "orders"}))

		testkit.Must(t, sameItems(s.storedValues(t, owner.ns.physical("orders")), values(records)))
		owner.mustDo(request{Op: "delete_group", Group: "mailer"})
		owner.mustDo(request{Op: "delete", Topic: "orders"})
	})
}

const everyoneAdministers = "access: { grants: [{ principals: [ANONYMOUS], role: admin }] }"

// The broker assigns both topics all along, so only the gateway can tell the member of a change.
func aRegexConsumerFollowsItsRights(t *testing.T, s *sharedCluster) {
	forEach(t, []string{librdkafka}, func(t *testing.T, name string) {
		ns := &namespace{settings: everyoneAdministers, store: "_" + s.tenant()}
		s.serve(t, "", ns)
		acls := kadm.NewClient(harness.Client(t, ns.bootstrap))
		denial := kadm.NewACLs().Deny("User:ANONYMOUS").DenyHosts("*").Topics("orders.secret").
			Operations(kadm.OpAll).ResourcePatternType(kadm.ACLPatternLiteral)
		for _, topic := range []string{"orders.open", "orders.secret"} {
			s.createTopic(t, ns.physical(topic), 1, 1)
			s.write(t, ns.physical(topic), numbered(topic, 1))
		}
		_, err := acls.CreateACLs(t.Context(), denial)
		testkit.Must(t, err)
		c := ns.connect(t, name)
		c.mustDo(request{Op: "join", Regex: "^orders.*", Group: "g", Protocol: "consumer"})
		c.read([]string{"orders.open-0"})
		c.awaitNames(request{Op: "assigned", Group: "g"}, "orders.open")

		_, err = acls.DeleteACLs(t.Context(), denial)
		testkit.Must(t, err)
		c.read([]string{"orders.secret-0"})
	})
}

func aclToolsKeepToTheirNamespace(t *testing.T, s *sharedCluster) {
	forEach(t, []string{"kafka-acls", librdkafka, saramaGo}, func(t *testing.T, name string) {
		a, b := &namespace{settings: everyoneAdministers, store: "_" + s.tenant()}, &namespace{settings: everyoneAdministers}
		s.serve(t, "", a, b)
		if name == "kafka-acls" {
			run := func(ns *namespace, args string) string { return ns.tool(t, "AclCommand", args).MustRun(t) }
			const acls = "--allow-principal User:app --allow-host 10.0.0.0/8 --consumer --topic orders --group mailer"
			run(a, "--add "+acls)
			run(b, "--add "+acls)
			run(a, "--remove --force "+acls)
			contains(t, run(b, "--list"), "name=orders", "name=mailer", "principal=User:app, host=10.0.0.0/8, operation=READ")
			a.connect(t, saramaGo).awaitNames(request{Op: "acls"})
			return
		}
		first, second := a.connect(t, name), b.connect(t, name)
		first.mustDo(request{Op: "allow", Topic: "orders"})
		first.mustDo(request{Op: "allow", Topic: "payments"})
		second.mustDo(request{Op: "allow", Topic: "orders"})
		first.awaitNames(request{Op: "acls"}, "orders", "payments")
		first.mustDo(request{Op: "disallow", Topic: "orders"})
		first.awaitNames(request{Op: "acls"}, "payments")
		second.awaitNames(request{Op: "acls"}, "orders")
	})
}

func streamsRunsOnADescriptorsGrants(t *testing.T, s *sharedCluster) {
	forEach(t, []string{"classic", "streams"}, func(t *testing.T, protocol string) {
		tenant := s.tenant()
		start := func(output string) (*namespace, *harness.Process) {
			descriptor := harness.WriteFile(t, filepath.Join(t.TempDir(), "topology.yaml"), fmt.Sprintf(`
context: team
projects:
  - name: words
    streams: [{ principal: "User:ANONYMOUS", applicationId: counter, exactlyOnce: true, topics: { read: [words.input], write: [%s] } }]
special_topics: [{ name: words.input }, { name: words.counts }]
`, output))
			ns := &namespace{tenant: tenant, settings: "policies: [declared], frameworks: [streams], access: { topology: true }"}
			s.serve(t, fmt.Sprintf("policies: { declared: { topology: { files: [%q] } } }", descriptor), ns)
			s.createTopic(t, ns.physical("words.input"), 2, 1)
			s.createTopic(t, ns.physical("words.counts"), 1, 1)
			s.write(t, ns.physical("words.input"), []record{{Key: "1", Value: "word"}, {Key: "2", Value: "word"}})
			return ns, javaProgram(t, "Counter", ns.bootstrap, protocol, t.TempDir()).Start(t)
		}
		ns, application := start("words.counts")
		application.Await(t, func() error { return sameItems(latestCounts(t, ns), []string{"word=2"}) })
		application.Kill()

		tenant = s.tenant()
		ns, application = start("words.other")
		if output := application.Wait(t, harness.Timeout).Output(); !strings.Contains(output, "Not authorized to access topics: [words.counts]") {
			t.Errorf("without Write on its output, the application ended with:\n%s", application.Tail())
		}
		testkit.Must(t, sameItems(latestCounts(t, ns), nil))
	})
}
