package auth

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/rs/zerolog"

	"github.com/topicwarden/topicwarden/internal/filewatch"
	"github.com/topicwarden/topicwarden/internal/keyfile"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

const (
	jwksMaxAge   = 5 * time.Minute
	jwksMinPause = 5 * time.Second // between fetches, however many unknown key ids clients send
	jwksTimeout  = 5 * time.Second
	jwksMaxSize  = 1 << 20
)

// keySource provides an issuer's keys. The id is the key id that a token names: if it is unknown, the keys may be out
// of date.
type keySource interface {
	keysFor(ctx context.Context, id string) ([]jose.JSONWebKey, error)
}

func newKeySource(o snapshot.OAuth, log zerolog.Logger) (keySource, error) {
	if o.JWKSFile != "" {
		file, err := filewatch.Watch(log, func() ([]jose.JSONWebKey, error) { return keyfile.ReadJWKS(o.JWKSFile) }, o.JWKSFile)
		return keyFile{file}, err
	}
	roots, err := keyfile.Authorities{Path: o.CA}.Watch(log)
	return &keyURL{url: o.JWKSURL, roots: roots, log: log, now: time.Now}, err
}

type keyFile struct {
	*filewatch.Value[[]jose.JSONWebKey]
}

func (f keyFile) keysFor(context.Context, string) ([]jose.JSONWebKey, error) { return f.Get(), nil }

// keyURL fetches on demand, and goes on with the keys that it has while the issuer is down.
type keyURL struct {
	url   string
	roots *filewatch.Value[*x509.CertPool] // nil: the system's
	log   zerolog.Logger
	now   func() time.Time

	fetching sync.Mutex // held by the one login that fetches

	mu             sync.Mutex
	keys           []jose.JSONWebKey
	fetched, tried time.Time
	err            error // of the last try
}

func (u *keyURL) keysFor(ctx context.Context, id string) ([]jose.JSONWebKey, error) {
	switch keys, known, due, _ := u.cached(id); {
	case !known:
		u.fetching.Lock()
	case !due:
		return keys, nil
	default:
		locked := u.fetching.TryLock()
		if !locked {
			return keys, nil // another login is refreshing them
		}
	}
	defer u.fetching.Unlock()
	if _, _, due, _ := u.cached(id); due {
		u.refresh(ctx)
	}
	keys, known, _, err := u.cached(id)
	if !known && err != nil {
		return nil, err // the token may well be good
	}
	return keys, nil
}

// cached returns the keys last fetched, whether id is among them, whether a fetch is due, and the last fetch's error.
func (u *keyURL) cached(id string) (keys []jose.JSONWebKey, known, due bool, err error) {
	u.mu.Lock()
	defer u.mu.Unlock()
	known = slices.ContainsFunc(u.keys, func(k jose.JSONWebKey) bool { return id == "" || k.KeyID == id })
	now := u.now()
	due = (!known || now.Sub(u.fetched) >= jwksMaxAge) && now.Sub(u.tried) >= jwksMinPause
	return u.keys, known, due, u.err
}

func (u *keyURL) refresh(ctx context.Context) {
	// Other logins share the outcome, so one client's hanging up must not end the fetch.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), jwksTimeout)
	defer cancel()
	keys, err := u.fetch(ctx)
	u.mu.Lock()
	defer u.mu.Unlock()
	u.tried, u.err = u.now(), nil
	if err != nil {
		u.err = fmt.Errorf("fetching jwks_url: %w", err)
		u.log.Warn().Err(u.err).Int("keys_kept", len(u.keys)).Msg("the issuer's keys cannot be refreshed")
		return
	}
	u.keys, u.fetched = keys, u.tried
}

func (u *keyURL) fetch(ctx context.Context) ([]jose.JSONWebKey, error) {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}
	if u.roots != nil {
		transport.TLSClientConfig = &tls.Config{RootCAs: u.roots.Get()}
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, u.url, nil)
	if err != nil {
		return nil, err
	}
	// A bare round trip follows no redirect, which could lead to a URL without TLS.
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("status %d", response.StatusCode)
	}
	text, err := io.ReadAll(io.LimitReader(response.Body, jwksMaxSize))
	if err != nil {
		return nil, err
	}
	return keyfile.ParseJWKS(text)
}
