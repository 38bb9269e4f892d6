package main

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/topicwarden/topicwarden/internal/testkit"
)

func TestExplainReadsStoredACLsOnlyWhenLiveAndMakesNoStore(t *testing.T) {
	e := newFixture(t)
	e.write("config.yaml", fmt.Sprintf(`
clusters: { main: { bootstrap: %q, patterns: { topic: "{tenant}-{topic}" }, store: {} } }
listeners: [{ address: "127.0.0.1:9192" }]
namespaces: { shop: { tenant: shop, access: { grants: [{ principals: [app], role: consumer, topics: ["*"] }] } } }`, e.fake.ListenAddrs()[0]))
	explain := func(status int, operation string, more ...string) transcript {
		return e.run(status, append([]string{"explain", "orders", "--principal", "app", "--operation", operation}, more...)...)
	}
	explain(1, "write", "--live").says("no grant or ACL allows it")
	e.holds(nil)

	e.create("_topicwarden.acls", 1, "cleanup.policy=compact")
	for _, acl := range [][3]string{{"ALLOW", "WRITE", "*"}, {"DENY", "READ", "192.0.2.7"}} {
		key := fmt.Appendf(nil, `{"version":1,"namespace":"shop-{topic} shop-{group} shop-{transactional.id}","resource_type":"TOPIC",`+
			`"resource_name":"ord","pattern_type":"PREFIXED","principal":"User:app","host":%q,"operation":%q,"permission":%q}`, acl[2], acl[1], acl[0])
		record := &kgo.Record{Topic: "_topicwarden.acls", Key: key, Value: []byte(`{"version":1}`)}
		testkit.Must(t, e.client.ProduceSync(t.Context(), record).FirstErr())
	}
	explain(1, "write").says("Stored ACLs were not read")
	explain(0, "write", "--live").says(`permitted by the ACL ALLOW "User:app" from host "*" WRITE on PREFIXED TOPIC "ord"`)
	explain(0, "read", "--live").says("permitted by the grant at", "no host was given")
	explain(1, "read", "--live", "--host", "192.0.2.7").says(`denied by the ACL DENY "User:app"`)
	explain(2, "read", "--live", "--without-secrets")
}
