package keyfile

import (
	"crypto/tls"
	"crypto/x509"

	"github.com/rs/zerolog"

	"github.com/topicwarden/topicwarden/internal/filewatch"
)

// WatchTLS reads a CA file and a key pair, and again when they change. An empty path gives a nil result.
func WatchTLS(ca, cert, key string, log zerolog.Logger) (pool *filewatch.Value[*x509.CertPool], pair *filewatch.Value[*tls.Certificate], err error) {
	if ca != "" {
		pool, err = filewatch.Watch(log, func() (*x509.CertPool, error) { return ReadPool(ca) }, ca)
	}
	if cert != "" && err == nil {
		pair, err = filewatch.Watch(log, func() (*tls.Certificate, error) { return ReadPair(cert, key) }, cert, key)
	}
	return pool, pair, err
}
