// Package brokerauth authenticates the gateway to brokers, by TLS and its own SASL login. Package auth authenticates
// the gateway's clients.
package brokerauth

import (
	"context"
	"net"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"

	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// dialTimeout is franz-go's default, which it does not apply to a custom dialer.
const dialTimeout = 10 * time.Second

// DialFunc opens a connection to a broker, as [net.Dialer.DialContext] does.
type DialFunc func(ctx context.Context, network, address string) (net.Conn, error)

// KgoOptions makes a franz-go client connect with the TLS and login of up, on connections from dial, or over TCP if
// that is nil. The client renews its sessions by itself. It shares login, which must be that of up; given nil, it has one
// of its own.
func KgoOptions(up snapshot.Upstream, login *Login, dial DialFunc) ([]kgo.Opt, error) {
	if dial == nil {
		dial = new(net.Dialer).DialContext
	}
	var clientTLS *ClientTLS
	if up.TLS != nil {
		var err error
		if clientTLS, err = NewClientTLS(*up.TLS, zerolog.Nop()); err != nil {
			return nil, err
		}
	}
	options := []kgo.Opt{kgo.Dialer(func(ctx context.Context, network, address string) (net.Conn, error) {
		ctx, cancel := context.WithTimeout(ctx, dialTimeout)
		defer cancel()
		conn, err := dial(ctx, network, address)
		if err != nil || clientTLS == nil {
			return conn, err
		}
		return clientTLS.Handshake(ctx, conn, address)
	})}
	if up.SASL == nil {
		return options, nil
	}
	if login != nil {
		return append(options, kgo.SASL(login.mechanism)), nil
	}
	own, err := NewLogin(*up.SASL, zerolog.Nop())
	if err != nil {
		return nil, err
	}
	return append(options, kgo.SASL(ownedLogin{own.mechanism, own})), nil
}

// ownedLogin is a [sasl.ClosingMechanism], which franz-go closes with its client.
type ownedLogin struct {
	sasl.Mechanism
	*Login
}
