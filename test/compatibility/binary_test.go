//go:build unix

package compatibility

import (
	"fmt"
	"mime"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/harness"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

var (
	subcommandLine = regexp.MustCompile(`(?m)^  ([a-z][\w-]*) `)
	flagLine       = regexp.MustCompile(`(?m)^ {2,6}(?:(-\w), )?(--[\w-]+)( \S+)?  .*?(?:\(default ("[^"]*"|\d\S*)\))?$`)
	variableName   = regexp.MustCompile(`TOPICWARDEN_[A-Z_]*[A-Z]`)
	routePattern   = regexp.MustCompile(`\.Handle(?:Func)?\("(?:GET )?(/[^"]*)"`)
)

func TestTheReleasedBinaryInterfaceIsUnchanged(t *testing.T) {
	binary := build(t)
	t.Run("commands", func(t *testing.T) { wantStillOffered(t, "commands.txt", commandsAndFlags(t, binary, nil)) })
	t.Run("environment", func(t *testing.T) { wantStillOffered(t, "environment.txt", variables(t, binary)) })
	t.Run("routes", func(t *testing.T) { wantStillOffered(t, "routes.txt", routes(t, binary)) })
}

func build(t *testing.T) (binary string) {
	if *record == "" {
		return harness.Binary(t)
	}
	binary = filepath.Join(t.TempDir(), "topicwarden")
	harness.Command{Args: []string{"go", "build", "-buildvcs=false", "-o", binary, "./cmd/topicwarden"}, Dir: *record}.MustRun(t)
	return binary
}

// help does not use the harness, which would print every command's output after one failure.
func help(t *testing.T, binary string, command ...string) string {
	text, err := exec.CommandContext(t.Context(), binary, append(slices.Clone(command), "--help")...).Output()
	testkit.Must(t, err)
	return string(text)
}

// commandsAndFlags describes a command and those under it, from their help.
func commandsAndFlags(t *testing.T, binary string, command []string) []string {
	name, text := strings.Join(append([]string{"topicwarden"}, command...), " "), help(t, binary, command...)
	lines := []string{name}
	_, flags, _ := strings.Cut(text, "\nFlags:\n")
	for _, match := range flagLine.FindAllStringSubmatch(flags, -1) {
		short, flag, byDefault := match[1], name+" "+match[2], match[4]
		if match[3] != "" {
			flag += " VALUE"
		}
		lines = append(lines, flag)
		if short != "" {
			lines = append(lines, flag+", short "+short)
		}
		if byDefault != "" {
			lines = append(lines, flag+", default "+byDefault)
		}
	}
	_, usage, _ := strings.Cut(text, "\nUsage:\n")
	for _, section := range strings.Split(usage, "\n\n")[1:] {
		if strings.HasPrefix(section, "Examples:") {
			continue
		}
		for _, match := range subcommandLine.FindAllStringSubmatch(section, -1) {
			lines = append(lines, commandsAndFlags(t, binary, append(slices.Clone(command), match[1]))...)
		}
	}
	return lines
}

// variables returns the environment variables that the binary reads. It sets every likely one, and has `check` load a
// config file. That works only if TOPICWARDEN_CONFIG is read, and warns of each other variable that the file overrides.
func variables(t *testing.T, binary string) []string {
	text := help(t, binary, "serve")
	candidates := append(released(t, "environment.txt"), variableName.FindAllString(text, -1)...)
	for _, match := range flagLine.FindAllStringSubmatch(text, -1) {
		candidates = append(candidates, "TOPICWARDEN_"+strings.ToUpper(strings.ReplaceAll(match[2][len("--"):], "-", "_")))
	}
	var environment []string
	for _, name := range candidates {
		environment = append(environment, name+"=set")
	}
	config := harness.WriteFile(t, filepath.Join(t.TempDir(), "topicwarden.yaml"),
		`{ clusters: { main: { bootstrap: "127.0.0.1:9092" } }, listeners: [{ address: "127.0.0.1:9192" }] }`)
	result := harness.Command{Args: []string{binary, "check"}, Env: append(environment, "TOPICWARDEN_CONFIG="+config)}.Run(t)
	if result.ExitCode != 0 {
		t.Fatal("check does not load the file that TOPICWARDEN_CONFIG names")
	}
	return append(variableName.FindAllString(result.Output(), -1), "TOPICWARDEN_CONFIG")
}

// routes returns the paths on which a running gateway's admin port answers 200, each with its media type. It tries
// the released ones, and those that the source registers.
func routes(t *testing.T, binary string) (lines []string) {
	var candidates []string
	for _, line := range released(t, "routes.txt") {
		candidates = append(candidates, strings.Fields(line)[1])
	}
	for _, pattern := range []string{"internal/admin/*.go", "internal/admin/*/*.go"} {
		files, err := filepath.Glob(filepath.Join(checkout(t), pattern))
		testkit.Must(t, err)
		for _, file := range files {
			for _, match := range routePattern.FindAllStringSubmatch(read(t, file), -1) {
				candidates = append(candidates, match[1])
			}
		}
	}

	g := harness.StartGateway(t, harness.GatewayOptions{Binary: binary, Config: fmt.Sprintf(`
clusters: { main: { bootstrap: %q } }
namespaces: { shop: {} }
listeners: [{ address: %q }]
admin: { address: "${ADMIN_ADDRESS}", pprof: true }`, rig.StartKafka(t, kfake.SeedTopics(1, "orders")).Bootstrap(), harness.ListenAddress(t))})
	client := http.Client{Timeout: testkit.Timeout}
	for _, route := range slices.Compact(slices.Sorted(slices.Values(candidates))) {
		reply, err := client.Get("http://" + g.Admin + strings.ReplaceAll(route, "{namespace}", "shop") + "?topic=orders")
		testkit.Must(t, err)
		testkit.Must(t, reply.Body.Close())
		if reply.StatusCode == http.StatusOK {
			mediaType, _, err := mime.ParseMediaType(reply.Header.Get("Content-Type"))
			testkit.Must(t, err)
			lines = append(lines, "GET "+route+" "+mediaType)
		}
	}
	return lines
}
