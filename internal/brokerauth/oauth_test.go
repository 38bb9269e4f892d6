package brokerauth

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/oauth2"

	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/internal/testkit/certs"
)

// firstMessage returns what a login first sends to a broker, or its error.
func firstMessage(t *testing.T, login *Login) string {
	_, message, err := login.mechanism.Authenticate(t.Context(), "")
	if err != nil {
		return err.Error()
	}
	return string(message)
}

func TestATokenComesByASecretOrAnAssertionAndErrorsHideBoth(t *testing.T) {
	ca := certs.NewAuthority(t)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		id, proof, basic := r.BasicAuth()
		if !basic {
			id, proof = r.FormValue("client_id"), r.FormValue("client_secret")+r.FormValue("client_assertion")
		}
		w.Header().Set("Content-Type", "application/json")
		switch r.URL.Path {
		case "/moved":
			http.Redirect(w, r, "/token", http.StatusTemporaryRedirect)
		case "/refuses":
			w.WriteHeader(http.StatusUnauthorized)
			_, _ = fmt.Fprintf(w, `{"error":"invalid_client","error_description":"%s is wrong"}`, proof)
		default:
			_, _ = fmt.Fprintf(w, `{"access_token":"%s/%s/%s"}`, id, proof, r.FormValue("scope"))
		}
	}))
	server.TLS = ca.Issue(t, "issuer", "127.0.0.1").Server()
	server.StartTLS()
	defer server.Close()
	assertion := filepath.Join(t.TempDir(), "assertion")
	testkit.Must(t, os.WriteFile(assertion, []byte("signed\r\n"), 0o600))

	for want, client := range map[string]snapshot.OAuthClient{
		"Bearer id/pw/a b\x01pool=p 1\x01\x01":   {TokenURL: "/token", ClientSecret: "pw", Scope: "a b", Extensions: "pool=p+1"},
		"Bearer id/signed/\x01\x01":              {TokenURL: "/token", AssertionFile: assertion},
		`401 "invalid_client [hidden] is wrong"`: {TokenURL: "/refuses", ClientSecret: "pw"},
		`"invalid_client [hidden] is wrong"`:     {TokenURL: "/refuses", AssertionFile: assertion},
		`status 307 ""`:                          {TokenURL: "/moved", ClientSecret: "pw"},
	} {
		client.TokenURL, client.CA, client.ClientID = server.URL+client.TokenURL, ca.File, "id"
		if got := firstMessage(t, newLogin(t, snapshot.Login{Mechanism: OAuthBearer, OAuth: client})); !strings.HasSuffix(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestATokenFileIsReadAgainAndOutlastsBeingEmpty(t *testing.T) {
	path := filepath.Join(t.TempDir(), "token")
	testkit.Must(t, os.WriteFile(path, []byte("first"), 0o600))
	login := newLogin(t, snapshot.Login{Mechanism: OAuthBearer, OAuth: snapshot.OAuthClient{TokenFile: path}})
	for _, step := range [][2]string{{"", "first"}, {"\ufeffsecond\r\n", "second"}} {
		testkit.Must(t, os.WriteFile(path, []byte(step[0]), 0o600))
		if got := firstMessage(t, login); !strings.Contains(got, "Bearer "+step[1]+"\x01") {
			t.Errorf("got %q, want %s", got, step[1])
		}
	}
}

func TestWithoutExpiresInTheTokensOwnExpiryCounts(t *testing.T) {
	claims := certs.Claims("gateway", time.Minute)
	if got := expiryOf(&oauth2.Token{AccessToken: certs.NewIssuer(t).Sign(t, claims)}); !got.Equal(claims.Expiry.Time()) {
		t.Errorf("got %v, want %v", got, claims.Expiry.Time())
	}
}
