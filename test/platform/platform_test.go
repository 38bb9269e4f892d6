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

const example = "../../examples/platform"

// review runs the example's job on a pull request that writes files, by path. It returns the command that failed, if
// one did, and all that was printed.
func review(t *testing.T, binary string, files map[string]string) (failedAt, output string) {
	dir := t.TempDir()
	testkit.Must(t, os.CopyFS(dir+"/old", os.DirFS(example)))
	testkit.Must(t, os.CopyFS(dir+"/new", os.DirFS(example)))
	for path, text := range files {
		harness.WriteFile(t, filepath.Join(dir, "new", path), text)
	}
	summary := harness.WriteFile(t, filepath.Join(dir, "summary.md"), "")
	for _, step := range regexp.MustCompile(`(?m)- run: (.*)$`).FindAllStringSubmatch(read(t, example+"/.github/workflows/review.yaml"), -1) {
		cmd := exec.CommandContext(t.Context(), "sh", "-c", step[1])
		cmd.Dir, cmd.Env = dir, []string{"PATH=" + filepath.Dir(binary), "GITHUB_STEP_SUMMARY=" + summary}
		printed, err := cmd.CombinedOutput()
		output += string(printed)
		if err != nil {
			failedAt = strings.Fields(step[1])[1]
			break
		}
	}
	return failedAt, output + read(t, summary)
}

func TestTheExampleRepositorysJobPassesGoodChangesAndStopsBadOnes(t *testing.T) {
	binary := harness.Binary(t)
	for _, c := range []struct{ file, from, to, failsAt, want string }{
		{"topicwarden.yaml", "", "", "", "no changes"},
		{"teams/shop.yaml", "topics: [shop.checkout.orders]", `topics: ["shop.*"]`, "", "gain write"},
		{"teams/shop.yaml", "shares:", "scope: cluster\n    shares:", "check", "teams/shop.yaml:7:5"},
		{"teams/payments.yaml", "delete: deny", "", "test", "1 of 6 tests failed"},
		{"topicwarden.yaml", "shop]", "shop, search]", "check", "topologies/search.yaml"},
		{"topicwarden.yaml", "{tenant}.{environment}.{topic}", "{tenant}-{environment}-{topic}", "diff", "**breaking** | shop-prod | names"},
	} {
		failedAt, output := review(t, binary, map[string]string{c.file: strings.Replace(read(t, example+"/"+c.file), c.from, c.to, 1)})
		if failedAt != c.failsAt || !strings.Contains(output, c.want) || strings.Contains(output, "warning") {
			t.Errorf("%s with %q: failed at %q, want %q and %q in:\n%s", c.file, c.to, failedAt, c.failsAt, c.want, output)
		}
	}
}

func TestANewTeamPassesTheJobUnlessItShutsAnotherOut(t *testing.T) {
	binary := harness.Binary(t)
	const sample = `
namespaces:
  "search-{environment}":
    access:
      grants: [{ principals: ["search-{environment}-indexer"], role: producer, topics: ["search.*"] }]
`
	add := func(team string) (failedAt, output string) {
		return review(t, binary, map[string]string{
			"topicwarden.yaml":             strings.Replace(read(t, example+"/topicwarden.yaml"), "shop]", "shop, "+team+"]", 1),
			"teams/" + team + ".yaml":      strings.ReplaceAll(sample, "search", team),
			"topologies/" + team + ".yaml": "context: search",
		})
	}
	if failedAt, output := add("search"); failedAt != "" || !strings.Contains(output, "the namespace is new") || strings.Contains(output, "warning") {
		t.Errorf("search failed at %q:\n%s", failedAt, output)
	}
	// The principals of shop-dev-prod are among those of shop-dev.
	if failedAt, output := add("shop-dev"); failedAt != "diff" || !strings.Contains(output, "cannot log in") || !strings.Contains(output, "are shut out") {
		t.Errorf("shop-dev failed at %q:\n%s", failedAt, output)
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
admin: { address: "${ADMIN_ADDRESS}" }
namespaces: { shop: { tenant: shop, policies: [house] } }
policies:
  house:
    delete: deny
`, kafka.ListenAddrs()[0], harness.ListenAddress(t), dir)})
	await := func(where func() string, pattern string) {
		t.Helper()
		testkit.Await(t, pattern, func() bool { return regexp.MustCompile(pattern).MatchString(where()) })
	}
	trail := func() string { return read(t, dir+"/trail") }

	testkit.Must(t, os.WriteFile(dir+"/shop.yaml", []byte("namespaces: { shop: { blocked: { client_ids: [load] } } }"), 0o600))
	await(g.Log, `"level":"warn".*"changes":"1 change, 1 breaking; shop: client ids \\"load\\" are blocked`)
	await(trail, `"kind":"reload","outcome":"applied","rule":"breaking","message":"1 change, 1 breaking; shop: client ids`)

	// Half a file can be a valid config.
	whole := read(t, g.ConfigFile)
	half, _, _ := strings.Cut(whole, "    delete: deny")
	g.WriteConfig(t, half)
	await(g.Log, `"level":"warn".*"changes":"1 change, 1 breaking; shop: policy house: delete: deny is removed`)
	await(trail, `"rule":"breaking","message":"1 change, 1 breaking; shop: policy house: delete: deny is removed`)
	g.EditConfig(t, half, whole)

	g.EditConfig(t, "on_change", "on_signal")
	await(g.Log, `"level":"info".*"changes":"1 change, 0 breaking; the gateway: reload: on_signal is added`)
	g.WriteConfig(t, strings.Replace(read(t, g.ConfigFile), "deny", "halfwritten", 1))
	time.Sleep(1500 * time.Millisecond) // three polls
	if strings.Contains(g.Log(), "halfwritten") {
		t.Fatal("the config was read without a signal")
	}
	g.Signal(t, syscall.SIGHUP)
	await(trail, `"kind":"reload","outcome":"refused".*halfwritten`)
}
