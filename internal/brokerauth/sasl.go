package brokerauth

import (
	"context"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// The SASL mechanisms that the gateway understands.
const (
	Plain       = "PLAIN"
	ScramSHA256 = "SCRAM-SHA-256"
	ScramSHA512 = "SCRAM-SHA-512"
	OAuthBearer = "OAUTHBEARER"
	AWSMSKIAM   = "AWS_MSK_IAM" // only for the gateway's own login
)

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
