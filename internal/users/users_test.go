package users

import (
	"bytes"
	"encoding/base64"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func with(t testing.TB, set *Set, name, password string) *Set {
	t.Helper()
	set, err := set.With(name, password)
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func TestAFileHoldsAnyNameAndNoPassword(t *testing.T) {
	names := []string{"alice", "007", "null", "~", "<<", `a "b" \c: #d`, "CN=x,O=y", "zoë", " padded "}
	set := New()
	for _, name := range names {
		set = with(t, set, name, "hunter2")
	}
	if bytes.Contains(set.Encode(), []byte("hunter2")) {
		t.Fatal("the file holds the password")
	}
	read, err := parse("users.yaml", set.Encode())
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range names {
		for _, m := range []Mechanism{SHA256, SHA512} {
			if h := read.Hash(name, m); !h.Matches("hunter2") || h.Matches("hunter3") {
				t.Errorf("%q by %s: want the password to match, and no other", name, m)
			}
		}
	}
}

func TestVerifyAgreesWithRFC7677(t *testing.T) {
	decode := func(text string) []byte {
		raw, _ := base64.StdEncoding.DecodeString(text)
		return raw
	}
	h, err := derive(SHA256, "pencil", decode("W22ZaJ0SNY7soEsUEjb6gQ=="), 4096)
	if err != nil {
		t.Fatal(err)
	}
	const nonce = "r=rOprNGfwEbeRWgbNEkqO%hvYDpWUa2RaTCAfuxFIlj)hNlF$k0"
	const message = "n=user,r=rOprNGfwEbeRWgbNEkqO," + nonce + ",s=W22ZaJ0SNY7soEsUEjb6gQ==,i=4096,c=biws," + nonce
	proof := decode("dHzbZapWIk4jUhN+Ute9ytag9zjfMHgsqmmiz7AndVQ=")
	if got, ok := h.Verify(message, proof); !ok || !bytes.Equal(got, decode("6rriTRBi23WpRR/wtup+mMhUZUn/dB5nLTJRsjl95G4=")) {
		t.Errorf("got signature %x, %v", got, ok)
	}
	if _, ok := h.Verify(message+"x", proof); ok {
		t.Error("the proof passed for another message")
	}
}

func TestAnUnknownUserLooksLikeARealOneAcrossEdits(t *testing.T) {
	before := with(t, New(), "alice", "a")
	after, err := parse("users.yaml", with(t, before, "bob", "b").Encode())
	if err != nil {
		t.Fatal(err)
	}
	known, decoy := before.Hash("alice", SHA512), before.Hash("nobody", SHA512)
	if len(decoy.Salt) != len(known.Salt) || decoy.Iterations != known.Iterations {
		t.Error("the decoy has another shape")
	}
	if !bytes.Equal(decoy.Salt, after.Hash("nobody", SHA512).Salt) {
		t.Error("the decoy's salt changed with the file")
	}
	for what, other := range map[string]Hash{
		"name": before.Hash("nobody2", SHA512), "mechanism": before.Hash("nobody", SHA256), "file": New().Hash("nobody", SHA512),
	} {
		if bytes.Equal(decoy.Salt, other.Salt) {
			t.Errorf("the decoy's salt is the same for another %s", what)
		}
	}
	if decoy.Matches("") || before.HasHash("nobody", decoy) {
		t.Error("the decoy can log in")
	}
}

func TestABadFileIsRefusedWithoutQuotingIt(t *testing.T) {
	good := string(with(t, New(), "alice", "a").Encode())
	const head = "version: 1\nseed: 0123456789abcdef\nusers:\n"
	for _, c := range []struct{ text, want string }{
		{"", "version: 1"},
		{"version: 2\nnew: hunter2\n", "version: 1"},
		{"version: 1\n", "seed"},
		{head + "  bob: { password: hunter2 }\n", `users.yaml:4:10: users.bob: unknown key "password"`},
		{head + "  bob: { hashes: [hunter2] }\n", `users.bob: a hash must read`},
		{head + "  bob: { hashes: [] }\n", "one SCRAM-SHA-256 and one SCRAM-SHA-512"},
		{strings.Replace(good, "$8192:", "$1:", 1), "1 iterations"},
		{strings.Replace(good, "SHA-256", "SHA-512", 1), "64 bytes"},
		{good + good[strings.Index(good, `  "alice"`):], "is given twice"},
	} {
		if _, err := parse("users.yaml", []byte(c.text)); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %q", c.text, err, c.want)
		}
	}
}

func TestWriteKeepsALinkAndAMode(t *testing.T) {
	target, link := filepath.Join(t.TempDir(), "users.yaml"), filepath.Join(t.TempDir(), "link.yaml")
	wantMode := func(want os.FileMode) {
		t.Helper()
		if info, err := os.Stat(target); err != nil || info.Mode().Perm() != want {
			t.Fatalf("got %v, %v; want mode %v", info, err, want)
		}
	}
	if err := New().Write(target); err != nil {
		t.Fatal(err)
	}
	wantMode(0o600)
	for _, err := range []error{os.Chmod(target, 0o640), os.Symlink(target, link), with(t, New(), "alice", "a").Write(link)} {
		if err != nil {
			t.Fatal(err)
		}
	}
	wantMode(0o640)
	if set, err := Read(target); err != nil || !set.Has("alice") {
		t.Fatalf("the link's target was not written: %v", err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(with(f, New(), "alice", "a").Encode())
	f.Add(New().Encode())
	f.Add([]byte("version: 1\nusers: &a {b: *a}\n"))
	f.Fuzz(func(t *testing.T, text []byte) {
		set, err := parse("users.yaml", text)
		if err != nil {
			return
		}
		if again, err := parse("users.yaml", set.Encode()); err != nil || !bytes.Equal(again.Encode(), set.Encode()) {
			t.Fatalf("the file does not survive being written: %v", err)
		}
	})
}
