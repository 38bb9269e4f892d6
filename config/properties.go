package config

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/yamlfile"
)

// clientProperties is the properties file of a Java or librdkafka client. It remembers which keys were asked for, so
// that a key about the connection is never dropped unnoticed.
type clientProperties struct {
	file  *yamlfile.Mapping
	asked []string
}

// readClientProperties fills in the bootstrap, TLS and login that the cluster does not set itself.
func readClientProperties(n yamlfile.Node, c *snapshot.Cluster) {
	if n.Present() && n.SkipsSecrets() {
		assumeClientProperties(n.Word(), c)
		return
	}
	file, ok := n.Properties("sasl.username", "sasl.mechanisms", "sasl.oauthbearer.method", "metadata.broker.list",
		"ssl.ca.location", "ssl.ca.pem", "ssl.key.location", "ssl.key.pem") // only librdkafka has these
	if !ok {
		return
	}
	p := &clientProperties{file: file.Mapping()}
	bootstrap, protocolNode := p.get("bootstrap.servers", "metadata.broker.list"), p.get("security.protocol")
	switch {
	case c.Bootstrap != nil:
	case bootstrap.Present():
		// Both clients allow a protocol before an address.
		c.Bootstrap = parseBootstrap(bootstrap, regexp.MustCompile(`\w+://`).ReplaceAllString(bootstrap.Word(), ""))
	default:
		bootstrap.Errorf("is required, unless the cluster has bootstrap or --upstream is given")
	}
	protocol := protocolNode.OneOf("PLAINTEXT", "SSL", "SASL_PLAINTEXT", "SASL_SSL")
	if !protocolNode.Present() && (len(p.unasked("sasl.", "ssl.")) > 0 || strings.Contains(bootstrap.Text(), "SSL://")) {
		protocolNode.Errorf("is required: the file has TLS or SASL settings, and without it the connection would be plaintext with no login")
	}
	if strings.HasSuffix(protocol, "SSL") && c.Upstream.TLS == nil {
		c.Upstream.TLS = p.readTLS()
		p.refuseUnasked("ssl.", "enable.ssl.", "security.")
	}
	if strings.HasPrefix(protocol, "SASL") && c.Upstream.SASL == nil {
		c.Upstream.SASL = p.readLogin()
	}
}

// assumeClientProperties stands in for a file that is not read. It may hold a login, so no listener is refused for
// want of one, and its name takes the place of its brokers.
func assumeClientProperties(file string, c *snapshot.Cluster) {
	if c.Bootstrap == nil {
		c.Bootstrap = []string{file}
	}
	if c.Upstream.SASL == nil {
		c.Upstream.SASL = &snapshot.Login{Mechanism: yamlfile.Unread}
	}
}

// get returns the value of the first of these synonyms that has one.
func (p *clientProperties) get(keys ...string) yamlfile.Node {
	p.asked = append(p.asked, keys...)
	n := p.file.Get(keys[max(0, slices.IndexFunc(keys, func(key string) bool { return p.file.Get(key).Present() }))])
	if p.file.Get("config.providers").Present() && regexp.MustCompile(`\$\{\w+:.*\}`).MatchString(n.Text()) {
		n.Errorf("refers to a config provider, which the gateway does not have; write the value itself")
	}
	return n
}

func (p *clientProperties) secret(keys ...string) snapshot.Secret {
	return snapshot.Secret(p.get(keys...).Text())
}

// unasked returns the values that nobody has asked for, of the keys with one of the prefixes. It leaves out keys that
// only tune a client, or that are for servers or for Kerberos.
func (p *clientProperties) unasked(prefixes ...string) (values []yamlfile.Node) {
	harmless := []string{
		"ssl.*manager.algorithm", "ssl.*store.type", "ssl.secure.random.implementation", "ssl.provider", "ssl.client.auth",
		"sasl.kerberos.*", "sasl.login.refresh.*", "sasl.*.ms", "sasl.oauthbearer.*.claim.name", "sasl.oauthbearer.expected.*",
		"sasl.oauthbearer.jwks.*", "sasl.oauthbearer.clock.skew.seconds", "sasl.oauthbearer.header.urlencode",
	}
	for _, entry := range p.file.Entries() {
		concerns := slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(strings.ToLower(entry.Name), prefix) })
		ignored := slices.ContainsFunc(harmless, func(pattern string) bool {
			matches, _ := path.Match(pattern, entry.Name)
			return matches
		})
		if concerns && !ignored && entry.Value.Present() && !slices.Contains(p.asked, entry.Name) {
			values = append(values, entry.Value)
		}
	}
	return values
}

func (p *clientProperties) refuseUnasked(prefixes ...string) {
	for _, n := range p.unasked(prefixes...) {
		n.Errorf("the gateway cannot honour this key here; remove it")
	}
}

func (p *clientProperties) readTLS() *snapshot.ClientTLS {
	tls := &snapshot.ClientTLS{
		CAPassword:  p.secret("ssl.truststore.password"),
		KeyPassword: p.secret("ssl.keystore.password", "ssl.key.password"),
	}
	noNewMistakes := p.file.Mark()
	// source returns the path of a file, or the path of the properties file and the PEM that is written in it.
	source := func(inline, file yamlfile.Node) (yamlfile.Node, string, snapshot.Secret) {
		if inline.Present() {
			return inline, inline.SourcePath(), snapshot.Secret(inline.Text())
		}
		if file.Text() == "probe" { // librdkafka's word for the system's roots
			return file, "", ""
		}
		file.File()
		return file, file.Path(), ""
	}
	var ca, cert, key yamlfile.Node
	ca, tls.CA, tls.CAText = source(p.get("ssl.truststore.certificates", "ssl.ca.pem"), p.get("ssl.truststore.location", "ssl.ca.location"))
	cert, tls.Cert, tls.CertText = source(p.get("ssl.keystore.certificate.chain", "ssl.certificate.pem"), p.get("ssl.certificate.location", "ssl.keystore.location"))
	key, tls.Key, tls.KeyText = source(p.get("ssl.keystore.key", "ssl.key.pem"), p.get("ssl.key.location", "ssl.keystore.location"))
	if cert.Present() || key.Present() {
		cert.Required()
		key.Required()
	}
	if noNewMistakes() {
		checkKeyFiles(tls, ca, cert)
	}

	p.get("ssl.protocol") // Java's highest version; the broker's decides here.
	switch versions := p.get("ssl.enabled.protocols"); {
	case !versions.Present() || strings.Contains(versions.Text(), "TLSv1.2"):
	case strings.Contains(versions.Text(), "TLSv1.3"):
		tls.OnlyTLS13 = true
	default:
		versions.Errorf("the gateway speaks only TLSv1.2 and TLSv1.3")
	}
	if n := p.get("ssl.endpoint.identification.algorithm"); n.Blank() || n.Present() && !strings.EqualFold(n.Text(), "https") {
		n.Errorf("the gateway always checks a broker's host name, against the certificate's alternative names or else its CN; remove this key")
	}
	if n := p.get("enable.ssl.certificate.verification"); n.Present() && !n.Bool() {
		n.Errorf("the gateway always verifies a broker's certificate; remove this key, and name the authority in ssl.ca.location")
	}
	return tls
}

// checkKeyFiles records at ca and cert if the files that they stand for cannot be used.
func checkKeyFiles(tls *snapshot.ClientTLS, ca, cert yamlfile.Node) {
	inJavasWords := strings.NewReplacer("truststore_password", "ssl.truststore.password", "keystore_password", "ssl.keystore.password",
		"key_password", "ssl.key.password", "under keystore", "in ssl.keystore.location")
	if _, err := tls.Authorities().Read(); tls.CA != "" && err != nil {
		ca.Errorf("%s", inJavasWords.Replace(err.Error()))
	}
	if _, err := tls.Pair().Read(); tls.Cert != "" && err != nil {
		cert.Errorf("%s", inJavasWords.Replace(err.Error()))
	}
}
