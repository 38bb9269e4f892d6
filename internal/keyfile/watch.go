package keyfile

import (
	"crypto/tls"
	"crypto/x509"

	"github.com/rs/zerolog"

	"github.com/topicwarden/topicwarden/internal/filewatch"
)

// Watch reads the authorities, and again when their file changes. It returns nil if there is no path.
func (a Authorities) Watch(log zerolog.Logger) (*filewatch.Value[*x509.CertPool], error) {
	if a.Path == "" {
		return nil, nil
	}
	return filewatch.Watch(log, a.Read, a.Path)
}

// Watch reads the pair, and again when its files change. It returns nil if there is no path.
func (p Pair) Watch(log zerolog.Logger) (*filewatch.Value[*tls.Certificate], error) {
	if p.Cert == "" {
		return nil, nil
	}
	return filewatch.Watch(log, p.Read, p.Cert, p.Key)
}
