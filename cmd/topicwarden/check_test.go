package main

import (
	"crypto/tls"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/internal/testkit/certs"
	"github.com/topicwarden/topicwarden/internal/testkit/ports"
)

// connect runs check --connect with more settings for the cluster, and the rest of a config.
func (e *fixture) connect(status int, cluster, rest string) transcript {
	e.t.Helper()
	e.write("config.yaml", fmt.Sprintf("clusters: { main: { bootstrap: %q, %s } }\n%s", e.fake.ListenAddrs()[0], cluster, rest))
	return e.run(status, "check", "--connect")
}

const oneListener = "listeners: [{ address: 9192 }]\n"

func TestCheckConnectNamesTheSettingThatKeepsItFromABroker(t *testing.T) {
	ca := certs.NewAuthority(t)
	pair := ca.Issue(t, "kafka", "127.0.0.1")
	mutual := pair.Server()
	mutual.ClientAuth, mutual.ClientCAs = tls.RequireAndVerifyClientCert, ca.Pool()
	secure := []kfake.Opt{kfake.TLS(pair.Server()), kfake.EnableSASL(), kfake.Superuser("PLAIN", "gateway", "right-secret")}
	trust := "tls: { ca: " + ca.File + " }"
	login := func(password string) string {
		return trust + ", sasl: { mechanism: PLAIN, username: gateway, password: " + password + " }"
	}
	for want, c := range map[string]struct {
		broker  []kfake.Opt
		cluster string
	}{
		"add `tls: {}`":                {secure, ""},
		"as tls.ca":                    {secure, "tls: {}"},
		"add sasl":                     {secure, trust},
		"the credentials under sasl":   {secure, login("wrong-secret")},
		"tls.cert and tls.key":         {[]kfake.Opt{kfake.TLS(mutual)}, trust},
		"by a name in its certificate": {[]kfake.Opt{kfake.TLS(ca.Issue(t, "kafka", "kafka.test").Server())}, trust},
	} {
		tr := newFixture(t, c.broker...).connect(1, c.cluster, oneListener)
		tr.says("FAIL cluster main: bootstrap address", want, "1 check failed")
		if strings.Contains(tr.stdout+tr.stderr, "-secret") {
			t.Errorf("a password is printed:\n%s", tr.stdout)
		}
	}

	e := newFixture(t, secure...)
	e.connect(0, login("right-secret"), oneListener).says("broker 2 at", `over TLS with the PLAIN login "gateway"`, "ok: 1 cluster")
	e.connect(1, login("right-secret"), oneListener+"namespaces: { default: { upstream: { sasl: { mechanism: PLAIN, username: team, password: x } } } }").
		says("FAIL cluster main: namespace default", "under the namespace's upstream")
}

func TestCheckConnectTriesEachBrokerAtTheAddressThatItAdvertises(t *testing.T) {
	e := newFixture(t)
	closed := int32(ports.Range(t, 1))
	e.fake.ControlKey(kmsg.Metadata.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		reply := request.ResponseKind().(*kmsg.MetadataResponse)
		reply.Brokers = []kmsg.MetadataResponseBroker{{NodeID: 7, Host: "127.0.0.1", Port: closed}}
		return reply, nil, true
	})
	e.connect(1, "", oneListener).says(fmt.Sprint("FAIL cluster main: broker 7 at 127.0.0.1:", closed), "advertised.listeners")
}

func TestCheckConnectSuggestsPortsThatThenPass(t *testing.T) {
	e := newFixture(t)
	_, _, err := e.fake.AddNode(1001, 0)
	testkit.Must(t, err)
	const listeners = "listeners: [{ address: 9192, broker_ports: { %s } }, { address: 9200, broker_ports: { 0-2: 9201, 1001: 9204 } }]"
	const suggested = "auto: 9205-9216" // with 8 to 11 ports, 1001 would meet 0, 1 or 2
	e.connect(1, "", fmt.Sprintf(listeners, "0-2: 9193")).says("listener 127.0.0.1:9192 has no port for the brokers [1001]", suggested)
	e.connect(0, "", fmt.Sprintf(listeners, suggested))
}

func TestCheckConnectFindsTwoEntriesThatAreOneCluster(t *testing.T) {
	e := newFixture(t)
	e.write("config.yaml", fmt.Sprintf(`
clusters: { a: { bootstrap: %[1]q }, b: { bootstrap: %[2]q } }
namespaces: { one: { cluster: a }, two: { cluster: b } }
listeners: [{ address: 9192, namespace: one }, { address: 9392, namespace: two }]`, e.fake.ListenAddrs()[0], e.fake.ListenAddrs()[1]))
	e.run(1, "check", "--connect").says("FAIL cluster b: it has the id of cluster a")
	e.run(2, "check", "--connect", "--without-secrets")
}

func TestCheckConnectNamesEachMissingRightAndCreatesNothing(t *testing.T) {
	allow := func(prefix string, operations ...kmsg.ACLOperation) (acls []kfake.ACL) {
		for _, operation := range operations {
			acls = append(acls, kfake.ACL{Resource: kmsg.ACLResourceTypeTopic, Name: prefix, Pattern: kmsg.ACLResourcePatternTypePrefixed, Operation: operation, Allow: true})
		}
		return acls
	}
	all := append(allow("acme-", kmsg.ACLOperationAll), allow("_topicwarden.", kmsg.ACLOperationAll)...)
	all = append(all, kfake.ACL{
		Resource: kmsg.ACLResourceTypeCluster, Name: "kafka-cluster", Pattern: kmsg.ACLResourcePatternTypeLiteral, Operation: kmsg.ACLOperationDescribeConfigs, Allow: true,
	})
	e := newFixture(t, kfake.EnableSASL(), kfake.EnableACLs(), kfake.User("PLAIN", "all", "x", all...), kfake.User("PLAIN", "none", "x"),
		kfake.User("PLAIN", "reader", "x", allow("_topicwarden.", kmsg.ACLOperationRead)...))
	cluster := func(user string) string {
		return `patterns: { topic: "{tenant}-{topic}" }, sasl: { mechanism: PLAIN, password: x, username: ` + user + " }"
	}
	const plain = oneListener + "namespaces: { default: { tenant: acme } }"
	const ruled = oneListener + "namespaces: { default: { tenant: acme, policies: [p] } }\npolicies: { p: { partitions: { max: 3 } } }"

	e.connect(0, cluster("none"), plain).says("warn cluster main: the login lacks Describe on the topics acme-*")
	e.connect(1, cluster("none"), ruled).says("lacks Describe on the topics acme-*", "lacks DescribeConfigs on the topics acme-*",
		"warn cluster main: the login lacks Create on the topics acme-*", "lacks DescribeConfigs on the cluster", "3 checks failed")
	e.connect(1, cluster("reader")+", store: {}", plain).says("has Read on the topics _topicwarden.*", "lacks Write on the topics _topicwarden.*",
		"lacks Create on the topics _topicwarden.*", "lacks DescribeConfigs on the topics _topicwarden.*", "3 checks failed")
	if tr := e.connect(0, cluster("all")+", store: {}", ruled); strings.Contains(tr.stdout, "warn") {
		t.Errorf("with every right:\n%s", tr.stdout)
	}
	for _, name := range []string{"acme-topicwarden-probe", "_topicwarden.acls"} {
		if e.fake.TopicInfo(name) != nil {
			t.Errorf("%s was created", name)
		}
	}
}

func TestCheckConnectTriesTheSchemaRegistry(t *testing.T) {
	e, registry := newFixture(t), srfake.New(srfake.WithAuth("Basic "+base64.StdEncoding.EncodeToString([]byte("gateway:right"))))
	defer registry.Close()
	settings := func(path, password string) string {
		return fmt.Sprintf("schema_registry: { url: %q, username: gateway, password: %s }", registry.URL()+path, password)
	}
	e.connect(0, settings("/", "right"), oneListener).says("ok cluster main: the schema registry at " + registry.URL())
	e.connect(1, settings("", "wrong"), oneListener).says("403 Forbidden", "clusters.main.schema_registry")
	e.connect(1, settings("/api", "right"), oneListener).says("does not list its subjects", "Not Found")
	registry.Close()
	e.connect(1, settings("", "right"), oneListener).says("refused")
}
