package security

import (
	"crypto/tls"
	"net"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/brokerauth"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

// stub is a broker that knows little but logins. Unlike kfake it refuses one as Kafka does, with an answer. It does
// not close after that, nor mind a change of user, so that only the gateway stands in a client's way.
type stub struct {
	listener net.Listener

	mu       sync.Mutex
	brokers  []kmsg.MetadataResponseBroker
	lifetime time.Duration
	seen     []kmsg.Key // of all but the gateway's own client
}

const ticket = "TICKET" // a mechanism of two rounds that the gateway does not know

func startStub(t *testing.T, secure *tls.Config) *stub {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	if secure != nil {
		listener = tls.NewListener(listener, secure)
	}
	s := &stub{listener: listener}
	s.list(0, "127.0.0.1", s)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go s.serve(conn)
		}
	}()
	return s
}

func (s *stub) address() string { return s.listener.Addr().String() }

// list adds a broker to s's Metadata.
func (s *stub) list(node int32, host string, broker *stub) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.brokers = append(s.brokers, kmsg.MetadataResponseBroker{NodeID: node, Host: host, Port: int32(broker.listener.Addr().(*net.TCPAddr).Port)})
}

// expireSessions makes s close a connection that sends a request so long after its login.
func (s *stub) expireSessions(lifetime time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lifetime = lifetime
}

func (s *stub) saw() []kmsg.Key {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.seen)
}

func (s *stub) wantOnlyLogins(t *testing.T) {
	t.Helper()
	for _, key := range s.saw() {
		if key != kmsg.ApiVersions && key != kmsg.SASLHandshake && key != kmsg.SASLAuthenticate {
			t.Fatalf("the broker saw %s", key.Name())
		}
	}
}

func (s *stub) serve(conn net.Conn) {
	defer conn.Close()
	var mechanism string
	var midTicket bool
	var loggedIn time.Time
	for {
		body, err := readFrame(conn)
		if err != nil {
			return
		}
		r := kbin.Reader{Src: body}
		key, version, correlation, client := kmsg.Key(r.Int16()), r.Int16(), r.Int32(), r.NullableString()
		request := key.Request()
		request.SetVersion(version)
		if request.IsFlexible() {
			kmsg.SkipTags(&r)
		}
		if request.ReadFrom(r.Src) != nil {
			return
		}
		s.mu.Lock()
		if client == nil || *client != "topicwarden" {
			s.seen = append(s.seen, key)
		}
		brokers, lifetime := s.brokers, s.lifetime
		s.mu.Unlock()

		response := request.ResponseKind()
		switch response := response.(type) {
		case *kmsg.ApiVersionsResponse:
			for key, newest := range map[kmsg.Key]int16{kmsg.Metadata: 8, kmsg.SASLHandshake: 1, kmsg.ApiVersions: 3, kmsg.CreateTopics: 4, kmsg.SASLAuthenticate: 1} {
				response.ApiKeys = append(response.ApiKeys, kmsg.ApiVersionsResponseApiKey{ApiKey: key.Int16(), MaxVersion: newest})
			}
		case *kmsg.SASLHandshakeResponse:
			mechanism = request.(*kmsg.SASLHandshakeRequest).Mechanism
			response.SupportedMechanisms = []string{brokerauth.Plain, brokerauth.OAuthBearer, ticket}
			if !slices.Contains(response.SupportedMechanisms, mechanism) {
				response.ErrorCode = kerr.UnsupportedSaslMechanism.Code
			}
		case *kmsg.SASLAuthenticateResponse:
			token := string(request.(*kmsg.SASLAuthenticateRequest).SASLAuthBytes)
			midTicket = mechanism == ticket && token != "last"
			judge(mechanism, token, response)
			loggedIn, response.SessionLifetimeMillis = time.Now(), lifetime.Milliseconds()
		case *kmsg.MetadataResponse:
			if midTicket || lifetime > 0 && time.Since(loggedIn) > lifetime {
				return
			}
			response.Brokers, response.ClusterID = brokers, new("stub")
			if request.(*kmsg.MetadataRequest).Topics == nil {
				response.Topics = []kmsg.MetadataResponseTopic{{Topic: new("a.t")}, {Topic: new("b.t")}}
			}
		}
		if _, err := conn.Write(frame(response.AppendTo(kbin.AppendInt32(nil, correlation)))); err != nil {
			return
		}
	}
}

// judge takes any authorization id, and any token that does not name the extension refuse.
func judge(mechanism, token string, response *kmsg.SASLAuthenticateResponse) {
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
