package security

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"io"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

// raw is a client that logs in step by step.
type raw struct {
	*rig.Raw
	t *testing.T
}

func dial(t *testing.T, address string) *raw {
	t.Helper()
	client := rig.Dial(t, address)
	testkit.Must(t, client.SetDeadline(time.Now().Add(testkit.Timeout)))
	return &raw{client, t}
}

func (r *raw) startTLS(config *tls.Config) error {
	secured := tls.Client(r.Conn, config)
	r.Conn = secured
	return secured.Handshake()
}

func frame(body []byte) []byte {
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...)
}

func readFrame(r io.Reader) ([]byte, error) {
	var size uint32
	if err := binary.Read(r, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	if size > 1<<20 {
		return nil, errors.New("not a Kafka frame")
	}
	body := make([]byte, size)
	_, err := io.ReadFull(r, body)
	return body, err
}

func (r *raw) write(bytes []byte) {
	r.t.Helper()
	_, err := r.Write(bytes)
	testkit.Must(r.t, err)
}

func (r *raw) Request(_ context.Context, request kmsg.Request) (kmsg.Response, error) {
	r.t.Helper()
	r.Send(request)
	return r.TryReceive()
}

func (r *raw) handshake(version int16, mechanism string) error {
	r.t.Helper()
	response, err := (&kmsg.SASLHandshakeRequest{Version: version, Mechanism: mechanism}).RequestWith(r.t.Context(), r)
	testkit.Must(r.t, err)
	return kerr.ErrorForCode(response.ErrorCode)
}

func authenticate(token string) *kmsg.SASLAuthenticateRequest {
	return &kmsg.SASLAuthenticateRequest{Version: 1, SASLAuthBytes: []byte(token)}
}

// login returns the last response, and its error code as an error.
func (r *raw) login(mechanism sasl.Mechanism) (*kmsg.SASLAuthenticateResponse, error) {
	r.t.Helper()
	testkit.Must(r.t, r.handshake(1, mechanism.Name()))
	client, token, err := mechanism.Authenticate(r.t.Context(), "")
	testkit.Must(r.t, err)
	for {
		response, err := authenticate(string(token)).RequestWith(r.t.Context(), r)
		testkit.Must(r.t, err)
		if response.ErrorCode != 0 {
			return response, kerr.ErrorForCode(response.ErrorCode)
		}
		var done bool
		if done, token, err = client.Challenge(response.SASLAuthBytes); done || err != nil {
			return response, err
		}
	}
}

func (r *raw) mustLogin(mechanism sasl.Mechanism) *raw {
	r.t.Helper()
	_, err := r.login(mechanism)
	testkit.Must(r.t, err)
	return r
}

// wantRefusedLogin returns the message.
func (r *raw) wantRefusedLogin(mechanism sasl.Mechanism) string {
	r.t.Helper()
	response, err := r.login(mechanism)
	if !errors.Is(err, kerr.SaslAuthenticationFailed) || response.ErrorMessage == nil {
		r.t.Fatalf("got %v, want SASL_AUTHENTICATION_FAILED with a message", err)
	}
	r.WantClosed()
	return *response.ErrorMessage
}

func allTopics() *kmsg.MetadataRequest { return &kmsg.MetadataRequest{Version: 8} }

func (r *raw) metadata() *kmsg.MetadataResponse {
	r.t.Helper()
	response, err := allTopics().RequestWith(r.t.Context(), r)
	testkit.Must(r.t, err)
	return response
}

// wantServed checks that the connection sees one namespace's topic t, and nothing else.
func (r *raw) wantServed() {
	r.t.Helper()
	var names []string
	for _, topic := range r.metadata().Topics {
		names = append(names, *topic.Topic)
	}
	if !slices.Equal(names, []string{"t"}) {
		r.t.Fatalf("sees the topics %v", names)
	}
}
