package snapshot

import (
	"cmp"

	"github.com/topicwarden/topicwarden/internal/keyfile"
)

// Upstream is how a connection to a broker is secured. The zero value is plaintext with no login.
type Upstream struct {
	TLS  *ClientTLS
	SASL *Login
}

// ClientTLS names the files for connecting to brokers. They are paths so that renewed files can be read again.
type ClientTLS struct {
	CA                      string // PEM or a trust store; empty: the system's roots
	Cert, Key               string // PEM, or a key store as both; empty: no client certificate
	CAPassword, KeyPassword Secret

	// A client's properties file may hold the PEM itself. The path above is then that file's.
	CAText, CertText, KeyText Secret

	OnlyTLS13 bool
}

// Authorities is what verifies the brokers.
func (t ClientTLS) Authorities() keyfile.Authorities {
	return keyfile.Authorities{Path: t.CA, Password: string(t.CAPassword), Text: string(t.CAText)}
}

// Pair is the gateway's client certificate and its key.
func (t ClientTLS) Pair() keyfile.Pair {
	return keyfile.Pair{Cert: t.Cert, Key: t.Key, Password: string(t.KeyPassword), CertText: string(t.CertText), KeyText: string(t.KeyText)}
}

// Login is a SASL login of the gateway's own. It is comparable, so that equal logins can share one token.
type Login struct {
	Mechanism string

	Username string // for PLAIN, SCRAM-SHA-256 and SCRAM-SHA-512
	Password Secret
	OAuth    OAuthClient // for OAUTHBEARER
	AWS      AWSClient   // for AWS_MSK_IAM
}

// OAuthClient says where the gateway gets its token. Exactly one of TokenFile and TokenURL is set, and with TokenURL
// exactly one of ClientSecret and AssertionFile.
type OAuthClient struct {
	TokenFile string

	TokenURL      string
	CA            string // verifies TokenURL's server; empty: the system's roots
	ClientID      string
	ClientSecret  Secret
	AssertionFile string
	Scope         string

	Extensions string // SASL extensions, encoded as a URL's query
}

// AWSClient says which AWS credentials sign the gateway's logins. The zero value is the SDK's default chain.
type AWSClient struct {
	Region  string // empty: the one in the broker's host name, or else the SDK's
	RoleARN string // a role to assume with the chain's credentials

	// Only a JAAS line sets these.
	Profile, SessionName, STSRegion string
	ExternalID                      Secret
}

// Name says who logs in, for messages.
func (l Login) Name() string {
	return cmp.Or(l.Username, l.OAuth.ClientID, l.OAuth.TokenFile, l.AWS.RoleARN, l.AWS.Profile, "AWS's default credentials")
}

// Identity is the login without what can change while a broker still takes it for the same principal.
func (l Login) Identity() Login {
	l.Password, l.OAuth.ClientSecret, l.OAuth.AssertionFile, l.OAuth.CA = "", "", "", ""
	return l
}
