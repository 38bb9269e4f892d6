package snapshot

import (
	"net/netip"
	"time"

	"github.com/topicwarden/topicwarden/internal/keyfile"
	"github.com/topicwarden/topicwarden/internal/users"
)

// Secret is text that must not be printed.
type Secret string

// String hides the secret from fmt.
func (Secret) String() string { return "[hidden]" }

// MarshalText hides the secret from encoders and loggers.
func (s Secret) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// ListenerSecurity is how a listener's clients connect and prove who they are. The zero value is plaintext with
// no login.
type ListenerSecurity struct {
	TLS  *ServerTLS
	SASL *SASL

	// BrokerHosts is a host name with "{id}" in it. It serves every broker on the listener's own port, by SNI.
	BrokerHosts string
	// AdvertisedPort is the load balancer's port for this listener; broker ports move by the same distance.
	// Zero: the port itself.
	AdvertisedPort int
	// TrustedProxies must send a PROXY protocol header; nobody else may. Empty: the protocol is off.
	TrustedProxies []netip.Prefix
}

// ServerTLS names a listener's files.
type ServerTLS struct {
	Cert, Key string // PEM, or a key store as both
	ClientCA  string // every client must show a certificate that one of these signed; empty: none is asked for

	KeyPassword, ClientCAPassword Secret
}

// Pair is the listener's certificate and its key.
func (t ServerTLS) Pair() keyfile.Pair {
	return keyfile.Pair{Cert: t.Cert, Key: t.Key, Password: string(t.KeyPassword)}
}

// Authorities is what verifies clients' certificates.
func (t ServerTLS) Authorities() keyfile.Authorities {
	return keyfile.Authorities{Path: t.ClientCA, Password: string(t.ClientCAPassword)}
}

// SASL is a listener's login.
type SASL struct {
	// Terminate makes the gateway check logins itself. Otherwise they are relayed to the broker.
	Terminate bool
	// PrincipalClaim is the claim of an OAUTHBEARER token that names the principal, in either mode. Never empty.
	PrincipalClaim string
	// MembershipsClaim is the claim that lists what a grant's memberships match. Empty: nobody has any.
	MembershipsClaim string

	// The rest is for Terminate, which needs Users, OAuth or both.

	Users *users.Set // nil: no PLAIN and no SCRAM
	OAuth *OAuth     // nil: no OAUTHBEARER
	// SessionLifetime is how soon a client must log in again (KIP-368). Zero: only when its token expires.
	SessionLifetime time.Duration
}

// OAuth says which OAUTHBEARER tokens the gateway accepts. Exactly one of JWKSFile and JWKSURL is set.
type OAuth struct {
	JWKSFile string
	JWKSURL  string
	CA       string // PEM file that verifies JWKSURL's server; empty: the system's roots
	Issuer   string
	Audience string
	// AudienceClaim is the claim that must hold Audience. Empty: aud.
	AudienceClaim string
}

// Authenticates reports whether clients must prove who they are.
func (s ListenerSecurity) Authenticates() bool {
	return s.SASL != nil || s.TLS != nil && s.TLS.ClientCA != ""
}

// Relays reports whether clients' logins go on to the broker.
func (s ListenerSecurity) Relays() bool { return s.SASL != nil && !s.SASL.Terminate }
