package config

import (
	"cmp"

	"github.com/topicwarden/topicwarden/internal/keyfile"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/yamlfile"
)

func readServerTLS(n yamlfile.Node) *snapshot.ServerTLS {
	refuseBlank(n)
	if !n.Present() {
		return nil
	}
	m := n.Mapping()
	defer m.Close()
	tls := &snapshot.ServerTLS{}
	tls.Cert, tls.Key, tls.KeyPassword = readKeyPair(m)
	if m.IsMapping() && !m.Get("cert").Present() && !m.Get("key").Present() && !m.Get("keystore").Present() {
		m.Get("cert").Errorf("is required with key, or else keystore")
	}
	refuseBlank(m.Get("client_ca"))
	tls.ClientCA, tls.ClientCAPassword = readAuthorities(m, "client_ca")
	return tls
}

func readClientTLS(n yamlfile.Node) *snapshot.ClientTLS {
	refuseBlank(n)
	if !n.Present() {
		return nil
	}
	m := n.Mapping()
	defer m.Close()
	tls := &snapshot.ClientTLS{}
	tls.CA, tls.CAPassword = readAuthorities(m, "ca")
	tls.Cert, tls.Key, tls.KeyPassword = readKeyPair(m)
	return tls
}

// readKeyPair checks the files under cert and key, or under keystore, if any. It returns their paths and password.
func readKeyPair(m *yamlfile.Mapping) (cert, key string, password snapshot.Secret) {
	noNewMistakes := m.Mark()
	certNode, keyNode, store := m.Get("cert"), m.Get("key"), refuseBlank(m.Get("keystore"))
	keyPassword := readPasswordOf(m, "key", keyNode.Present() || store.Present())
	password = cmp.Or(readPasswordOf(m, "keystore", store.Present()), keyPassword)
	switch {
	case store.Present() && (certNode.Present() || keyNode.Present()):
		store.Errorf("cannot be used with cert or key; keep one")
	case store.Present():
		certNode, keyNode = store, store
	case certNode.Present() || keyNode.Present():
		certNode.Required()
		keyNode.Required()
	default:
		return "", "", ""
	}
	pair := keyfile.Pair{Cert: certNode.Path(), Key: keyNode.Path(), Password: string(password)}
	_, hasCert := certNode.SecretFile()
	_, hasKey := keyNode.SecretFile()
	if hasCert && hasKey && noNewMistakes() {
		_, err := pair.Read()
		certNode.Check(err)
	}
	return pair.Cert, pair.Key, password
}

// readAuthorities checks the file under pemKey or under truststore, if any. It returns its path and password.
func readAuthorities(m *yamlfile.Mapping, pemKey string) (path string, password snapshot.Secret) {
	noNewMistakes := m.Mark()
	pem, store := m.Get(pemKey), refuseBlank(m.Get("truststore"))
	password = readPasswordOf(m, "truststore", store.Present())
	if !store.Present() {
		return readCAFile(pem), ""
	}
	if pem.Present() {
		store.Errorf("cannot be used with %s; keep one", pemKey)
	}
	if _, ok := store.SecretFile(); ok && noNewMistakes() {
		_, err := keyfile.Authorities{Path: store.Path(), Password: string(password)}.Read()
		store.Check(err)
	}
	return store.Path(), password
}

// readPasswordOf reads the password of the file under key. It is a mistake if that file is not given.
func readPasswordOf(m *yamlfile.Mapping, key string, given bool) snapshot.Secret {
	password, _ := readSecret(m, key+"_password")
	if !given {
		refuseKeys(m, "needs "+key, key+"_password", key+"_password_file")
	}
	return password
}

// readCAFile checks a PEM file of certificate authorities, and returns its path.
func readCAFile(n yamlfile.Node) string {
	if _, ok := n.SecretFile(); ok {
		_, err := keyfile.Authorities{Path: n.Path()}.Read()
		n.Check(err)
	}
	return n.Path()
}
