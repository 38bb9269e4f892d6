package keyfile

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"

	"github.com/youmark/pkcs8"
)

// Pair says where a certificate chain and its private key are. A PKCS#12 key store is both Cert and Key.
type Pair struct {
	Cert, Key string // paths
	Password  string // of the store, or of an encrypted PEM key

	// CertText and KeyText, if set, are the PEM itself. The path then only names the file that the text came from.
	CertText, KeyText string
}

var errDSA = errors.New("the key is a DSA key, which TLS 1.3 and the gateway do not support and which cannot be converted; " +
	"make a new one with `keytool -genkeypair -keyalg RSA` or `openssl genpkey -algorithm RSA`, and have it signed")

// Read reads the chain and the key. The contents tell their form; the files' names do not matter.
func (p Pair) Read() (*tls.Certificate, error) {
	pair, err := p.read()
	switch {
	case err == nil:
		return pair, nil
	case p.Cert == p.Key:
		return nil, fmt.Errorf("key store %s: %w", p.Cert, err)
	}
	return nil, fmt.Errorf("certificate %s with key %s: %w", p.Cert, p.Key, err)
}

func (p Pair) read() (*tls.Certificate, error) {
	chain, err := contents(p.Cert, p.CertText)
	if err != nil {
		return nil, err
	}
	key, err := contents(p.Key, p.KeyText)
	if err != nil {
		return nil, err
	}
	switch {
	case isStore(chain) && p.Cert == p.Key:
		return decodeKeyStore(chain, p.Password)
	case isStore(chain), isStore(key):
		return nil, errors.New("this is a key store, not PEM; name it under keystore")
	case isDER(chain):
		return nil, errDERCertificate
	case isDER(key):
		return nil, errors.New("the key is DER, not PEM; convert it with `openssl pkey -inform DER -in FILE -out key.pem`")
	}
	if certs := pemCertificates(chain); len(certs) > 0 && certs[0].PublicKeyAlgorithm == x509.DSA {
		return nil, errDSA
	}
	if key, err = decryptKey(key, p.Password); err != nil {
		return nil, err
	}
	pair, err := tls.X509KeyPair(chain, key)
	return &pair, err
}

// decryptKey returns text as it is, unless it has an encrypted key. Then it returns that key as plain PEM.
func decryptKey(text []byte, password string) ([]byte, error) {
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		traditional := strings.Contains(block.Headers["Proc-Type"], "ENCRYPTED")
		if !traditional && block.Type != "ENCRYPTED PRIVATE KEY" {
			continue
		}
		if password == "" {
			return nil, errors.New("the key is encrypted PEM; give its password as key_password, or decrypt it with `openssl pkey -in FILE -out plain.key`")
		}
		plain, err := decryptBlock(block, traditional, []byte(password))
		if err != nil {
			return nil, fmt.Errorf("the encrypted PEM key cannot be opened (%w); if the password is right, "+
				"convert the key with `openssl pkcs8 -topk8 -v2 aes-256-cbc -in FILE -out new.key`", err)
		}
		return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: plain}), nil
	}
	return text, nil
}

func decryptBlock(block *pem.Block, traditional bool, password []byte) (der []byte, err error) {
	if traditional {
		return x509.DecryptPEMBlock(block, password) //nolint:staticcheck // The form is weak, but OpenSSL 1 wrote it by default.
	}
	defer func() {
		if recover() != nil { // The library hands the file's lengths to crypto/cipher unchecked.
			err = errors.New("it is damaged")
		}
	}()
	key, err := pkcs8.ParsePKCS8PrivateKey(block.Bytes, password)
	if err != nil {
		return nil, err
	}
	return x509.MarshalPKCS8PrivateKey(key)
}
