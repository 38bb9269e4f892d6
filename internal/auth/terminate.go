package auth

import (
	"context"
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"time"

	"github.com/topicwarden/topicwarden/internal/brokerauth"
	"github.com/topicwarden/topicwarden/internal/users"
)

// exchange is the server's side of one run of a SASL mechanism.
type exchange interface {
	// step answers one token. The identity is nil until the login has succeeded.
	step(ctx context.Context, token []byte) (reply []byte, who *Identity, err error)
}

// localMechanisms lists the mechanisms that the gateway can check itself on this listener.
func (a *Authenticator) localMechanisms() []string {
	var names []string
	if a.listener.SASL.Users != nil {
		names = append(names, brokerauth.Plain, brokerauth.ScramSHA256, brokerauth.ScramSHA512)
	}
	if a.tokens != nil {
		names = append(names, brokerauth.OAuthBearer)
	}
	return names
}

// newLocalExchange starts a login by one of localMechanisms.
func (a *Authenticator) newLocalExchange(mechanism string) exchange {
	switch sasl := a.listener.SASL; mechanism {
	case brokerauth.Plain:
		return plainServer{sasl.Users}
	case brokerauth.OAuthBearer:
		return bearerServer{a.tokens, sasl.PrincipalClaim, sasl.MembershipsClaim}
	default:
		return &scramServer{users: sasl.Users, mechanism: users.Mechanism(mechanism)}
	}
}

// wrongPassword tells the client the same whether or not the user exists.
func wrongPassword(set *users.Set, user string) error {
	refusal := refuse(BadCredentials, user, "invalid user name or password")
	if !set.Has(user) {
		return refusal.withPrivate("no such user")
	}
	return refusal
}

type plainServer struct{ users *users.Set }

func (p plainServer) step(_ context.Context, token []byte) ([]byte, *Identity, error) {
	user, password, err := parsePlain(token)
	if err != nil {
		return nil, nil, refuse(BadExchange, "", "%v", err)
	}
	hash := p.users.Hash(user, users.SHA256)
	if !hash.Matches(password) {
		return nil, nil, wrongPassword(p.users, user)
	}
	return nil, &Identity{names: []string{user}, hash: &hash}, nil
}

// scramServer is written here because SCRAM libraries refuse the nonce that librdkafka sent before 2.6.1.
type scramServer struct {
	users     *users.Set
	mechanism users.Mechanism

	first            scramFirst
	hash             users.Hash
	nonce, challenge string
}

func (s *scramServer) step(_ context.Context, token []byte) ([]byte, *Identity, error) {
	if s.challenge == "" {
		reply, err := s.begin(token)
		return reply, nil, err
	}
	final, err := parseScramFinal(token)
	if err != nil {
		return nil, nil, refuse(BadExchange, s.first.user, "%v", err)
	}
	// Before 2.6.1, librdkafka repeats its own half of the nonce. Ours is still there, and the proof covers it.
	if final.header != s.first.header || final.nonce != s.nonce && final.nonce != s.first.nonce+s.nonce {
		return nil, nil, refuse(BadExchange, s.first.user, "the final SCRAM message belongs to another exchange")
	}
	signature, ok := s.hash.Verify(s.first.bare+","+s.challenge+","+final.withoutProof, final.proof)
	if !ok {
		return nil, nil, wrongPassword(s.users, s.first.user)
	}
	return base64.StdEncoding.AppendEncode([]byte("v="), signature), &Identity{names: []string{s.first.user}, hash: &s.hash}, nil
}

func (s *scramServer) begin(token []byte) ([]byte, error) {
	var err error
	if s.first, err = parseScramFirst(token); err != nil {
		return nil, refuse(BadExchange, "", "%v", err)
	}
	s.hash = s.users.Hash(s.first.user, s.mechanism)
	s.nonce = s.first.nonce + rand.Text()
	s.challenge = fmt.Sprintf("r=%s,s=%s,i=%d", s.nonce, base64.StdEncoding.EncodeToString(s.hash.Salt), s.hash.Iterations)
	return []byte(s.challenge), nil
}

type bearerServer struct {
	tokens                  *tokenChecker
	claim, membershipsClaim string
}

// step fails at once, without RFC 7628's error challenge, which some clients take for a protocol fault.
func (b bearerServer) step(ctx context.Context, token []byte) ([]byte, *Identity, error) {
	read, err := readBearer(token, b.claim)
	if err != nil {
		return nil, nil, refuse(BadToken, "", "%v", err)
	}
	now := time.Now()
	accepted, err := b.tokens.check(ctx, read, now)
	if err != nil {
		return nil, nil, err
	}
	return nil, &Identity{
		names: []string{read.principal}, memberships: read.memberships(b.membershipsClaim), token: accepted, lifetime: accepted.expiry.Sub(now),
	}, nil
}
