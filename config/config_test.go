package config_test

import (
	"fmt"
	"net/netip"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/topicwarden/topicwarden/config"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/testkit/certs"
	"github.com/topicwarden/topicwarden/policy"
)

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s: got %+v, want %+v", what, got, want)
	}
}

func loadEveryKey(t *testing.T) (s *snapshot.Snapshot, dir string) {
	t.Helper()
	dir = secretsFolder(t, "testdata")
	t.Setenv("EAST_PASSWORD", "a: [b #c")
	t.Setenv("ADMIN_TOKEN", "")
	cfg, err := config.Load(filepath.Join(dir, "every_key.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	return open(cfg), dir
}

func TestASmallestConfigGetsTheDocumentedDefaults(t *testing.T) {
	s := parse(t, minimal+"policies: {p: {delete: deny}}", ".")
	ns := s.Namespace("default")
	equal(t, "listener", *s.Listeners[0], snapshot.Listener{
		Address: "127.0.0.1:9192", Cluster: s.Clusters[0], Namespace: ns,
		BrokerPorts: []snapshot.PortRange{{FirstID: 0, LastID: 98, FirstPort: 9193}},
	})
	equal(t, "maps nothing", ns.Topics.Whole() && ns.Groups.Whole() && ns.TransactionalIDs.Whole(), true)
	equal(t, "has every policy", ns.Judge.Delete("a").Refusal() != nil, true)
	equal(t, "limits", s.Limits, snapshot.Limits{
		MaxRequest: 100 << 20, MaxReply: 100 << 20, BufferMemory: 256 << 20, Connections: 20000,
		IdleTimeout: 10 * time.Minute, DrainTimeout: 25 * time.Second,
	})
	equal(t, "log", s.Log, snapshot.Log{Level: "info", Format: "auto"})
	equal(t, "admin", s.Admin, snapshot.Admin{})
	equal(t, "warnings", s.Warnings, nil)
}

func TestTheDefaultBufferMemoryGrowsToFitMaxRequest(t *testing.T) {
	equal(t, "memory", parse(t, minimal+"limits: {max_request: 200MiB}", ".").Limits.BufferMemory, 400<<20)
}

func TestClustersAndNamespacesReachTheSnapshot(t *testing.T) {
	s, dir := loadEveryKey(t)
	tls := &snapshot.ClientTLS{CA: dir + "/ca.pem", Cert: dir + "/server.pem", Key: dir + "/server.key"}
	equal(t, "east", *s.Clusters[0], snapshot.Cluster{
		Name: "east", Store: "_gateway", Bootstrap: []string{"east-1:9092", "east-2:9092"},
		Registry: &snapshot.Registry{URL: "https://registry.example.org", Username: "gateway", Password: "from a file"},
		Upstream: snapshot.Upstream{TLS: tls, SASL: &snapshot.Login{Mechanism: "SCRAM-SHA-512", Username: "warden", Password: "a: [b #c"}},
	})
	equal(t, "stores and IAM, in place of the properties' own", *s.Clusters[2], snapshot.Cluster{
		Name: "yonder", Bootstrap: []string{"yonder-1:9093"},
		Upstream: snapshot.Upstream{
			TLS:  &snapshot.ClientTLS{CA: dir + "/trust.p12", CAPassword: "from a file", Cert: dir + "/server.p12", Key: dir + "/server.p12", KeyPassword: "from a file"},
			SASL: &snapshot.Login{Mechanism: "AWS_MSK_IAM", AWS: snapshot.AWSClient{Region: "eu-north-1", RoleARN: "arn:aws:iam::123456789012:role/warden"}},
		},
	})
	equal(t, "OAuth", s.Clusters[3].Upstream.SASL.OAuth, snapshot.OAuthClient{
		TokenURL: "https://id.example.org/token", CA: dir + "/ca.pem", ClientID: "warden", ClientSecret: "from a file", Scope: "kafka",
		Extensions: "identityPoolId=pool-1&logicalCluster=lkc-1",
	})
	var mapped []string
	for _, ns := range s.Namespaces {
		mapped = append(mapped, fmt.Sprint(ns.Name, " ", ns.Cluster.Name, " ", ns.Topics, " ", ns.Principals))
	}
	equal(t, "namespaces", mapped, []string{
		"forge-live east forge.eu.live.{topic} [forge-live-*]",
		"forge-qa east forge.eu.qa.{topic} [forge-qa-*]",
		"kiln-live east kiln.eu.live.{topic} [kiln-live-*]",
		"kiln-qa east kiln.eu.qa.{topic} [kiln-qa-*]",
		"mill east mill.eu.live.{topic} [CN=mill]",
		"quarry west quarry_{topic} []",
		"remainder east {topic} []",
	})

	mill, quarry := s.Namespace("mill"), s.Namespace("quarry")
	physical := func(name string, _ error) string { return name }
	equal(t, "own login, inherited TLS", mill.Upstream,
		snapshot.Upstream{TLS: tls, SASL: &snapshot.Login{Mechanism: "PLAIN", Username: "mill", Password: "from a file"}})
	equal(t, "system roots", quarry.Upstream.TLS, &snapshot.ClientTLS{})
	equal(t, "quotas", []int{mill.Connections, int(mill.ProduceRate), int(mill.FetchRate)}, []int{40, 2_000_000, 1 << 20})
	equal(t, "group", physical(mill.Groups.Physical("g")), "g-mill-eu-live")
	equal(t, "transactional id", physical(mill.TransactionalIDs.Physical("x")), "tx.mill.live.x")
	equal(t, "aliases", []string{
		physical(mill.Topics.Physical("grain.old")), physical(mill.Groups.Physical("readers")), physical(mill.TransactionalIDs.Physical("loader")),
	}, []string{"OLD_GRAIN", "old-readers", "old-loader"})
	equal(t, "read only", mill.Topics.ReadOnly("grain.old"), true)
	equal(t, "require, with the topic's prefix for groups", physical(quarry.Groups.Physical("quarry_g")), "quarry_g")
	equal(t, "require confines", physical(quarry.Groups.Physical("g")), "")
	_, sees := s.Namespace("remainder").Topics.Logical("kiln.eu.qa.a")
	equal(t, "the rest sees an owned topic", sees, false)
}

func TestListenersAndOperationsReachTheSnapshot(t *testing.T) {
	s, dir := loadEveryKey(t)
	ports, sni, terminating := s.Listeners[1], s.Listeners[2], s.Listeners[3].SASL
	equal(t, "ports", *ports, snapshot.Listener{
		Address: "127.0.0.1:7100", Cluster: s.Clusters[1], Namespace: s.Namespace("quarry"), AdvertisedHost: "quarry.example.org",
		BrokerPorts: []snapshot.PortRange{
			{FirstID: 7, LastID: 7, FirstPort: 7120}, {FirstID: 501, LastID: 503, FirstPort: 7110}, {LastID: 3, FirstPort: 7130, Auto: true},
		},
		ListenerSecurity: snapshot.ListenerSecurity{AdvertisedPort: 8100},
	})
	equal(t, "SNI", *sni, snapshot.Listener{
		Address: "0.0.0.0:7443", Cluster: s.Clusters[0], AdvertisedHost: "east.example.org",
		ListenerSecurity: snapshot.ListenerSecurity{
			TLS:            &snapshot.ServerTLS{Cert: dir + "/server.pem", Key: dir + "/server.key", ClientCA: dir + "/ca.pem"},
			SASL:           &snapshot.SASL{PrincipalClaim: "sub"},
			BrokerHosts:    "b{id}.east.example.org",
			TrustedProxies: []netip.Prefix{netip.MustParsePrefix("198.51.100.0/24"), netip.MustParsePrefix("203.0.113.4/32")},
		},
	})
	equal(t, "users", terminating.Users.Has("ada"), true)
	equal(t, "terminate", *terminating, snapshot.SASL{
		Terminate: true, PrincipalClaim: "azp", MembershipsClaim: "groups", Users: terminating.Users, SessionLifetime: 90 * time.Minute,
		OAuth: &snapshot.OAuth{JWKSFile: dir + "/jwks.json", Issuer: "https://id.example.org", Audience: "kafka", AudienceClaim: "client_id"},
	})
	equal(t, "metadata_rejection", s.MetadataPolicyViolation, true)
	equal(t, "admin", s.Admin, snapshot.Admin{Address: "127.0.0.1:6999", Token: "open sesame", Activity: true, Pprof: true, CompactMetrics: true})
	equal(t, "audit", s.Audit, snapshot.Audit{File: dir + "/audit.jsonl", Webhooks: []snapshot.Webhook{
		{URL: "https://chat.example.org/hook", Slack: true, Namespaces: []string{"kiln-qa"}},
	}})
	equal(t, "limits", s.Limits, snapshot.Limits{
		MaxRequest: 2 << 20, MaxReply: 3_000_000, BufferMemory: 16 << 20, Connections: 50,
		IdleTimeout: 24 * time.Hour, DrainTimeout: 1500 * time.Millisecond,
	})
	equal(t, "log", s.Log, snapshot.Log{Level: "warn", Format: "json"})
}

func TestEveryRuleReachesTheJudge(t *testing.T) {
	s, _ := loadEveryKey(t)
	judge := s.Namespace("mill").Judge
	broken := func(v policy.Verdict) string {
		var rules []string
		for _, violation := range v {
			rules = append(rules, violation.Rule)
		}
		return strings.Join(rules, " ")
	}
	create := func(name string, partitions int32, replicas int16, configs map[string]string) policy.Outcome {
		return judge.Create(policy.Creation{Topic: policy.Topic{Name: name, Partitions: partitions, ReplicationFactor: replicas, Configs: configs}})
	}
	for _, c := range []struct{ what, got, want string }{
		{"a good topic", broken(create("grain.oats", 2, 3, nil).Verdict), ""},
		{"name", broken(judge.Name("X")), "naming.pattern naming.template naming.style naming.min_length"},
		{"segment", broken(judge.Name("sand.oats")), "naming.template"},
		{"length and separators", broken(judge.Name("grain.another_long_name")), "naming.max_length naming.mixed_separators"},
		{"except", broken(judge.Name("free-X")), ""},
		{"exempt", broken(judge.Name("tmp-X")), ""},
		{"frameworks", broken(judge.Name("App-changelog")), ""},
		{"existing_topics", broken(judge.Write("sand.oats")), "naming.template"},
		{"baseline", broken(judge.Write("grain.much_too_long_a_name")), ""},
		{"groups", broken(judge.Group("qa-x")) + broken(judge.Group("live-x")), "groups.prefix"},
		{"clients.id", broken(judge.ClientID("qa-x")) + broken(judge.ClientID("live-x")), "clients.id.prefix"},
		{"clients.min_versions", broken(judge.Software("apache-kafka-java", "3.9.1")) + broken(judge.Software("apache-kafka-java", "3.10.0")), "clients.min_versions"},
		{"consume", broken(judge.ReadUncommitted("grain.oats")) + broken(judge.ReadUncommitted("free-x")), "consume.isolation"},
		{"transactional_ids", broken(judge.TransactionalID("x")), "transactional_ids.suffix"},
		{"auto_create", broken(judge.AutoCreate("grain.oats")), "auto_create"},
		{"delete", broken(judge.Delete("grain.oats")), "delete"},
		{"counts", broken(create("grain.oats", 9, 2, nil).Verdict), "partitions replication_factor"},
		{"configs", broken(create("grain.wide", 8, 1, map[string]string{"retention.ms": "172800001"}).Verdict), "configs.retention.ms"},
		{"on_conflict", broken(create("grain.oats", 1, 1, map[string]string{"retention.ms": "5"}).Verdict), "plan.retention.ms"},
		{"rules", broken(create("grain.oats", 7, 1, nil).Verdict), "rules.odd"},
		{"plans", create("grain.oats", 1, 1, nil).Plan + create("grain.wide", 8, 1, nil).Plan + create("flour.rye", 8, 1, nil).Plan, "briefwidewide"},
		{"quotas", broken(judge.Quota("grain.oats", policy.Usage{Topics: 30, Partitions: 300}, policy.Usage{Topics: 1, Partitions: 1})), "quotas.topics quotas.partitions"},
	} {
		equal(t, c.what, c.got, c.want)
	}
	equal(t, "produce", judge.Produce("grain.sacks").NeedsPartitionCount(), true)
	equal(t, "topics", judge.Produce("grain.oats"), nil)
	equal(t, "no policies", s.Namespace("kiln-qa").Judge.Name("X"), nil)
}

func TestTheFirstAssignmentThatMatchesCounts(t *testing.T) {
	for _, assign := range []string{"{'z*': a, '*': b}", "[{'z*': a}, {'*': b}]"} {
		judge := parse(t, minimal+"plans: {a: , b: }\npolicies: {p: {plans: {assign: "+assign+"}}}", ".").Namespaces[0].Judge
		equal(t, assign, judge.Plan("zoo").Name+judge.Plan("ark").Name, "ab")
	}
}

func TestFilesAndHashFollowEveryFileThatWasRead(t *testing.T) {
	s, dir := loadEveryKey(t)
	var names []string
	for _, path := range s.Files {
		names = append(names, strings.TrimPrefix(path, dir+"/"))
	}
	equal(t, "files", names, strings.Fields(`baseline.yaml ca.pem client.properties every_key.yaml jwks.json password.txt
		server.key server.p12 server.pem teams teams/kiln.yaml topology.yaml trust.p12 users.yaml`))
	hash := func() string {
		cfg, err := config.Load(filepath.Join(dir, "every_key.yaml"))
		if err != nil {
			t.Fatal(err)
		}
		return open(cfg).Hash
	}
	equal(t, "the same files", hash(), s.Hash)
	write(t, dir, "password.txt", "another")
	if hash() == s.Hash {
		t.Error("a new password left the hash as it was")
	}
}

func TestAPrincipalClaimNeedsTokens(t *testing.T) {
	text := oneCluster + "listeners: [{address: 9192, sasl: {mode: terminate, users: users.yaml, principal_claim: azp}}]"
	if _, err := config.Parse([]byte(text), secretsFolder(t, "testdata")); err == nil || !strings.Contains(err.Error(), "principal_claim: needs oauth") {
		t.Errorf("got %v", err)
	}
}

func TestWarnings(t *testing.T) {
	dir := secretsFolder(t, "testdata")
	expired := certs.NewAuthority(t).IssueBetween(t, time.Now().Add(-time.Hour), time.Now().Add(-time.Minute), "gateway")
	const prefixed = "clusters: {main: {bootstrap: 'kafka:9092', patterns: {topic: '{tenant}.{topic}'}}}\n" + oneListener
	const relayed = "clusters: {main: {bootstrap: 'kafka:9092', patterns: {topic: '{tenant}.{topic}'}, " +
		"sasl: {mechanism: PLAIN, username: gateway, password: pw}}}\nlisteners: [{address: 9192, sasl: {mode: relay}}]\n"
	for _, c := range []struct{ text, want string }{
		{oneCluster + "listeners: [{address: '0.0.0.0:9192'}]", "open to the network with no authentication"},
		{oneCluster + "listeners: [{address: '[::]:9192', sasl: {mode: terminate, users: users.yaml}}]", "without TLS"},
		{oneCluster + "listeners: [{address: '0.0.0.0:9192', tls: {cert: server.pem, key: server.key, client_ca: ca.pem}}]", ""},
		{oneCluster + "listeners: [{address: 'localhost:9192'}, {address: '[::1]:9192'}]", ""},
		{minimal + "namespaces: {a: }\npolicies: {idle: }", "policy idle applies nowhere"},
		{oneCluster + "listeners: [{address: 9192, proxy_protocol: {trusted: ['::/0']}}]", "from every address"},
		{oneCluster + "listeners: [{address: 9192, advertised_host: kafka.test, tls: {cert: server.pem, key: server.key}}]", "not among its certificate's"},
		{oneCluster + "listeners: [{address: 9192, advertised_host: localhost, tls: {cert: server.pem, key: server.key}}]", ""},
		{relayed + "namespaces: {a: {tenant: a, principals: [ada]}, b: {tenant: b, principals: [bob]}}", ""},
		{relayed + "namespaces: {a: {tenant: a, principals: [ada]}, b: {tenant: b}}", "nobody can enter namespace b"},
		{relayed + "namespaces: {a: {tenant: a, principals: ['User:ada']}}", `write "ada"`},
		{relayed + "namespaces: {a: {tenant: a, principals: [ada], blocked: {principals: ['User:ada']}}}", `write "ada"`},
		{relayed + "namespaces: {a: {tenant: a, principals: [ada], access: {grants: [{principals: ['User:ada'], role: viewer}]}}}", `write "ada"`},
		{relayed + "namespaces: {a: {tenant: a, principals: [ada], access: {grants: [{memberships: [devs], role: viewer}]}}}", "sets sasl.memberships_claim"},
		{relayed + "namespaces: {a: {tenant: a, upstream: {tls: {ca: ca.pem}}}}", "no client uses the upstream of namespace a"},
		{oneCluster + "listeners: [{address: 9192, tls: {cert: '" + expired.Cert + "', key: '" + expired.Key + "'}}]", "9192 expired at"},
		{minimal + "audit: {file: missing/audit.jsonl}", "there is no folder"},
		{minimal + "audit: {file: ca.pem/audit.jsonl}", "there is no folder"},
		{minimal + "audit: {file: audit.jsonl}", ""},
		{minimal + "plans: {gold: }", "no topic gets a plan"},
		{minimal + "policies: {p: {configs: {retension.ms: {max: 7d}}}}", `did you mean "retention.ms"?`},
		{minimal + "policies: {p: {configs: {log.retention.ms: {max: 7d}}}}", "is no topic config"},
		{minimal + "policies: {p: {configs: {segment.ms: {max: 7d}, vendor.schema.check: {one_of: on}}}}", ""},
		{minimal + "policies: {p: {naming: {template: '{environment}.{name}'}}}", "{environment} in a template takes any text"},
		{minimal + "policies: {p: {naming: {template: '{environment}.{name}', segments: {environment: {one_of: qa}}}}}", ""},
		{minimal + "plans: {a: }\npolicies: {p: {plans: {assign: {'*': a, 'x.*': a}}}}", `never assigns a plan by "x.*"`},
		{minimal + "plans: {a: }\npolicies: {p: {plans: {assign: {'x.?': a, 'x.*': a, '*': a}}}}", ""},
		{minimal + "policies: {p: {baseline: baseline.yaml}}", "tolerates nothing here"},
		{minimal + "plans: {a: {config: {retention.ms: 7days}}}\npolicies: {p: {plans: {default: a}}}", `as plan a has it: retention.ms: "7days"`},
		{minimal + "plans: {a: {config: {num.partitions: 9}}}\npolicies: {p: {plans: {assign: {'*.big': a}}}, q: {partitions: {max: 6}}}", "as plan a has it: policy q"},
		{minimal + "plans: {a: {config: {num.partitions: 9}}}\npolicies: {p: {plans: {assign: {'*.big': a}}}, q: {except: '*.big', partitions: {max: 6}}}", ""},
		{minimal + "namespaces: {a: {principals: [ada]}}", "principals keep nobody out"},
		{prefixed + "namespaces: {a: {tenant: a.b}}", `tenant "a.b" holds the pattern's separator "."`},
		{prefixed + "namespaces: {a: {tenant: a_b}}", `tenant "a_b" holds`},
		{prefixed + "namespaces: {a: {tenant: a-b}}", ""},
	} {
		got := parse(t, c.text, dir).Warnings
		if c.want == "" && len(got) > 0 || c.want != "" && !slices.ContainsFunc(got, func(w string) bool { return strings.Contains(w, c.want) }) {
			t.Errorf("%s\ngot %q, want %q", c.text, got, c.want)
		}
	}
}

func BenchmarkNamespaces(b *testing.B) {
	for _, count := range []int{100, 1000, 10_000} {
		text := "clusters: {main: {bootstrap: 'kafka:9092', patterns: {topic: '{tenant}-{environment}-{topic}'}}}\n" +
			"listeners: [{address: 9192, namespace: t0}]\npolicies: {p: {naming: {pattern: '[a-z]+'}}}\nnamespaces:\n"
		for i := range count {
			text += fmt.Sprintf("  t%d: {tenant: t%[1]d, environment: dev, policies: [p], principals: ['{tenant}-*']}\n", i)
		}
		b.Run(fmt.Sprint(count), func(b *testing.B) {
			for b.Loop() {
				parse(b, text, ".")
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*count), "µs/namespace")
		})
	}
}
