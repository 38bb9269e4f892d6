package auth

import (
	"bytes"
	"encoding/base64"
	"io"
	"strings"
	"testing"

	"github.com/pires/go-proxyproto"

	"github.com/topicwarden/topicwarden/internal/brokerauth"
	"github.com/topicwarden/topicwarden/internal/testkit/certs"
)

func bearerMessage(token string) string { return "n,,\x01auth=Bearer " + token + "\x01\x01" }

// jws is a token that only looks signed.
func jws(algorithm, claims, signature string) string {
	b64 := base64.RawURLEncoding.EncodeToString
	return b64([]byte(`{"alg":"`+algorithm+`"}`)) + "." + b64([]byte(claims)) + "." + signature
}

func TestARelayedPrincipalCountsOnlyWhereItIsCertain(t *testing.T) {
	alice, bob := jws("RS256", `{"sub":"alice"}`, "c2ln"), jws("RS256", `{"sub":"bob"}`, "c2ln")
	for _, c := range []struct{ mechanism, message, want string }{
		{brokerauth.Plain, "\x00alice\x00pw", "alice"},
		{brokerauth.Plain, "alice\x00alice\x00pw", "alice"},
		{brokerauth.Plain, "bob\x00alice\x00pw", ""},
		{brokerauth.Plain, "\x00alice\x00pw\x00", ""},
		{brokerauth.Plain, "\x00ali\xffce\x00pw", ""},
		{brokerauth.ScramSHA256, "n,,n=alice,r=x", "alice"},
		{brokerauth.ScramSHA512, "n,a=a=2Cb,n=a=2Cb,r=x", "a,b"},
		{brokerauth.ScramSHA256, "n,,n=a=3D2Cb,r=x", "a=2Cb"},
		{brokerauth.ScramSHA256, "n,,n=a=b,r=x", ""},
		{brokerauth.ScramSHA256, "n,a=bob,n=alice,r=x", ""},
		{brokerauth.ScramSHA256, "n,,m=x,n=alice,r=x", ""},
		{brokerauth.ScramSHA256, "n,,n=alice,r=x,tokenauth=false", "alice"},
		{brokerauth.ScramSHA256, "n,,n=alice,r=x,tokenauth=true", ""},
		{brokerauth.ScramSHA256, "n,,n=alice,r=x,tokenauth=false,tokenauth=TRUE", ""},
		{brokerauth.OAuthBearer, bearerMessage(alice), "alice"},
		{brokerauth.OAuthBearer, "n,a=alice,\x01auth=bearer " + alice + "\x01trace=1\x01\x01", "alice"},
		{brokerauth.OAuthBearer, "n,a=bob,\x01auth=Bearer " + alice + "\x01\x01", ""},
		{brokerauth.OAuthBearer, "n,,\x01auth=Bearer " + alice + "\x01auth=Bearer " + bob + "\x01\x01", ""},
		{brokerauth.OAuthBearer, bearerMessage("opaque"), ""},
		{brokerauth.OAuthBearer, bearerMessage(jws("none", `{"sub":"alice"}`, "")), ""},
		{brokerauth.OAuthBearer, bearerMessage(jws("RS256", `{"sub":"alice"}`, "")), ""},
		{brokerauth.OAuthBearer, bearerMessage(jws("HS256", `{"sub":"alice"}`, "c2ln")), ""},
		{brokerauth.OAuthBearer, bearerMessage(jws("RS256", `{"sub":"alice","sub":"bob"}`, "c2ln")), ""},
		{brokerauth.OAuthBearer, bearerMessage(jws("RS256", `{"sub":"alice","SUB":"bob"}`, "c2ln")), "alice"},
		{brokerauth.OAuthBearer, bearerMessage(jws("RS256", `{"sub":7}`, "c2ln")), ""},
		{"GSSAPI", "\x00alice\x00pw", ""},
	} {
		if got, nameErr := claimedPrincipal(c.mechanism, []byte(c.message), "sub"); got != c.want || (nameErr != nil) != (c.want == "") {
			t.Errorf("%s %q: got %q, %v; want %q", c.mechanism, c.message, got, nameErr, c.want)
		}
	}
}

func FuzzPlain(f *testing.F) {
	f.Add([]byte("\x00alice\x00pw"))
	f.Add([]byte("alice\x00alice\x00pw"))
	f.Fuzz(func(t *testing.T, message []byte) {
		user, password, err := parsePlain(message)
		if plain := "\x00" + user + "\x00" + password; err == nil && string(message) != plain && string(message) != user+plain {
			t.Fatalf("read %q and %q", user, password)
		}
	})
}

func FuzzScramFirst(f *testing.F) {
	f.Add([]byte("n,,n=alice,r=x"))
	f.Add([]byte("n,a=a=2C=3D,n=a=2C=3D,r=x,tokenauth=false"))
	f.Fuzz(func(t *testing.T, message []byte) {
		first, err := parseScramFirst(message)
		escaped := strings.NewReplacer("=", "=3D", ",", "=2C").Replace(first.user)
		if err == nil && !bytes.HasPrefix(message, []byte(first.header+"n="+escaped+",r="+first.nonce)) {
			t.Fatalf("read %+v", first)
		}
	})
}

func FuzzScramFinal(f *testing.F) {
	f.Add([]byte("c=biws,r=xy,p=cHJvb2Y="))
	f.Add([]byte("c=biws,r=xy,e=1,p=cHJvb2Y="))
	f.Fuzz(func(t *testing.T, message []byte) {
		final, err := parseScramFinal(message)
		if err == nil && (!bytes.HasPrefix(message, []byte(final.withoutProof+",p=")) || !strings.Contains(final.withoutProof, ",r="+final.nonce)) {
			t.Fatalf("read %+v", final)
		}
	})
}

func FuzzBearer(f *testing.F) {
	f.Add([]byte(bearerMessage(certs.NewIssuer(f).Token(f, "alice"))))
	f.Add([]byte("n,a=b,\x01auth=Bearer " + jws("EdDSA", `{"sub":"b"}`, "c2ln") + "\x01x=1\x01\x01"))
	stranger := mustKeys(f, certs.NewIssuer(f))
	f.Fuzz(func(t *testing.T, message []byte) {
		if b, err := readBearer(message, "sub"); err == nil && (b.principal == "" || b.signer(stranger) != nil) {
			t.Fatalf("accepted %+v", b)
		}
	})
}

func FuzzProxyHeader(f *testing.F) {
	f.Add([]byte("PROXY TCP4 192.0.2.1 192.0.2.2 1 2\r\nrest"))
	f.Add([]byte("PROXY UNKNOWN\r\nrest"))
	f.Add(append(bytes.Clone(proxyproto.SIGV2), "\x21\x11\x00\x0c\xc0\x00\x02\x01\xc0\x00\x02\x02\x00\x01\x00\x02rest"...))
	f.Fuzz(func(t *testing.T, stream []byte) {
		r := bytes.NewReader(stream)
		header, err := readProxyHeader(r)
		if err != nil {
			return
		}
		size := bytes.IndexByte(stream, '\n') + 1
		if header.Version == 2 {
			size = fixedV2 + int(stream[14])<<8 + int(stream[15])
		}
		if rest, _ := io.ReadAll(r); !bytes.Equal(rest, stream[size:]) {
			t.Fatalf("left %q", rest)
		}
	})
}
