//go:build franzgo

package franzgo

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/topicwarden/topicwarden/test/internal/harness"
)

const suite = "github.com/twmb/franz-go/pkg/kgo"

// These wait for __consumer_offsets to appear in Metadata, and a namespace does not show Kafka's internal topics.
const needInternalTopics = "^(TestConsumeRegex|TestConsumeRegexShareSkipsInternal|Test848RegexBrokerResolves)$"

func TestTheSuitePassesThroughANamespaceAsItDoesDirectly(t *testing.T) {
	binary := filepath.Join(t.TempDir(), "kgo.test")
	harness.Command{Args: []string{"go", "test", "-c", "-o", binary, suite}, Timeout: 10 * time.Minute}.MustRun(t)
	dir := strings.TrimSpace(harness.Command{Args: []string{"go", "list", "-f", "{{.Dir}}", suite}}.MustRun(t))
	run := func(t *testing.T, seeds string) (passed []string) {
		result := harness.Command{
			Args:    []string{binary, "-test.v", "-test.parallel=8", "-test.timeout=10m", "-test.skip=" + needInternalTopics},
			Env:     []string{"KGO_SEEDS=" + seeds, "KGO_TEST_RF=1", "KGO_TEST_RECORDS=5000"},
			Dir:     dir,
			Timeout: 11 * time.Minute,
		}.Run(t)
		outcomes := map[string][]string{}
		for _, line := range regexp.MustCompile(`(?m)^--- (PASS|FAIL|SKIP): (\S+)`).FindAllStringSubmatch(result.Stdout, -1) {
			outcomes[line[1]] = append(outcomes[line[1]], line[2])
		}
		t.Logf("%d passed; skipped: %v", len(outcomes["PASS"]), outcomes["SKIP"])
		if result.ExitCode != 0 || len(outcomes["PASS"]) == 0 {
			t.Errorf("exit status %d; failed: %v", result.ExitCode, outcomes["FAIL"])
		}
		return slices.Sorted(slices.Values(outcomes["PASS"]))
	}
	kafka := func(t *testing.T) string { return harness.StartKafka(t, harness.KafkaOptions{}).Bootstrap() }

	var directly, mapped []string
	t.Run("directly", func(t *testing.T) { directly = run(t, kafka(t)) })
	t.Run("mapped", func(t *testing.T) {
		address := harness.ListenAddress(t)
		harness.StartGateway(t, harness.GatewayOptions{Config: fmt.Sprintf(`
clusters:
  main: { bootstrap: %q, patterns: { topic: "{tenant}-{instance}-{environment}-{topic}" } }
namespaces:
  suite: { tenant: company, instance: dta, environment: dev }
listeners:
  - address: %s
`, kafka(t), address)})
		mapped = run(t, address)
	})
	// A test that finds a feature missing skips itself, which the exit status does not show.
	for _, name := range directly {
		if !slices.Contains(mapped, name) {
			t.Errorf("%s passes only directly", name)
		}
	}
}
