//go:build ops

package ops

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/topicwarden/topicwarden/internal/testkit/ports"
	"github.com/topicwarden/topicwarden/test/internal/harness"
)

const (
	alertsFile    = "../../deploy/prometheus/alerts.yaml"
	dashboardFile = "../../deploy/grafana/dashboard.json"
)

func TestPromtoolAcceptsTheRules(t *testing.T) {
	harness.Command{Args: []string{"promtool", "check", "rules", "--lint-fatal", alertsFile}}.MustRun(t)
	harness.Command{Args: []string{"promtool", "test", "rules", "testdata/alerts_test.yaml"}}.MustRun(t)
}

func TestEveryDashboardAndAlertQueryReturnsData(t *testing.T) {
	t.Parallel()
	busy, broken := startFailingGateways(t)
	prometheus := startPrometheus(t, busy.Admin, broken.Admin)
	for _, query := range dashboardQueries(t) {
		prometheus.expectData(t, query, nil)
	}
	harness.Command{Args: []string{"promtool", "check", "metrics"}, Stdin: busy.Metrics(t)}.MustRun(t)

	// These thresholds take minutes or a starved machine to reach. Here their queries have to yield a value to
	// compare, and testdata/alerts_test.yaml makes them fire. The conditions of all the others really hold.
	unprovoked := []string{"TopicwardenSlow", "TopicwardenBuffersNearlyFull", "TopicwardenThrottled"}
	threshold := regexp.MustCompile(`> [\d.]+$`)
	alerts := alertQueries(t)
	for name, query := range alerts {
		if slices.Contains(unprovoked, name) {
			query = threshold.ReplaceAllString(query, ">= 0")
		}
		if name != "TopicwardenDown" {
			prometheus.expectAlert(t, query)
		}
	}
	broken.Kill()
	prometheus.expectAlert(t, alerts["TopicwardenDown"])
}

// prometheus is the address of a running server.
type prometheus string

func startPrometheus(t *testing.T, targets ...string) prometheus {
	t.Helper()
	dir, address := t.TempDir(), harness.Loopback(ports.Range(t, 1))
	config := harness.WriteFile(t, filepath.Join(dir, "prometheus.yml"), fmt.Sprintf(`
global: { scrape_interval: 1s }
scrape_configs:
  - job_name: gateway
    static_configs: [{ targets: ["%[1]s"] }]
  - job_name: kubernetes
    static_configs: [{ targets: ["%[1]s"], labels: { namespace: kafka, pod: gateway-0, container: topicwarden } }]
  - job_name: kubernetes-honor-labels
    honor_labels: true
    static_configs: [{ targets: ["%[1]s"], labels: { namespace: kafka, pod: gateway-0, container: topicwarden } }]
`, strings.Join(targets, `", "`)))
	server := harness.Command{Args: []string{
		"prometheus", "--config.file", config, "--storage.tsdb.path", filepath.Join(dir, "data"), "--web.listen-address", address,
	}}.Start(t)
	server.AwaitOutput(t, "Server is ready")
	return prometheus(address)
}

// expectAlert wants an alert's query to hold in every job. One that goes by namespace must name the gateway's.
func (p prometheus) expectAlert(t *testing.T, query string) {
	t.Helper()
	for job, label := range map[string]string{"gateway": "namespace", "kubernetes": "exported_namespace", "kubernetes-honor-labels": "namespace"} {
		want := map[string]string{"job": job}
		if strings.Contains(query, "by (job, namespace") {
			want[label] = "acme"
		}
		p.expectData(t, query, want)
	}
}

// expectData waits until a query yields a sample that has those labels.
func (p prometheus) expectData(t *testing.T, query string, labels map[string]string) {
	t.Helper()
	harness.Eventually(t, func() error {
		reply, err := http.PostForm("http://"+string(p)+"/api/v1/query", url.Values{"query": {query}})
		if err != nil {
			return err
		}
		defer reply.Body.Close()
		var answer struct {
			Error string
			Data  struct {
				Result []struct {
					Metric map[string]string
					Value  [2]json.RawMessage
				}
			}
		}
		if err := json.NewDecoder(reply.Body).Decode(&answer); err != nil || answer.Error != "" {
			t.Fatalf("%s: %v %s", query, err, answer.Error)
		}
		for _, sample := range answer.Data.Result {
			matches := string(sample.Value[1]) != `"NaN"`
			for name, value := range labels {
				matches = matches && sample.Metric[name] == value
			}
			if matches {
				return nil
			}
		}
		return fmt.Errorf("no data with the labels %v for %s", labels, query)
	})
}

// dashboardQueries fills in the variables as Grafana would.
func dashboardQueries(t *testing.T) []string {
	t.Helper()
	var dashboard struct {
		Templating struct {
			List []struct{ Type, Query string }
		}
		Panels []struct{ Targets []struct{ Expr string } }
	}
	if err := json.Unmarshal(read(t, dashboardFile), &dashboard); err != nil {
		t.Fatal(err)
	}
	fill := strings.NewReplacer("$job", "gateway", "$namespace", "acme", "$__rate_interval", "5m").Replace
	labelValues := regexp.MustCompile(`^label_values\((.*), (\w+)\)$`)
	var queries []string
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			queries = append(queries, labelValues.ReplaceAllString(fill(variable.Query), "count by ($2) ($1)"))
		}
	}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, fill(target.Expr))
		}
	}
	if len(queries) < len(dashboard.Panels)/2+1 {
		t.Fatalf("found only %d queries", len(queries))
	}
	t.Logf("%d dashboard queries", len(queries))
	return queries
}

func alertQueries(t *testing.T) map[string]string {
	t.Helper()
	var file struct {
		Groups []struct {
			Rules []struct{ Alert, Expr string }
		}
	}
	if err := yaml.Unmarshal(read(t, alertsFile), &file); err != nil {
		t.Fatal(err)
	}
	manual := string(read(t, "../../docs/reference/operations.md"))
	queries := map[string]string{}
	for _, group := range file.Groups {
		for _, rule := range group.Rules {
			queries[rule.Alert] = rule.Expr
			if !strings.Contains(manual, "`"+rule.Alert+"`") {
				t.Errorf("docs/reference/operations.md does not say what to do about %s", rule.Alert)
			}
		}
	}
	t.Logf("%d alerts", len(queries))
	return queries
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return content
}
