package certs

import (
	"crypto/x509"
	"testing"

	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/topicwarden/topicwarden/internal/testkit"
)

// KeyStore writes the pair as PKCS#12, and returns the file's path.
func (p Pair) KeyStore(t testing.TB, password string) string {
	t.Helper()
	data, err := pkcs12.Modern.Encode(p.TLS.PrivateKey, p.TLS.Leaf, nil, password)
	testkit.Must(t, err)
	return write(t, "keystore.p12", data)
}

// EncryptedKey writes the key as encrypted PEM, and returns the file's path.
func (p Pair) EncryptedKey(t testing.TB, password string) string {
	t.Helper()
	der, err := pkcs8.MarshalPrivateKey(p.TLS.PrivateKey, []byte(password), nil)
	testkit.Must(t, err)
	return writePEM(t, "encrypted.key", "ENCRYPTED PRIVATE KEY", der)
}

// TrustStore writes the authority's certificate as PKCS#12, and returns the file's path.
func (a *Authority) TrustStore(t testing.TB, password string) string {
	t.Helper()
	data, err := pkcs12.Modern.EncodeTrustStore([]*x509.Certificate{a.cert}, password)
	testkit.Must(t, err)
	return write(t, "truststore.p12", data)
}
