//go:build unix

package neighbours

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/admin/trail"
	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/internal/testkit/ports"
	"github.com/topicwarden/topicwarden/test/internal/harness"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

// startObserved starts the binary, and returns it with a client of each of its two namespaces.
func startObserved(t *testing.T, bootstrap, settings string) (g *harness.Gateway, loud, quiet *rig.Raw) {
	port := ports.Range(t, 4)
	g = harness.StartGateway(t, harness.GatewayOptions{Config: fmt.Sprintf(`
clusters: { main: { bootstrap: %q, patterns: { topic: "{tenant}.{topic}" } } }
namespaces: { loud: { tenant: loud }, quiet: { tenant: quiet } }
listeners: [{ address: %q, namespace: loud, broker_ports: { 0-0: %d } }, { address: %q, namespace: quiet, broker_ports: { 0-0: %d } }]
`, bootstrap, harness.Loopback(port), port+1, harness.Loopback(port+2), port+3) + settings})
	return g, rig.Dial(t, harness.Loopback(port)), rig.Dial(t, harness.Loopback(port+2))
}

// askForIllegalNames sends one Metadata request for count different names that no topic can have.
func askForIllegalNames(raw *rig.Raw, first, count int) {
	request := &kmsg.MetadataRequest{Version: 12}
	for i := range count {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: new(fmt.Sprint("!", first+i))})
	}
	rig.Ask[*kmsg.MetadataResponse](raw, request)
}

// entryTally adds up audit entries by namespace.
type entryTally struct {
	mu               sync.Mutex
	entries, counted map[string]int
}

func newEntryTally() *entryTally {
	return &entryTally{entries: map[string]int{}, counted: map[string]int{}}
}

func (tally *entryTally) add(e trail.Entry) {
	tally.mu.Lock()
	defer tally.mu.Unlock()
	tally.entries[e.Namespace]++
	tally.counted[e.Namespace] += int(e.Count)
}

func TestAFloodOfRefusalsFoldsIntoCountsAndEveryNeighboursEntryArrives(t *testing.T) {
	const rounds, namesEach = 89, 1000
	sent, written := newEntryTally(), newEntryTally()
	webhook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		var body struct{ Entries []trail.Entry }
		if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
			t.Error(err)
		}
		for _, e := range body.Entries {
			sent.add(e)
		}
	}))
	defer webhook.Close()
	path := filepath.Join(t.TempDir(), "audit.jsonl")
	g, loud, quiet := startObserved(t, rig.StartStub(t, 0).Address(), fmt.Sprintf("audit: { file: %q, webhooks: [{ url: %q }] }", path, webhook.URL))
	for round := range rounds {
		askForIllegalNames(loud, round*namesEach, namesEach)
		askForIllegalNames(quiet, round, 1)
	}
	g.Stop(t)

	file, err := os.ReadFile(path)
	testkit.Must(t, err)
	for line := range strings.Lines(string(file)) {
		var e trail.Entry
		testkit.Must(t, json.Unmarshal([]byte(line), &e))
		written.add(e)
	}
	for sink, got := range map[string]*entryTally{"file": written, "webhook": sent} {
		if got.entries["quiet"] != rounds || got.counted["loud"] != rounds*namesEach || got.entries["loud"] > 2100 {
			t.Errorf("the %s has the entries %v, which count %v", sink, got.entries, got.counted)
		}
	}
	loudLines, quietLines := strings.Count(g.Log(), `"namespace":"loud"`), strings.Count(g.Log(), `"namespace":"quiet"`)
	t.Logf("%d refusals took %d bytes of audit file and %d lines of log", rounds*namesEach, len(file), loudLines)
	if quietLines != rounds || loudLines > rounds*namesEach/8 {
		t.Errorf("the log has %d lines of the neighbour and %d of the flood", quietLines, loudLines)
	}
}

func TestWideTopicsLeaveANeighbourItsPartitionSeries(t *testing.T) {
	wide := strings.Fields(repeated(10, "loud.wide%d"))
	kafka := rig.StartKafka(t, kfake.NumBrokers(1), kfake.SeedTopics(1000, wide...), kfake.SeedTopics(12, "quiet.orders"))
	g, loud, quiet := startObserved(t, kafka.Bootstrap(), "")
	write := func(raw *rig.Raw, topic string) {
		rig.Ask[*kmsg.MetadataResponse](raw, &kmsg.MetadataRequest{Version: 12, Topics: []kmsg.MetadataRequestTopic{{Topic: &topic}}})
		rig.Ask[*kmsg.ProduceResponse](raw, rig.Produce(topic, 10))
	}
	wantSeries := func(want int) {
		t.Helper()
		if got := strings.Count(g.Metrics(t), "\ntopicwarden_partition_records_total{"); got != want {
			t.Errorf("%d partitions have series, want %d", got, want)
		}
	}
	for _, topic := range wide {
		write(loud, strings.TrimPrefix(topic, "loud."))
	}
	wantSeries(10_000)
	write(quiet, "orders")
	wantSeries(9012)
	if got := g.Metric(t, "topicwarden_partition_records_total", `namespace="quiet"`); got != 1 {
		t.Errorf("the neighbour's series count %v records", got)
	}
}

func TestAReloadSwitchesBetweenCompactAndFullMetrics(t *testing.T) {
	g, _, quiet := startObserved(t, rig.StartStub(t, 0).Address(), `admin: { address: "${ADMIN_ADDRESS}", metrics: compact }`)
	askForIllegalNames(quiet, 0, 1)
	awaitRequest := func(api string) {
		testkit.Await(t, "a request as "+api, func() bool { return g.Metric(t, "topicwarden_requests_total", `namespace="quiet"`, api) == 1 })
	}
	awaitRequest(`api="Other"`)
	text, err := os.ReadFile(g.ConfigFile)
	testkit.Must(t, err)
	g.WriteConfig(t, strings.Replace(string(text), "metrics: compact", "metrics: full", 1))
	awaitRequest(`api="Metadata"`)
}
