package auth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/json"
	"github.com/go-jose/go-jose/v4/jwt"

	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// clockSkew is how far ahead an issuer's clock may run. Expiry gets no such allowance.
const clockSkew = time.Minute

// bearer is a token whose signature has not been checked.
type bearer struct {
	jws       *jose.JSONWebSignature
	principal string
}

// readBearer parses an OAUTHBEARER message and takes the principal from the named claim. It refuses unsigned tokens:
// Kafka's default validator takes them, and anybody can write one.
func readBearer(message []byte, claim string) (bearer, error) {
	authzid, token, err := parseBearer(message)
	if err != nil {
		return bearer{}, err
	}
	jws, err := jose.ParseSignedCompact(token, []jose.SignatureAlgorithm{
		jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512,
		jose.ES256, jose.ES384, jose.ES512, jose.EdDSA,
	})
	if err != nil || len(jws.Signatures[0].Signature) == 0 {
		return bearer{}, errors.New("the token is not a JWT signed with a public-key algorithm")
	}
	// Unlike encoding/json, this decoder is case-sensitive and refuses a key that comes twice.
	var claims map[string]json.RawMessage
	var principal string
	err = json.Unmarshal(jws.UnsafePayloadWithoutVerification(), &claims)
	if err == nil {
		err = json.Unmarshal(claims[claim], &principal)
	}
	if err != nil || principal == "" {
		return bearer{}, fmt.Errorf("the token has no text in its %q claim", claim)
	}
	if authzid != "" && authzid != principal {
		return bearer{}, errOtherIdentity
	}
	return bearer{jws, principal}, nil
}

func (b bearer) keyID() string { return b.jws.Signatures[0].Header.KeyID }

// texts returns the text or list of texts in a claim. It is empty if the claim is missing or holds anything else.
func (b bearer) texts(claim string) jwt.Audience {
	var claims map[string]json.RawMessage
	var audience jwt.Audience
	if json.Unmarshal(b.jws.UnsafePayloadWithoutVerification(), &claims) != nil || json.Unmarshal(claims[claim], &audience) != nil {
		return nil
	}
	return audience
}

// memberships returns what a claim lists, and nothing if no claim is named.
func (b bearer) memberships(claim string) []string {
	if claim == "" {
		return nil
	}
	return b.texts(claim)
}

// signer returns the key that signed the token, or nil.
func (b bearer) signer(keys []jose.JSONWebKey) *jose.JSONWebKey {
	header := b.jws.Signatures[0].Header
	for i, key := range keys {
		if header.KeyID != "" && header.KeyID != key.KeyID || key.Algorithm != "" && key.Algorithm != header.Algorithm {
			continue
		}
		if _, err := b.jws.Verify(key); err == nil {
			return &keys[i]
		}
	}
	return nil
}

// tokenChecker accepts the tokens of one issuer.
type tokenChecker struct {
	snapshot.OAuth
	keys keySource
}

// acceptedToken is what is kept of a valid token, so that a reload can check it again.
type acceptedToken struct {
	by     *tokenChecker
	key    *jose.JSONWebKey
	expiry time.Time
}

// check accepts a token that the issuer has signed for the audience, and that is valid now.
func (c *tokenChecker) check(ctx context.Context, b bearer, now time.Time) (*acceptedToken, error) {
	keys, err := c.keys.keysFor(ctx, b.keyID())
	if err != nil {
		return nil, err
	}
	key := b.signer(keys)
	if key == nil {
		return nil, refuse(BadToken, b.principal, "the token is not signed by a trusted key")
	}
	var claims jwt.Claims
	err = json.Unmarshal(b.jws.UnsafePayloadWithoutVerification(), &claims)
	var fault string
	switch {
	case err != nil:
		fault = "has malformed claims"
	case claims.Issuer != c.Issuer:
		fault = "is from another issuer"
	case !b.texts(cmp.Or(c.AudienceClaim, "aud")).Contains(c.Audience):
		fault = "is for another audience"
	case claims.Expiry == nil:
		fault = "has no expiry"
	case !now.Before(claims.Expiry.Time()):
		fault = "has expired"
	case claims.NotBefore != nil && now.Add(clockSkew).Before(claims.NotBefore.Time()):
		fault = "is not valid yet"
	default:
		return &acceptedToken{c, key, claims.Expiry.Time()}, nil
	}
	return nil, refuse(BadToken, b.principal, "the token %s", fault)
}
