package keyfile

import (
	"bytes"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"slices"
	"strings"

	"software.sslmate.com/src/go-pkcs12"
)

const dsaOID = "1.2.840.10040.4.1"

var errJKS = errors.New("it is a JKS or JCEKS store, which only Java reads; " +
	"convert it with `keytool -importkeystore -srckeystore FILE -destkeystore store.p12 -deststoretype PKCS12`")

func isJKS(data []byte) bool {
	return bytes.HasPrefix(data, []byte("\xfe\xed\xfe\xed")) || bytes.HasPrefix(data, []byte("\xce\xce\xce\xce"))
}

// isStore reports whether data is a key or trust store. PKCS#12 is a sequence that starts with the version, 3.
func isStore(data []byte) bool {
	return isJKS(data) || isDER(data) && bytes.Contains(data[:min(len(data), 9)], []byte{2, 1, 3})
}

// decodeKeyStore returns a store's one key, with its chain.
func decodeKeyStore(data []byte, password string) (*tls.Certificate, error) {
	if isJKS(data) {
		return nil, errJKS
	}
	key, first, others, err := pkcs12.DecodeChain(data, password)
	if err != nil {
		return nil, explainStore(err, password, "keystore_password", "-nodes")
	}
	// keytool writes trusted certificates among the chain's, in the order in which they were imported.
	certs := append([]*x509.Certificate{first}, others...)
	at := slices.IndexFunc(certs, func(cert *x509.Certificate) bool { return certifies(cert, key) })
	if at < 0 {
		return nil, errors.New("no certificate in it belongs to its key")
	}
	pair := &tls.Certificate{PrivateKey: key, Leaf: certs[at]}
	for at >= 0 {
		cert := certs[at]
		pair.Certificate = append(pair.Certificate, cert.Raw)
		certs = slices.DeleteFunc(certs, cert.Equal)
		at = slices.IndexFunc(certs, func(issuer *x509.Certificate) bool { return cert.CheckSignatureFrom(issuer) == nil })
	}
	return pair, nil
}

func certifies(cert *x509.Certificate, key crypto.PrivateKey) bool {
	signer, signs := key.(crypto.Signer)
	public, compares := cert.PublicKey.(interface{ Equal(crypto.PublicKey) bool })
	return signs && compares && public.Equal(signer.Public())
}

// decodeTrustStore returns all of a store's certificates.
func decodeTrustStore(data []byte, password string) ([]*x509.Certificate, error) {
	if isJKS(data) {
		return nil, errJKS
	}
	// One file often serves as both key store and trust store.
	if _, first, others, err := pkcs12.DecodeChain(data, password); err == nil {
		return append(others, first), nil
	}
	certs, err := pkcs12.DecodeTrustStore(data, password)
	if err != nil {
		return nil, explainStore(err, password, "truststore_password", "-nokeys")
	}
	return certs, nil
}

// explainStore says what to do about a PKCS#12 store that cannot be read. Setting is the name of its password, and
// option is what openssl needs to convert this kind of store.
func explainStore(err error, password, setting, option string) error {
	convert := fmt.Sprintf("convert it to PEM with `openssl pkcs12 -in FILE %s -out store.pem`", option)
	switch {
	case errors.Is(err, pkcs12.ErrIncorrectPassword) && password == "":
		return fmt.Errorf("it is a PKCS#12 store with a password; give that as %s, or %s", setting, convert)
	case errors.Is(err, pkcs12.ErrIncorrectPassword):
		return errors.New("the password of this PKCS#12 store is wrong")
	case strings.Contains(err.Error(), dsaOID):
		return errDSA
	}
	return fmt.Errorf("this PKCS#12 store cannot be used (%w); %s", err, convert)
}
