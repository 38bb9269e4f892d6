// Package flagconfig configures a gateway with one cluster, namespace and listener from flags and the environment. It
// writes them out as a config and loads that, so that both ways are checked by the same code.
package flagconfig

import "strings"

// Setting is one flag, and the key of the config that it sets.
type Setting struct {
	Flag  string
	Usage string // a word in backquotes names the value in --help
	// Switch is a flag that takes no value.
	Switch bool
	// EnvironmentOnly has no flag, because a command line can be read by every user of the machine.
	EnvironmentOnly bool

	key string
	// pairs is set if the value is a mapping, written with = and commas. It describes one pair, for messages.
	pairs string
}

// Variable is the name of the setting in the environment.
func (s Setting) Variable() string {
	return "TOPICWARDEN_" + strings.ToUpper(strings.ReplaceAll(s.Flag, "-", "_"))
}

const (
	cluster   = "clusters.default."
	namespace = "namespaces.default."
	listener  = "listeners[0]."
	policy    = "policies.default."
)

// Settings lists every setting, in the order of --help.
func Settings() []Setting {
	return []Setting{
		{Flag: "upstream", key: cluster + "bootstrap", Usage: "the brokers' `HOST:PORT`, with commas between several"},
		{Flag: "upstream-properties", key: cluster + "client_properties", Usage: "a Kafka client's properties `FILE`, for the brokers, TLS and login"},
		{Flag: "listen", key: listener + "address", Usage: "the `ADDRESS` that clients bootstrap from (default " + defaultListen + ")"},
		{Flag: "broker-ports", key: listener + "broker_ports", pairs: "IDS=PORT with ids of its own, such as 1001-1010=9300", Usage: "node ids and their first port, as `IDS=PORT`,... (default 0-98, after the listener's port)"},
		{Flag: "advertised-host", key: listener + "advertised_host", Usage: "the `HOST` that clients are told (default: the address they reached)"},
		{Flag: "admin", key: "admin.address", Usage: "the `ADDRESS` for metrics, health and the console (default none)"},

		{Flag: "tenant", key: namespace + "tenant", Usage: "the `VALUE` of {tenant}"},
		{Flag: "instance", key: namespace + "instance", Usage: "the `VALUE` of {instance}"},
		{Flag: "environment", key: namespace + "environment", Usage: "the `VALUE` of {environment}"},
		{Flag: "topic-pattern", key: cluster + "patterns.topic", Usage: "the `PATTERN` of physical topic names, such as {environment}.{topic}"},
		{Flag: "group-pattern", key: cluster + "patterns.group", Usage: "the `PATTERN` around {group} (default: as for topics)"},
		{Flag: "transactional-id-pattern", key: cluster + "patterns.transactional_id", Usage: "the `PATTERN` around {transactional.id} (default: as for topics)"},

		{Flag: "name-pattern", key: policy + "naming.pattern", Usage: "a `REGEX` that whole topic names must match"},
		{Flag: "plans", key: "plans", Usage: "a JulieOps plans `FILE`"},
		{Flag: "default-plan", key: policy + "plans.default", Usage: "the `PLAN` of topics that have no other"},
		{Flag: "topology", key: policy + "topology.files", Usage: "a JulieOps topology `FILE` or folder"},
		{Flag: "mode", key: policy + "mode", Usage: "the rules' `MODE`: enforce (default) or audit"},

		{Flag: "upstream-tls", key: cluster + "tls", Switch: true, Usage: "connect to the brokers by TLS; each --upstream-tls-* implies it"},
		{Flag: "upstream-tls-ca", key: cluster + "tls.ca", Usage: "a PEM `FILE` that verifies the brokers (default: the system's roots)"},
		{Flag: "upstream-tls-cert", key: cluster + "tls.cert", Usage: "the PEM `FILE` of the gateway's client certificate"},
		{Flag: "upstream-tls-key", key: cluster + "tls.key", Usage: "the PEM `FILE` of its key"},
		{Flag: "upstream-tls-key-password-file", key: cluster + "tls.key_password_file", Usage: "a `FILE` with that key's password; or set TOPICWARDEN_UPSTREAM_TLS_KEY_PASSWORD"},
		{Flag: "upstream-tls-key-password", key: cluster + "tls.key_password", EnvironmentOnly: true},
		{Flag: "upstream-tls-keystore", key: cluster + "tls.keystore", Usage: "a PKCS#12 `FILE` in place of the certificate and key"},
		{Flag: "upstream-tls-keystore-password-file", key: cluster + "tls.keystore_password_file", Usage: "a `FILE` with its password; or set TOPICWARDEN_UPSTREAM_TLS_KEYSTORE_PASSWORD"},
		{Flag: "upstream-tls-keystore-password", key: cluster + "tls.keystore_password", EnvironmentOnly: true},
		{Flag: "upstream-tls-truststore", key: cluster + "tls.truststore", Usage: "a PKCS#12 `FILE` that verifies the brokers"},
		{Flag: "upstream-tls-truststore-password-file", key: cluster + "tls.truststore_password_file", Usage: "a `FILE` with its password; or set TOPICWARDEN_UPSTREAM_TLS_TRUSTSTORE_PASSWORD"},
		{Flag: "upstream-tls-truststore-password", key: cluster + "tls.truststore_password", EnvironmentOnly: true},

		{Flag: "upstream-sasl-mechanism", key: cluster + "sasl.mechanism", Usage: "the `MECHANISM`: PLAIN, SCRAM-SHA-256, SCRAM-SHA-512, OAUTHBEARER or AWS_MSK_IAM"},
		{Flag: "upstream-sasl-username", key: cluster + "sasl.username", Usage: "the `NAME` to log in with"},
		{Flag: "upstream-sasl-password-file", key: cluster + "sasl.password_file", Usage: "a `FILE` with the password; or set TOPICWARDEN_UPSTREAM_SASL_PASSWORD"},
		{Flag: "upstream-sasl-password", key: cluster + "sasl.password", EnvironmentOnly: true},
		{Flag: "upstream-oauth-token-url", key: cluster + "sasl.oauth.token_url", Usage: "the `URL` that issues the gateway's tokens"},
		{Flag: "upstream-oauth-ca", key: cluster + "sasl.oauth.ca", Usage: "a PEM `FILE` that verifies its server (default: the system's roots)"},
		{Flag: "upstream-oauth-client-id", key: cluster + "sasl.oauth.client_id", Usage: "the gateway's client `ID` there"},
		{Flag: "upstream-oauth-client-secret-file", key: cluster + "sasl.oauth.client_secret_file", Usage: "a `FILE` with the client secret; or set TOPICWARDEN_UPSTREAM_OAUTH_CLIENT_SECRET"},
		{Flag: "upstream-oauth-client-secret", key: cluster + "sasl.oauth.client_secret", EnvironmentOnly: true},
		{Flag: "upstream-oauth-client-assertion-file", key: cluster + "sasl.oauth.client_assertion_file", Usage: "a `FILE` with a signed JWT, in place of the secret"},
		{Flag: "upstream-oauth-scope", key: cluster + "sasl.oauth.scope", Usage: "the `SCOPE` to ask for"},
		{Flag: "upstream-oauth-token-file", key: cluster + "sasl.oauth.token_file", Usage: "a `FILE` with the token itself, in place of the URL"},
		{Flag: "upstream-oauth-extensions", key: cluster + "sasl.oauth.extensions", pairs: "NAME=VALUE with a name of its own", Usage: "SASL extensions, as `NAME=VALUE`,..."},
		{Flag: "upstream-aws-region", key: cluster + "sasl.aws.region", Usage: "the brokers' `REGION` (default: from their host names)"},
		{Flag: "upstream-aws-role-arn", key: cluster + "sasl.aws.role_arn", Usage: "the `ARN` of a role to assume"},

		{Flag: "log-level", key: "log.level", Usage: "the `LEVEL`: debug, info (default), warn or error"},
		{Flag: "log-format", key: "log.format", Usage: "the `FORMAT`: auto (default), console or json"},
	}
}
