package security

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/topicwarden/topicwarden/internal/testkit/certs"
)

// tokenEndpoint is an OAuth issuer on loopback. A token's subject is the client's id.
type tokenEndpoint struct {
	*httptest.Server

	mu              sync.Mutex
	issued, refused int
	outage          time.Duration
	downSince       time.Time
}

func startTokenEndpoint(t *testing.T, issuer *certs.Issuer, life time.Duration) *tokenEndpoint {
	e, routes := &tokenEndpoint{}, http.NewServeMux()
	routes.HandleFunc("GET /keys", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(issuer.JWKS) })
	routes.HandleFunc("POST /token", func(w http.ResponseWriter, r *http.Request) {
		e.mu.Lock()
		defer e.mu.Unlock()
		if e.issued > 0 && e.downSince.IsZero() {
			e.downSince = time.Now()
		}
		switch id, secret, _ := r.BasicAuth(); {
		case time.Since(e.downSince) < e.outage:
			e.refused++
			w.WriteHeader(http.StatusServiceUnavailable)
		case secret != passwordOf(id):
			w.WriteHeader(http.StatusUnauthorized)
		default:
			e.issued++
			w.Header().Set("Content-Type", "application/json")
			_, _ = fmt.Fprintf(w, `{"access_token":%q,"expires_in":%.0f}`, issuer.Sign(t, certs.Claims(id, life)), life.Seconds())
		}
	})
	e.Server = httptest.NewServer(routes)
	t.Cleanup(e.Close)
	return e
}

// failAtRenewal makes the second request for a token start an outage.
func (e *tokenEndpoint) failAtRenewal(outage time.Duration) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.outage = outage
}

func (e *tokenEndpoint) counts() (issued, refused int) {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.issued, e.refused
}

func TestOneTokenServesEveryConnectionAndOutlivesAReload(t *testing.T) {
	t.Parallel()
	endpoint := startTokenEndpoint(t, certs.NewIssuer(t), time.Hour)
	loginAs := func(id string) string {
		return fmt.Sprintf("sasl: { mechanism: OAUTHBEARER, oauth: { token_url: '%s/token', client_id: %s, client_secret: %s } }", endpoint.URL, id, passwordOf(id))
	}
	s := settings{bootstrap: startStub(t, nil).address(), cluster: loginAs("gateway"), listener: "namespace: a"}
	g := startGateway(t, s)
	wantTokens := func(want int) {
		t.Helper()
		dial(t, g.address).wantServed()
		if issued, _ := endpoint.counts(); issued != want {
			t.Errorf("%d tokens were issued, want %d", issued, want)
		}
	}
	open := dial(t, g.address)
	open.wantServed()
	wantTokens(1)

	s.more = "limits: { connections: 100 }"
	g.reload(s)
	open.wantServed()
	wantTokens(1)

	s.namespaces = "{ a: { tenant: a, upstream: { " + loginAs("team-a") + " } } }"
	g.reload(s)
	open.WantClosed()
	wantTokens(2)
}

func TestStoresAndEncryptedKeysSecureBothLegs(t *testing.T) {
	t.Parallel()
	ca, password := certs.NewAuthority(t), passwordOf("store")
	server, own := ca.Issue(t, "broker", "127.0.0.1").Server(), ca.Issue(t, "gateway", "127.0.0.1")
	server.ClientAuth, server.ClientCAs = tls.RequireAndVerifyClientCert, ca.Pool()
	broker := startKfake(t, kfake.TLS(server)).ListenAddrs()[0]
	trust := fmt.Sprintf("truststore: %s, truststore_password: %s", ca.TrustStore(t, password), password)
	for _, keys := range []string{
		fmt.Sprintf("keystore: %s, keystore_password: %s", own.KeyStore(t, password), password),
		fmt.Sprintf("cert: %s, key: %s, key_password: %s", own.Cert, own.EncryptedKey(t, password), password),
	} {
		secure := "tls: { " + keys + ", " + trust + " }"
		g := startGateway(t, settings{bootstrap: broker, cluster: secure, listener: secure})
		roundTrip(t, g.address, kgo.DialTLSConfig(ca.Client("127.0.0.1", ca.Issue(t, "alice"))))
	}
}
