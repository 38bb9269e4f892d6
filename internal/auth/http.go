package auth

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"time"

	"github.com/topicwarden/topicwarden/internal/brokerauth"
)

// ErrNoCredentials is the error for an HTTP request that has no login where one is needed. It is no failed login: a browser's
// first request is like that.
var ErrNoCredentials = errors.New("log in with your Kafka user and password, or a Bearer token")

// HTTPSession is the login of one HTTP connection, whose requests each carry their own credentials. One goroutine at a time uses it.
type HTTPSession struct {
	arrival *Authenticator
	client  ClientConn

	// The last login that succeeded is kept, since checking a password is slow on purpose.
	authorization string
	session       *Session
}

// NewHTTPSession starts on a connection that a has accepted.
func (a *Authenticator) NewHTTPSession(client ClientConn) *HTTPSession {
	return &HTTPSession{arrival: a, client: client}
}

// LogIn finds who sends a request, and its namespace. The authenticator is the listener's under the live snapshot.
func (h *HTTPSession) LogIn(ctx context.Context, a *Authenticator, r *http.Request) (*Login, error) {
	authorization := r.Header.Get("Authorization")
	if s := h.session; s != nil && h.authorization == authorization && s.Revalidate(a) == nil && s.CheckRequest(ctx, a, time.Now()) == nil {
		return s.Login(), nil
	}
	h.session = nil
	s := &Session{listener: h.arrival.listener, cert: h.client.cert, host: h.client.Remote.Addr()}
	if err := s.Revalidate(a); err != nil {
		return nil, err
	}
	who, err := h.identify(ctx, a, r)
	if err == nil {
		err = s.completeLogin(a, who)
	}
	if err != nil {
		return nil, err
	}
	h.authorization, h.session = authorization, s
	return s.Login(), nil
}

// identify checks Basic as SASL PLAIN is checked, and a Bearer token as OAUTHBEARER is.
func (h *HTTPSession) identify(ctx context.Context, a *Authenticator, r *http.Request) (*Identity, error) {
	var mechanism, token string
	user, password, basic := r.BasicAuth()
	switch scheme, bearer, _ := strings.Cut(r.Header.Get("Authorization"), " "); {
	case a.listener.SASL == nil && len(h.client.cert.chain) > 0:
		return identityFromCert(h.client.cert.chain[0]), nil
	case a.listener.SASL == nil:
		return new(Identity), nil
	case basic && a.listener.SASL.Users != nil:
		mechanism, token = brokerauth.Plain, "\x00"+user+"\x00"+password
	case strings.EqualFold(scheme, "Bearer") && a.tokens != nil:
		mechanism, token = brokerauth.OAuthBearer, "n,,\x01auth=Bearer "+bearer+"\x01\x01"
	default:
		return nil, ErrNoCredentials
	}
	_, who, err := a.newLocalExchange(mechanism).step(ctx, []byte(token))
	return who, err
}

// Challenge asks for a user and a password along with a 401. It does not ask a page's script, whose request the browser
// would hold behind its login dialog until it timed out.
func Challenge(w http.ResponseWriter, r *http.Request) {
	if r.Header.Get("X-Requested-With") != "topicwarden-console" {
		w.Header().Set("WWW-Authenticate", `Basic realm="topicwarden", charset="UTF-8"`)
	}
}
