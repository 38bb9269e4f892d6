package snapshot

import (
	"net/netip"
)

// Upstream is how a connection to a broker is secured. The zero value is plaintext with no login.
type Upstream struct {
	TLS  *ClientTLS
	SASL *Login
}

// ClientTLS names the PEM files for connecting to brokers. They are paths so that renewed files can be read again.
type ClientTLS struct {
	CA        string // empty: the system's roots
	Cert, Key string // empty: no client certificate
}

// Login is a SASL login of the gateway's own.
type Login struct {
	Mechanism string // PLAIN, SCRAM-SHA-256 or SCRAM-SHA-512
	Username  string
	Password  Secret
}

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
	// AdvertisedPort is what a load balancer calls the listener's port; broker ports move by the same distance.
	// Zero: the port itself.
	AdvertisedPort int
	// TrustedProxies must send a PROXY protocol header; nobody else may. Empty: the protocol is off.
	TrustedProxies []netip.Prefix
}

// ServerTLS names a listener's PEM files.
type ServerTLS struct {
	Cert, Key string
	ClientCA  string // empty: clients show no certificate
}

// SASL is a listener's login.
type SASL struct {
	// Terminate makes the gateway check logins itself. Otherwise they are relayed to the broker.
	Terminate bool
}
