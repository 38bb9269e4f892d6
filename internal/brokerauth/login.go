package brokerauth

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// minRenewal is just over the second that a broker wants between two re-authentications.
const minRenewal = 1100 * time.Millisecond

// Login is one SASL login of the gateway's own. All connections that use it share its token or AWS credentials.
type Login struct {
	name      string
	mechanism sasl.Mechanism
	stop      func() // nil: nothing is renewed
}

// NewLogin makes no connection. The caller closes the login.
func NewLogin(settings snapshot.Login, log zerolog.Logger) (*Login, error) {
	l := &Login{name: settings.Name()}
	user, password := settings.Username, string(settings.Password)
	var err error
	switch settings.Mechanism {
	case Plain:
		l.mechanism = plain.Auth{User: user, Pass: password}.AsMechanism()
	case ScramSHA256:
		l.mechanism = scram.Auth{User: user, Pass: password}.AsSha256Mechanism()
	case ScramSHA512:
		l.mechanism = scram.Auth{User: user, Pass: password}.AsSha512Mechanism()
	case OAuthBearer:
		l.mechanism, l.stop, err = newOAuth(settings.OAuth, log.With().Str("login", l.name).Logger())
	case AWSMSKIAM:
		m := newIAM(settings.AWS, log.With().Str("login", l.name).Logger())
		l.mechanism, l.stop = m, m.keys.stop
	default:
		err = fmt.Errorf("the SASL mechanism %q is not supported", settings.Mechanism)
	}
	if err != nil {
		return nil, err
	}
	return l, nil
}

// Close stops renewing the token or credentials ahead of time. Connections that still use the login go on working.
func (l *Login) Close() {
	if l.stop != nil {
		l.stop()
	}
}

// LogIn logs the gateway in on a connection to address, for the first time or again. It returns when to log in
// again, or zero for never. A broker lets an idle connection outlive its session, so it is enough to renew before
// the next request.
func (l *Login) LogIn(ctx context.Context, broker kmsg.Requestor, address string) (renew time.Time, err error) {
	lifetime, err := l.runSASL(ctx, broker, address)
	if err != nil {
		return time.Time{}, fmt.Errorf("logging in to the broker as %q by %s: %w", l.name, l.mechanism.Name(), err)
	}
	if lifetime <= 0 {
		return time.Time{}, nil
	}
	// Renew at half the lifetime, not at 85% as clients do: the broker checks for expiry when it reads a request,
	// which may be only after it has answered a long poll that was sent earlier.
	return time.Now().Add(max(lifetime/2, minRenewal)), nil
}

// runSASL runs the SASL exchange. It returns the session's lifetime, or zero for no limit.
func (l *Login) runSASL(ctx context.Context, broker kmsg.Requestor, address string) (time.Duration, error) {
	client, token, err := l.mechanism.Authenticate(ctx, address)
	if err != nil {
		return 0, err
	}
	agreed, err := Handshake(ctx, broker, l.mechanism.Name())
	if err != nil {
		return 0, err
	}
	switch err := kerr.ErrorForCode(agreed.ErrorCode); {
	case errors.Is(err, kerr.IllegalSaslState):
		return 0, fmt.Errorf("the broker expects no login here; its port may have no SASL: %w", err)
	case err != nil:
		return 0, fmt.Errorf("the broker offers %v: %w", agreed.SupportedMechanisms, err)
	}
	for {
		response, err := Authenticate(ctx, broker, token)
		if err != nil {
			return 0, err
		}
		switch err := kerr.ErrorForCode(response.ErrorCode); {
		case err != nil && response.ErrorMessage != nil:
			return 0, fmt.Errorf("the broker says %.300q: %w", *response.ErrorMessage, err)
		case err != nil:
			return 0, err
		}
		var done bool
		done, token, err = client.Challenge(response.SASLAuthBytes)
		if done || err != nil {
			return time.Duration(response.SessionLifetimeMillis) * time.Millisecond, err
		}
	}
}
