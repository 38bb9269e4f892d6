package config

import (
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/yamlfile"
)

// readUpstream reads the keys tls and sasl, each of which replaces the inherited one.
func readUpstream(m *yamlfile.Mapping, upstream snapshot.Upstream) snapshot.Upstream {
	if tls := readClientTLS(m.Get("tls")); tls != nil {
		upstream.TLS = tls
	}
	if login := readLogin(m.Get("sasl")); login != nil {
		upstream.SASL = login
	}
	return upstream
}

// hasCredentials reports whether the gateway authenticates to brokers, with SASL or a client certificate.
func hasCredentials(u snapshot.Upstream) bool {
	return u.SASL != nil || u.TLS != nil && u.TLS.Cert != ""
}

func readClientTLS(n yamlfile.Node) *snapshot.ClientTLS {
	refuseBlank(n)
	if !n.Present() {
		return nil
	}
	m := n.Mapping()
	defer m.Close()
	tls := &snapshot.ClientTLS{CA: readCAFile(m.Get("ca"))}
	if m.Get("cert").Present() || m.Get("key").Present() {
		tls.Cert, tls.Key = readKeyPair(m)
	}
	return tls
}

func readLogin(n yamlfile.Node) *snapshot.Login {
	refuseBlank(n)
	if !n.Present() {
		return nil
	}
	m := n.Mapping()
	defer m.Close()
	return &snapshot.Login{
		Mechanism: m.Require("mechanism").OneOf("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"),
		Username:  m.Require("username").Word(),
		Password:  requireSecret(m, "password"),
	}
}
