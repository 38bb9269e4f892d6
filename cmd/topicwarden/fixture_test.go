package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/policy"
)

// fixture is a cluster and a folder of config files, for explain, audit and apply to work on.
type fixture struct {
	t      testing.TB
	dir    string
	fake   *kfake.Cluster
	client *kgo.Client
}

func newFixture(t testing.TB, options ...kfake.Opt) *fixture {
	fake, err := kfake.NewCluster(append([]kfake.Opt{kfake.NumBrokers(3), kfake.DefaultNumPartitions(2)}, options...)...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(fake.Close)
	client, err := kgo.NewClient(kgo.SeedBrokers(fake.ListenAddrs()...))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(client.Close)
	return &fixture{t: t, dir: t.TempDir(), fake: fake, client: client}
}

func (e *fixture) path(name string) string { return filepath.Join(e.dir, name) }

func (e *fixture) write(name, text string) {
	e.t.Helper()
	if err := os.WriteFile(e.path(name), []byte(text), 0o644); err != nil {
		e.t.Fatal(err)
	}
}

// configure writes the config: the cluster, whose topics start with the tenant, a listener for acme, and the rest.
func (e *fixture) configure(rest string) {
	e.write("config.yaml", fmt.Sprintf(`
clusters: { main: { bootstrap: %q, patterns: { topic: "{tenant}-{topic}" } } }
listeners: [{ address: "127.0.0.1:9192", namespace: acme }]
%s`, e.fake.ListenAddrs()[0], rest))
}

// create makes a topic directly on the cluster. Configs are KEY=VALUE.
func (e *fixture) create(physical string, partitions int32, configs ...string) {
	e.t.Helper()
	values := map[string]*string{}
	for _, c := range configs {
		key, value, _ := strings.Cut(c, "=")
		values[key] = &value
	}
	if _, err := kadm.NewClient(e.client).CreateTopic(e.t.Context(), partitions, 1, values, physical); err != nil {
		e.t.Fatal(err)
	}
}

func (e *fixture) topics() map[string]policy.Topic {
	e.t.Helper()
	names, err := cluster.ListTopics(e.t.Context(), e.client)
	if err != nil {
		e.t.Fatal(err)
	}
	topics, err := cluster.ReadTopics(e.t.Context(), e.client, names)
	if err != nil {
		e.t.Fatal(err)
	}
	return topics
}

// holds checks the cluster's topics, each given as "PARTITIONS map[KEY:VALUE ...]".
func (e *fixture) holds(want map[string]string) {
	e.t.Helper()
	got := map[string]string{}
	for name, topic := range e.topics() {
		got[name] = fmt.Sprint(topic.Partitions, topic.Configs)
	}
	if fmt.Sprint(got) != fmt.Sprint(want) {
		e.t.Errorf("the cluster holds\n%q, want\n%q", got, want)
	}
}

type transcript struct {
	t              testing.TB
	stdout, stderr string
}

// run runs a command on the config and checks its exit status.
func (e *fixture) run(status int, args ...string) transcript {
	e.t.Helper()
	var stdout, stderr bytes.Buffer
	if got := run(append(args, "--config", e.path("config.yaml")), &stdout, &stderr); got != status {
		e.t.Fatalf("%q exited %d, want %d\n%.3000s%s", args, got, status, stdout.String(), stderr.String())
	}
	return transcript{e.t, stdout.String(), stderr.String()}
}

// says looks for each text in the output, taking any run of white space for one blank.
func (tr transcript) says(texts ...string) {
	tr.t.Helper()
	flat := strings.Join(strings.Fields(tr.stdout+tr.stderr), " ")
	for _, text := range texts {
		if !strings.Contains(flat, text) {
			tr.t.Errorf("no %q in:\n%.3000s%s", text, tr.stdout, tr.stderr)
		}
	}
}

func decodeReport[R any](tr transcript) (report R) {
	tr.t.Helper()
	if err := json.Unmarshal([]byte(tr.stdout), &report); err != nil {
		tr.t.Fatalf("%v in:\n%s", err, tr.stdout)
	}
	return report
}
