package brokerauth

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// minRenewal is just over the second that a broker wants between two re-authentications.
const minRenewal = 1100 * time.Millisecond

// LogIn logs the gateway in on an upstream connection, for the first time or again. It returns when to log in
// again, or zero for never. A broker lets an idle connection outlive its session, so it is enough to renew before
// the next request.
func LogIn(ctx context.Context, broker kmsg.Requestor, login snapshot.Login) (renew time.Time, err error) {
	lifetime, err := runSASL(ctx, broker, login)
	if err != nil {
		return time.Time{}, fmt.Errorf("logging in to the broker as %q by %s: %w", login.Username, login.Mechanism, err)
	}
	if lifetime <= 0 {
		return time.Time{}, nil
	}
	// Renew at half the lifetime, not at 85% as clients do: the broker checks for expiry when it reads a request,
	// which may be only after it has answered a long poll that was sent earlier.
	return time.Now().Add(max(lifetime/2, minRenewal)), nil
}

// runSASL runs the SASL exchange. It returns the session's lifetime, or zero for no limit.
func runSASL(ctx context.Context, broker kmsg.Requestor, login snapshot.Login) (time.Duration, error) {
	m, err := mechanism(login)
	if err != nil {
		return 0, err
	}
	agreed, err := Handshake(ctx, broker, login.Mechanism)
	if err != nil {
		return 0, err
	}
	switch err := kerr.ErrorForCode(agreed.ErrorCode); {
	case errors.Is(err, kerr.IllegalSaslState):
		return 0, fmt.Errorf("the broker expects no login here; its port may have no SASL: %w", err)
	case err != nil:
		return 0, fmt.Errorf("the broker offers %v: %w", agreed.SupportedMechanisms, err)
	}
	client, token, err := m.Authenticate(ctx, "")
	for err == nil {
		var response *kmsg.SASLAuthenticateResponse
		if response, err = Authenticate(ctx, broker, token); err != nil {
			break
		}
		if err = kerr.ErrorForCode(response.ErrorCode); err != nil {
			break
		}
		var done bool
		done, token, err = client.Challenge(response.SASLAuthBytes)
		if done && err == nil {
			return time.Duration(response.SessionLifetimeMillis) * time.Millisecond, nil
		}
	}
	return 0, err
}
