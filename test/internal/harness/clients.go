//go:build unix

package harness

import (
	_ "embed"
	"path/filepath"
	"testing"
	"time"
)

// fetchTimeout allows for a slow registry.
const fetchTimeout = 10 * time.Minute

//go:embed deps/requirements.txt
var requirements string

//go:embed deps/package.json
var packageJSON string

// Python is python3 with confluent-kafka and kafka-python installed.
func Python(t testing.TB, args ...string) Command {
	t.Helper()
	dir := cached(t, "python", requirements, func(dir string) {
		file := WriteFile(t, filepath.Join(dir, "requirements.txt"), requirements)
		Command{Args: []string{"python3", "-m", "venv", dir}}.MustRun(t)
		Command{Args: []string{filepath.Join(dir, "bin", "pip"), "install", "-q", "-r", file}, Timeout: fetchTimeout}.MustRun(t)
	})
	return Command{Args: append([]string{filepath.Join(dir, "bin", "python"), "-u", "-B"}, args...)}
}

// Node is node with KafkaJS and its codecs on the module path.
func Node(t testing.TB, args ...string) Command {
	t.Helper()
	dir := cached(t, "node", packageJSON, func(dir string) {
		WriteFile(t, filepath.Join(dir, "package.json"), packageJSON)
		install := []string{"npm", "install", "--no-audit", "--no-fund", "--ignore-scripts"}
		Command{Args: install, Dir: dir, Timeout: fetchTimeout}.MustRun(t)
	})
	return Command{Args: append([]string{"node"}, args...), Env: []string{"NODE_PATH=" + filepath.Join(dir, "node_modules")}}
}
