package security

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/auth"
	"github.com/topicwarden/topicwarden/internal/brokerauth"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/internal/testkit/certs"
	"github.com/topicwarden/topicwarden/internal/users"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

func withLifetime(mode, lifetime string) string {
	return strings.Replace(mode, "mode: terminate", "mode: terminate, session_lifetime: "+lifetime, 1)
}

func TestAProducerOutlivesItsSessionsOnBothLegs(t *testing.T) {
	inEachMode(t, func(t *testing.T, mode string) {
		broker := startKfake(t, withLogins(kfake.BrokerConfigs(map[string]string{"connections.max.reauth.ms": "3000"}))...)
		g := startGateway(t, settings{bootstrap: broker.ListenAddrs()[0], cluster: gatewayLogin, listener: withLifetime(mode, "3s")})
		values := produceFor(t, 5*time.Second, g.address, kgo.SASL(g.login(brokerauth.ScramSHA256, "alice")))
		for value, times := range consume(t, broker.ListenAddrs()[0], "a.t", values, kgo.SASL(as("gateway"))) {
			if times != 1 {
				t.Errorf("%s is stored %d times", value, times)
			}
		}
	})
}

func TestTheGatewayLogsInAgainBeforeTheBrokerWouldClose(t *testing.T) {
	t.Parallel()
	rig.InMemory(t, func(t *testing.T, network *rig.Network) {
		broker := startStubOn(t, network, nil)
		broker.expireSessions(2 * time.Second)
		g := startGateway(t, settings{network: network, bootstrap: broker.address(), cluster: gatewayLogin, listener: "namespace: a"})
		client := &raw{g.Dial("main"), t}
		client.wantServed()
		time.Sleep(2200 * time.Millisecond)
		client.wantServed()
	})
}

func TestAConnectionCannotLogInAgainAsSomeoneElse(t *testing.T) {
	inEachMode(t, func(t *testing.T, mode string) {
		for _, other := range []string{"bob", "ann"} { // of another namespace, and of the same
			g, broker := overStub(t, mode)
			client := dial(t, g.address).mustLogin(as("alice")).mustLogin(as("alice"))
			client.wantRefusedLogin(as(other))
			g.wantFailedLogin(auth.ChangedPrincipal)
			broker.wantOnlyLogins(t)
		}
	})
}

func TestASessionEndsWithItsLifetimeOrItsToken(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		mode      string
		tokenLife time.Duration
	}{"lifetime": {withLifetime(terminate, "1s"), time.Hour}, "token": {withLifetime(terminate, "1h"), 3 * time.Second}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rig.InMemory(t, func(t *testing.T, network *rig.Network) {
				broker := startStubOn(t, network, nil)
				g := startGateway(t, settings{network: network, bootstrap: broker.address(), cluster: gatewayLogin, listener: c.mode})
				client := &raw{g.Dial("main"), t}
				response, err := client.login(credentials(brokerauth.OAuthBearer, "", g.issuer.Sign(t, certs.Claims("alice", c.tokenLife))))
				testkit.Must(t, err)
				lifetime := time.Duration(response.SessionLifetimeMillis) * time.Millisecond
				if lifetime <= 0 || lifetime > 3*time.Second {
					t.Fatalf("the client is told %v", lifetime)
				}
				time.Sleep(lifetime*3/2 + 50*time.Millisecond)
				client.Send(&kmsg.MetadataRequest{Version: 8})
				client.WantClosed()
				g.AwaitClose(event.SessionExpired)
				broker.wantOnlyLogins(t)
			})
		})
	}
}

func TestAReloadClosesOnlyConnectionsWhoseLoginIsGone(t *testing.T) {
	t.Parallel()
	setPassword := func(name, password string) func(*gateway, *settings) {
		return func(g *gateway, _ *settings) {
			set, err := users.Read(g.users)
			testkit.Must(g.t, err)
			set, err = set.With(name, password)
			testkit.Must(g.t, err)
			testkit.Must(g.t, set.Write(g.users))
		}
	}
	for name, c := range map[string]struct {
		mechanism string
		change    func(*gateway, *settings)
		closes    bool
	}{
		"another user's password": {brokerauth.ScramSHA512, setPassword("ann", "new"), false},
		"nothing":                 {brokerauth.OAuthBearer, func(*gateway, *settings) {}, false},
		"the password":            {brokerauth.ScramSHA512, setPassword("alice", "new"), true},
		"the user":                {brokerauth.Plain, func(g *gateway, _ *settings) { writeUsers(g.t, g.users, "bob") }, true},
		"the signing key":         {brokerauth.OAuthBearer, func(g *gateway, _ *settings) { replaceFile(g.t, g.issuer.File, certs.NewIssuer(g.t).File) }, true},
		"the audience":            {brokerauth.OAuthBearer, func(_ *gateway, s *settings) { s.listener = strings.Replace(terminate, "kafka", "other", 1) }, true},
		"the mode":                {brokerauth.Plain, func(_ *gateway, s *settings) { s.listener = relay }, true},
		"the principal":           {brokerauth.Plain, func(_ *gateway, s *settings) { s.namespaces = strings.Replace(tenants, "[alice, ", "[", 1) }, true},
		"the principal's namespace": {brokerauth.Plain, func(_ *gateway, s *settings) {
			s.namespaces = strings.NewReplacer("[alice, ", "[", "[bob, ", "[alice, ").Replace(tenants)
		}, true},
		"the upstream user": {brokerauth.Plain, func(_ *gateway, s *settings) { s.cluster = strings.ReplaceAll(gatewayLogin, "gateway", "other") }, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := settings{bootstrap: startStub(t, nil).address(), cluster: gatewayLogin, listener: terminate}
			g := startGateway(t, s)
			client := dial(t, g.address).mustLogin(g.login(c.mechanism, "alice"))
			client.wantServed()
			c.change(g, &s)
			g.reload(s)
			if !c.closes {
				client.wantServed()
				return
			}
			client.WantClosed()
			g.AwaitClose(event.ConfigChanged)
		})
	}
}

func TestAReloadThatAddsALoginAppliesItToAll(t *testing.T) {
	t.Parallel()
	s := settings{bootstrap: startStub(t, nil).address(), listener: "namespace: a"}
	g := startGateway(t, s)
	anonymous := dial(t, g.address)
	anonymous.wantServed()

	g.users = writeUsers(t, t.TempDir()+"/users.yaml", "alice")
	s.listener += ", " + terminate
	g.reload(s)
	anonymous.WantClosed()
	dial(t, g.address).mustLogin(as("alice")).wantServed()
}
