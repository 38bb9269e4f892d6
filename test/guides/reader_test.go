//go:build interop

package guides

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/sr/srfake"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/internal/testkit/ports"
	"github.com/topicwarden/topicwarden/test/internal/harness"
)

// A reader follows guides in a folder of its own.
type reader struct {
	t          *testing.T
	dir        string
	path       string            // the PATH of its shell
	startKafka func() string     // returns the address of a new cluster
	ports      map[string]string // the real port for each one that a guide names
	gateways   []gateway
	loaded     string // the YAML files' text when the gateways last loaded them
}

type gateway struct {
	*harness.Process
	logFile string
}

func (g gateway) log() string {
	text, _ := os.ReadFile(g.logFile) // the shell may not have made it yet
	return string(text)
}

var (
	guidePort    = regexp.MustCompile(`\b[89]\d{3}\b`)
	inBackground = regexp.MustCompile(`^(.*)(topicwarden serve .* 2> (\S+)) &$`)
)

func (r *reader) follow(name string) {
	page := read(r.t, filepath.Join(folder, name))
	if strings.Contains(page, "[shared gateway](shared-gateway.md)") {
		r.follow("shared-gateway.md")
	}
	for _, b := range blocksOf(r.t, name, page) {
		b.text = guidePort.ReplaceAllStringFunc(b.text, r.realPort)
		file := filepath.Join(r.dir, b.file)
		switch {
		case b.language == "diff":
			text, err := b.edit(read(r.t, file))
			if err != nil {
				r.t.Fatalf("%s: %v", b.place, err)
			}
			harness.WriteFile(r.t, file, text)
		case b.file != "":
			harness.WriteFile(r.t, file, b.text)
		case b.language == "sh", b.language == "console":
			r.runAll(b)
		default:
			r.t.Fatalf("%s is neither a file nor commands", b.place)
		}
	}
	r.awaitReload()
}

// realPort starts the server that the guides assume on a port, or else reserves a listener's ports.
func (r *reader) realPort(port string) string {
	if r.ports[port] == "" {
		var address string
		switch port {
		case "9092", "9094":
			address = r.startKafka()
		case "8081":
			registry := srfake.New()
			r.t.Cleanup(registry.Close)
			address = registry.URL()
		default:
			address = strconv.Itoa(ports.Range(r.t, 100))
		}
		r.ports[port] = address[strings.LastIndex(address, ":")+1:]
	}
	return r.ports[port]
}

func (r *reader) runAll(b block) {
	commands := b.commands()
	for i, c := range commands {
		if match := inBackground.FindStringSubmatch(c.line); match != nil {
			r.serve(match[1]+"exec "+match[2], match[3])
			continue
		}
		if job, ok := strings.CutPrefix(c.line, "kill %"); ok {
			n, err := strconv.Atoi(job)
			testkit.Must(r.t, err)
			r.gateways[n-1].Stop(r.t)
			r.gateways = slices.Delete(r.gateways, n-1, n)
			continue
		}
		r.awaitReload()
		exit := 0
		if i == len(commands)-1 {
			exit = b.exit
		}
		try := func() error {
			got := r.shell(c.line).Run(r.t)
			if got.ExitCode != exit || b.language == "console" && !matches(c.shown, got.Stdout) {
				return fmt.Errorf("%s: %s\nexits %d with:\n%s\nand the guide has %d with:\n%s", b.place, c.line, got.ExitCode, got.Stdout, exit, c.shown)
			}
			return nil
		}
		err := try()
		for tries := 1; err != nil && b.wait && tries < 30; tries++ {
			time.Sleep(time.Second)
			err = try()
		}
		if err != nil {
			r.t.Error(err)
		}
	}
}

// shell runs a line with both outputs together, as a terminal shows them.
func (r *reader) shell(line string) harness.Command {
	return harness.Command{Name: line, Args: []string{"bash", "-o", "pipefail", "-ec", "exec 2>&1; " + line}, Dir: r.dir, Env: []string{"PATH=" + r.path}}
}

func (r *reader) serve(line, logFile string) {
	g := gateway{r.shell(line).Start(r.t), filepath.Join(r.dir, logFile)}
	r.awaitLog(g, "serving a broker", 1)
	r.gateways, r.loaded = append(r.gateways, g), r.yamlFiles()
}

// awaitReload stands for the second that passes between a reader's edit and their next command. The signal makes a
// gateway log a reload even if the file that changed is not one of its own.
func (r *reader) awaitReload() {
	if now := r.yamlFiles(); now != r.loaded {
		r.loaded = now
		for _, g := range r.gateways {
			before := strings.Count(g.log(), "reloaded")
			g.Signal(r.t, syscall.SIGHUP)
			r.awaitLog(g, "reloaded", before+1)
		}
	}
}

func (r *reader) awaitLog(g gateway, text string, times int) {
	testkit.Eventually(r.t, func() error {
		if log := g.log(); strings.Count(log, text) < times {
			return fmt.Errorf("the gateway has not logged %q:\n%s", text, log)
		}
		return nil
	})
}

func (r *reader) yamlFiles() string {
	var all strings.Builder
	for _, pattern := range []string{"*.yaml", "*/*.yaml"} {
		files, err := filepath.Glob(filepath.Join(r.dir, pattern))
		testkit.Must(r.t, err)
		for _, file := range files {
			all.WriteString(read(r.t, file))
		}
	}
	return all.String()
}

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	testkit.Must(t, err)
	return string(text)
}
