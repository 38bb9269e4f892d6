package config

import (
	"cmp"
	"net/netip"
	"time"

	"github.com/topicwarden/topicwarden/internal/keyfile"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/users"
	"github.com/topicwarden/topicwarden/internal/yamlfile"
)

func readSASL(n yamlfile.Node) *snapshot.SASL {
	refuseBlank(n)
	if !n.Present() {
		return nil
	}
	m := n.Mapping()
	defer m.Close()
	modeNode := m.Get("mode")
	mode := modeNode.OneOf("relay", "terminate")
	invalidMode := modeNode.Present() && mode == ""
	sasl := &snapshot.SASL{
		Terminate:        mode == "terminate" || invalidMode, // An invalid mode must not cause errors about relay too.
		PrincipalClaim:   cmp.Or(m.Get("principal_claim").Word(), "sub"),
		MembershipsClaim: m.Get("memberships_claim").Word(),
		Users:            readUsers(m.Get("users")),
		OAuth:            readOAuth(m.Get("oauth")),
		SessionLifetime:  readDuration(m.Get("session_lifetime"), time.Second, 0),
	}
	if mode == "terminate" && !m.Get("users").Present() && sasl.OAuth == nil {
		n.Errorf("terminate needs users, oauth or both to check logins against")
	}
	for _, key := range []string{"principal_claim", "memberships_claim"} {
		if claim := m.Get(key); claim.Present() && mode == "terminate" && sasl.OAuth == nil {
			claim.Errorf("needs oauth: only a token has claims")
		}
	}
	for _, key := range []string{"users", "oauth", "session_lifetime"} {
		if value := m.Get(key); value.Present() && !sasl.Terminate {
			value.Errorf("needs mode: terminate; under relay the broker checks logins")
		}
	}
	return sasl
}

func readUsers(n yamlfile.Node) *users.Set {
	if n.Path() != "" && n.SkipsSecrets() {
		return users.New()
	}
	file, ok := n.Document()
	if !ok {
		return nil
	}
	if !file.IsMapping() {
		n.Errorf("%s is no users file; `topicwarden user add` writes one", n.Quoted())
		return nil
	}
	return users.Decode(file)
}

func readOAuth(n yamlfile.Node) *snapshot.OAuth {
	if !n.Present() {
		return nil
	}
	m := n.Mapping()
	defer m.Close()
	file, address, ca := m.Get("jwks_file"), m.Get("jwks_url"), m.Get("ca")
	oauth := &snapshot.OAuth{
		JWKSFile: file.Path(),
		JWKSURL:  address.Word(),
		CA:       readCAFile(ca),
		Issuer:   m.Require("issuer").Word(),
		Audience: m.Require("audience").Word(),

		AudienceClaim: m.Get("audience_claim").Word(),
	}
	if file.Present() == address.Present() {
		n.Errorf("needs either jwks_file or jwks_url")
	}
	if text, ok := file.SecretFile(); ok {
		_, err := keyfile.ParseJWKS(text)
		file.Check(err)
	}
	if oauth.JWKSURL != "" && !isSecureURL(oauth.JWKSURL) {
		address.Errorf("must be an https URL, or http on loopback: whoever can change these keys can log in as anyone")
	}
	if ca.Present() && !address.Present() {
		ca.Errorf("verifies the server of jwks_url, which is not set")
	}
	return oauth
}

// readTrustedProxies reads proxy_protocol: the addresses and ranges that must send a PROXY header.
func readTrustedProxies(n yamlfile.Node) []netip.Prefix {
	m := n.Mapping()
	defer m.Close()
	var trusted []netip.Prefix
	for _, item := range nonEmptyItems(m.Require("trusted")) {
		text := item.Word()
		if prefix, err := netip.ParsePrefix(text); err == nil {
			trusted = append(trusted, prefix.Masked())
		} else if ip, err := netip.ParseAddr(text); err == nil {
			trusted = append(trusted, netip.PrefixFrom(ip.Unmap(), ip.Unmap().BitLen()))
		} else if text != "" {
			item.Errorf("%s must be an IP address or a range such as 192.0.2.0/24", item.Quoted())
		}
	}
	return trusted
}
