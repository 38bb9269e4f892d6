package config

import (
	"strings"

	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/yamlfile"
)

// refuseBlank records a mistake if a security setting is written with no value, and returns n. Elsewhere a blank key
// means "not set", but whoever wrote this one expects protection.
func refuseBlank(n yamlfile.Node) yamlfile.Node {
	if n.Blank() {
		n.Errorf("has no value, and so would protect nothing; give it one, or remove it")
	}
	return n
}

// readSecret reads a secret from the value of key, or from the file that key_file names. It reports false if there is
// neither, or a mistake.
func readSecret(m *yamlfile.Mapping, key string) (snapshot.Secret, bool) {
	text, ok := m.Secret(key)
	file := m.Get(key + "_file")
	if !file.Present() {
		return snapshot.Secret(text), ok
	}
	if m.Get(key).Present() {
		file.Errorf("cannot be used with %s; keep one", key)
	}
	if file.SkipsSecrets() {
		return yamlfile.Unread, true
	}
	text, ok = file.FileText()
	text = strings.TrimRight(text, "\r\n")
	if ok && text == "" {
		file.Errorf("the file is empty")
		return "", false
	}
	return snapshot.Secret(text), ok
}

// requireSecret is readSecret for a secret that must be given and must not be empty.
func requireSecret(m *yamlfile.Mapping, key string) snapshot.Secret {
	secret, ok := readSecret(m, key)
	if ok && secret == "" {
		m.Get(key).Errorf("is empty")
	} else if m.IsMapping() && !m.Get(key).Present() && !m.Get(key+"_file").Present() {
		m.Get(key).Errorf("is required, or else %s_file", key)
	}
	return secret
}
