package security

import (
	"encoding/base64"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/topicwarden/topicwarden/internal/auth"
	"github.com/topicwarden/topicwarden/internal/brokerauth"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/internal/testkit/certs"
)

func inEachMode(t *testing.T, test func(t *testing.T, mode string)) {
	t.Parallel()
	for name, mode := range map[string]string{"relay": relay, "terminate": terminate} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, mode)
		})
	}
}

func overStub(t *testing.T, listener string) (*gateway, *stub) {
	t.Helper()
	broker := startStub(t, nil)
	return startGateway(t, settings{bootstrap: broker.address(), cluster: gatewayLogin, listener: listener}), broker
}

func TestTwoUsersOnOnePortLandInTheirOwnNamespaces(t *testing.T) {
	inEachMode(t, func(t *testing.T, mode string) {
		broker := startKfake(t, withLogins()...).ListenAddrs()[0]
		g := startGateway(t, settings{bootstrap: broker, cluster: gatewayLogin, listener: serverTLS + ", " + mode})
		mechanisms := passwordMechanisms()
		if mode == terminate { // kfake has no OAUTHBEARER
			mechanisms = append(mechanisms, brokerauth.OAuthBearer)
			g.AwaitLog(`"acls_of":"user gateway"`)
		}
		for user, topic := range map[string]string{"alice": "a.t", "bob": "b.t"} {
			var values []string
			for _, mechanism := range mechanisms {
				values = append(values, roundTrip(t, g.address, g.secure(), kgo.SASL(g.login(mechanism, user))))
			}
			if stored := consume(t, broker, topic, values, kgo.SASL(as("gateway"))); len(stored) != len(values) {
				t.Errorf("%s holds %d values, want only %s's %d", topic, len(stored), user, len(values))
			}
		}
	})
}

func TestANamespaceLogsInUpstreamAsItself(t *testing.T) {
	t.Parallel()
	broker := startKfake(t, withLogins()...).ListenAddrs()[0]
	s := settings{bootstrap: broker, cluster: gatewayLogin, listener: "namespace: a",
		namespaces: "{ a: { tenant: a, upstream: { sasl: { mechanism: SCRAM-SHA-512, username: alice, password: secret-of-alice } } } }"}
	g := startGateway(t, s)
	roundTrip(t, g.address)
	g.AwaitLog(`"acls_of":"user alice"`)

	s.namespaces = strings.Replace(s.namespaces, "secret-of-alice", "secret-of-nobody", 1)
	g.reload(s)
	client := dial(t, g.address)
	client.Send(allTopics())
	client.WantClosed()
	g.AwaitLog(`logging in to the broker as \"alice\" by SCRAM-SHA-512`)
}

func TestAFailedLoginIsAnsweredAndRecorded(t *testing.T) {
	t.Parallel()
	type attempt func(*gateway) sasl.Mechanism
	with := func(m sasl.Mechanism) attempt { return func(*gateway) sasl.Mechanism { return m } }
	token := func(text string) sasl.Mechanism { return credentials(brokerauth.OAuthBearer, "", text) }
	b64 := base64.RawURLEncoding.EncodeToString
	unsigned := token(b64([]byte(`{"alg":"none"}`)) + "." + b64([]byte(`{"sub":"alice"}`)) + ".")
	onBehalf := plain.Auth{Zid: "bob", User: "alice", Pass: passwordOf("alice")}.AsMechanism()

	for name, c := range map[string]struct {
		mode    string
		attempt attempt
		rule    auth.Rule
		says    string
	}{
		"wrong password":     {terminate, with(credentials(brokerauth.Plain, "alice", "x")), auth.BadCredentials, "invalid user name or password"},
		"wrong SCRAM proof":  {terminate, with(credentials(brokerauth.ScramSHA512, "alice", "x")), auth.BadCredentials, "invalid user name or password"},
		"no such user":       {terminate, with(as("nobody")), auth.BadCredentials, "invalid user name or password"},
		"no such SCRAM user": {terminate, with(credentials(brokerauth.ScramSHA256, "nobody", "x")), auth.BadCredentials, "invalid user name or password"},
		"unknown principal":  {terminate, with(as("stranger")), auth.UnknownPrincipal, "has no namespace on this listener"},
		"two namespaces":     {terminate, with(as("both")), auth.AmbiguousPrincipal, "more than one namespace"},
		"authorization id":   {terminate, with(onBehalf), auth.BadExchange, "the same as the user name"},
		"delegation token": {terminate, with(scram.Auth{User: "alice", Pass: passwordOf("alice"), IsToken: true}.AsSha256Mechanism()),
			auth.BadExchange, "whose it is"},
		"unsigned token": {terminate, with(unsigned), auth.BadToken, "public-key algorithm"},
		"expired token": {terminate, func(g *gateway) sasl.Mechanism { return token(g.issuer.Sign(g.t, certs.Claims("alice", -time.Second))) },
			auth.BadToken, "has expired"},
		"forged token": {terminate, func(g *gateway) sasl.Mechanism { return token(g.issuer.Forger(g.t).Token(g.t, "alice")) },
			auth.BadToken, "not signed by a trusted key"},

		"relayed wrong password":    {relay, with(credentials(brokerauth.Plain, "alice", "x")), auth.BadCredentials, "Authentication failed: Invalid username or password"},
		"relayed unknown principal": {relay, with(as("stranger")), auth.UnknownPrincipal, "has no namespace on this listener"},
		"relayed authorization id":  {relay, with(onBehalf), auth.UncertainPrincipal, "the same as the user name"},
		"relayed unsigned token":    {relay, with(unsigned), auth.UncertainPrincipal, "public-key algorithm"},
		"relayed token, refused without an error code": {relay, func(g *gateway) sasl.Mechanism {
			return oauth.Auth{Token: g.issuer.Token(g.t, "alice"), Extensions: map[string]string{"refuse": "1"}}.AsMechanism()
		}, auth.BadToken, `"invalid_token"}`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			g, broker := overStub(t, c.mode)
			if message := dial(t, g.address).wantRefusedLogin(c.attempt(g)); !strings.HasSuffix(message, c.says) {
				t.Errorf("the client is told %q, want it to end in %q", message, c.says)
			}
			g.wantFailedLogin(c.rule)
			g.AwaitClose(event.LoginFailed)
			broker.wantOnlyLogins(t)
		})
	}
}

func TestEachFurtherFailureWaitsLonger(t *testing.T) {
	inEachMode(t, func(t *testing.T, mode string) {
		g, _ := overStub(t, mode)
		for least := 100 * time.Millisecond; least < time.Second; least *= 2 {
			began := time.Now()
			dial(t, g.address).wantRefusedLogin(credentials(brokerauth.Plain, "alice", "x"))
			if took := time.Since(began); took < least {
				t.Fatalf("refused after %v, want at least %v", took, least)
			}
		}
	})
}

func createTopic() *kmsg.CreateTopicsRequest {
	return &kmsg.CreateTopicsRequest{Version: 4, Topics: []kmsg.CreateTopicsRequestTopic{{Topic: "new", NumPartitions: 1, ReplicationFactor: 1}}}
}

func TestNothingPassesBeforeOrBehindAFailingLogin(t *testing.T) {
	inEachMode(t, func(t *testing.T, mode string) {
		broker := startStub(t, nil)
		g := startGateway(t, settings{bootstrap: broker.address(), cluster: gatewayLogin, listener: mode, namespaces: "{ a: { tenant: a } }"})

		before := dial(t, g.address)
		versions, err := new(kmsg.ApiVersionsRequest).RequestWith(t.Context(), before)
		if err != nil || versions.ErrorCode != 0 || len(versions.ApiKeys) == 0 {
			t.Fatalf("ApiVersions: %+v, %v", versions, err)
		}
		before.Send(createTopic())
		before.WantClosed()

		during := dial(t, g.address)
		testkit.Must(t, during.handshake(1, brokerauth.Plain))
		during.Send(createTopic())
		during.WantClosed()

		behind := dial(t, g.address)
		testkit.Must(t, behind.handshake(1, brokerauth.Plain))
		behind.Send(authenticate("\x00alice\x00wrong"), createTopic())
		response, err := behind.TryReceive()
		if err != nil || response.(*kmsg.SASLAuthenticateResponse).ErrorCode != kerr.SaslAuthenticationFailed.Code {
			t.Fatalf("got %+v, %v", response, err)
		}
		behind.WantClosed()

		empty := dial(t, g.address)
		testkit.Must(t, empty.handshake(1, brokerauth.OAuthBearer))
		if response, err := authenticate("").RequestWith(t.Context(), empty); err != nil || response.ErrorCode == 0 {
			t.Fatalf("an empty token: got %+v, %v", response, err)
		}
		broker.wantOnlyLogins(t)
	})
}

func TestARequestRightBehindAGoodLoginIsServed(t *testing.T) {
	inEachMode(t, func(t *testing.T, mode string) {
		g, _ := overStub(t, mode)
		client := dial(t, g.address)
		requests := []kmsg.Request{&kmsg.SASLHandshakeRequest{Version: 1, Mechanism: brokerauth.Plain}, authenticate("\x00alice\x00" + passwordOf("alice")), allTopics()}
		client.Send(requests...)
		for range requests {
			client.Receive()
		}
		client.wantServed()
	})
}

func TestAListenerWithANamespaceAdmitsOnlyItsPrincipals(t *testing.T) {
	inEachMode(t, func(t *testing.T, mode string) {
		g, _ := overStub(t, "namespace: a, "+mode)
		dial(t, g.address).mustLogin(g.login(brokerauth.OAuthBearer, "alice")).wantServed()
		dial(t, g.address).wantRefusedLogin(as("bob"))
		if got := g.wantFailedLogin(auth.UnknownPrincipal); got.Client.Principal != "bob" || got.Outcome != event.Refused {
			t.Errorf("recorded %+v", got)
		}
	})
}

func TestFramesAreSmallBeforeALogin(t *testing.T) {
	inEachMode(t, func(t *testing.T, mode string) {
		g, _ := overStub(t, mode)
		client := dial(t, g.address)
		client.write([]byte{0, 0x10, 0, 0, 0, 36, 0, 1})
		client.WantClosed()
		g.AwaitClose(event.OverLimit)
	})
}

func TestOtherMechanismsPassOnlyWhereNoPrincipalIsNeeded(t *testing.T) {
	t.Parallel()
	g, broker := overStub(t, relay)
	if err := dial(t, g.address).handshake(1, ticket); !errors.Is(err, kerr.UnsupportedSaslMechanism) {
		t.Fatalf("where the principal picks the namespace: got %v", err)
	}
	g = startGateway(t, settings{bootstrap: broker.address(), cluster: gatewayLogin, listener: relay, namespaces: "{ a: { tenant: a } }"})
	if err := dial(t, g.address).handshake(0, ticket); !errors.Is(err, kerr.UnsupportedSaslMechanism) {
		t.Fatalf("with handshake version 0: got %v", err)
	}
	send := func(tokens ...string) *raw {
		client := dial(t, g.address)
		testkit.Must(t, client.handshake(1, ticket))
		for _, token := range tokens {
			if response, err := authenticate(token).RequestWith(t.Context(), client); err != nil || string(response.SASLAuthBytes) != "re "+token {
				t.Fatalf("got %+v, %v", response, err)
			}
		}
		return client
	}
	send("first", "last").wantServed()
	large := createTopic()
	large.Topics[0].Configs = slices.Repeat([]kmsg.CreateTopicsRequestTopicConfig{{Name: strings.Repeat("x", 1000), Value: new("")}}, 100)
	if _, err := large.RequestWith(t.Context(), send("first", "last")); err != nil {
		t.Fatalf("a first request that is larger than a login's frames: %v", err)
	}

	// The gateway would answer this one itself, so the broker's own check is no help.
	unfinished := send("first")
	unfinished.Send(&kmsg.MetadataRequest{Version: 8, Topics: []kmsg.MetadataRequestTopic{{Topic: new("not a name")}}})
	unfinished.WantClosed()
	g.wantFailedLogin(auth.BadExchange)
}

func TestAHandshakeThatCannotBeServedSaysSo(t *testing.T) {
	t.Parallel()
	for listener, want := range map[string]error{relay: kerr.UnsupportedSaslMechanism, terminate: kerr.UnsupportedSaslMechanism, "namespace: a": kerr.IllegalSaslState} {
		g, _ := overStub(t, listener)
		if err := dial(t, g.address).handshake(1, "GSSAPI"); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", listener, err, want)
		}
	}
}

func TestABusyClientStillHasADeadlineToLogIn(t *testing.T) {
	t.Parallel()
	g := startGateway(t, settings{bootstrap: startStub(t, nil).address(), listener: terminate, more: "limits: { idle_timeout: 1s }"})
	client, versions := dial(t, g.address), kmsg.NewRequestFormatter().AppendRequest(nil, new(kmsg.ApiVersionsRequest), 1)
	testkit.Await(t, "the connection to close", func() bool {
		_, err := client.Write(versions)
		return err != nil
	})
	g.AwaitLog("did not finish its handshake and login within 1s")
}

func TestBareTokensFollowHandshakeVersion0(t *testing.T) {
	inEachMode(t, func(t *testing.T, mode string) {
		broker := startKfake(t, withLogins()...).ListenAddrs()[0]
		g := startGateway(t, settings{bootstrap: broker, cluster: gatewayLogin, listener: mode})
		for _, mechanism := range passwordMechanisms() {
			client := dial(t, g.address)
			testkit.Must(t, client.handshake(0, mechanism))
			session, token, err := g.login(mechanism, "alice").Authenticate(t.Context(), "")
			testkit.Must(t, err)
			for done := false; !done; {
				client.write(frame(token))
				reply, err := readFrame(client)
				testkit.Must(t, err)
				done, token, err = session.Challenge(reply)
				testkit.Must(t, err)
			}
			client.wantServed()
		}
		wrong := dial(t, g.address)
		testkit.Must(t, wrong.handshake(0, brokerauth.Plain))
		wrong.write(frame([]byte("\x00alice\x00secret-of-nobody")))
		wrong.WantClosed()
	})
}
