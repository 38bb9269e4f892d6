// Package brokerauth is how the gateway proves itself to brokers: TLS and its own SASL login. Package auth checks
// the gateway's clients.
package brokerauth

import (
	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// KgoOptions makes a franz-go client connect as up says. The client renews its login by itself.
func KgoOptions(up snapshot.Upstream) ([]kgo.Opt, error) {
	var options []kgo.Opt
	if up.TLS != nil {
		client, err := NewClientTLS(*up.TLS, zerolog.Nop())
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.Dialer(client.dial))
	}
	if up.SASL != nil {
		m, err := mechanism(*up.SASL)
		if err != nil {
			return nil, err
		}
		options = append(options, kgo.SASL(m))
	}
	return options, nil
}
