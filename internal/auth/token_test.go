package auth

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/rs/zerolog"

	"github.com/topicwarden/topicwarden/internal/keyfile"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/testkit/certs"
)

func mustKeys(t testing.TB, issuer *certs.Issuer) []jose.JSONWebKey {
	t.Helper()
	set, err := keyfile.ParseJWKS(issuer.JWKS)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func newChecker(t *testing.T, o snapshot.OAuth) *tokenChecker {
	t.Helper()
	o.Issuer, o.Audience = certs.IssuerName, certs.Audience
	source, err := newKeySource(o, zerolog.Nop())
	if err != nil {
		t.Fatal(err)
	}
	return &tokenChecker{o, source}
}

func present(t *testing.T, checker *tokenChecker, token string) error {
	_, _, err := bearerServer{checker, "sub", ""}.step(t.Context(), []byte(bearerMessage(token)))
	return err
}

func TestATokenNeedsSignatureIssuerAudienceAndExpiry(t *testing.T) {
	issuer := certs.NewIssuer(t)
	checker := newChecker(t, snapshot.OAuth{JWKSFile: issuer.File})
	edited := func(edit func(*jwt.Claims)) string {
		claims := certs.Claims("alice", time.Hour)
		edit(&claims)
		return issuer.Sign(t, claims)
	}
	if err := present(t, checker, edited(func(c *jwt.Claims) { c.Audience = append(c.Audience, "other") })); err != nil {
		t.Fatal(err)
	}
	for want, token := range map[string]string{
		"not signed by a trusted key": issuer.Forger(t).Token(t, "alice"),
		"is not a JWT signed":         jws("none", `{"sub":"alice"}`, ""),
		"another issuer":              edited(func(c *jwt.Claims) { c.Issuer += "/" }),
		"another audience":            edited(func(c *jwt.Claims) { c.Audience = nil }),
		"has no expiry":               edited(func(c *jwt.Claims) { c.Expiry = nil }),
		"has expired":                 issuer.Sign(t, certs.Claims("alice", -time.Second)),
		"not valid yet":               edited(func(c *jwt.Claims) { c.NotBefore = c.Expiry }),
		`its "sub" claim`:             edited(func(c *jwt.Claims) { c.Subject = "" }),
	} {
		refusal, ok := errors.AsType[*Refusal](present(t, checker, token))
		if !ok || refusal.Rule != BadToken || !strings.Contains(refusal.Public, want) {
			t.Errorf("got %v, want %q", refusal, want)
		}
	}
}

func TestTheAudienceMayStandInAnotherClaim(t *testing.T) {
	issuer := certs.NewIssuer(t)
	checker := newChecker(t, snapshot.OAuth{JWKSFile: issuer.File, AudienceClaim: "jti"})
	claims := certs.Claims("alice", time.Hour)
	if err := present(t, checker, issuer.Sign(t, claims)); err == nil {
		t.Error("aud counted, although another claim is named")
	}
	claims.Audience, claims.ID = nil, certs.Audience
	if err := present(t, checker, issuer.Sign(t, claims)); err != nil {
		t.Error(err)
	}
}

func TestKeysFromAURLFollowRotationAndOutlastAnOutage(t *testing.T) {
	first, second := certs.NewIssuer(t), certs.NewIssuer(t)
	var serving atomic.Pointer[certs.Issuer]
	var fetches atomic.Int32
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fetches.Add(1)
		if issuer := serving.Load(); issuer != nil {
			_, _ = w.Write(issuer.JWKS)
		} else {
			w.WriteHeader(http.StatusBadGateway)
		}
	}))
	ca := certs.NewAuthority(t)
	server.TLS = ca.Issue(t, "issuer", "127.0.0.1").Server()
	server.StartTLS()
	defer server.Close()

	checker := newChecker(t, snapshot.OAuth{JWKSURL: server.URL, CA: ca.File})
	now := time.Now()
	checker.keys.(*keyURL).now = func() time.Time { return now }
	for _, step := range []struct {
		what            string
		after           time.Duration
		serving, signer *certs.Issuer
		want            string
		fetches         int32
	}{
		{"down from the start", 0, nil, first, "unavailable", 1},
		{"up", jwksMinPause, first, first, "accepted", 2},
		{"an unknown key does not fetch again at once", 0, first, second, "refused", 2},
		{"a known key does not fetch", jwksMinPause, first, first, "accepted", 2},
		{"rotated", 0, second, second, "accepted", 3},
		{"down", jwksMaxAge, nil, second, "accepted", 4},
		{"withdrawn", jwksMinPause, first, second, "refused", 5},
	} {
		now = now.Add(step.after)
		serving.Store(step.serving)
		got := "accepted"
		if err := present(t, checker, step.signer.Token(t, "alice")); errors.As(err, new(*Refusal)) {
			got = "refused"
		} else if err != nil {
			got = "unavailable"
		}
		if got != step.want || fetches.Load() != step.fetches {
			t.Fatalf("%s: %s after %d fetches, want %s after %d", step.what, got, fetches.Load(), step.want, step.fetches)
		}
	}
}
