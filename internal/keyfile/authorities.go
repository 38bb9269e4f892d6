package keyfile

import (
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
)

// Authorities says where trusted certificates are: in a PEM file, or in a PKCS#12 trust store.
type Authorities struct {
	Path     string
	Password string // of the store
	Text     string // as Pair.CertText
}

var errDERCertificate = errors.New("the certificate is DER, not PEM; convert it with `openssl x509 -inform DER -in FILE -out cert.pem`")

// Certificates reads the certificates. Without an error there is at least one.
func (a Authorities) Certificates() ([]*x509.Certificate, error) {
	data, err := contents(a.Path, a.Text)
	if err != nil {
		return nil, err
	}
	var certs []*x509.Certificate
	switch {
	case isStore(data):
		certs, err = decodeTrustStore(data, a.Password)
	case isDER(data):
		err = errDERCertificate
	default:
		certs = pemCertificates(data)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", a.Path, err)
	}
	if len(certs) == 0 {
		return nil, fmt.Errorf("%s holds no PEM certificate", a.Path)
	}
	return certs, nil
}

// Read returns the certificates as a pool.
func (a Authorities) Read() (*x509.CertPool, error) {
	certs, err := a.Certificates()
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	for _, cert := range certs {
		pool.AddCert(cert)
	}
	return pool, nil
}

// pemCertificates leaves out what it cannot parse, as [x509.CertPool.AppendCertsFromPEM] does.
func pemCertificates(text []byte) (certs []*x509.Certificate) {
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		if cert, err := x509.ParseCertificate(block.Bytes); err == nil && block.Type == "CERTIFICATE" {
			certs = append(certs, cert)
		}
	}
	return certs
}
