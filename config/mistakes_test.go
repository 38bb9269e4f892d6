package config_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/topicwarden/topicwarden/config"
)

// Each case has ^ before the value at fault, and is one mistake that must get exactly one line.
func TestAMistakeIsReportedOnceAtItsPosition(t *testing.T) {
	dir := secretsFolder(t, "testdata")
	write(t, dir, "empty", "\n")
	const (
		tls    = "tls: {cert: server.pem, key: server.key}"
		mapped = "clusters: {main: {bootstrap: 'k:1', patterns: {topic: '{environment}-{topic}'}}}\n"
		toA    = "listeners: [{address: 9192, namespace: a}]\n"
		two    = mapped + "namespaces: {a: {environment: a}, b: {environment: b}}\n"
		login  = "sasl: {mode: terminate, users: users.yaml}"
	)
	cluster := func(keys string) string { return oneListener + "clusters: {main: {" + keys + "}}" }
	listener := func(keys string) string { return oneCluster + "listeners: [{address: 9192, " + keys + "}]" }
	oauth := func(keys string) string {
		return listener("sasl: {mode: terminate, oauth: " + keys + ", issuer: i, audience: a}}")
	}
	namespace := func(keys string) string { return minimal + "namespaces: {a: {" + keys + "}}" }
	policy := func(keys string) string { return minimal + "plans: {gold: }\npolicies: {p: {" + keys + "}}" }

	grant := func(keys string) string { return namespace("access: {grants: [" + keys + "]}") }
	stored := func(namespaces string) string {
		return toA + "clusters: {main: {bootstrap: 'k:1', store: {}}}\nnamespaces: {" + namespaces + "}"
	}

	for _, c := range [][2]string{
		{"^", "a config is keys and values"},
		{"^" + oneCluster, "listeners: is required"},
		{"^" + oneListener, "clusters: is required"},
		{oneCluster + "listeners: ^[]", "the list is empty"},
		{minimal + "version: ^2", `reads version 1, not "2"`},
		{minimal + "^Log: {}", `unknown key "Log"; did you mean "log"?`},
		{minimal + "log: {level: ^wran}", `did you mean "warn"?`},

		{namespace("access: ^null"), "has no value"},
		{namespace("access: {mode: ^audti}"), `did you mean "audit"?`},
		{grant("^{principals: [x], topics: [t]}"), "either a role or operations"},
		{grant("^{principals: [x], role: owner, operations: [read], topics: [t]}"), "either a role or operations"},
		{grant("{principals: [x], role: ^consumr, topics: [t]}"), `did you mean "consumer"?`},
		{grant("{principals: [x], operations: [^raed], topics: [t]}"), `did you mean "read"?`},
		{grant("{principals: [x], operations: ^[], topics: [t]}"), "the list is empty"},
		{grant("^{role: viewer}"), "is for nobody"},
		{grant("^{principals: [x], role: consumer}"), "allows nothing"},
		{grant("{principals: [x], role: viewer, topics: ^null}"), "has no value"},
		{grant("{principals: [x], role: admin, topics: ^[t]}"), "use the role owner"},
		{grant("{principals: [x], role: producer, topics: [t], groups: ^[g]}"), "a grant of their own"},
		{grant("{principals: [x], role: viewer, ^topic: [t]}"), `did you mean "topics"?`},
		{grant("{principals: [^'{tennant}-x'], role: viewer}"), "{tennant}"},
		{cluster("bootstrap: 'k:1', store: ^null"), "has no value"},
		{cluster("bootstrap: 'k:1', store: {prefix: ^'a b'}"), "at most 200 ASCII letters"},
		{stored("^a: {patterns: {topic: '_topicwarden_{topic}'}}"), "reaches the store's topic _topicwarden.acls"},
		{stored("^a: {patterns: {topic: 'a-{topic}'}, aliases: {topics: {t: {name: _topicwarden.x}}}}"), "leads into the store"},
		{stored("a: {scope: cluster, access: {}}, ^b: {scope: cluster, access: {}}"), "would share their ACLs"},

		{cluster("bootstrap: ^kafka"), "must be host:port"},
		{cluster("bootstrap: ^'SSL://k:1'"), "no scheme"},
		{cluster("bootstrap: ^' , '"), "has no address"},
		{cluster("bootstrap: ^'${NO_SUCH_VARIABLE}'"), "NO_SUCH_VARIABLE is not set"},
		{cluster("bootstrap: 'k:1', patterns: {topic: ^'{tennant}-{topic}'}"), "{tennant}"},
		{cluster("bootstrap: 'k:1', patterns: {topic: ^{topic}}"), "in quotes"},
		{cluster("bootstrap: 'k:1', patterns: {mode: ^require}"), "no pattern here"},
		{cluster("bootstrap: 'k:1', tls: ^{cert: server.pem}"), "tls.key: is required"},
		{oneListener + "clusters: {main: ^{}}", "is required, or else client_properties"},
		{listener("tls: ^{}"), "or else keystore"},
		{listener("tls: {keystore: ^server.p12}"), "give that as keystore_password"},
		{listener("tls: {keystore: ^server.p12, keystore_password: wrong}"), "password of this PKCS#12 store is wrong"},
		{listener("tls: {cert: server.pem, key: server.key, keystore: ^server.p12}"), "keep one"},
		{listener("tls: {cert: server.pem, key: server.key, truststore: ^null}"), "has no value"},
		{listener("tls: {cert: server.pem, key: server.key, truststore_password: ^p}"), "needs truststore"},
		{cluster("bootstrap: 'k:1', sasl: ^{mechanism: oauthbearer}"), "oauth: is required"},
		{cluster("bootstrap: 'k:1', sasl: {mechanism: aws_msk_iam, username: ^u}"), "is not used by the mechanism AWS_MSK_IAM"},
		{cluster("bootstrap: 'k:1', sasl: {mechanism: aws_msk_iam, aws: {role_arn: ^gateway}}"), "must be a role's ARN"},
		{cluster("bootstrap: 'k:1', sasl: {mechanism: aws_msk_iam, aws: {region: ^Ireland}}"), "must be a region"},
		{cluster("bootstrap: 'k:1', sasl: {mechanism: oauthbearer, oauth: {token_file: ^password.txt}}"), "one token and nothing else"},
		{cluster("bootstrap: 'k:1', sasl: {mechanism: oauthbearer, oauth: {token_file: token.txt, scope: ^s}}"), "cannot be used with token_file"},
		{cluster("bootstrap: 'k:1', sasl: {mechanism: oauthbearer, oauth: {token_url: ^'http://h', client_id: i, client_secret: s}}"), "https URL"},
		{cluster("bootstrap: 'k:1', tls: ^null"), "has no value"},
		{cluster("bootstrap: 'k:1', tls: {ca: ^lost.pem}"), "lost.pem: no such file"},
		{cluster("bootstrap: 'k:1', tls: {ca: ^password.txt}"), "certificate"},
		{cluster("bootstrap: 'k:1', tls: {cert: ^ca.pem, key: server.key}"), "does not match"},
		{cluster("bootstrap: 'k:1', sasl: ^{mechanism: plain, username: u}"), "or else password_file"},
		{cluster("bootstrap: 'k:1', sasl: {mechanism: plain, username: u, password: ^''}"), "is empty"},
		{cluster("bootstrap: 'k:1', sasl: {mechanism: plain, username: u, password_file: ^empty}"), "the file is empty"},
		{cluster("bootstrap: 'k:1', sasl: {mechanism: plain, username: u, password: p, password_file: ^password.txt}"), "keep one"},

		{namespace("cluster: ^mian"), `did you mean "main"?`},
		{namespace("policies: [^p]"), "none is defined"},
		{namespace("tenant: ^[a, b]"), "needs {tenant} in it"},
		{namespace("tenant: ^'a*'"), "only ASCII letters"},
		{namespace("principals: [^'{tenant}']"), "does not set"},
		{namespace("principals: ^null"), "has no value"},
		{namespace("frameworks: [^stream]"), `did you mean "streams"?`},
		{namespace("patterns: {topic: 'a.{topic}'}, scope: ^rest"), "maps nothing"},
		{namespace("quotas: {topics: ^0}"), "from 1 to"},
		{namespace("quotas: {fetch_rate: ^10MB/h}"), "bytes a second"},
		{namespace("aliases: {topics: ^{x: {name: n}, y: {name: n}}}"), "alias"},
		{mapped + toA + "namespaces: {^a: }", "environment"},
		{mapped + toA + "namespaces: {a: {environment: dev}, ^b: {environment: dev-eu}}", "dev-eu-{topic}"},
		{mapped + toA + "namespaces: {'{tenant}': {tenant: a, environment: a}, ^'{environment}': {environment: [a, b]}}", "defined twice"},
		{"^clusters: {x: {bootstrap: 'k:1'}, y: {bootstrap: 'k:2'}}\n" + oneListener, "several clusters"},

		{oneCluster + "listeners: [{address: ^0}]", "port 0"},
		{oneCluster + "listeners: [{address: ^'a b:1'}]", "must be host:port"},
		{oneCluster + "listeners: [{address: ^65500}]", "the last port is 65535"},
		{oneCluster + "listeners: [{address: 9192}, {address: ^'0.0.0.0:9291', broker_ports: {0: 1}}]", "ports 9193-9291 of the brokers"},
		{minimal + "admin: {address: ^'localhost:9200'}", "port 9200 of admin"},
		{listener("broker_ports: {0: ^9192}"), "overlap"},
		{listener("broker_ports: {auto: ^9500}"), "range of ports"},
		{listener("broker_ports: {auto: ^65000-66000}"), "range of ports"},
		{listener("broker_ports: {auto: 9500-9531, 7: ^9510}"), "overlap"},
		{listener("broker_ports: {^5-1: 9300}"), "rising range"},
		{listener("broker_ports: {1-5: 9300, ^5: 9400}"), "already has a port"},
		{listener("advertised_host: ^'h:1'"), "no port"},
		{listener("advertised_host: ^0.0.0.0"), "cannot connect"},
		{listener("advertised_port: ^65535"), "outside"},
		{listener("advertised_host: h, broker_hosts: ^'b{id}.h'"), "needs tls"},
		{listener(tls + ", broker_hosts: ^'b{id}.h'"), "needs advertised_host"},
		{listener(tls + ", advertised_host: h, broker_hosts: ^b.h"), "{id} in it once"},
		{listener(tls + ", advertised_host: h, broker_hosts: 'b{id}.h', broker_ports: ^{0: 1}"), "cannot be used with"},
		{listener("tls: {cert: server.pem, key: server.key, client_ca: ^'${NO_SUCH_VARIABLE:-}'}"), "is empty"},
		{listener("sasl: ^{mode: relay}"), "a login of the gateway's own"},
		{listener("sasl: ^{mode: terminate}"), "needs users, oauth or both"},
		{listener("sasl: {mode: ^termnate, users: users.yaml}"), "did you mean"},
		{listener("sasl: {mode: terminate, users: ^password.txt}"), "password.txt"},
		{listener("proxy_protocol: {trusted: [^everyone]}"), "IP address"},
		{oauth("{jwks_url: ^'http://id.example.org'"), "https"},
		{oauth("^{jwks_url: 'https://id.example.org', jwks_file: jwks.json"), "either"},
		{oauth("{jwks_file: jwks.json, ca: ^ca.pem"), "jwks_url"},
		{two + "listeners: [^{address: 9192}]", "namespace: is required"},
		{two + "listeners: [^{address: 9192, " + login + "}]", "nobody could connect"},
		{mapped + "namespaces: {'{environment}': {environment: [a, b], principals: [^app]}}\nlisteners: [{address: 1, " + login + "}]", "both a and b"},

		{policy("plans: {default: ^glod}"), `did you mean "gold"?`},
		{policy("plans: {assign: {'*': ^platinum}}"), "choose from gold"},
		{policy(`topics: [^'shop\..+']`), "this is a glob"},
		{policy("topics: ^'a, b'"), `no topic name holds ","`},
		{policy("except: [^'.*']"), `write "*" for all`},
		{policy("plans: {assign: {^'[ab]*': gold}}"), "this is a glob"},
		{namespace("exempt: [^'{2}-*']"), `no topic name holds "{"`},
		{policy("naming: {pattern: ^'('}"), "missing closing"},
		{policy("naming: {segments: ^{a: }}"), "template, which is not set"},
		{policy("naming: {min_length: ^9, max_length: 3}"), "above max_length"},
		{policy("groups: {^existing_topics: allow}"), "unknown key"},
		{policy("topics: ^[]"), "the list is empty"},
		{policy("partitions: ^3"), "must be limits"},
		{policy("partitions: {^maximum: 3}"), "choose from min, max, one_of"},
		{policy("configs: {retention.ms: ^{max: 7 fortnights}}"), "units"},
		{policy("rules: [{require: ^'topic.size > 1'}]"), "topic has the fields"},
		{policy("produce: {allow_growth: ^true}"), "without a partitioner"},
		{policy("baseline: ^lost.yaml"), "no such file"},
		{minimal + "plans: {wide: }\npolicies: {p: {topology: {files: [topology.yaml], name_format: ^'{{project}}'}}}", "{{topic}} among them"},
		{minimal + "plans: ^lost.yaml\npolicies: {p: {plans: {default: gold}}}", "no such file"},
		{minimal + "plans: {gold: {^confg: {}}}", `did you mean "config"?`},

		{minimal + "limits: {buffer_memory: ^199MiB}", "which makes 200MiB"},
		{minimal + "limits: {max_request: ^2GiB}", "at most"},
		{minimal + "limits: {idle_timeout: ^600}", "with its unit"},
		{minimal + "limits: {drain_timeout: ^-1s}", "at least"},
		{minimal + "audit: {webhooks: [^{url: 'chat.example.org'}]}", "must start with http"},
		{minimal + "audit: {webhooks: [{url: 'https://h', namespaces: [^dfault]}]}", `did you mean "default"?`},
	} {
		before, after, _ := strings.Cut(c[0], "^")
		position := fmt.Sprintf("config:%d:%d: ", strings.Count(before, "\n")+1, len(before)-strings.LastIndex(before, "\n"))
		_, err := config.Parse([]byte(before+after), dir)
		if got := fmt.Sprint(err); !strings.HasPrefix(got, position) || !strings.Contains(got, c[1]) || strings.Contains(got, "\n") {
			t.Errorf("%s\ngot  %s\nwant %s... %s", c[0], got, position, c[1])
		}
	}
}

func TestNoSecretAppearsInAnError(t *testing.T) {
	const secret = "hunter2"
	t.Setenv("SECRET", secret)
	login := func(keys string) string {
		return oneListener + "clusters:\n  main:\n    bootstrap: k:1\n    sasl: {mechanism: plain, username: u, " + keys + "}"
	}
	for _, text := range []string{
		login("password:" + secret),
		login("password: a," + secret),
		login("password: *" + secret),
		login("password: !" + secret + " "),
		login("password: @" + secret),
		login("password: '" + secret),
		login("password: [" + secret + "]"),
		login("password: {" + secret + "}"),
		login("password: 'a${" + secret + "}b'"),
		login("password: '${" + secret + "'"),
		login("pasword: " + secret),
		login("password: " + secret + ", password: " + secret),
		login("password_file: '${SECRET}'"),
		oneListener + "clusters: {main: {bootstrap: 'user:" + secret + "@k:1'}}",
		minimal + "admin: {address: '${SECRET}', token: " + secret + "}",
		minimal + "audit: {webhooks: [{url: 'https://h:x/" + secret + "'}]}",
		minimal + "audit: {webhooks: ['https://h/" + secret + "']}",
	} {
		if _, err := config.Parse([]byte(text), "."); err == nil || strings.Contains(err.Error(), secret) {
			t.Errorf("%s\ngot %v", text, err)
		}
	}
}

func TestListsCannotExpandWithoutBound(t *testing.T) {
	list := "[" + strings.Repeat("a,", 999) + "a]"
	text := minimal + "namespaces: {'{tenant}{instance}{environment}': {tenant: &l " + list + ", instance: *l, environment: *l}}"
	if _, err := config.Parse([]byte(text), "."); !strings.Contains(fmt.Sprint(err), "more than 20000 namespaces") {
		t.Errorf("got %v", err)
	}
}

func FuzzParse(f *testing.F) {
	f.Add(minimal)
	f.Add(read(f, "testdata/every_key.yaml"))
	f.Add(read(f, "../examples/environments/topicwarden.yaml"))
	f.Add("x-a: &a {address: 1}\nlisteners: [{<<: [*a, *a]}]\nclusters: {? [a] : b}")
	dir := secretsFolder(f, "testdata")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "dev/") {
			t.Skip("reading a device may block")
		}
		cfg, err := config.Parse([]byte(text), dir)
		if err != nil {
			return
		}
		s := open(cfg)
		for _, ns := range s.Namespaces {
			if ns.Cluster == nil || ns.Topics == nil || ns.Groups == nil || ns.TransactionalIDs == nil || ns.Judge == nil {
				t.Errorf("namespace %q is incomplete", ns.Name)
			}
		}
		for _, l := range s.Listeners {
			if l.Cluster == nil || len(l.Cluster.Bootstrap) == 0 || l.Namespace == nil && !l.Authenticates() || strings.HasSuffix(l.Address, ":0") {
				t.Errorf("listener %q is incomplete", l.Address)
			}
		}
	})
}
