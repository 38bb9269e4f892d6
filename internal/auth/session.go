package auth

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/access"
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
// ends the connection, after the response if one came with it. One goroutine drives it; Login and Revalidate may be
// called from others.
type Session struct {
	listener *snapshot.Listener // as it was on arrival
	cert     clientCert
	host     netip.Addr // the client's own address
	broker   kmsg.Requestor

	mechanism string
	exchange  exchange  // nil unless a login is under way
	rawTokens bool      // the handshake was version 0, so tokens have no Kafka header
	expiry    time.Time // zero: never
	login     atomic.Pointer[Login]
}

// Login is who an authenticated client is, and its namespace.
type Login struct {
	Identity
	Namespace string
	// Client is the identity as grants and ACLs see it.
	Client access.Principal
}

// NewSession logs the client in at once unless the listener has SASL. Broker sends a request on the client's own
// upstream connection; only a relayed login uses it.
func (a *Authenticator) NewSession(client ClientConn, broker kmsg.Requestor) (*Session, error) {
	s := &Session{listener: a.listener, cert: client.cert, host: client.Remote.Addr(), broker: broker}
	switch {
	case a.listener.SASL != nil:
		return s, nil
	case len(client.cert.chain) > 0:
		return s, s.completeLogin(a, identityFromCert(client.cert.chain[0]))
	default:
		return s, s.completeLogin(a, new(Identity))
	}
}

// Login is nil until the first login has succeeded. Its namespace never changes.
func (s *Session) Login() *Login { return s.login.Load() }

// ExpectsRawToken reports whether the client's next frame is a token with no Kafka header, as after a handshake of version 0.
// It is put into a SaslAuthenticate; the reply is the bare SASLAuthBytes, and a failure has none.
func (s *Session) ExpectsRawToken() bool { return s.rawTokens && s.exchange != nil }

// Answer answers SaslHandshake or SaslAuthenticate on a listener with SASL. The authenticator is the listener's under
// the live snapshot.
func (s *Session) Answer(ctx context.Context, a *Authenticator, request kmsg.Request) (kmsg.Response, error) {
	if request, ok := request.(*kmsg.SASLHandshakeRequest); ok {
		return s.handshake(ctx, a, request)
	}
	return s.authenticate(ctx, a, request.(*kmsg.SASLAuthenticateRequest))
}

func (s *Session) handshake(ctx context.Context, a *Authenticator, request *kmsg.SASLHandshakeRequest) (kmsg.Response, error) {
	response := kmsg.NewPtrSASLHandshakeResponse()
	response.Version, response.ErrorCode = request.Version, kerr.IllegalSaslState.Code
	if err := s.requireSameMethods(a); err != nil {
		return nil, err
	}
	if err := s.confirmRelayed(ctx, a); err != nil {
		return response, err
	}
	var previous string
	reauthenticating := s.Login() != nil
	if reauthenticating {
		previous = s.Login().Principal()
	}
	switch {
	case s.exchange != nil:
		return response, refuse(BadExchange, "", "a handshake came in the middle of a login")
	case reauthenticating && (request.Version == 0 || request.Mechanism != s.mechanism):
		return response, refuse(BadExchange, previous, "re-authentication needs handshake version 1 and the same mechanism")
	}
	offered, err := s.offeredMechanisms(ctx, a, request)
	if err != nil {
		return nil, err
	}
	response.SupportedMechanisms = offered
	if !slices.Contains(offered, request.Mechanism) {
		response.ErrorCode = kerr.UnsupportedSaslMechanism.Code
		return response, refuse(BadMechanism, "", "mechanism %q is not one of %v", truncate(request.Mechanism), offered)
	}
	s.mechanism, s.rawTokens, response.ErrorCode = request.Mechanism, request.Version == 0, 0
	if a.listener.Relays() {
		sasl := a.listener.SASL
		s.exchange = &relay{broker: s.broker, mechanism: s.mechanism, claim: sasl.PrincipalClaim, membershipsClaim: sasl.MembershipsClaim, previous: previous}
	} else {
		s.exchange = a.newLocalExchange(s.mechanism)
	}
	return response, nil
}

// offeredMechanisms lists the mechanisms that this client can use. A relay starts the broker's handshake to find out.
func (s *Session) offeredMechanisms(ctx context.Context, a *Authenticator, request *kmsg.SASLHandshakeRequest) ([]string, error) {
	if !a.listener.Relays() {
		return a.localMechanisms(), nil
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
	// Nothing marks the last raw token, so version 0 needs an inspectable mechanism too.
	if a.needsName() || request.Version == 0 {
		offered = slices.DeleteFunc(offered, func(m string) bool { return !inspectable(m) })
	}
	return offered, nil
}

func (s *Session) authenticate(ctx context.Context, a *Authenticator, request *kmsg.SASLAuthenticateRequest) (kmsg.Response, error) {
	response := kmsg.NewPtrSASLAuthenticateResponse()
	response.Version = request.Version
	if s.exchange == nil {
		response.ErrorCode = kerr.IllegalSaslState.Code
		return response, refuse(BadExchange, "", "SaslAuthenticate came without a handshake")
	}
	reply, who, err := s.exchange.step(ctx, request.SASLAuthBytes)
	if who != nil {
		err = s.completeLogin(a, who)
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
		response.SessionLifetimeMillis = relay.lifetime.Milliseconds() // this may have been the last token
	}
	return response, nil
}

// CheckRequest says whether a request that is neither ApiVersions nor SASL may go on. It allocates nothing when one may.
func (s *Session) CheckRequest(ctx context.Context, a *Authenticator, now time.Time) error {
	if err := s.confirmRelayed(ctx, a); err != nil {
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

// confirmRelayed completes a relayed login whose end the gateway could not see, once the client sends something else.
func (s *Session) confirmRelayed(ctx context.Context, a *Authenticator) error {
	relay, ok := s.exchange.(*relay)
	if !ok || inspectable(s.mechanism) || relay.steps == 0 {
		return nil
	}
	who, err := relay.confirm(ctx)
	if err != nil {
		return err
	}
	return s.completeLogin(a, who)
}

// completeLogin finds the namespace of a client that has proved who it is, and starts the session's lifetime. A
// re-authentication must keep the principal and the namespace.
func (s *Session) completeLogin(a *Authenticator, who *Identity) error {
	// The exchange may have begun under an earlier snapshot.
	if err := s.requireSameMethods(a); err != nil {
		return err
	}
	if err := a.recheckCredentials(who); err != nil {
		return err
	}
	previous := s.Login()
	if previous != nil && previous.Principal() != who.Principal() {
		return changedPrincipal(previous.Principal(), who.Principal())
	}
	ns, err := a.namespaceOf(who)
	if err != nil {
		return err
	}
	if previous != nil && previous.Namespace != ns.Name {
		return errNamespaceChanged
	}
	if sasl := a.listener.SASL; sasl != nil && sasl.SessionLifetime > 0 && (who.lifetime == 0 || sasl.SessionLifetime < who.lifetime) {
		who.lifetime = sasl.SessionLifetime
	}
	s.exchange, s.expiry = nil, time.Time{}
	if who.lifetime > 0 {
		s.expiry = time.Now().Add(who.lifetime).Add(min(who.lifetime/2, maxGrace))
	}
	s.login.Store(&Login{*who, ns.Name, who.at(s.host)})
	return nil
}

func changedPrincipal(previous, now string) error {
	return refuse(ChangedPrincipal, now, "a connection cannot change its principal").withPrivate(fmt.Sprintf("it was %q", truncate(previous)))
}
