package config

import (
	"cmp"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/yamlfile"
)

// readLogin reads the SASL keys of a client's properties, and its JAAS line.
func (p *clientProperties) readLogin() *snapshot.Login {
	noNewMistakes := p.file.Mark()
	mechanism := p.get("sasl.mechanism", "sasl.mechanisms")
	if !mechanism.Present() || strings.EqualFold(mechanism.Text(), "GSSAPI") {
		mechanism.Errorf("is GSSAPI, by default if not in the file, and the gateway has no Kerberos login of its own")
		return &snapshot.Login{}
	}
	login := &snapshot.Login{Mechanism: readMechanism(mechanism)}
	line := parseJAAS(p.get("sasl.jaas.config"))
	if !noNewMistakes() {
		return login
	}
	handler := p.requireClass("sasl.login.callback.handler.class",
		"OAuthBearerLoginCallbackHandler", "JaasClientOauthLoginCallbackHandler", "IAMOAuthBearerLoginCallbackHandler")
	p.requireClass("sasl.client.callback.handler.class", "IAMClientCallbackHandler", "IAMOAuthBearerLoginCallbackHandler")
	switch {
	case login.Mechanism == "AWS_MSK_IAM", handler == "IAMOAuthBearerLoginCallbackHandler": // MSK takes both on one port.
		login.Mechanism = "AWS_MSK_IAM"
		login.AWS = snapshot.AWSClient{
			RoleARN: line.take("awsRoleArn"), Profile: line.take("awsProfileName"), SessionName: line.take("awsRoleSessionName"),
			STSRegion: line.take("awsStsRegion"), ExternalID: snapshot.Secret(line.take("awsRoleExternalId")),
		}
		line.take("awsDebugCreds", "awsMaxRetries", "awsMaxBackOffTimeMs")
	case login.Mechanism == "OAUTHBEARER":
		login.OAuth = p.readOAuthClient(line)
	default:
		login.Username = cmp.Or(line.take("username"), p.get("sasl.username").Text())
		login.Password = cmp.Or(snapshot.Secret(line.take("password")), p.secret("sasl.password"))
		if login.Username == "" || login.Password == "" {
			mechanism.Errorf("needs a username and a password: in sasl.jaas.config, or as sasl.username and sasl.password")
		}
	}
	for _, option := range sortedNames(line.options) {
		line.Errorf("the gateway cannot honour the option %s with the mechanism %s", option, login.Mechanism)
	}
	p.refuseUnasked("sasl.", "enable.sasl.oauthbearer.")
	return login
}

// readOAuthClient knows the keys of Apache Kafka's client, Strimzi's and librdkafka.
func (p *clientProperties) readOAuthClient(line jaasLine) snapshot.OAuthClient {
	const prefix = "sasl.oauthbearer."
	p.requireClass(prefix+"jwt.retriever.class", "DefaultJwtRetriever", "ClientCredentialsJwtRetriever", "FileJwtRetriever")
	p.get(prefix + "method").OneOf("oidc")
	address, assertion := p.get(prefix+"token.endpoint.url"), p.get(prefix+"assertion.file")
	client := snapshot.OAuthClient{
		TokenURL:      cmp.Or(address.Text(), line.take("oauth.token.endpoint.uri")),
		ClientID:      cmp.Or(p.get(prefix+"client.credentials.client.id", prefix+"client.id").Text(), line.take("clientId", "oauth.client.id")),
		AssertionFile: checkTokenFile(assertion, assertion.Path()),
		Scope:         cmp.Or(p.get(prefix+"scope").Text(), line.take("scope", "oauth.scope")),
		CA:            readCAFile(p.get("https.ca.location")),
		ClientSecret: cmp.Or(p.secret(prefix+"client.credentials.client.secret", prefix+"client.secret"),
			snapshot.Secret(line.take("clientSecret", "oauth.client.secret"))),
	}
	extensions, listed := url.Values{}, p.get(prefix+"extensions")
	for pair := range strings.FieldsFuncSeq(listed.Text(), func(r rune) bool { return r == ',' }) {
		name, value, _ := strings.Cut(strings.TrimSpace(pair), "=")
		addExtension(extensions, listed, name, value)
	}
	for _, option := range sortedNames(line.options) {
		if name, ok := strings.CutPrefix(option, "extension_"); ok {
			addExtension(extensions, line.Node, name, line.take(option))
		}
	}
	client.Extensions = extensions.Encode()

	if u, err := url.Parse(client.TokenURL); err == nil && u.Scheme == "file" && u.Path != "" {
		return snapshot.OAuthClient{TokenFile: checkTokenFile(address, u.Path), Extensions: client.Extensions}
	}
	checkTokenURL(address, client.TokenURL)
	if client.AssertionFile != "" {
		client.ClientSecret = ""
	}
	if client.TokenURL == "" {
		address.Errorf("is required: the gateway makes no unsigned tokens")
	} else if client.ClientID == "" || client.ClientSecret == "" && client.AssertionFile == "" {
		address.Errorf("needs a client id and secret: clientId and clientSecret in sasl.jaas.config, or %sclient.id and %[1]sclient.secret", prefix)
	}
	return client
}

// requireClass returns the simple name of the Java class under key. It is a mistake unless it is one of known, whose
// work the gateway does itself.
func (p *clientProperties) requireClass(key string, known ...string) string {
	n := p.get(key)
	class := simpleName(n.Text())
	if n.Present() && !slices.Contains(known, class) {
		n.Errorf("the gateway runs no Java, and can only do the work of %s", strings.Join(known, ", "))
	}
	return class
}

func simpleName(class string) string { return class[strings.LastIndex(class, ".")+1:] }

// jaasLine is a value of sasl.jaas.config, with the options that have not been taken yet.
type jaasLine struct {
	yamlfile.Node
	options map[string]string
}

// parseJAAS reads one login module with its options. No message quotes the line, which holds a password.
func parseJAAS(n yamlfile.Node) jaasLine {
	line := jaasLine{n, map[string]string{}}
	if !n.Present() {
		return line
	}
	const option = `\s*([\w.$-]+)\s*=\s*("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|[\w.$-]+)`
	parts := regexp.MustCompile(`^([\w.$]+)\s+(?i:required|requisite|sufficient|optional)\b((?:` + option + `)*)\s*;?$`).FindStringSubmatch(n.Text())
	if parts == nil {
		n.Errorf(`must be one login module, as in: MODULE required username="NAME" password="SECRET"; ` +
			`with straight quotes, and nothing after the \ that continues a line`)
		return line
	}
	known := []string{"PlainLoginModule", "ScramLoginModule", "OAuthBearerLoginModule", "IAMLoginModule"}
	if !slices.Contains(known, simpleName(parts[1])) {
		n.Errorf("the gateway runs no Java, and can only do the work of %s", strings.Join(known, ", "))
	}
	for _, found := range regexp.MustCompile(option).FindAllStringSubmatch(parts[2], -1) {
		line.options[found[1]] = unquoteJAAS(found[2])
	}
	line.take("serviceName") // for Kerberos, but often left in
	return line
}

// unquoteJAAS removes a value's quotes and escapes, as java.io.StreamTokenizer does.
func unquoteJAAS(value string) string {
	if value[0] != '"' && value[0] != '\'' {
		return value
	}
	return regexp.MustCompile(`\\([0-3][0-7]{2}|[0-7]{1,2}|.)`).ReplaceAllStringFunc(value[1:len(value)-1], func(escape string) string {
		if code, err := strconv.ParseUint(escape[1:], 8, 8); err == nil {
			return string(rune(code))
		}
		if i := strings.Index("abfnrtv", escape[1:]); i >= 0 {
			return "\a\b\f\n\r\t\v"[i : i+1]
		}
		return escape[1:]
	})
}

// take removes the options with these names, and returns the first value among them.
func (l jaasLine) take(names ...string) (value string) {
	for _, name := range names {
		value = cmp.Or(value, l.options[name])
		delete(l.options, name)
	}
	return value
}
