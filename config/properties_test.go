package config_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/topicwarden/topicwarden/config"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

const (
	fromProperties = oneListener + "clusters: {main: {client_properties: p.properties}}"
	overSASL       = "bootstrap.servers=k:1\nsecurity.protocol=SASL_PLAINTEXT\n"
	overTLS        = "bootstrap.servers=k:1\nsecurity.protocol=SSL\n"
	plainJAAS      = overSASL + "sasl.mechanism=PLAIN\nsasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule required "
	oauthJAAS      = overSASL + "sasl.mechanism=OAUTHBEARER\nsasl.jaas.config=a.OAuthBearerLoginModule required "
)

func TestAClientsPropertiesGiveTheLogin(t *testing.T) {
	dir := secretsFolder(t, "testdata")
	plain := func(password snapshot.Secret) snapshot.Login {
		return snapshot.Login{Mechanism: "PLAIN", Username: "u", Password: password}
	}
	oauth := snapshot.Login{Mechanism: "OAUTHBEARER", OAuth: snapshot.OAuthClient{
		TokenURL: "https://id/token", ClientID: "i", ClientSecret: "s", Scope: "k", Extensions: "a=1&b=2",
	}}
	const tokenURL = "\nsasl.oauthbearer.token.endpoint.url=https://id/token\n"
	for text, want := range map[string]snapshot.Login{
		plainJAAS + `username="u" password="p;${x} =#";` + "\nacks=all\nsasl.kerberos.service.name=kafka\nssl.cipher.suites=unused": plain("p;${x} =#"),
		"\ufeff" + plainJAAS + "\\\r\n  username = 'u' \\\r\n  password='p' ; \r\n":                                                 plain("p"),
		plainJAAS + `username=u password="a\\"b\\\\c\u00e9";`:                                                                       plain(`a"b\cé`),
		plainJAAS + "username=u password=\"caf\xe9\";":                                                                              plain("café"),
		overSASL + "sasl.mechanisms=PLAIN\nsasl.username=u\nsasl.password=a\\user ":                                                 plain(`a\user`),

		oauthJAAS + `clientId=i clientSecret=s scope=k extension_a="1" extension_b="2";` + tokenURL: oauth,
		oauthJAAS + `oauth.client.id=i oauth.client.secret=s oauth.scope=k oauth.token.endpoint.uri="https://id/token";` +
			"\nsasl.oauthbearer.extensions=a=1,b=2": oauth,
		overSASL + "sasl.mechanisms=OAUTHBEARER\nsasl.oauthbearer.method=oidc\nsasl.oauthbearer.client.id=i\nsasl.oauthbearer.client.secret=s" +
			tokenURL + "sasl.oauthbearer.scope=k\nsasl.oauthbearer.extensions=b=2, a=1": oauth,
		oauthJAAS + ";\nsasl.oauthbearer.token.endpoint.url=file://" + dir + "/token.txt": {
			Mechanism: "OAUTHBEARER", OAuth: snapshot.OAuthClient{TokenFile: dir + "/token.txt"},
		},

		oauthJAAS + ";\nsasl.login.callback.handler.class=a.IAMOAuthBearerLoginCallbackHandler": {Mechanism: "AWS_MSK_IAM"},
		overSASL + "sasl.mechanism=AWS_MSK_IAM\nsasl.client.callback.handler.class=a.IAMClientCallbackHandler\n" +
			`sasl.jaas.config=a.IAMLoginModule required awsRoleArn="arn:r" awsRoleSessionName="n" awsStsRegion="eu-west-1" awsDebugCreds=true;`: {
			Mechanism: "AWS_MSK_IAM", AWS: snapshot.AWSClient{RoleARN: "arn:r", SessionName: "n", STSRegion: "eu-west-1"},
		},
	} {
		write(t, dir, "p.properties", text)
		equal(t, text, parse(t, fromProperties, dir).Clusters[0].Upstream, snapshot.Upstream{SASL: &want})
	}
}

func TestAClientsPropertiesGiveTheBrokersAndTLS(t *testing.T) {
	dir := secretsFolder(t, "testdata")
	inline := strings.TrimSpace(read(t, dir+"/ca.pem"))
	for text, want := range map[string]snapshot.ClientTLS{
		"ssl.ca.location=probe\nssl.enabled.protocols=TLSv1.3\nssl.endpoint.identification.algorithm=HTTPS": {OnlyTLS13: true},
		"ssl.ca.location=ca.pem\nssl.certificate.location=server.pem\nssl.key.location=server.key": {
			CA: dir + "/ca.pem", Cert: dir + "/server.pem", Key: dir + "/server.key",
		},
		"ssl.truststore.location=trust.p12\nssl.truststore.password=from a file\nssl.keystore.type=PKCS12\n" +
			"ssl.keystore.location=server.p12\nssl.keystore.password=from a file\nssl.key.password=from a file": {
			CA: dir + "/trust.p12", CAPassword: "from a file", Cert: dir + "/server.p12", Key: dir + "/server.p12", KeyPassword: "from a file",
		},
		"ssl.truststore.certificates=" + strings.ReplaceAll(inline, "\n", " \\\n  "): {
			CA: dir + "/p.properties", CAText: snapshot.Secret(strings.ReplaceAll(inline, "\n", " ")),
		},
	} {
		write(t, dir, "p.properties", "bootstrap.servers : SSL://a:1, b:2\nsecurity.protocol=ssl\n"+text)
		equal(t, text, *parse(t, fromProperties, dir).Clusters[0], snapshot.Cluster{
			Name: "main", Bootstrap: []string{"a:1", "b:2"}, Upstream: snapshot.Upstream{TLS: &want},
		})
	}
}

func TestAPropertyThatCannotBeHonouredIsNamedAndNoSecretIs(t *testing.T) {
	dir := secretsFolder(t, "testdata")
	for text, want := range map[string]string{
		"acks=all": "bootstrap.servers: is required",
		"bootstrap.servers=k:1\nsasl.mechanism=PLAIN": "security.protocol: is required",
		overSASL:                        "sasl.mechanism: is GSSAPI",
		overTLS + "ssl.cipher.suites=A": "p.properties:3:1: ssl.cipher.suites: the gateway cannot honour",
		overTLS + "ssl.enabled.protocols=TLSv1.1":             "ssl.enabled.protocols: ",
		overTLS + "ssl.endpoint.identification.algorithm=":    "ssl.endpoint.identification.algorithm: the gateway always",
		overTLS + "enable.ssl.certificate.verification=false": "enable.ssl.certificate.verification: the gateway always",
		overTLS + "ssl.keystore.location=server.p12":          "give that as ssl.keystore.password",
		overTLS + "ssl.keystore.location=lost.p12":            "ssl.keystore.location: cannot read",
		overTLS + "=hunter2":                                  "not a properties file near line",

		plainJAAS + `username="u" password="hunter2`:                                                  "sasl.jaas.config: must be one login module",
		plainJAAS + `username="u" password="hunter2" tokenauth=true;`:                                 "cannot honour the option tokenauth",
		plainJAAS + `username="u";`:                                                                   "needs a username and a password",
		plainJAAS + "username=u password=\"${file:/hunter2:p}\";\nconfig.providers=file":              "sasl.jaas.config: refers to a config provider",
		plainJAAS + "username=u password=hunter2;\nsasl.login.callback.handler.class=a.Vault":         "sasl.login.callback.handler.class: the gateway runs no Java",
		oauthJAAS + "clientId=i clientSecret=hunter2;\nsasl.oauthbearer.token.endpoint.url=http://id": "must be an https URL",
	} {
		write(t, dir, "p.properties", text)
		_, err := config.Parse([]byte(fromProperties), dir)
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "hunter2") || strings.Contains(got, "\n") {
			t.Errorf("%s\ngot  %s\nwant %s", text, got, want)
		}
	}
}
