package keyfile

import (
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"software.sslmate.com/src/go-pkcs12"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/internal/testkit/certs"
)

func fileWith(t *testing.T, data []byte) string {
	path := filepath.Join(t.TempDir(), "file")
	testkit.Must(t, os.WriteFile(path, data, 0o600))
	return path
}

func storeAt(path, password string) Pair { return Pair{Cert: path, Key: path, Password: password} }

// wantOutcome checks that err has want in it, or is nil if want is empty.
func wantOutcome(t *testing.T, name string, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
		t.Errorf("%s: got %v, want %q", name, err, want)
	}
}

func TestEachFormOfAKeyIsReadOrNamed(t *testing.T) {
	own := certs.NewAuthority(t).Issue(t, "gateway")
	store, encrypted := own.KeyStore(t, "pw"), own.EncryptedKey(t, "pw")
	certText, err := os.ReadFile(own.Cert)
	testkit.Must(t, err)
	keyText, err := os.ReadFile(encrypted)
	testkit.Must(t, err)
	damaged, _ := pem.Decode(keyText)
	// The encrypted data is last, and has 144 bytes. Cut one off, and correct both lengths.
	size := len(damaged.Bytes)
	damaged.Bytes[2]--
	damaged.Bytes[size-145]--
	damaged.Bytes = damaged.Bytes[:size-1]

	for name, c := range map[string]struct {
		pair Pair
		want string
	}{
		"a store":              {storeAt(store, "pw"), ""},
		"an encrypted key":     {Pair{Cert: own.Cert, Key: encrypted, Password: "pw"}, ""},
		"one PEM file for all": {storeAt(fileWith(t, append(keyText, certText...)), "pw"), ""},
		"a byte order mark":    {Pair{Cert: fileWith(t, append([]byte("\ufeff"), certText...)), Key: own.Key}, ""},
		"PEM on one line":      {Pair{Cert: "inline", CertText: strings.ReplaceAll(string(certText), "\n", " "), Key: own.Key}, ""},

		"no key password":      {Pair{Cert: own.Cert, Key: encrypted}, "encrypted PEM; give its password as key_password"},
		"a wrong key password": {Pair{Cert: own.Cert, Key: encrypted, Password: "x"}, "incorrect password"},
		"a damaged key":        {Pair{Cert: own.Cert, Key: fileWith(t, pem.EncodeToMemory(damaged)), Password: "pw"}, "damaged"},
		"no store password":    {storeAt(store, ""), "keystore_password"},
		"a store as the key":   {Pair{Cert: own.Cert, Key: store}, "name it under keystore"},
		"JKS":                  {storeAt(fileWith(t, []byte("\xfe\xed\xfe\xed\x00\x00\x00\x02")), "pw"), "keytool -importkeystore"},
		"DER":                  {Pair{Cert: fileWith(t, own.TLS.Leaf.Raw), Key: own.Key}, "openssl x509 -inform DER"},
	} {
		pair, err := c.pair.Read()
		wantOutcome(t, name, err, c.want)
		if err == nil && !pair.Leaf.Equal(own.TLS.Leaf) {
			t.Errorf("%s: got another certificate", name)
		}
	}
}

func TestAStoresChainStartsAtItsKeyAndLeavesOutStrangers(t *testing.T) {
	ca := certs.NewAuthority(t)
	own, stranger := ca.Issue(t, "gateway").TLS, certs.NewAuthority(t).Issue(t, "stranger").TLS
	roots, err := Authorities{Path: ca.TrustStore(t, "pw"), Password: "pw"}.Certificates()
	testkit.Must(t, err)
	data, err := pkcs12.Modern.Encode(own.PrivateKey, roots[0], []*x509.Certificate{stranger.Leaf, own.Leaf, roots[0]}, "pw")
	testkit.Must(t, err)
	pair, err := storeAt(fileWith(t, data), "pw").Read()
	testkit.Must(t, err)
	if !reflect.DeepEqual(pair.Certificate, [][]byte{own.Leaf.Raw, roots[0].Raw}) {
		t.Errorf("got %d certificates, from %s", len(pair.Certificate), pair.Leaf.Subject)
	}
}
