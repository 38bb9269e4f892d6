//go:build bench && linux

package bench

import (
	"path/filepath"
	"regexp"
	"strconv"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/harness"
	"github.com/topicwarden/topicwarden/test/internal/report"
)

// measureTools writes and reads a topic with Kafka's own performance tools.
// Their throughput is mostly that of a young JVM; the proxy's CPU time is its own.
func (r *route) measureTools(t *testing.T, results *report.Report) {
	if !r.takesEveryLoad() || r.skipsExtras() {
		return
	}
	if r.leaks {
		t.Logf("%s advertises the broker's own address, so Kafka's tools would go around it", r.name)
		return
	}
	const records, size = 300_000, 1000
	topic := "bench.tools_" + strconv.Itoa(r.pid)
	createTopic(t, r.broker, topic, nil)
	settings := map[string]string{"bootstrap.servers": r.bootstrap, "batch.size": "262144", "linger.ms": "10"}
	if r.trust != nil {
		settings["security.protocol"], settings["ssl.truststore.type"], settings["ssl.truststore.location"] = "SSL", "PEM", r.trust.File
	}
	file := harness.WriteProperties(t, filepath.Join(t.TempDir(), "client.properties"), settings)

	for _, tool := range []struct {
		name string
		args []string
		// summary captures the records handled and the records a second.
		summary string
	}{
		{"ProducerPerformance", []string{"--record-size", strconv.Itoa(size), "--throughput", "-1"}, `(?m)^(\d+) records sent, ([\d.]+) records/sec.*99th`},
		{"ConsumerPerformance", []string{"--bootstrap-server", r.bootstrap}, `(?m)^\d{4}-(?:[^,\n]*, ){4}(\d+), (?:[^,\n]*, ){4}([\d.]+)`},
	} {
		// Not the harness's Tool, whose JVM is tuned to start fast and runs TLS slowly.
		command := harness.Command{Name: tool.name, Args: append([]string{
			"java", "-Xmx512m", "-XX:+UseParallelGC", "-Duser.language=en", "-Dorg.slf4j.simpleLogger.defaultLogLevel=error",
			"-cp", harness.Kafka4.Classpath(t), "org.apache.kafka.tools." + tool.name,
			"--topic", topic, "--num-records", strconv.Itoa(records), "--command-config", file,
		}, tool.args...)}
		var output string
		cpu := r.cpuDuring(t, func() { output = command.MustRun(t) })
		match := regexp.MustCompile(tool.summary).FindStringSubmatch(output)
		if match == nil {
			t.Fatalf("%s: %s printed no summary:\n%s", r.name, tool.name, output)
		}
		// The patterns admit only numbers.
		handled, _ := strconv.Atoi(match[1])
		rate, _ := strconv.ParseFloat(match[2], 64)
		if handled < records {
			t.Fatalf("%s: %s handled %d of %d records:\n%s", r.name, tool.name, handled, records, output)
		}
		if cpu > 0 {
			results.Add(tool.name+", CPU ms per GB", r.name, millisecondsPerGB(cpu, records*size))
		}
		results.Add(tool.name+", MB/s", r.name, rate*size/1e6)
	}
	// Its records take memory.
	_, err := kadm.NewClient(harness.Client(t, r.bootstrap, kgo.DialTLSConfig(r.broker.TLS))).DeleteTopic(t.Context(), topic)
	testkit.Must(t, err)
}
