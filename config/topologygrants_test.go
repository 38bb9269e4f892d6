package config_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/topicwarden/topicwarden/config"
	"github.com/topicwarden/topicwarden/internal/access"
)

const farmClients = `
context: farm
projects:
  - name: dairy
    consumers: [{ principal: "User:reader" }, { principal: "User:a*", group: "a?-*" }, { principal: "Group:vets", group: vets }]
    producers: [{ principal: "User:writer", transactionId: "churn-*" }, { principal: "User:*" }]
    streams:
      - { principal: "User:counter", applicationId: count, exactlyOnce: true, topics: { read: [in], write: ["out.*"] } }
      - { principal: "User:nameless" }
    connectors:
      artefacts: [{ path: sink.json }]
      access_control: [{ principal: "User:sink", status_topic: state, topics: { read: [in] } }]
    topics:
      - { name: milk, consumers: [{ principal: "User:cat", group: cats }] }
      - { name: cheese }
special_topics: [{ name: weather, producers: [{ principal: "User:vane" }] }]
`

func withTopology(namespace string) string {
	return `
clusters: { main: { bootstrap: "kafka:9092", patterns: { topic: "{tenant}-{topic}" } } }
policies: { farm: { topology: { files: [farm.yaml] } } }
namespaces: { "{tenant}": { tenant: [a, b], policies: [farm], ` + namespace + ` } }
listeners: [{ address: "127.0.0.1:9192", namespace: a }]`
}

func TestADescriptorsClientsGetWhatTheyNeedAndNoMore(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "farm.yaml", farmClients)
	loaded := parse(t, withTopology("access: { topology: true }"), dir)
	const topic, group, id = access.Topic, access.Group, access.TransactionalID
	for _, c := range []struct {
		principal string
		operation access.Operation
		kind      access.ResourceType
		may, not  string
	}{
		{"reader", access.Read, topic, "farm.dairy.milk farm.dairy.cheese", "farm.dairy.other weather"},
		{"reader", access.Write, topic, "", "farm.dairy.milk"},
		{"reader", access.Read, group, "any", ""},
		{"a*", access.Read, group, "a?-1", "ab-1"},
		{"ab", access.Read, topic, "", "farm.dairy.milk"},
		{"vet", access.Read, group, "vets", "vets2"},
		{"cat", access.Read, topic, "farm.dairy.milk", "farm.dairy.cheese"},
		{"vane", access.Write, topic, "weather", "farm.dairy.milk"},
		{"writer", access.Write, id, "churn-1", "churn"},
		{"writer", access.Describe, topic, "farm.dairy.milk", "weather"},
		{"counter", access.Write, topic, "out.1 count-x-changelog", "in out"},
		{"counter", access.Delete, topic, "count-x-repartition", "in out.1"},
		{"counter", access.Read, group, "count", "other"},
		{"counter", access.Write, id, "count-1", "other"},
		{"nameless", access.Create, topic, "farm.dairy.app-changelog", "farm.dairying"},
		{"nameless", access.Write, id, "", "farm.dairy.app-1"},
		{"sink", access.Write, topic, "state connect-offsets connect-configs", "connect-status in"},
		{"sink", access.Read, group, "connect-cluster", "other"},
	} {
		who := &access.Principal{Names: []string{c.principal}, Memberships: []string{c.principal + "s"}}
		rights := loaded.Namespace("a").Access.For(who, nil)
		for _, name := range strings.Fields(c.may + " " + c.not) {
			if got, want := rights.Allows(c.operation, c.kind, name), slices.Contains(strings.Fields(c.may), name); got != want {
				t.Errorf("%s may %s %s %s: got %t", c.principal, c.operation, c.kind, name, got)
			}
		}
	}
	if a, b := loaded.Namespace("a").Access.Topologies[0], loaded.Namespace("b").Access.Topologies[0]; &a[0] != &b[0] {
		t.Error("two namespaces with one topology do not share its grants")
	}
	if len(loaded.Warnings) != 1 || !strings.Contains(loaded.Warnings[0], "farm.yaml:6:86: User:* is granted nothing") {
		t.Errorf("warnings: %q", loaded.Warnings)
	}
}

func TestADescriptorsClientsAreOnlyCheckedWhereTheyAreGrants(t *testing.T) {
	dir := t.TempDir()
	write(t, dir, "farm.yaml", "context: c\nprojects: [{ name: p, consumers: [{ principal: reader }] }]")
	const warning = "farm.yaml:2:34: the topology's consumers, producers, streams and connectors are not enforced in namespace a and 1 more"
	if got := parse(t, withTopology(""), dir).Warnings; len(got) != 1 || !strings.Contains(got[0], warning) {
		t.Errorf("without access.topology: %q", got)
	}
	if got := parse(t, withTopology("access: { topology: false }"), dir).Warnings; len(got) != 0 {
		t.Errorf("with access.topology off: %q", got)
	}
	_, err := config.Parse([]byte(withTopology("access: { topology: true }")), dir)
	if err == nil || !strings.Contains(err.Error(), `farm.yaml:2:48: projects[0].consumers[0].principal: "reader" must be User:NAME`) {
		t.Errorf("with access.topology: %v", err)
	}
}

func BenchmarkACheckForAClientOfAProjectWithManyTopics(b *testing.B) {
	descriptor := "context: farm\nprojects:\n- name: dairy\n  producers: [{ principal: 'User:writer' }]\n  topics:\n"
	for i := range 1000 {
		descriptor += fmt.Sprintf("  - { name: topic-%d }\n", i)
	}
	dir := b.TempDir()
	write(b, dir, "farm.yaml", descriptor)
	rights := parse(b, withTopology("access: { topology: true }"), dir).Namespace("a").Access.For(&access.Principal{Names: []string{"writer"}}, nil)
	for b.Loop() {
		if !rights.Allows(access.Write, access.Topic, "farm.dairy.topic-999") {
			b.Fatal("denied")
		}
	}
}
