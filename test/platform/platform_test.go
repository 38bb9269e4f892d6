// Package platform_test uses the binary as a platform team does: in a pull request's job, and to roll a change out.
package platform_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/harness"
)

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	testkit.Must(t, err)
	return string(text)
}

func TestTheExampleRepositorysJobPassesGoodChangesAndStopsBadOnes(t *testing.T) {
	const example = "../../examples/platform"
	steps := regexp.MustCompile(`(?m)- run: (.*)$`).FindAllStringSubmatch(read(t, example+"/.github/workflows/review.yaml"), -1)
	for _, c := range []struct{ file, from, to, failsAt, want string }{
		{"topicwarden.yaml", "", "", "", "no changes"},
		{"teams/shop.yaml", "topics: [shop.checkout.orders]", `topics: ["shop.*"]`, "", "gain write"},
		{"teams/shop.yaml", "shares:", "scope: cluster\n    shares:", "check", "teams/shop.yaml:7:5"},
		{"teams/payments.yaml", "delete: deny", "", "test", "1 of 6 tests failed"},
		{"topicwarden.yaml", "{tenant}.{environment}.{topic}", "{tenant}-{environment}-{topic}", "diff", "**breaking** | shop-prod | names"},
	} {
		dir, failedAt, output := t.TempDir(), "", ""
		testkit.Must(t, os.CopyFS(dir+"/old", os.DirFS(example)))
		testkit.Must(t, os.CopyFS(dir+"/new", os.DirFS(example)))
		changed, summary := filepath.Join(dir, "new", c.file), filepath.Join(dir, "summary.md")
		testkit.Must(t, os.WriteFile(changed, []byte(strings.Replace(read(t, changed), c.from, c.to, 1)), 0o600))
		testkit.Must(t, os.WriteFile(summary, nil, 0o600))
		for _, step := range steps {
			cmd := exec.CommandContext(t.Context(), "sh", "-c", step[1])
			cmd.Dir, cmd.Env = dir, []string{"PATH=" + filepath.Dir(harness.Binary(t)), "GITHUB_STEP_SUMMARY=" + summary}
			printed, err := cmd.CombinedOutput()
			output += string(printed)
			if err != nil {
				failedAt = strings.Fields(step[1])[1]
				break
			}
		}
		output += read(t, summary)
		if failedAt != c.failsAt || !strings.Contains(output, c.want) || strings.Contains(output, "warning") {
			t.Errorf("%s with %q: failed at %q, want %q and %q in:\n%s", c.file, c.to, failedAt, c.failsAt, c.want, output)
		}
	}
}

func TestAReloadIsSummarizedInTheLogAndTheTrail(t *testing.T) {
	kafka, err := kfake.NewCluster(kfake.NumBrokers(1))
	testkit.Must(t, err)
	t.Cleanup(kafka.Close)
	dir := t.TempDir()
	g := harness.StartGateway(t, harness.GatewayOptions{Config: fmt.Sprintf(`
clusters: { main: { bootstrap: %q } }
listeners: [{ address: %q }]
teams: { files: ["%s/*.yaml"] }
audit: { file: %[3]s/trail }
reload: on_change
policies: { house: { delete: deny } }
namespaces: { shop: { tenant: shop, policies: [house] } }
`, kafka.ListenAddrs()[0], harness.ListenAddress(t), dir)})
	await := func(where func() string, pattern string) {
		t.Helper()
		testkit.Await(t, pattern, func() bool { return regexp.MustCompile(pattern).MatchString(where()) })
	}
	trail := func() string { return read(t, dir+"/trail") }

	testkit.Must(t, os.WriteFile(dir+"/shop.yaml", []byte("namespaces: { shop: { blocked: { client_ids: [load] } } }"), 0o600))
	await(g.Log, `"level":"warn".*"changes":"1 change, 1 breaking; shop: client ids \\"load\\" are blocked`)
	await(trail, `"kind":"reload","outcome":"applied","rule":"breaking","message":"1 change, 1 breaking; shop: client ids`)

	g.EditConfig(t, "on_change", "on_signal")
	await(g.Log, `"level":"info".*"changes":"1 change, 0 breaking; the gateway: reload: on_signal is added`)
	g.WriteConfig(t, strings.Replace(read(t, g.ConfigFile), "delete: deny", "delete: halfwritten", 1))
	time.Sleep(1500 * time.Millisecond) // three polls
	if strings.Contains(g.Log(), "halfwritten") {
		t.Fatal("the config was read without a signal")
	}
	g.Signal(t, syscall.SIGHUP)
	await(trail, `"kind":"reload","outcome":"refused".*halfwritten`)
}
