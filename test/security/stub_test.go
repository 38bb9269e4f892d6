package security

import (
	"crypto/tls"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/brokerauth"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

// stub is a rig.Stub with a script for logins. Unlike kfake it refuses one as Kafka does, with an answer. It stays
// open after that, and it accepts a change of user, so any refusal of those is the gateway's.
type stub struct {
	*rig.Stub

	mu       sync.Mutex
	brokers  []kmsg.MetadataResponseBroker
	lifetime time.Duration
	logins   map[net.Conn]stubLogin
}

// stubLogin is how far one connection's login has come.
type stubLogin struct {
	mechanism  string
	unfinished bool // the first round of ticket is done, and the last is not
	at         time.Time
}

const ticket = "TICKET" // a mechanism of two rounds that the gateway does not know

func startStub(t *testing.T, secure *tls.Config) *stub {
	t.Helper()
	return startStubOn(t, nil, secure)
}

func startStubOn(t *testing.T, network *rig.Network, secure *tls.Config) *stub {
	t.Helper()
	s := &stub{Stub: network.StartStub(t, secure, 0, "a.t", "b.t"), logins: map[net.Conn]stubLogin{}}
	s.list(0, "127.0.0.1", s)
	s.Handle(kmsg.SASLHandshake, s.handshake)
	s.Handle(kmsg.SASLAuthenticate, s.authenticate)
	s.Handle(kmsg.Metadata, s.metadata)
	return s
}

func (s *stub) address() string { return s.Address() }

// list adds a broker to s's Metadata.
func (s *stub) list(node int32, host string, broker *stub) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.brokers = append(s.brokers, kmsg.MetadataResponseBroker{NodeID: node, Host: host, Port: broker.Port()})
}

// expireSessions makes s close a connection that sends a request so long after its login.
func (s *stub) expireSessions(lifetime time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lifetime = lifetime
}

// saw returns the API of each request that did not come from the gateway's own client.
func (s *stub) saw() (keys []kmsg.Key) {
	for key := range kmsg.Key(kmsg.MaxKey + 1) {
		for _, request := range s.Seen(key, "") {
			if request.ClientID != "topicwarden" {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

func (s *stub) wantOnlyLogins(t *testing.T) {
	t.Helper()
	for _, key := range s.saw() {
		if key != kmsg.ApiVersions && key != kmsg.SASLHandshake && key != kmsg.SASLAuthenticate {
			t.Fatalf("the broker saw %s", key.Name())
		}
	}
}

func (s *stub) handshake(r rig.Request, response kmsg.Response) bool {
	mechanism, reply := r.Request.(*kmsg.SASLHandshakeRequest).Mechanism, response.(*kmsg.SASLHandshakeResponse)
	reply.SupportedMechanisms = []string{brokerauth.Plain, brokerauth.OAuthBearer, ticket}
	if !slices.Contains(reply.SupportedMechanisms, mechanism) {
		reply.ErrorCode = kerr.UnsupportedSaslMechanism.Code
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	login := s.logins[r.Conn]
	login.mechanism = mechanism
	s.logins[r.Conn] = login
	return true
}

func (s *stub) authenticate(r rig.Request, response kmsg.Response) bool {
	token, reply := string(r.Request.(*kmsg.SASLAuthenticateRequest).SASLAuthBytes), response.(*kmsg.SASLAuthenticateResponse)
	s.mu.Lock()
	mechanism := s.logins[r.Conn].mechanism
	s.logins[r.Conn] = stubLogin{mechanism: mechanism, unfinished: mechanism == ticket && token != "last", at: time.Now()}
	reply.SessionLifetimeMillis = s.lifetime.Milliseconds()
	s.mu.Unlock()
	answerLogin(mechanism, token, reply)
	return true
}

// metadata closes a connection whose login is unfinished or has expired.
func (s *stub) metadata(r rig.Request, response kmsg.Response) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	response.(*kmsg.MetadataResponse).Brokers = s.brokers
	login := s.logins[r.Conn]
	expired := s.lifetime > 0 && time.Since(login.at) > s.lifetime
	return !login.unfinished && !expired
}

// answerLogin accepts any authorization id, and any token that does not name the extension refuse.
func answerLogin(mechanism, token string, response *kmsg.SASLAuthenticateResponse) {
	switch mechanism {
	case brokerauth.Plain:
		if parts := strings.Split(token, "\x00"); len(parts) != 3 || parts[2] != passwordOf(parts[1]) {
			time.Sleep(50 * time.Millisecond) // time for a request that was let through to arrive
			response.ErrorCode, response.ErrorMessage = kerr.SaslAuthenticationFailed.Code, new("Authentication failed: Invalid username or password")
		}
	case brokerauth.OAuthBearer:
		if strings.Contains(token, "\x01refuse=") {
			response.SASLAuthBytes = []byte(`{"status":"invalid_token"}`)
		}
	case ticket:
		response.SASLAuthBytes = []byte("re " + token)
	}
}
