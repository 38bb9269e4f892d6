package embedding

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	// The program is built offline. These imports have "go test" download all that it needs.
	_ "github.com/twmb/franz-go/pkg/kadm"
	_ "github.com/twmb/franz-go/pkg/kfake"

	_ "github.com/topicwarden/topicwarden/proxy"
)

const module = "github.com/topicwarden/topicwarden"

func TestAProgramInAnotherModuleJudgesMapsAndServes(t *testing.T) {
	root, err := filepath.Abs("../..")
	if err != nil {
		t.Fatal(err)
	}
	dependOnSource(t, root)

	// The program's module starts with this one's requirements and sums, so that nothing has to be resolved.
	dir := t.TempDir()
	for _, file := range []string{filepath.Join(root, "go.mod"), filepath.Join(root, "go.sum"), "testdata/program/main.go"} {
		content, err := os.ReadFile(file)
		if err == nil {
			err = os.WriteFile(filepath.Join(dir, filepath.Base(file)), content, 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	runGo(t, dir, "mod", "edit", "-module=example.com/embedder", "-require="+module+"@v0.0.0", "-replace="+module+"="+root)

	const want = `problem in file: config
namespaces: [dev] warnings: 0
judged: naming.pattern
mapped: dev.shop.orders
hook: topic_change applied shop.orders
hook: violation refused orders
client: POLICY_VIOLATION
closed: dev client_closed
violations: 1
on the broker: true
`
	if got := runGo(t, dir, "run", "."); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

// dependOnSource lists the directories of the product's source. Go's test cache sees the files that a test opens, but
// not those that a child process compiles, so without this a cached pass would outlive a change to the API.
func dependOnSource(t *testing.T, root string) {
	t.Helper()
	for _, dir := range []string{"config", "naming", "policy", "proxy", "internal"} {
		if err := filepath.WalkDir(filepath.Join(root, dir), func(_ string, _ fs.DirEntry, err error) error { return err }); err != nil {
			t.Fatal(err)
		}
	}
}

// runGo runs the go command in dir, without the network, and returns its standard output.
func runGo(t *testing.T, dir string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), "go", args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = append(os.Environ(), "GOPROXY=off", "GOWORK=off", "GOFLAGS=-buildvcs=false")
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("go %s: %v\n%s%s", strings.Join(args, " "), err, out, &stderr)
	}
	return string(out)
}
