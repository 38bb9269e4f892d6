package keyfile

import (
	"strings"
	"testing"

	"github.com/topicwarden/topicwarden/internal/testkit/certs"
)

func TestAKeyMustBelongToItsCertificate(t *testing.T) {
	ca := certs.NewAuthority(t)
	a, b := ca.Issue(t, "a"), ca.Issue(t, "b")
	if _, err := (Pair{Cert: a.Cert, Key: a.Key}).Read(); err != nil {
		t.Fatal(err)
	}
	if _, err := (Pair{Cert: a.Cert, Key: b.Key}).Read(); err == nil || !strings.Contains(err.Error(), b.Key) {
		t.Fatalf("got %v, want an error that names the key", err)
	}
	if _, err := (Authorities{Path: a.Key}).Read(); err == nil {
		t.Fatal("a key passed for an authority")
	}
}

const secretKey = `{"kty":"oct","k":"c2VjcmV0"}`

func TestAKeySetYieldsOnlyPublicSigningKeys(t *testing.T) {
	good := string(certs.NewIssuer(t).JWKS)
	if keys, err := ParseJWKS([]byte(strings.Replace(good, "[", `[{"kty":"future"},`+secretKey+",", 1))); err != nil || len(keys) != 1 {
		t.Fatalf("got %d keys, %v; want 1", len(keys), err)
	}
	for _, text := range []string{"<html>", `{"keys":[` + secretKey + `]}`, strings.Replace(good, `"sig"`, `"enc"`, 1)} {
		if _, err := ParseJWKS([]byte(text)); err == nil {
			t.Errorf("%s passed", text)
		}
	}
}

func FuzzParseJWKS(f *testing.F) {
	f.Add(certs.NewIssuer(f).JWKS)
	f.Add([]byte(`{"keys":[` + secretKey + `]}`))
	f.Fuzz(func(t *testing.T, text []byte) {
		keys, _ := ParseJWKS(text)
		for _, key := range keys {
			if !key.IsPublic() {
				t.Fatalf("got a %T", key.Key)
			}
		}
	})
}
