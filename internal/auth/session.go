package auth

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/brokerauth"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// failurePrefix opens a broker's message for a failed login, and ours.
const failurePrefix = "Authentication failed: "

// maxGrace bounds how long past its end a session is still served. Clients renew at up to 95% of the lifetime, and
// a request that was sent in time may have waited behind others.
const maxGrace = 5 * time.Second

// ErrExpired ends a connection whose client did not log in again in time.
var ErrExpired = errors.New("the session has expired and the client did not log in again")

// Session is one client connection's login, from its arrival through each re-authentication (KIP-368). Any error
// ends the connection, after the response if one came with it. One goroutine drives it; Admitted and Holds may be
// called from others.
type Session struct {
	listener *snapshot.Listener // as it was on arrival
	proof    clientProof
	broker   kmsg.Requestor

	mechanism string
	exchange  exchange // nil unless a login is under way
	bare      bool
	expiry    time.Time // zero: never
	admitted  atomic.Pointer[Login]
}

// Login is where a client was let in, and as whom.
type Login struct {
	Identity
	Namespace string
}

// NewSession admits the client at once unless the listener has SASL. Broker sends a request on the client's own
// upstream connection; only a relayed login uses it.
func (d *Authenticator) NewSession(a ClientConn, broker kmsg.Requestor) (*Session, error) {
	s := &Session{listener: d.listener, proof: a.proof, broker: broker}
	switch {
	case d.listener.SASL != nil:
		return s, nil
	case len(a.proof.chain) > 0:
		return s, s.admit(d, certified(a.proof.chain[0]))
	default:
		return s, s.admit(d, new(Identity))
	}
}

// Login is nil until the first login has succeeded. Its namespace never changes.
func (s *Session) Login() *Login { return s.admitted.Load() }

// ExpectsRawToken reports whether the client's next frame is a token with no Kafka header, as after a handshake of version 0.
// It is put into a SaslAuthenticate; the reply is the bare SASLAuthBytes, and a failure has none.
func (s *Session) ExpectsRawToken() bool { return s.bare && s.exchange != nil }

// Answer answers SaslHandshake or SaslAuthenticate on a listener with SASL. D is its door under the live snapshot.
func (s *Session) Answer(ctx context.Context, d *Authenticator, request kmsg.Request) (kmsg.Response, error) {
	if request, ok := request.(*kmsg.SASLHandshakeRequest); ok {
		return s.handshake(ctx, d, request)
	}
	return s.authenticate(ctx, d, request.(*kmsg.SASLAuthenticateRequest))
}

func (s *Session) handshake(ctx context.Context, d *Authenticator, request *kmsg.SASLHandshakeRequest) (kmsg.Response, error) {
	response := kmsg.NewPtrSASLHandshakeResponse()
	response.Version, response.ErrorCode = request.Version, kerr.IllegalSaslState.Code
	if err := s.sameChecks(d); err != nil {
		return nil, err
	}
	if err := s.confirm(ctx, d); err != nil {
		return response, err
	}
	var before string
	again := s.Login() != nil
	if again {
		before = s.Login().Principal()
	}
	switch {
	case s.exchange != nil:
		return response, refuse(BadExchange, "", "a handshake came in the middle of a login")
	case again && (request.Version == 0 || request.Mechanism != s.mechanism):
		return response, refuse(BadExchange, before, "re-authentication needs handshake version 1 and the same mechanism")
	}
	offered, err := s.offer(ctx, d, request)
	if err != nil {
		return nil, err
	}
	response.SupportedMechanisms = offered
	if !slices.Contains(offered, request.Mechanism) {
		response.ErrorCode = kerr.UnsupportedSaslMechanism.Code
		return response, refuse(BadMechanism, "", "mechanism %q is not one of %v", clip(request.Mechanism), offered)
	}
	s.mechanism, s.bare, response.ErrorCode = request.Mechanism, request.Version == 0, 0
	if d.listener.Relays() {
		s.exchange = &relay{broker: s.broker, mechanism: s.mechanism, claim: d.listener.SASL.PrincipalClaim, before: before}
	} else {
		s.exchange = d.terminate(s.mechanism)
	}
	return response, nil
}

// offer lists the mechanisms that this client can use. A relay starts the broker's handshake to find out.
func (s *Session) offer(ctx context.Context, d *Authenticator, request *kmsg.SASLHandshakeRequest) ([]string, error) {
	if !d.listener.Relays() {
		return d.mechanisms(), nil
	}
	response, err := brokerauth.Handshake(ctx, s.broker, request.Mechanism)
	if err != nil {
		return nil, err
	}
	offered := slices.DeleteFunc(slices.Clone(response.SupportedMechanisms), func(m string) bool { return m == request.Mechanism })
	switch code := kerr.TypedErrorForCode(response.ErrorCode); code {
	case nil:
		offered = append(offered, request.Mechanism)
	case kerr.UnsupportedSaslMechanism:
	default:
		return nil, fmt.Errorf("the broker answered a relayed handshake with %w", code)
	}
	// Nothing marks the last bare token, so version 0 needs a legible mechanism too.
	if !d.open() || request.Version == 0 {
		offered = slices.DeleteFunc(offered, func(m string) bool { return !legible(m) })
	}
	return offered, nil
}

func (s *Session) authenticate(ctx context.Context, d *Authenticator, request *kmsg.SASLAuthenticateRequest) (kmsg.Response, error) {
	response := kmsg.NewPtrSASLAuthenticateResponse()
	response.Version = request.Version
	if s.exchange == nil {
		response.ErrorCode = kerr.IllegalSaslState.Code
		return response, refuse(BadExchange, "", "SaslAuthenticate came without a handshake")
	}
	reply, who, err := s.exchange.step(ctx, request.SASLAuthBytes)
	if who != nil {
		err = s.admit(d, who)
	}
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		response.ErrorCode, response.ErrorMessage = kerr.SaslAuthenticationFailed.Code, new(failurePrefix+refusal.Public)
		return response, err
	}
	if err != nil {
		return nil, err
	}
	response.SASLAuthBytes = reply
	if who != nil && who.lifetime > 0 {
		response.SessionLifetimeMillis = max(1, who.lifetime.Milliseconds())
	} else if relay, ok := s.exchange.(*relay); ok {
		response.SessionLifetimeMillis = relay.lifetime.Milliseconds() // for all we know, this was the last token
	}
	return response, nil
}

// CheckRequest says whether a request that is neither ApiVersions nor SASL may go on. It allocates nothing when one may.
func (s *Session) CheckRequest(ctx context.Context, d *Authenticator, now time.Time) error {
	if err := s.confirm(ctx, d); err != nil {
		return err
	}
	if s.exchange != nil || s.Login() == nil {
		return refuse(BadExchange, "", "a request came before the SASL login that this listener needs")
	}
	if !s.expiry.IsZero() && now.After(s.expiry) {
		return ErrExpired
	}
	return nil
}

// confirm settles a relayed login whose end the gateway could not see, now that the client has moved on.
func (s *Session) confirm(ctx context.Context, d *Authenticator) error {
	relay, ok := s.exchange.(*relay)
	if !ok || legible(s.mechanism) || relay.steps == 0 {
		return nil
	}
	who, err := relay.confirm(ctx)
	if err != nil {
		return err
	}
	return s.admit(d, who)
}

func (s *Session) admit(d *Authenticator, who *Identity) error {
	// The exchange may have begun under an earlier snapshot.
	if err := s.sameChecks(d); err != nil {
		return err
	}
	if err := d.stillKnows(who); err != nil {
		return err
	}
	before := s.Login()
	if before != nil && before.Principal() != who.Principal() {
		return changedPrincipal(before.Principal(), who.Principal())
	}
	ns, err := d.namespaceOf(who)
	if err != nil {
		return err
	}
	if before != nil && before.Namespace != ns.Name {
		return errMoved
	}
	if sasl := d.listener.SASL; sasl != nil && sasl.SessionLifetime > 0 && (who.lifetime == 0 || sasl.SessionLifetime < who.lifetime) {
		who.lifetime = sasl.SessionLifetime
	}
	s.exchange, s.expiry = nil, time.Time{}
	if who.lifetime > 0 {
		s.expiry = time.Now().Add(who.lifetime).Add(min(who.lifetime/2, maxGrace))
	}
	s.admitted.Store(&Login{*who, ns.Name})
	return nil
}

func changedPrincipal(before, now string) error {
	return refuse(ChangedPrincipal, now, "a connection cannot change its principal").because(fmt.Sprintf("it was %q", clip(before)))
}
