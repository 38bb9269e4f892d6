package security

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl/plain"

	"github.com/topicwarden/topicwarden/internal/auth"
	"github.com/topicwarden/topicwarden/internal/testkit"
)

// everyoneAdministers is a namespace in which only a Deny keeps anyone from anything.
const everyoneAdministers = `{ a: { tenant: a, access: { grants: [{ principals: ["*"], role: admin }] } } }`

func (r *raw) denyTopics(principal, host string) {
	reply, err := (&kmsg.CreateACLsRequest{Version: 1, Creations: []kmsg.CreateACLsRequestCreation{{
		ResourceType: kmsg.ACLResourceTypeTopic, ResourceName: "*", ResourcePatternType: kmsg.ACLResourcePatternTypeLiteral,
		Principal: principal, Host: host, Operation: kmsg.ACLOperationAll, PermissionType: kmsg.ACLPermissionTypeDeny,
	}}}).RequestWith(r.t.Context(), r)
	testkit.Must(r.t, err)
	testkit.Must(r.t, kerr.ErrorForCode(reply.Results[0].ErrorCode))
}

func (r *raw) wantTopics(what string, count int) {
	r.t.Helper()
	if got := len(r.metadata().Topics); got != count {
		r.t.Errorf("%s: sees %d topics, want %d", what, got, count)
	}
}

func TestAnACLsHostIsTheAddressThatATrustedProxyReports(t *testing.T) {
	t.Parallel()
	g := startGateway(t, settings{
		bootstrap: startKfake(t).Bootstrap(), cluster: "store: {}", namespaces: everyoneAdministers,
		listener: "namespace: a, proxy_protocol: { trusted: [127.0.0.0/8] }",
	})
	client := dial(t, g.address)
	client.write(proxyHeader(t, 2, 9000))
	client.denyTopics("User:*", "127.0.0.1")
	client.wantTopics("with a Deny on the proxy's address", 1)
	client.denyTopics("User:*", "192.0.2.7")
	client.wantTopics("with a Deny on its own", 0)
}

func TestADenyOnAnyOfACertificatesNamesWins(t *testing.T) {
	t.Parallel()
	g := startGateway(t, settings{
		bootstrap: startKfake(t).Bootstrap(), cluster: "store: {}", namespaces: everyoneAdministers, listener: "namespace: a, " + mutualTLS,
	})
	with := func(name string, alternatives ...string) *raw {
		client := dial(t, g.address)
		testkit.Must(t, client.startTLS(g.ca.Client("kafka.test", g.ca.Issue(t, name, alternatives...))))
		return client
	}
	with("admin").denyTopics("User:CN=bob", "*")
	with("admin").denyTopics("User:old.test", "*")
	with("alice", "new.test").wantTopics("no name denied", 1)
	with("alice", "new.test", "old.test").wantTopics("an alternative name denied", 0)
	with("bob", "new.test").wantTopics("the subject denied", 0)
}

func TestWithAccessARelayedLoginNeedsACertainName(t *testing.T) {
	t.Parallel()
	g := startGateway(t, settings{
		bootstrap: startKfake(t, withLogins()...).Bootstrap(), cluster: gatewayLogin, listener: "namespace: a, " + relay,
		namespaces: `{ a: { tenant: a, access: { grants: [{ principals: [alice, ANONYMOUS], role: viewer }] } } }`,
	})
	dial(t, g.address).mustLogin(as("alice")).wantTopics("alice", 1)
	dial(t, g.address).mustLogin(as("bob")).wantTopics("bob", 0)

	// kfake takes no login on behalf of another, and the stub does.
	g = startGateway(t, settings{bootstrap: startStub(t, nil).address(), cluster: gatewayLogin, listener: "namespace: a, " + relay, namespaces: everyoneAdministers})
	dial(t, g.address).wantRefusedLogin(plain.Auth{Zid: "alice", User: "bob", Pass: passwordOf("bob")}.AsMechanism())
	g.wantFailedLogin(auth.UncertainPrincipal)
}
