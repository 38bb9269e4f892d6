package main

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/topicwarden/topicwarden/internal/testkit"
)

// leaving varies a config in which acme is about to be purged.
type leaving struct{ main, acme, globex, policy, clusters, namespaces string }

func (e *fixture) leave(l leaving) {
	e.write("config.yaml", fmt.Sprintf(`
clusters: { main: { bootstrap: %q, store: {}, %s }, %s }
listeners: [{ address: "127.0.0.1:9192", namespace: acme }]
audit: { file: audit.jsonl }
namespaces:
  acme: { cluster: main, patterns: { topic: "acme-{topic}" }, policies: [house], %s }
  globex: { cluster: main, patterns: { topic: "globex-{topic}" }, %s }
  %s
policies: { house: { naming: { pattern: '.+' }, %s } }`, e.fake.ListenAddrs()[0], l.main, l.clusters, l.acme, l.globex, l.namespaces, l.policy))
}

// hasNames checks the cluster's topics and then its groups.
func (e *fixture) hasNames(want string) {
	e.t.Helper()
	groups, err := kadm.NewClient(e.client).ListGroups(e.t.Context())
	testkit.Must(e.t, err)
	if got := fmt.Sprint(slices.Sorted(maps.Keys(e.topics())), groups.Groups()); got != want {
		e.t.Errorf("the cluster has %s, want %s", got, want)
	}
}

// storeACL writes a record of version 1 to the store.
func (e *fixture) storeACL(tenant string) {
	key := strings.ReplaceAll(`{"version":1,"namespace":"@-{topic} @-{group} @-{transactional.id}","resource_type":"TOPIC","resource_name":"orders",`+
		`"pattern_type":"LITERAL","principal":"User:app","host":"*","operation":"READ","permission":"ALLOW"}`, "@", tenant)
	record := &kgo.Record{Topic: "_topicwarden.acls", Key: []byte(key), Value: []byte(`{"version":1}`)}
	testkit.Must(e.t, e.client.ProduceSync(e.t.Context(), record).FirstErr())
}

func TestPurgeDeletesWhatANamespaceOwnsAndNothingElse(t *testing.T) {
	e := newFixture(t)
	e.leave(leaving{globex: "shares: { prices: { with: [acme] } }", acme: `fence: all, borrows: { prices: { from: globex } },
    aliases: { topics: { old: { name: legacy }, renamed: { name: acme-target } }, groups: { billing: { name: legacy-billing } } }`})
	for _, name := range []string{"acme-orders", "acme-old", "acme-target", "legacy", "globex-prices"} {
		e.create(name, 1)
	}
	for _, group := range []string{"acme-mailer", "globex-mailer", "legacy-billing"} {
		e.commit(group)
	}
	e.run(0, "purge", "-n", "acme").says("topic planned orders acme-orders", "topic kept renamed acme-target", "3 steps planned")
	e.hasNames("[acme-old acme-orders acme-target globex-prices legacy] [acme-mailer globex-mailer legacy-billing]") // and so no store
	e.trailHolds()

	e.create("_topicwarden.acls", 1, "cleanup.policy=compact")
	e.storeACL("acme")
	e.storeACL("globex")
	e.run(0, "purge", "-n", "acme", "--yes", "--principal", "ops").says("4 steps done")
	e.hasNames("[_topicwarden.acls acme-target globex-prices legacy] [globex-mailer legacy-billing]")
	e.run(0, "purge", "-n", "acme", "--yes").says("namespace acme, 1 step kept")
	e.run(1, "purge", "-n", "globex").says("acl planned")
	e.trailHolds(
		"purge group_change DeleteGroups acme ops acme-mailer: deleted",
		"purge topic_change DeleteTopics acme ops acme-old: deleted",
		"purge topic_change DeleteTopics acme ops acme-orders: deleted",
		`purge acl_change DeleteACLs acme ops : deleted: ALLOW "User:app" from host "*" READ on LITERAL TOPIC "orders"`)
}

func TestPurgeDeletesSubjectsForGoodWhateverRefersToThem(t *testing.T) {
	e, fake := newFixture(t), srfake.New()
	defer fake.Close()
	registry, err := sr.NewClient(sr.URLs(fake.URL()))
	testkit.Must(t, err)
	register := func(subject string, references ...sr.SchemaReference) {
		_, _, err := fake.RegisterSchema(subject, sr.Schema{Schema: `"string"`, References: references})
		testkit.Must(t, err)
	}
	for _, subject := range []string{"acme-a/money.proto", "acme-gone-value", "acme-target-value", "acme-used", "acme-value", "globex-orders-value"} {
		register(subject)
	}
	for i := range 101 {
		register(fmt.Sprint("acme-filler", i))
	}
	register("acme-orders-value", sr.SchemaReference{Name: "money", Subject: "acme-a/money.proto", Version: 1})
	register("globex-user", sr.SchemaReference{Name: "used", Subject: "acme-used", Version: 1})
	testkit.Must(t, fake.SetMode("acme-orders-value", sr.ModeReadOnly))
	_, err = registry.DeleteSubject(t.Context(), "acme-gone-value", sr.SoftDelete)
	testkit.Must(t, err)
	e.leave(leaving{
		main: fmt.Sprintf("schema_registry: { url: %q }", fake.URL()), acme: "fence: all, aliases: { topics: { renamed: { name: acme-target } } }",
	})

	e.run(0, "purge", "-n", "acme").says("subject planned orders-value acme-orders-value", "subject kept renamed-value", "105 steps planned")
	e.run(1, "purge", "-n", "acme", "--yes").says("104 steps done", "subject failed used acme-used error 42206")
	left, err := registry.Subjects(sr.WithParams(t.Context(), sr.ShowDeleted))
	if want := "[acme-target-value acme-used acme-value globex-orders-value globex-user]"; fmt.Sprint(left) != want {
		t.Errorf("the registry has %s (%v), want %s", left, err, want)
	}
	trail, err := os.ReadFile(e.path("audit.jsonl"))
	if got := strings.Count(string(trail), `"schema_change"`); got != 104 {
		t.Errorf("the trail has %d deletions (%v)", got, err)
	}
	fake.Close()
	e.run(1, "purge", "-n", "acme", "--yes").says("listing the schema registry's subjects")
}

func TestARefusedPurgeDeletesNothing(t *testing.T) {
	e, elsewhere := newFixture(t), newFixture(t, kfake.ClusterID("elsewhere"))
	e.create("acme-orders", 1, "cleanup.policy=compact")
	e.create("acme-scratch", 1)
	e.commit("acme-mailer")
	const fenced = "fence: all"
	twinOn := func(f *fixture) leaving {
		return leaving{
			acme: fenced, clusters: fmt.Sprintf("second: { bootstrap: %q }", f.fake.ListenAddrs()[1]),
			namespaces: `twin: { cluster: second, patterns: { topic: "acme-{topic}" } }`,
		}
	}
	for says, config := range map[string]leaving{
		"needs fence: all": {acme: "fence: writes"},
		`globex aliases the topic "acme-orders" as "theirs"`:                               {acme: fenced, globex: "aliases: { topics: { theirs: { name: acme-orders, read_only: true } } }"},
		`globex aliases the group "acme-mailer"`:                                           {acme: fenced, globex: "aliases: { groups: { theirs: { name: acme-mailer } } }"},
		`globex borrows the topic "acme-orders"`:                                           {acme: fenced + ", shares: { orders: { with: [globex] } }", globex: "borrows: { orders: { from: acme } }"},
		`topic "orders": policy house: topic "orders" and its records must not be deleted`: {acme: fenced, policy: "delete: deny"},
		"only ci":        {acme: fenced, policy: `rules: [{ on: delete, require: "principal == 'ci'", message: only ci }]`},
		"it holds state": {acme: fenced, policy: `rules: [{ on: delete, require: "topic.configs['cleanup.policy'] != 'compact'", message: it holds state }]`},
		"namespace twin, on cluster second, has the topic": twinOn(e),
	} {
		e.leave(config)
		e.run(1, "purge", "-n", "acme", "--yes").says(says, "nothing was deleted")
	}
	for says, namespace := range map[string]string{"has a scope": "{ cluster: main, scope: rest }", "has no topic pattern": "{ cluster: second }"} {
		e.leave(leaving{clusters: twinOn(elsewhere).clusters, namespaces: "wide: " + namespace})
		e.run(2, "purge", "-n", "wide", "--yes").says(says)
	}
	e.run(2, "purge", "--yes").says("--namespace")

	e.leave(twinOn(elsewhere))
	member, err := kgo.NewClient(kgo.SeedBrokers(e.fake.ListenAddrs()...), kgo.ConsumerGroup("acme-mailer"), kgo.ConsumeTopics("acme-orders"))
	testkit.Must(t, err)
	defer member.Close()
	testkit.Must(t, e.client.ProduceSync(t.Context(), &kgo.Record{Topic: "acme-orders", Key: []byte("k")}).FirstErr())
	member.PollFetches(t.Context())
	e.run(1, "purge", "-n", "acme", "--yes").says(`group "mailer": it has members`)
	e.hasNames("[acme-orders acme-scratch] [acme-mailer]")

	member.Close()
	e.run(0, "purge", "-n", "acme", "--yes")
	e.hasNames("[] []")
}

func TestPurgeLeavesTheTopicsIfAGroupCannotBeDeleted(t *testing.T) {
	e := newFixture(t)
	e.leave(leaving{acme: "fence: all"})
	e.create("acme-orders", 1)
	e.commit("acme-mailer")
	e.fake.ControlKey(kmsg.DeleteGroups.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		reply := request.ResponseKind().(*kmsg.DeleteGroupsResponse)
		reply.Groups = []kmsg.DeleteGroupsResponseGroup{{Group: "acme-mailer", ErrorCode: kerr.NonEmptyGroup.Code}}
		return reply, nil, true
	})
	e.run(1, "purge", "-n", "acme", "--yes").says("NON_EMPTY_GROUP", "not tried", "2 steps failed")
	e.hasNames("[acme-orders] [acme-mailer]")
	e.trailHolds()
}

func TestOrphansAreWhatNoNamespaceOwnsOrAliases(t *testing.T) {
	e := newFixture(t)
	e.leave(leaving{
		acme: "aliases: { topics: { old: { name: legacy } } }", clusters: fmt.Sprintf("second: { bootstrap: %q }", e.fake.ListenAddrs()[1]),
		namespaces: "ops: { cluster: main, scope: cluster }\n  " + `initech: { cluster: second, patterns: { topic: "initech-{topic}" } }`,
	})
	for _, name := range []string{"acme-orders", "initech-orders", "legacy", "gone-orders", "_topicwarden.acls", "__remote_log_metadata"} {
		e.create(name, 1)
	}
	e.commit("acme-mailer")
	e.commit("=gone")
	if got, want := e.run(0, "audit", "--orphans", "-o", "csv").stdout, "CLUSTER,KIND,PHYSICAL\nmain,topic,gone-orders\nmain,group,'=gone\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	e.run(2, "audit", "--orphans", "-n", "acme")

	e.leave(leaving{namespaces: "others: { cluster: main, scope: rest }"})
	e.run(0, "audit", "--orphans").says("0 names that no namespace owns")
}
