package brokerauth

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// The SASL mechanisms that the gateway understands.
const (
	Plain       = "PLAIN"
	ScramSHA256 = "SCRAM-SHA-256"
	ScramSHA512 = "SCRAM-SHA-512"
	OAuthBearer = "OAUTHBEARER"
)

func mechanism(login snapshot.Login) (sasl.Mechanism, error) {
	user, password := login.Username, string(login.Password)
	switch login.Mechanism {
	case Plain:
		return plain.Auth{User: user, Pass: password}.AsMechanism(), nil
	case ScramSHA256:
		return scram.Auth{User: user, Pass: password}.AsSha256Mechanism(), nil
	case ScramSHA512:
		return scram.Auth{User: user, Pass: password}.AsSha512Mechanism(), nil
	}
	return nil, fmt.Errorf("SASL mechanism %q is not one of %s, %s and %s", login.Mechanism, Plain, ScramSHA256, ScramSHA512)
}

// saslVersion is what goes upstream, whatever the client speaks: every broker since Kafka 2.2 has it, and it is the
// first to carry a session's lifetime.
const saslVersion = 1

// Authenticate sends one token of a login to a broker.
func Authenticate(ctx context.Context, broker kmsg.Requestor, token []byte) (*kmsg.SASLAuthenticateResponse, error) {
	return (&kmsg.SASLAuthenticateRequest{Version: saslVersion, SASLAuthBytes: token}).RequestWith(ctx, broker)
}

// Handshake proposes a mechanism to a broker.
func Handshake(ctx context.Context, broker kmsg.Requestor, mechanism string) (*kmsg.SASLHandshakeResponse, error) {
	return (&kmsg.SASLHandshakeRequest{Version: saslVersion, Mechanism: mechanism}).RequestWith(ctx, broker)
}
