//go:build unix

package resilience

import (
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/harness"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

func TestTheBinary(t *testing.T) {
	t.Parallel()
	binary := harness.Binary(t)
	for name, test := range map[string]func(*testing.T, string){
		"changed files": changedPlansAndTopologiesReachAnOpenConnection,
		"bad file":      aBadFileChangesNothingAndSaysWhy,
		"symlink swap":  aConfigMapsSymlinkSwapReloads,
		"SIGTERM":       sigtermTurnsNotReadyFinishesAProduceAndExits,
		"descriptors":   clientsCannotTakeTheLastDescriptors,
		"closed log":    aClosedStandardErrorEndsNothing,
		"blocked log":   aBlockedStandardErrorFreezesNothing,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, binary)
		})
	}
}

// process is the built binary with one namespace.
type process struct {
	*harness.Gateway
	t       *testing.T
	address string
	config  string // without the settings
}

func startProcess(t *testing.T, bootstrap string, options harness.GatewayOptions) *process {
	p := &process{t: t, address: harness.ListenAddress(t)}
	p.config = strings.Replace(oneNamespace(bootstrap), "$LISTEN_a", fmt.Sprintf("address: %q", p.address), 1)
	options.Config = p.config + options.Config
	p.Gateway = harness.StartGateway(t, options)
	return p
}

func (p *process) hash() string {
	return regexp.MustCompile(`topicwarden_config_info\{hash="(\w+)"\} 1`).FindStringSubmatch(p.Metrics(p.t))[1]
}

// change makes an edit, and waits until it is live.
func (p *process) change(edit func()) {
	p.t.Helper()
	before := p.hash()
	edit()
	testkit.Await(p.t, "another hash", func() bool { return p.hash() != before })
}

func (p *process) awaitMetric(want float64, name string, labels ...string) {
	p.t.Helper()
	testkit.Await(p.t, fmt.Sprint(name, labels, " to be ", want), func() bool { return p.Metric(p.t, name, labels...) == want })
}

func plans(partitions int) string {
	return fmt.Sprintf(`plans: { gold: { config: { num.partitions: "%d" } } }`, partitions)
}

func topology(topics ...string) string {
	return "context: shop\nprojects: [{ name: web, topics: [{ plan: gold, name: " + strings.Join(topics, " }, { plan: gold, name: ") + " }] }]"
}

func changedPlansAndTopologiesReachAnOpenConnection(t *testing.T, binary string) {
	kafka := rig.StartKafka(t)
	p := startProcess(t, kafka.Bootstrap(), harness.GatewayOptions{
		Binary: binary,
		Config: "plans: plans.yaml\npolicies: { declared: { topology: { files: [topology.yaml], declared_only: true } } }",
		Files:  map[string]string{"plans.yaml": plans(2), "topology.yaml": topology("carts")},
	})
	edit := func(name, text string) {
		p.change(func() { harness.WriteFile(t, filepath.Join(filepath.Dir(p.ConfigFile), name), text) })
	}
	raw := rig.Dial(t, p.address)
	testkit.Must(t, create(raw, "shop.web.carts"))
	if err := create(raw, "shop.web.orders"); !errors.Is(err, kerr.PolicyViolation) {
		t.Fatalf("an undeclared topic got %v", err)
	}
	edit("topology.yaml", topology("carts", "orders"))
	edit("plans.yaml", plans(5))
	testkit.Must(t, create(raw, "shop.web.orders"))
	if before, after := len(kafka.PartitionInfos("a.shop.web.carts")), len(kafka.PartitionInfos("a.shop.web.orders")); before != 2 || after != 5 {
		t.Errorf("the topics have %d and %d partitions, want 2 and 5", before, after)
	}
}

const keyed = "policies: { keyed: { produce: { key: required } } }\n"

func aBadFileChangesNothingAndSaysWhy(t *testing.T, binary string) {
	p := startProcess(t, rig.StartKafka(t, kfake.SeedTopics(1, "a.orders")).Bootstrap(), harness.GatewayOptions{Binary: binary})
	raw, live := rig.Dial(t, p.address), p.hash()
	p.Signal(t, syscall.SIGHUP) // nothing else reloads a file that has not changed
	p.awaitMetric(1, "topicwarden_config_reloads_total", `result="success"`)

	p.WriteConfig(t, p.config+keyed+"limits: { conections: 5 }")
	p.awaitMetric(0, "topicwarden_config_last_reload_successful")
	p.AwaitOutput(t, "conections")
	testkit.Must(t, write(raw, "orders"))
	if p.hash() != live || p.Metric(t, "topicwarden_config_reloads_total", `result="failure"`) == 0 {
		t.Errorf("the metrics must show a failure and the earlier hash:\n%s", p.Metrics(t))
	}

	p.change(func() { p.WriteConfig(t, p.config+keyed) })
	p.awaitMetric(1, "topicwarden_config_last_reload_successful")
	if err := write(raw, "orders"); !errors.Is(err, kerr.PolicyViolation) {
		t.Errorf("under the mended file a write got %v", err)
	}
}

// The kubelet writes a new folder and renames a link to it over ..data. The file's own link is never touched.
func aConfigMapsSymlinkSwapReloads(t *testing.T, binary string) {
	p := startProcess(t, rig.StartKafka(t, kfake.SeedTopics(1, "a.orders")).Bootstrap(), harness.GatewayOptions{Binary: binary})
	dir, name := filepath.Split(p.ConfigFile)
	link := func(target, name string) {
		testkit.Must(t, os.Symlink(target, filepath.Join(dir, "..new")))
		testkit.Must(t, os.Rename(filepath.Join(dir, "..new"), filepath.Join(dir, name)))
	}
	info, err := os.Stat(p.ConfigFile)
	testkit.Must(t, err)
	// The versions have one size and one time.
	deliver := func(folder, mode string) {
		text := fmt.Sprintf("%sadmin: { address: %q }\npolicies: { keyed: { mode: %-7s, produce: { key: required } } }", p.config, p.Admin, mode)
		testkit.Must(t, os.Chtimes(harness.WriteFile(t, filepath.Join(dir, folder, name), text), info.ModTime(), info.ModTime()))
		link(folder, "..data")
	}
	deliver("..1", "audit")
	p.change(func() { link(filepath.Join("..data", name), name) })
	raw := rig.Dial(t, p.address)
	testkit.Must(t, write(raw, "orders"))

	p.change(func() { deliver("..2", "enforce") })
	if err := write(raw, "orders"); !errors.Is(err, kerr.PolicyViolation) {
		t.Errorf("after the swap a write got %v", err)
	}
}

func sigtermTurnsNotReadyFinishesAProduceAndExits(t *testing.T, binary string) {
	stub := rig.StartStub(t, 0, "a.orders")
	release := holdReplies(t, stub, kmsg.Produce)
	p := startProcess(t, stub.Address(), harness.GatewayOptions{Binary: binary, Config: "limits: { drain_timeout: 2m }"})
	raw := rig.Dial(t, p.address)
	raw.Send(rig.Produce("orders", 10))
	awaitSeen(t, stub, kmsg.Produce, 1)

	p.Signal(t, syscall.SIGTERM)
	testkit.Await(t, "/readyz to say 503", func() bool {
		_, err := p.Get("/readyz")
		return err != nil && strings.Contains(err.Error(), "503")
	})
	release()
	raw.Receive()
	wantClosed(raw)
	if code := p.Wait(t, testkit.Timeout).ExitCode; code != 0 {
		t.Errorf("exit status %d", code)
	}
}

func clientsCannotTakeTheLastDescriptors(t *testing.T, binary string) {
	stub := rig.StartStub(t, 0, "a.orders")
	fillFetches(stub, 1<<20)
	limited := harness.WriteFile(t, filepath.Join(t.TempDir(), "limited"), "#!/bin/sh\nulimit -n 40\nexec \"$TOPICWARDEN\" \"$@\"\n")
	testkit.Must(t, os.Chmod(limited, 0o700))
	p := startProcess(t, stub.Address(), harness.GatewayOptions{Binary: limited, Env: []string{"TOPICWARDEN=" + binary}})
	early := served(rig.Dial(t, p.address))

	var crowd []net.Conn
	for range 60 {
		if conn, err := net.Dial("tcp", p.address); err == nil { // a refusal's reset can come before the dial has returned
			crowd = append(crowd, conn)
		}
	}
	p.AwaitOutput(t, "raise ulimit -n to 40")
	p.AwaitOutput(t, "the limit of 40 open files has room for no more")
	if open, limit := p.Metric(t, "topicwarden_connections"), p.Metric(t, "topicwarden_connections_limit"); open != 8 || limit != 8 {
		t.Errorf("%v connections are open and the limit is %v, want 8 for both", open, limit)
	}
	p.change(func() { p.WriteConfig(t, p.config+keyed) }) // the admin port and a reload need descriptors too
	if got := fetched(rig.Ask[*kmsg.FetchResponse](served(early), rig.Fetch("orders", 1<<20))); got != 1<<20 {
		t.Errorf("an open connection fetched %d bytes", got)
	}

	if strings.Contains(p.Log(), "too many open files") {
		t.Error("the descriptors ran out")
	}

	for _, raw := range crowd {
		testkit.Must(t, raw.Close())
	}
	testkit.Await(t, "new connections to be served", func() bool { return askOnce(p.address) == nil })
}
