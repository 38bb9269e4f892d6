// Package certs makes throw-away certificates and signed tokens for tests.
package certs

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/topicwarden/topicwarden/internal/testkit"
)

// Authority is a certificate authority that lasts as long as its test.
type Authority struct {
	File string // its certificate, as PEM

	cert *x509.Certificate
	key  *ecdsa.PrivateKey
}

// Pair is a certificate and its key, good for a server and for a client.
type Pair struct {
	Cert, Key string // PEM files; the key is PKCS #8, which Java reads too
	TLS       tls.Certificate
}

// NewAuthority makes an authority that nothing trusts yet. If domains are given, it may sign for no others.
func NewAuthority(t testing.TB, domains ...string) *Authority {
	t.Helper()
	template := newTemplate("test authority " + rand.Text())
	template.IsCA, template.KeyUsage, template.PermittedDNSDomains = true, x509.KeyUsageCertSign, domains
	a := &Authority{key: newKey(t), cert: template}
	a.cert = a.sign(t, template, a.key)
	a.File = writePEM(t, "ca.pem", "CERTIFICATE", a.cert.Raw)
	return a
}

// Issue makes a certificate with the subject CN=name. Each alternative name is a host, an IP address or a URI.
func (a *Authority) Issue(t testing.TB, name string, alternatives ...string) Pair {
	t.Helper()
	usual := newTemplate(name)
	return a.IssueBetween(t, usual.NotBefore, usual.NotAfter, name, alternatives...)
}

// IssueBetween is Issue for a certificate with that period of validity.
func (a *Authority) IssueBetween(t testing.TB, notBefore, notAfter time.Time, name string, alternatives ...string) Pair {
	t.Helper()
	template := newTemplate(name)
	template.NotBefore, template.NotAfter = notBefore, notAfter
	template.KeyUsage = x509.KeyUsageDigitalSignature
	template.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth}
	for _, alternative := range alternatives {
		if ip := net.ParseIP(alternative); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else if strings.Contains(alternative, "://") {
			uri, err := url.Parse(alternative)
			testkit.Must(t, err)
			template.URIs = append(template.URIs, uri)
		} else {
			template.DNSNames = append(template.DNSNames, alternative)
		}
	}
	key := newKey(t)
	cert := a.sign(t, template, key)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	testkit.Must(t, err)
	return Pair{
		Cert: writePEM(t, "cert.pem", "CERTIFICATE", cert.Raw),
		Key:  writePEM(t, "key.pem", "PRIVATE KEY", keyDER),
		TLS:  tls.Certificate{Certificate: [][]byte{cert.Raw}, PrivateKey: key, Leaf: cert},
	}
}

// Pool holds this authority alone.
func (a *Authority) Pool() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(a.cert)
	return pool
}

// Client trusts this authority and expects serverName. It shows the pair, if one is given, whoever signed it.
func (a *Authority) Client(serverName string, pair ...Pair) *tls.Config {
	config := &tls.Config{RootCAs: a.Pool(), ServerName: serverName}
	if len(pair) > 0 {
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair[0].TLS, nil }
	}
	return config
}

// Server serves this pair.
func (p Pair) Server() *tls.Config { return &tls.Config{Certificates: []tls.Certificate{p.TLS}} }

func (a *Authority) sign(t testing.TB, template *x509.Certificate, key *ecdsa.PrivateKey) *x509.Certificate {
	t.Helper()
	der, err := x509.CreateCertificate(rand.Reader, template, a.cert, key.Public(), a.key)
	testkit.Must(t, err)
	cert, err := x509.ParseCertificate(der)
	testkit.Must(t, err)
	return cert
}

func newTemplate(name string) *x509.Certificate {
	return &x509.Certificate{
		Subject:               pkix.Name{CommonName: name},
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().Add(24 * time.Hour),
		BasicConstraintsValid: true,
	}
}

func newKey(t testing.TB) *ecdsa.PrivateKey {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	testkit.Must(t, err)
	return key
}

func writePEM(t testing.TB, name, kind string, der []byte) string {
	t.Helper()
	return write(t, name, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
}

func write(t testing.TB, name string, text []byte) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	testkit.Must(t, os.WriteFile(path, text, 0o600))
	return path
}
