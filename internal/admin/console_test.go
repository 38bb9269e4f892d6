package admin

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/config"
	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/testkit/faults"
)

const twoTenants = `
clusters:
  main: { bootstrap: %q, patterns: { topic: "{tenant}-{topic}" } }
namespaces:
  acme:
    tenant: acme
    policies: [style]
    exempt: [scratch]
    aliases: { topics: { shop.prices: { name: globex-shop.prices, read_only: true } } }
    quotas: %s
  globex: { tenant: globex }
listeners: [{ address: "127.0.0.1:9192", namespace: acme }]
plans: { gold: { config: { retention.ms: "1000" } } }
policies:
  style:
    naming: { pattern: '\w+\.\w+' }
    plans: { assign: { "*.audit": gold } }
`

// serveTenants also returns the number of times that the brokers were asked for all topics.
func serveTenants(t *testing.T, quotas string, hidden ...string) (*served, *atomic.Int32) {
	t.Helper()
	brokers := kfake.MustCluster(kfake.NumBrokers(1),
		kfake.SeedTopics(2, "acme-shop.orders", "acme-shop.audit", "acme-bad", "acme-scratch", "globex-shop.prices"))
	t.Cleanup(brokers.Close)
	for _, prefix := range hidden {
		faults.HideTopics(brokers, prefix)
	}
	var listings atomic.Int32
	brokers.ControlKey(int16(kmsg.Metadata), func(r kmsg.Request) (kmsg.Response, error, bool) {
		if r.(*kmsg.MetadataRequest).Topics == nil {
			listings.Add(1)
		}
		return nil, nil, false
	})
	cfg, err := config.Parse(fmt.Appendf(nil, twoTenants, brokers.ListenAddrs()[0], quotas), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	loaded := snapshot.Open((*snapshot.Sealed)(cfg))
	client, err := cluster.NewClient(loaded.Clusters[0])
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	s := serve(t, loaded)
	s.client.Store(client)
	return s, &listings
}

// await gets path until it holds text, since on a busy machine a look-up can outlast the first request.
func (s *served) await(path, text string) (body string) {
	for end := time.Now().Add(time.Minute); time.Now().Before(end) && !strings.Contains(body, text); time.Sleep(10 * time.Millisecond) {
		body = s.get(path, anyStatus)
	}
	return body
}

func TestTopicsComeWithBothNamesPlanComplianceAndWrites(t *testing.T) {
	s, _ := serveTenants(t, "{}")
	s.Traffic("acme").Topic("shop.orders", 2).Wrote(1, 5, 500)
	body := s.await("/api/v1/namespaces/acme/topics", `"partitions":2`)
	for _, want := range []string{
		`"logical":"bad","physical":"acme-bad","violations":\[{"policy":"style","rule":"naming.pattern"[^]]*],"tolerated":\[],"partitions":2,"compliance":"violating"`,
		`"logical":"scratch"[^}]*"compliance":"exempt"`,
		`"logical":"shop.audit","physical":"acme-shop.audit","violations":\[{[^]]*retention.ms[^]]*],"tolerated":\[],"plan":"gold"`,
		`"logical":"shop.orders"[^}]*"compliance":"compliant","writes":{"records":\[0,5],"bytes":\[0,500],"skew":2}`,
		`"logical":"shop.prices","physical":"globex-shop.prices"`,
	} {
		if !regexp.MustCompile(want).MatchString(body) {
			t.Errorf("%s\nis missing from %s", want, body)
		}
	}
}

func TestQuotaUseShowsWithoutALookUpForEachScrape(t *testing.T) {
	s, listings := serveTenants(t, "{ topics: 10, partitions: 20, connections: 5, fetch_rate: 1MB/s }")
	started := time.Now()
	contains(t, s.await("/metrics", `quota_used{namespace="acme",quota="topics"}`),
		`quota_used{namespace="acme",quota="topics"} 4`, `quota_limit{namespace="acme",quota="topics"} 10`,
		`quota_used{namespace="acme",quota="partitions"} 8`, `quota_used{namespace="acme",quota="connections"} 3`,
		`quota_limit{namespace="acme",quota="fetch_rate"} 1e+06`)
	for range 20 {
		s.get("/metrics", http.StatusOK)
	}
	contains(t, s.get("/api/v1/namespaces", http.StatusOK), `{"name":"partitions","limit":20,"used":8}`, `"quotas":[]`, `"topic_mapping":"acme-{topic}"`)
	if got, most := listings.Load(), 1+int32(time.Since(started)/(10*time.Second)); got < 1 || got > most {
		t.Errorf("%d look-ups, want 1 to %d", got, most)
	}
}

func TestWithoutQuotasOnTopicsAScrapeAsksNoBroker(t *testing.T) {
	s, listings := serveTenants(t, "{ connections: 5 }")
	if s.get("/metrics", http.StatusOK); listings.Load() != 0 {
		t.Error("the brokers were asked")
	}
}

func TestAFailedLookUpIsNotShownAsNoTopics(t *testing.T) {
	s, _ := serveTenants(t, "{ topics: 10 }")
	s.client.Store(nil)
	contains(t, s.get("/api/v1/namespaces/acme/topics", http.StatusServiceUnavailable), "cannot list the topics")
	contains(t, s.get("/api/v1/namespaces", http.StatusOK), `"used":null`)
	if strings.Contains(s.get("/metrics", http.StatusOK), "quota_used") {
		t.Error("a use that is not known has a series")
	}
}

func TestTopicsThatTheLoginMayNotDescribeAreUnknownOnlyForTheirNamespace(t *testing.T) {
	s, _ := serveTenants(t, "{ topics: 10 }", "globex-topicwarden")
	contains(t, s.await("/metrics", "quota_used"), `quota_used{namespace="acme",quota="topics"} 4`)
	contains(t, s.await("/api/v1/namespaces/globex/topics", "needs Describe"), "needs Describe")

	s, _ = serveTenants(t, "{ topics: 10 }", "acme-topicwarden")
	contains(t, s.await("/api/v1/namespaces/globex/topics", `"partitions":2`), `"partitions":2`)
	contains(t, s.get("/api/v1/namespaces", http.StatusOK), `"used":null`)
}

func TestANameCanBeTriedAndBadQuestionsAreExplained(t *testing.T) {
	s, _ := serveTenants(t, "{}")
	const explain = "/api/v1/namespaces/acme/explain"
	contains(t, s.get(explain+"?topic=a.audit&partitions=3", http.StatusOK), `"physical":"acme-a.audit"`, `"name":"gold"`, `"value":"3"`)
	contains(t, s.get(explain+"?topic=bad&partitions=", http.StatusOK), `"action":"create","allowed":false`)
	contains(t, s.get(explain, http.StatusBadRequest), "?topic=")
	contains(t, s.get(explain+"?topic=a.b&partitions=4294967297", http.StatusBadRequest), "partitions must be")
	contains(t, s.get("/api/v1/namespaces/nobody/topics", http.StatusNotFound), "no namespace")
}

func TestRecentViolationsAreCountedAtOnceAndKeptByNamespace(t *testing.T) {
	s, _ := serveTenants(t, "{}")
	s.Decided(refusal("bad"))
	s.Decided(refusal("bad"))
	contains(t, s.get("/api/v1/namespaces/acme/violations", http.StatusOK), `"count":2`, `"logical_name":"bad"`)
	contains(t, s.get("/api/v1/namespaces/globex/violations", http.StatusOK), `{"violations":[]}`)
}

func TestEveryMetricIsLintCleanAndInTheManual(t *testing.T) {
	s, _ := serveTenants(t, "{ connections: 5 }")
	s.Accepted("a")
	s.Closed(event.Close{Reason: event.Idle})
	for _, kind := range []event.DecisionKind{event.Violation, event.Override, event.TopicChange, event.ACLChange, event.SchemaChange, event.FailedLogin} {
		s.Decided(event.Decision{Kind: kind})
	}
	s.Traffic("acme").Request(event.Request{})
	s.Traffic("acme").Topic("t", 1).Wrote(0, 1, 1)
	scrape := s.get("/metrics", http.StatusOK)
	if problems, err := promlint.New(strings.NewReader(scrape)).Lint(); err != nil || len(problems) > 0 {
		t.Errorf("promlint: %v %v", problems, err)
	}

	manual, err := os.ReadFile("../../docs/reference/metrics.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, exported := range regexp.MustCompile(`# TYPE (topicwarden_\w+) (\w+)`).FindAllStringSubmatch(scrape, -1) {
		if row := "| `" + exported[1] + "` | " + exported[2]; !strings.Contains(string(manual), row) {
			t.Errorf("docs/reference/metrics.md has no row %s", row)
		}
	}
	for _, promised := range regexp.MustCompile("(?m)^\\| `(topicwarden_\\w+)`").FindAllStringSubmatch(string(manual), -1) {
		if !strings.Contains(scrape, "# TYPE "+promised[1]+" ") {
			t.Errorf("%s is promised but not exported", promised[1])
		}
	}
}
