//go:build unix

package harness

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/internal/testkit/ports"
)

// ListenAddress reserves the 100 ports that a listener with the default broker ports needs, and returns its address.
func ListenAddress(t testing.TB) string {
	t.Helper()
	return Loopback(ports.Range(t, 100))
}

// Binary builds topicwarden from this working tree, if it is out of date, and returns its path. GOFLAGS=-race applies.
func Binary(t testing.TB) string {
	t.Helper()
	root, _ := testkit.ModuleFiles(t)
	binary := filepath.Join(root, "bin", "test", "topicwarden")
	defer lock(t, binary+".lock").Close()
	build := []string{"go", "build", "-buildvcs=false", "-o", binary, "./cmd/topicwarden"}
	Command{Args: build, Dir: root, Timeout: fetchTimeout}.MustRun(t)
	return binary
}

// GatewayOptions describes a gateway.
type GatewayOptions struct {
	// Config is the config file's text. Unless it has an admin section, one is added; one of its own has to say
	// `address: ${ADMIN_ADDRESS}`.
	Config string
	Files  map[string]string // written beside the config, by name
	Env    []string
	Binary string // from Binary, to save asking the go command each time
	NoWait bool   // return once it is alive, though it may not be ready
}

// Gateway is a running `topicwarden serve`. Its Process is the latest run: Kill or Stop it, then Restart.
type Gateway struct {
	*Process
	ConfigFile string
	Admin      string // the admin port's address
	command    Command
	owner      testing.TB
}

// StartGateway starts a gateway that lasts until t ends, and waits until it is ready. A panic or a data race in it
// fails t.
func StartGateway(t testing.TB, options GatewayOptions) *Gateway {
	t.Helper()
	dir := t.TempDir()
	g := &Gateway{ConfigFile: filepath.Join(dir, "topicwarden.yaml"), Admin: Loopback(ports.Range(t, 1)), owner: t}
	for name, text := range options.Files {
		WriteFile(t, filepath.Join(dir, name), text)
	}
	g.WriteConfig(t, options.Config)
	if options.Binary == "" {
		options.Binary = Binary(t)
	}
	g.command = Command{
		Args: []string{options.Binary, "serve", "--config", g.ConfigFile},
		Env:  append([]string{"ADMIN_ADDRESS=" + g.Admin}, options.Env...),
	}
	g.start()
	if options.NoWait {
		g.await(t, "/healthz")
	} else {
		g.AwaitReady(t)
	}
	return g
}

func (g *Gateway) start() {
	p := g.command.Start(g.owner)
	g.Process = p
	g.owner.Cleanup(func() {
		log := "\n" + p.Stderr()
		for _, sign := range []string{"\npanic: ", "\nfatal error: ", "\nWARNING: DATA RACE"} {
			if at := strings.Index(log, sign); at >= 0 {
				g.owner.Errorf("the gateway reported:%s", log[at:min(len(log), at+8000)])
			}
		}
	})
}

// WriteConfig replaces the config file's text, as GatewayOptions.Config describes it.
func (g *Gateway) WriteConfig(t testing.TB, config string) {
	t.Helper()
	if !strings.Contains("\n"+config, "\nadmin:") {
		config += fmt.Sprintf("\nadmin: { address: %q }\n", g.Admin)
	}
	WriteFile(t, g.ConfigFile, config)
}

// EditConfig replaces some text of the config file, and waits until the gateway serves the result.
func (g *Gateway) EditConfig(t testing.TB, old, replacement string) {
	t.Helper()
	hash := func() string { return regexp.MustCompile(`(?m)^topicwarden_config_info.*`).FindString(g.Metrics(t)) }
	before := hash()
	text, err := os.ReadFile(g.ConfigFile)
	testkit.Must(t, err)
	g.WriteConfig(t, strings.Replace(string(text), old, replacement, 1))
	Eventually(t, func() error {
		if hash() == before {
			return errors.New("the gateway has not reloaded its config")
		}
		return nil
	})
}

// Restart starts the gateway again on its ports, killing it first if it runs, and waits until it is ready.
func (g *Gateway) Restart(t testing.TB) {
	t.Helper()
	g.Kill()
	g.start()
	g.AwaitReady(t)
}

// AwaitReady waits until /readyz says so.
func (g *Gateway) AwaitReady(t testing.TB) {
	t.Helper()
	g.await(t, "/readyz")
}

func (g *Gateway) await(t testing.TB, path string) {
	t.Helper()
	g.Await(t, func() error {
		_, err := g.Get(path)
		return err
	})
}

// Log is all that this run has logged.
func (g *Gateway) Log() string { return g.Output() }

// Get fetches a path of the admin port. Any status but 200 is an error.
func (g *Gateway) Get(path string) (string, error) {
	client := http.Client{Timeout: 30 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}
	reply, err := client.Get("http://" + g.Admin + path)
	if err != nil {
		return "", err
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err == nil && reply.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s: %s", path, reply.Status, body)
	}
	return string(body), err
}

// Metrics is the text of /metrics.
func (g *Gateway) Metrics(t testing.TB) string {
	t.Helper()
	text, err := g.Get("/metrics")
	testkit.Must(t, err)
	return text
}

// Metric is the sum of the series of that name that have all of labels, each written as in /metrics: `rule="naming"`.
func (g *Gateway) Metric(t testing.TB, name string, labels ...string) float64 {
	t.Helper()
	var sum float64
	for line := range strings.Lines(g.Metrics(t)) {
		named := strings.HasPrefix(line, name+"{") || strings.HasPrefix(line, name+" ")
		if !named || slices.ContainsFunc(labels, func(label string) bool { return !strings.Contains(line, label) }) {
			continue
		}
		value, err := strconv.ParseFloat(strings.TrimSpace(line[strings.LastIndexByte(line, ' '):]), 64)
		testkit.Must(t, err)
		sum += value
	}
	return sum
}
