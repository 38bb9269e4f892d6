package certs

import (
	"crypto/rand"
	"encoding/json"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/topicwarden/topicwarden/internal/testkit"
)

// What an Issuer's tokens say.
const (
	IssuerName = "https://issuer.test"
	Audience   = "kafka"
)

// Issuer signs OAUTHBEARER tokens.
type Issuer struct {
	JWKS []byte // its public key
	File string // the same, on disk

	key jose.JSONWebKey
}

// NewIssuer makes an issuer with a key of its own.
func NewIssuer(t testing.TB) *Issuer {
	t.Helper()
	key := jose.JSONWebKey{Key: newKey(t), KeyID: rand.Text(), Algorithm: string(jose.ES256), Use: "sig"}
	set, err := json.Marshal(jose.JSONWebKeySet{Keys: []jose.JSONWebKey{key.Public()}})
	testkit.Must(t, err)
	return &Issuer{JWKS: set, File: write(t, "jwks.json", set), key: key}
}

// Forger returns an issuer that uses this one's key id but another key.
func (i *Issuer) Forger(t testing.TB) *Issuer {
	t.Helper()
	forger := *i
	forger.key.Key = newKey(t)
	return &forger
}

// Claims are those of a token that expires after life, which may be negative.
func Claims(subject string, life time.Duration) jwt.Claims {
	return jwt.Claims{
		Issuer:   IssuerName,
		Audience: jwt.Audience{Audience},
		Subject:  subject,
		IssuedAt: jwt.NewNumericDate(time.Now().Add(-time.Hour)),
		Expiry:   jwt.NewNumericDate(time.Now().Add(life)),
	}
}

// Token is a good token for subject.
func (i *Issuer) Token(t testing.TB, subject string) string {
	t.Helper()
	return i.Sign(t, Claims(subject, time.Hour))
}

// Sign signs any claims, with others beside the registered ones if there are more.
func (i *Issuer) Sign(t testing.TB, claims jwt.Claims, more ...map[string]any) string {
	t.Helper()
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.ES256, Key: i.key}, nil)
	testkit.Must(t, err)
	builder := jwt.Signed(signer).Claims(claims)
	for _, others := range more {
		builder = builder.Claims(others)
	}
	token, err := builder.Serialize()
	testkit.Must(t, err)
	return token
}
