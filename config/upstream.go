package config

import (
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"regexp"

	"github.com/topicwarden/topicwarden/internal/keyfile"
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

func readMechanism(n yamlfile.Node) string {
	return n.OneOf("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER", "AWS_MSK_IAM")
}

func readLogin(n yamlfile.Node) *snapshot.Login {
	refuseBlank(n)
	if !n.Present() {
		return nil
	}
	m := n.Mapping()
	defer m.Close()
	login := &snapshot.Login{
		Mechanism: readMechanism(m.Require("mechanism")),
		Username:  m.Get("username").Word(),
		OAuth:     readOAuthClient(m.Get("oauth")),
		AWS:       readAWSClient(m.Get("aws")),
	}
	unused := "is not used by the mechanism " + login.Mechanism
	switch login.Mechanism {
	case "OAUTHBEARER":
		m.Require("oauth")
		refuseKeys(m, unused, "username", "password", "password_file", "aws")
	case "AWS_MSK_IAM":
		refuseKeys(m, unused, "username", "password", "password_file", "oauth")
	case "": // The mechanism is a mistake, so only what is given can be checked.
		if login.Username != "" {
			requireSecret(m, "password")
		}
		readSecret(m, "password")
	default:
		m.Require("username")
		login.Password = requireSecret(m, "password")
		refuseKeys(m, unused, "oauth", "aws")
	}
	return login
}

func readOAuthClient(n yamlfile.Node) snapshot.OAuthClient {
	m := n.Mapping()
	defer m.Close()
	file, address, assertion := m.Get("token_file"), m.Get("token_url"), m.Get("client_assertion_file")
	client := snapshot.OAuthClient{
		TokenFile:     checkTokenFile(file, file.Path()),
		TokenURL:      checkTokenURL(address, address.Word()),
		CA:            readCAFile(m.Get("ca")),
		ClientID:      m.Get("client_id").Word(),
		AssertionFile: checkTokenFile(assertion, assertion.Path()),
		Scope:         m.Get("scope").Word(),
	}
	extensions := url.Values{}
	for _, entry := range m.Get("extensions").Entries() {
		addExtension(extensions, entry.Key, entry.Name, entry.Value.Required().Word())
	}
	client.Extensions = extensions.Encode()
	switch {
	case file.Present():
		refuseKeys(m, "cannot be used with token_file",
			"token_url", "ca", "client_id", "client_secret", "client_secret_file", "client_assertion_file", "scope")
	case !address.Present():
		readSecret(m, "client_secret")
		if m.IsMapping() {
			address.Errorf("is required, or else token_file")
		}
	case assertion.Present():
		m.Require("client_id")
		refuseKeys(m, "cannot be used with client_assertion_file; keep one", "client_secret", "client_secret_file")
	default:
		m.Require("client_id")
		client.ClientSecret = requireSecret(m, "client_secret")
	}
	return client
}

// checkTokenFile returns path, and records at n if it holds no token. The file does not count among the config's own:
// it differs between replicas, and its renewal needs no reload.
func checkTokenFile(n yamlfile.Node, path string) string {
	if path == "" || n.SkipsSecrets() {
		return path
	}
	_, err := keyfile.ReadToken(path)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		// The message leaves the path out, since it may be the token itself, given by mistake.
		err = fmt.Errorf("cannot read the file that this names: %w", failure.Err)
	}
	n.Check(err)
	return path
}

// checkTokenURL returns text, and records at n if a secret could not be sent there safely.
func checkTokenURL(n yamlfile.Node, text string) string {
	if text != "" && !isSecureURL(text) {
		n.Errorf("must be an https URL, or http on loopback: the client's secret is sent there")
	}
	return text
}

// addExtension adds a SASL extension, and records at n if RFC 7628 does not allow it.
func addExtension(extensions url.Values, n yamlfile.Node, name, value string) {
	if name == "auth" || !regexp.MustCompile(`^[A-Za-z]+$`).MatchString(name) || !regexp.MustCompile(`^[ -~]*$`).MatchString(value) {
		n.Errorf(`an extension needs a name of letters other than "auth", and a value in ASCII`)
	}
	extensions.Set(name, value)
}

func readAWSClient(n yamlfile.Node) snapshot.AWSClient {
	m := n.Mapping()
	defer m.Close()
	region, role := m.Get("region"), m.Get("role_arn")
	client := snapshot.AWSClient{Region: region.Word(), RoleARN: role.Word()}
	if client.Region != "" && !regexp.MustCompile(`^[a-z]+(-[a-z]+)+-\d+$`).MatchString(client.Region) {
		region.Errorf("%s must be a region such as eu-west-1", region.Quoted())
	}
	if client.RoleARN != "" && !regexp.MustCompile(`^arn:[\w-]+:iam::\d+:role/\S+$`).MatchString(client.RoleARN) {
		role.Errorf("%s must be a role's ARN, such as arn:aws:iam::123456789012:role/gateway", role.Quoted())
	}
	return client
}
