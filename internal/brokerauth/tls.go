package brokerauth

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"net"
	"slices"

	"github.com/rs/zerolog"

	"github.com/topicwarden/topicwarden/internal/filewatch"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// ClientTLS secures connections to brokers. Each handshake uses the current contents of the certificate files.
type ClientTLS struct {
	roots *filewatch.Value[*x509.CertPool]   // nil: the system's
	pair  *filewatch.Value[*tls.Certificate] // nil: none

	minVersion uint16
}

// NewClientTLS reads the files for the first time.
func NewClientTLS(files snapshot.ClientTLS, log zerolog.Logger) (*ClientTLS, error) {
	c := &ClientTLS{minVersion: tls.VersionTLS12}
	if files.OnlyTLS13 {
		c.minVersion = tls.VersionTLS13
	}
	var err error
	if c.roots, err = files.Authorities().Watch(log); err != nil {
		return nil, err
	}
	if c.pair, err = files.Pair().Watch(log); err != nil {
		return nil, err
	}
	return c, nil
}

// Handshake starts TLS on conn, and verifies the peer against the host of address, the one that was dialled.
// It closes conn if it fails.
func (c *ClientTLS) Handshake(ctx context.Context, conn net.Conn, address string) (net.Conn, error) {
	host, _, err := net.SplitHostPort(address)
	if err != nil {
		host = address
	}
	config := &tls.Config{
		ServerName: host, MinVersion: c.minVersion,
		InsecureSkipVerify: true, // VerifyConnection verifies instead, because Go's own check ignores the CN.
		VerifyConnection: func(state tls.ConnectionState) error {
			if err := c.verify(state.PeerCertificates, host); err != nil {
				return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
			}
			return nil
		},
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

// verify checks a broker's chain and host name. As in Java and librdkafka, the CN counts as the host name of a
// certificate that has no DNS alternative name.
func (c *ClientTLS) verify(chain []*x509.Certificate, host string) error {
	options := x509.VerifyOptions{Intermediates: x509.NewCertPool()}
	if c.roots != nil {
		options.Roots = c.roots.Get()
	}
	for _, intermediate := range chain[1:] {
		options.Intermediates.AddCert(intermediate)
	}
	leaf := chain[0]
	verified, err := leaf.Verify(options)
	if err != nil {
		return err
	}
	// Go applies an authority's name constraints to alternative names only, so under constraints the CN proves nothing.
	unconstrained := slices.ContainsFunc(verified, func(path []*x509.Certificate) bool { return !slices.ContainsFunc(path, constrainsHosts) })
	byCN := &x509.Certificate{DNSNames: []string{leaf.Subject.CommonName}}
	if len(leaf.DNSNames) == 0 && unconstrained && byCN.VerifyHostname(host) == nil {
		return nil
	}
	return leaf.VerifyHostname(host)
}

func constrainsHosts(authority *x509.Certificate) bool {
	return len(authority.PermittedDNSDomains)+len(authority.ExcludedDNSDomains) > 0
}
