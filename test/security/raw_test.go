package security

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
)

// raw is a client that writes its own frames. It uses no flexible versions, so headers have no tags.
type raw struct {
	net.Conn
	t *testing.T
}

func dial(t *testing.T, address string) *raw {
	t.Helper()
	conn, err := net.DialTimeout("tcp", address, patience)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	must(t, conn.SetDeadline(time.Now().Add(patience)))
	return &raw{conn, t}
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
	must(r.t, err)
}

// send writes the requests all at once.
func (r *raw) send(requests ...kmsg.Request) {
	r.t.Helper()
	var frames []byte
	for _, request := range requests {
		frames = append(frames, kmsg.NewRequestFormatter(kmsg.FormatterClientID("raw")).AppendRequest(nil, request, 7)...)
	}
	r.write(frames)
}

func (r *raw) receive(request kmsg.Request) (kmsg.Response, error) {
	body, err := readFrame(r)
	if err != nil {
		return nil, err
	}
	response := request.ResponseKind()
	return response, response.ReadFrom(body[4:])
}

func (r *raw) Request(_ context.Context, request kmsg.Request) (kmsg.Response, error) {
	r.t.Helper()
	r.send(request)
	return r.receive(request)
}

func (r *raw) handshake(version int16, mechanism string) error {
	r.t.Helper()
	response, err := (&kmsg.SASLHandshakeRequest{Version: version, Mechanism: mechanism}).RequestWith(r.t.Context(), r)
	must(r.t, err)
	return kerr.ErrorForCode(response.ErrorCode)
}

func authenticate(token string) *kmsg.SASLAuthenticateRequest {
	return &kmsg.SASLAuthenticateRequest{Version: 1, SASLAuthBytes: []byte(token)}
}

// login returns the last response, and its error code as an error.
func (r *raw) login(mechanism sasl.Mechanism) (*kmsg.SASLAuthenticateResponse, error) {
	r.t.Helper()
	must(r.t, r.handshake(1, mechanism.Name()))
	client, token, err := mechanism.Authenticate(r.t.Context(), "")
	must(r.t, err)
	for {
		response, err := authenticate(string(token)).RequestWith(r.t.Context(), r)
		must(r.t, err)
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
	must(r.t, err)
	return r
}

// wantRefusedLogin returns the message.
func (r *raw) wantRefusedLogin(mechanism sasl.Mechanism) string {
	r.t.Helper()
	response, err := r.login(mechanism)
	if !errors.Is(err, kerr.SaslAuthenticationFailed) || response.ErrorMessage == nil {
		r.t.Fatalf("got %v, want SASL_AUTHENTICATION_FAILED with a message", err)
	}
	r.wantClosed()
	return *response.ErrorMessage
}

func allTopics() *kmsg.MetadataRequest { return &kmsg.MetadataRequest{Version: 8} }

func (r *raw) metadata() *kmsg.MetadataResponse {
	r.t.Helper()
	response, err := allTopics().RequestWith(r.t.Context(), r)
	must(r.t, err)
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

// wantClosed checks that the gateway closes the connection without another byte.
func (r *raw) wantClosed() {
	r.t.Helper()
	if rest, err := io.ReadAll(r); len(rest) > 0 || errors.Is(err, os.ErrDeadlineExceeded) {
		r.t.Fatalf("got %q, %v; want the connection closed", rest, err)
	}
}
