package config_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/topicwarden/topicwarden/config"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/testkit/certs"
	"github.com/topicwarden/topicwarden/internal/users"
)

const (
	oneCluster  = "clusters: {main: {bootstrap: 'kafka:9092'}}\n"
	oneListener = "listeners: [{address: 9192}]\n"
	minimal     = oneCluster + oneListener
)

func open(cfg *config.Config) *snapshot.Snapshot { return snapshot.Open((*snapshot.Sealed)(cfg)) }

func parse(t testing.TB, text, dir string) *snapshot.Snapshot {
	t.Helper()
	cfg, err := config.Parse([]byte(text), dir)
	if err != nil {
		t.Fatalf("does not load:\n%v", err)
	}
	return open(cfg)
}

func read(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func write(t testing.TB, dir, name, text string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// secretsFolder returns a copy of a folder, with the files added that do not belong in a repository.
func secretsFolder(t testing.TB, from string) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(from)); err != nil {
		t.Fatal(err)
	}
	authority := certs.NewAuthority(t)
	pair := authority.Issue(t, "gateway", "localhost", "*.kafka.example.com")
	set, err := users.New().With("ada", "a long password")
	if err != nil {
		t.Fatal(err)
	}
	write(t, dir, "ca.pem", read(t, authority.File))
	write(t, dir, "server.pem", read(t, pair.Cert))
	write(t, dir, "server.key", read(t, pair.Key))
	write(t, dir, "server.p12", read(t, pair.KeyStore(t, "from a file")))
	write(t, dir, "trust.p12", read(t, authority.TrustStore(t, "from a file")))
	write(t, dir, "token.txt", "a-token\n")
	write(t, dir, "jwks.json", string(certs.NewIssuer(t).JWKS))
	write(t, dir, "users.yaml", string(set.Encode()))
	write(t, dir, "password.txt", "from a file\r\n")
	return dir
}
