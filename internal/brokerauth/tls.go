package brokerauth

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"

	"github.com/rs/zerolog"

	"github.com/topicwarden/topicwarden/internal/filewatch"
	"github.com/topicwarden/topicwarden/internal/keyfile"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// ClientTLS secures connections to brokers. Each handshake uses the current contents of the certificate files.
type ClientTLS struct {
	roots *filewatch.Value[*x509.CertPool]   // nil: the system's
	pair  *filewatch.Value[*tls.Certificate] // nil: none
}

// NewClientTLS reads the files for the first time.
func NewClientTLS(files snapshot.ClientTLS, log zerolog.Logger) (*ClientTLS, error) {
	roots, pair, err := keyfile.WatchTLS(files.CA, files.Cert, files.Key, log)
	if err != nil {
		return nil, err
	}
	return &ClientTLS{roots, pair}, nil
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
		config.RootCAs = c.roots.Get()
	}
	if c.pair != nil {
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return c.pair.Get(), nil }
	}
	secured := tls.Client(conn, config)
	if err := secured.HandshakeContext(ctx); err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("TLS handshake with %s: %w", address, err)
	}
	return secured, nil
}
