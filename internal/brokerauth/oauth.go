package brokerauth

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/oauth"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/topicwarden/topicwarden/internal/filewatch"
	"github.com/topicwarden/topicwarden/internal/keyfile"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// newOAuth returns the mechanism OAUTHBEARER, and the function that stops its renewals.
func newOAuth(settings snapshot.OAuthClient, log zerolog.Logger) (m sasl.Mechanism, stop func(), err error) {
	if path := settings.TokenFile; path != "" {
		file, err := filewatch.Watch(log, func() (string, error) { return keyfile.ReadToken(path) }, path)
		return bearer(settings, func(context.Context) (string, error) { return file.Get(), nil }), nil, err
	}
	roots, err := keyfile.Authorities{Path: settings.CA}.Watch(log)
	endpoint := &tokenEndpoint{settings: settings, roots: roots, grant: clientcredentials.Config{
		TokenURL: settings.TokenURL, ClientID: settings.ClientID, ClientSecret: string(settings.ClientSecret), Scopes: strings.Fields(settings.Scope),
	}}
	token := &credential[string]{fetch: endpoint.fetch, log: log}
	return watchedBearer{bearer(settings, token.get), token}, token.stop, err
}

func bearer(settings snapshot.OAuthClient, get func(context.Context) (string, error)) sasl.Mechanism {
	query, _ := url.ParseQuery(settings.Extensions) // package config has encoded it
	extensions := map[string]string{}
	for name := range query {
		extensions[name] = query.Get(name)
	}
	return oauth.Oauth(func(ctx context.Context) (oauth.Auth, error) {
		token, err := get(ctx)
		return oauth.Auth{Token: token, Extensions: extensions}, err
	})
}

// watchedBearer replaces a token that a broker refuses before its expiry, as after the issuer has withdrawn a key.
type watchedBearer struct {
	sasl.Mechanism
	token *credential[string]
}

func (m watchedBearer) Authenticate(ctx context.Context, address string) (sasl.Session, []byte, error) {
	session, first, err := m.Mechanism.Authenticate(ctx, address)
	return watchedSession{session, m.token}, first, err
}

type watchedSession struct {
	sasl.Session
	token *credential[string]
}

func (s watchedSession) Challenge(challenge []byte) (bool, []byte, error) {
	if len(challenge) > 0 { // Only a refusal has a challenge (RFC 7628, section 3.2.2).
		s.token.renewAfter(refetchPause)
	}
	return s.Session.Challenge(challenge)
}

// tokenEndpoint gets tokens by the client credentials grant. One fetch runs at a time.
type tokenEndpoint struct {
	settings snapshot.OAuthClient
	roots    *filewatch.Value[*x509.CertPool] // nil: the system's
	grant    clientcredentials.Config         // remembers where in a request the issuer wants the secret
}

func (e *tokenEndpoint) fetch(ctx context.Context) (string, time.Time, error) {
	secret := e.grant.ClientSecret
	if e.settings.AssertionFile != "" {
		var err error
		if secret, err = keyfile.ReadToken(e.settings.AssertionFile); err != nil {
			return "", time.Time{}, err
		}
		e.grant.AuthStyle = oauth2.AuthStyleInParams
		e.grant.EndpointParams = url.Values{ // RFC 7523, section 2.2
			"client_assertion_type": {"urn:ietf:params:oauth:client-assertion-type:jwt-bearer"},
			"client_assertion":      {secret},
		}
	}
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}
	if e.roots != nil {
		transport.TLSClientConfig = &tls.Config{RootCAs: e.roots.Get()}
	}
	// A redirect could take the secret to another host, or to a URL without TLS.
	client := &http.Client{Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	token, err := e.grant.Token(context.WithValue(ctx, oauth2.HTTPClient, client))
	if err != nil {
		return "", time.Time{}, fmt.Errorf("getting a token from token_url: %w", withoutSecret(err, secret))
	}
	return token.AccessToken, expiryOf(token), nil
}

// withoutSecret restates an error of package oauth2, whose own text has the URL or the whole body of the answer.
func withoutSecret(err error, secret string) error {
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		reason := strings.TrimSpace(refusal.ErrorCode + " " + refusal.ErrorDescription)
		reason = strings.NewReplacer(secret, "[hidden]", url.QueryEscape(secret), "[hidden]").Replace(reason)
		return fmt.Errorf("status %d %.300q", refusal.Response.StatusCode, reason)
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return failure.Err
	}
	return err
}

// expiryOf prefers the answer's expires_in, which needs no agreement between clocks, to the token's own claim.
func expiryOf(token *oauth2.Token) time.Time {
	parsed, err := jwt.ParseSigned(token.AccessToken, []jose.SignatureAlgorithm{
		jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512,
		jose.ES256, jose.ES384, jose.ES512, jose.HS256, jose.HS384, jose.HS512, jose.EdDSA,
	})
	if err != nil || !token.Expiry.IsZero() {
		return token.Expiry
	}
	var claims jwt.Claims
	_ = parsed.UnsafeClaimsWithoutVerification(&claims) // The broker verifies it. Claims that cannot be read give no expiry.
	return claims.Expiry.Time()
}
