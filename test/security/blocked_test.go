package security

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/topicwarden/topicwarden/internal/auth"
	"github.com/topicwarden/topicwarden/internal/brokerauth"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/internal/testkit/certs"
)

// tenantsWith adds settings to namespace a.
func tenantsWith(more string) string {
	return strings.Replace(tenants, "tenant: a,", "tenant: a, "+more+",", 1)
}

func (g *gateway) wantViolation(rule string) {
	g.t.Helper()
	if !slices.ContainsFunc(g.TakeDecisions(), func(d event.Decision) bool { return d.Rule == rule && d.Client.Namespace == "a" }) {
		g.t.Errorf("%s was not reported", rule)
	}
}

func TestABlockedPrincipalLosesItsConnectionsAndGetsNoMore(t *testing.T) {
	inEachMode(t, func(t *testing.T, mode string) {
		s := settings{bootstrap: startStub(t, nil).address(), cluster: gatewayLogin, listener: mode}
		g := startGateway(t, s)
		alice, ann := dial(t, g.address).mustLogin(as("alice")), dial(t, g.address).mustLogin(as("ann"))
		alice.wantServed()
		s.namespaces = tenantsWith("blocked: { principals: ['ali*', bob] }")
		g.reload(s)
		alice.WantClosed()
		g.AwaitClose(event.Blocked)
		dial(t, g.address).wantRefusedLogin(as("alice"))
		g.wantFailedLogin(auth.BlockedPrincipal)
		ann.wantServed()
		dial(t, g.address).mustLogin(as("bob")).wantServed() // in another namespace
	})
}

func TestACertificateIsBlockedByAnyOfItsNames(t *testing.T) {
	t.Parallel()
	s := settings{bootstrap: startStub(t, nil).address(), listener: mutualTLS}
	g := startGateway(t, s)
	client := dial(t, g.address)
	testkit.Must(t, client.startTLS(g.ca.Client("kafka.test", g.ca.Issue(t, "alice", "app.test"))))
	client.wantServed()
	s.namespaces = tenantsWith("blocked: { principals: [app.test] }")
	g.reload(s)
	client.WantClosed()
	g.AwaitClose(event.Blocked)
}

func TestABlockedPrincipalCannotHideItsName(t *testing.T) {
	t.Parallel()
	g := startGateway(t, settings{
		bootstrap: startStub(t, nil).address(), cluster: gatewayLogin, listener: relay,
		namespaces: "{ a: { tenant: a, blocked: { principals: [alice] } } }",
	})
	dial(t, g.address).wantRefusedLogin(credentials(brokerauth.OAuthBearer, "", "opaque"))
	g.wantFailedLogin(auth.UncertainPrincipal)
}

func TestABlockedClientIDLosesItsConnectionsAndGetsNoMore(t *testing.T) {
	t.Parallel()
	for _, listener := range []string{"namespace: a", terminate, relay} {
		s := settings{bootstrap: startStub(t, nil).address(), cluster: gatewayLogin, listener: listener}
		g := startGateway(t, s)
		connect := func(id string) *raw {
			client := dial(t, g.address)
			client.ClientID = &id
			if strings.Contains(listener, "sasl") {
				client.mustLogin(as("alice"))
			}
			return client
		}
		idle, other := connect("load-1"), connect("app")
		idle.wantServed()
		s.namespaces = tenantsWith("blocked: { client_ids: ['load-*'] }")
		g.reload(s)
		idle.WantClosed()
		g.AwaitClose(event.Blocked)
		if strings.Contains(listener, "sasl") {
			connect("load-2").WantClosed()
			g.wantViolation("blocked.client_ids")
		}

		other.wantServed()
		other.ClientID = new("load-3")
		other.Send(allTopics())
		other.WantClosed()
		g.wantViolation("blocked.client_ids")
	}
}

func TestOnePrincipalCannotUseUpItsNamespacesConnections(t *testing.T) {
	inEachMode(t, func(t *testing.T, mode string) {
		g := startGateway(t, settings{
			bootstrap: startStub(t, nil).address(), cluster: gatewayLogin, listener: mode,
			namespaces: tenantsWith("quotas: { connections_per_principal: 1 }"),
		})
		first := dial(t, g.address).mustLogin(as("alice"))
		first.wantServed()
		dial(t, g.address).mustLogin(as("alice")).WantClosed()
		g.wantViolation("quotas.connections_per_principal")
		dial(t, g.address).mustLogin(as("ann")).wantServed()

		testkit.Must(t, first.Close())
		testkit.Await(t, "the first connection's end", func() bool { return g.Status().Connections["a"] == 1 })
		dial(t, g.address).mustLogin(as("alice")).wantServed()
	})
}

func TestATokensMembershipsHaveTheirGrants(t *testing.T) {
	inEachMode(t, func(t *testing.T, mode string) {
		s := settings{
			bootstrap: startStub(t, nil).address(), cluster: gatewayLogin,
			listener:   strings.Replace(mode, "mode:", "memberships_claim: groups, mode:", 1),
			namespaces: tenantsWith("access: { grants: [{ memberships: ['dev*'], role: viewer }] }"),
		}
		g := startGateway(t, s)
		var client *raw
		for _, c := range []struct {
			claims map[string]any
			member bool
		}{
			{map[string]any{"groups": []string{"staff", "developers"}}, true},
			{map[string]any{"groups": "developers"}, true},
			{map[string]any{"groups": []string{"*"}}, false},
			{map[string]any{"groups": map[string]bool{"developers": true}}, false},
			{map[string]any{"roles": []string{"developers"}}, false},
		} {
			token := g.issuer.Sign(t, certs.Claims("alice", time.Hour), c.claims)
			client = dial(t, g.address).mustLogin(credentials(brokerauth.OAuthBearer, "", token))
			reply, err := allTopics().RequestWith(t.Context(), client)
			testkit.Must(t, err)
			if sees := len(reply.Topics) > 0; sees != c.member {
				t.Errorf("%v: sees %d topics", c.claims, len(reply.Topics))
			}
		}
		s.listener = strings.Replace(s.listener, "groups", "roles", 1)
		g.reload(s)
		client.WantClosed()
	})
}
