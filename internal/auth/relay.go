package auth

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/brokerauth"
)

// relay passes a login to the broker, and parses its tokens to learn who logs in.
type relay struct {
	broker           kmsg.Requestor
	mechanism        string
	claim            string // the JWT claim that holds the principal
	membershipsClaim string
	previous         string // the principal of the connection so far, if it has one

	steps       int
	claimed     string // empty where nameErr is set
	nameErr     error
	memberships []string
	lifetime    time.Duration
}

// inspectable reports whether the gateway can tell who logs in by this mechanism, and when the login has succeeded.
func inspectable(mechanism string) bool {
	return mechanism == brokerauth.Plain || mechanism == brokerauth.ScramSHA256 || mechanism == brokerauth.ScramSHA512 || mechanism == brokerauth.OAuthBearer
}

func (r *relay) step(ctx context.Context, token []byte) ([]byte, *Identity, error) {
	r.steps++
	if r.steps == 1 {
		r.claimed, r.nameErr = claimedPrincipal(r.mechanism, token, r.claim)
		if read, err := readBearer(token, r.claim); err == nil && r.mechanism == brokerauth.OAuthBearer {
			r.memberships = read.memberships(r.membershipsClaim)
		}
		if len(token) == 0 && inspectable(r.mechanism) {
			// SASL lets a server answer that with an empty challenge, which would look like success.
			return nil, nil, refuse(BadExchange, "", "the first %s message is empty", r.mechanism)
		}
		if r.previous != "" && r.claimed != r.previous {
			return nil, nil, changedPrincipal(r.previous, r.claimed) // the broker would refuse it too, as a bad password
		}
	}
	response, err := brokerauth.Authenticate(ctx, r.broker, token)
	if err != nil {
		return nil, nil, err
	}
	if response.ErrorCode != 0 {
		return nil, nil, r.refusal(response)
	}
	r.lifetime = time.Duration(response.SessionLifetimeMillis) * time.Millisecond
	reply := bytes.Clone(response.SASLAuthBytes)

	// No error is not yet success: two mechanisms carry a failure in the token itself.
	switch r.mechanism {
	case brokerauth.Plain:
	case brokerauth.OAuthBearer:
		if len(reply) > 0 {
			return nil, nil, refuse(BadToken, r.claimed, "the broker refused the token: %s", truncate(string(reply)))
		}
	case brokerauth.ScramSHA256, brokerauth.ScramSHA512:
		if r.steps == 1 {
			return reply, nil, nil
		}
		if !bytes.HasPrefix(reply, []byte("v=")) {
			return nil, nil, refuse(BadCredentials, r.claimed, "the broker refused the login: %s", truncate(string(reply)))
		}
	default:
		return reply, nil, nil
	}
	return reply, r.identity(), nil
}

func (r *relay) refusal(response *kmsg.SASLAuthenticateResponse) error {
	code := kerr.TypedErrorForCode(response.ErrorCode)
	if code != kerr.SaslAuthenticationFailed {
		return fmt.Errorf("the broker answered a relayed login with %w", code)
	}
	message := "the broker refused the login"
	if response.ErrorMessage != nil {
		message = strings.TrimPrefix(truncate(*response.ErrorMessage), failurePrefix)
	}
	if r.mechanism == brokerauth.OAuthBearer {
		return refuse(BadToken, r.claimed, "%s", message)
	}
	return refuse(BadCredentials, r.claimed, "%s", message)
}

// confirm ends a login by a mechanism that is not inspectable, where only the client knows that the last token has
// been sent. A broker answers Metadata only after a login, so confirm sends one that asks for no topics.
func (r *relay) confirm(ctx context.Context) (*Identity, error) {
	probe := &kmsg.MetadataRequest{Version: 4, Topics: []kmsg.MetadataRequestTopic{}}
	response, err := probe.RequestWith(ctx, r.broker)
	if err != nil || len(response.Brokers) == 0 {
		return nil, refuse(BadExchange, "", "the broker has not accepted the %s login", r.mechanism)
	}
	return r.identity(), nil
}

func (r *relay) identity() *Identity {
	if r.nameErr != nil {
		return &Identity{nameErr: r.nameErr, lifetime: r.lifetime}
	}
	return &Identity{names: []string{r.claimed}, memberships: r.memberships, lifetime: r.lifetime}
}

// claimedPrincipal returns the principal that the broker will see if it accepts this first token, or why that is not
// certain.
func claimedPrincipal(mechanism string, token []byte, claim string) (string, error) {
	switch mechanism {
	case brokerauth.Plain:
		user, _, err := parsePlain(token)
		return user, err
	case brokerauth.ScramSHA256, brokerauth.ScramSHA512:
		first, err := parseScramFirst(token)
		return first.user, err
	case brokerauth.OAuthBearer:
		read, err := readBearer(token, claim)
		return read.principal, err
	}
	return "", errors.New("the mechanism does not show it")
}
