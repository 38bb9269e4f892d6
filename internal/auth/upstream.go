// Package auth is TLS, SASL and who the client is. Its logins are small state machines that take a token and give
// a token; package proxy moves the bytes.
package auth

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl"
	"github.com/twmb/franz-go/pkg/sasl/plain"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/topicwarden/topicwarden/internal/keys"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// The SASL mechanisms in which the gateway can tell who logs in.
const (
	Plain       = "PLAIN"
	ScramSHA256 = "SCRAM-SHA-256"
	ScramSHA512 = "SCRAM-SHA-512"
	OAuthBearer = "OAUTHBEARER"
)

// dialTimeout is franz-go's own default, which a custom dialer has to bring along.
const dialTimeout = 10 * time.Second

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

// ClientTLS secures connections to brokers, with the files as they are at the time.
type ClientTLS struct {
	roots *renewing[*x509.CertPool]   // nil: the system's
	pair  *renewing[*tls.Certificate] // nil: none
}

// NewClientTLS reads the files for the first time.
func NewClientTLS(files snapshot.ClientTLS, log zerolog.Logger) (*ClientTLS, error) {
	roots, pair, err := readTLSFiles(files.CA, files.Cert, files.Key, log)
	if err != nil {
		return nil, err
	}
	return &ClientTLS{roots, pair}, nil
}

// readTLSFiles returns nil for what is not named.
func readTLSFiles(ca, cert, key string, log zerolog.Logger) (pool *renewing[*x509.CertPool], pair *renewing[*tls.Certificate], err error) {
	if ca != "" {
		pool, err = newRenewing(log, func() (*x509.CertPool, error) { return keys.ReadPool(ca) }, ca)
	}
	if cert != "" && err == nil {
		pair, err = newRenewing(log, func() (*tls.Certificate, error) { return keys.ReadPair(cert, key) }, cert, key)
	}
	return pool, pair, err
}

// Handshake starts TLS on conn, and verifies the peer against the host of address, the one that was dialled.
// It closes conn if it fails.
func (c *ClientTLS) Handshake(ctx context.Context, conn net.Conn, address string) (net.Conn, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		host = address
	}
	config := &tls.Config{ServerName: host, MinVersion: tls.VersionTLS12}
	if c.roots != nil {
		config.RootCAs = c.roots.get()
	}
	if c.pair != nil {
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return c.pair.get(), nil }
	}
	secured := tls.Client(conn, config)
	if err := secured.HandshakeContext(ctx); err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("TLS handshake with %s: %w", address, err)
	}
	return secured, nil
}

func (c *ClientTLS) dial(ctx context.Context, network, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return c.Handshake(ctx, conn, address)
}
