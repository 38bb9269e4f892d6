//go:build interop

package guides

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/topicwarden/topicwarden/internal/demo"
	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/internal/testkit/ports"
	"github.com/topicwarden/topicwarden/test/internal/harness"
)

const folder = "../../docs/guides"

var allReal = flag.Bool("real", false, "give every guide real Kafka, which takes minutes")

// Each guide has a cluster to itself. The two that a reader starts with get real Kafka, and the others the demo's.
func TestEveryGuideWorksAsWritten(t *testing.T) {
	pages, err := os.ReadDir(folder)
	testkit.Must(t, err)
	path := strings.Join([]string{filepath.Dir(harness.Binary(t)), kafkaTools(t), os.Getenv("PATH")}, string(os.PathListSeparator))
	for _, page := range pages {
		name := page.Name()
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := &reader{t: t, dir: t.TempDir(), path: path, ports: map[string]string{}}
			r.startKafka = func() string {
				if *allReal || name == "sidecar.md" || name == "shared-gateway.md" {
					return harness.StartKafka(t, harness.KafkaOptions{}).Bootstrap()
				}
				d, err := demo.Start(ports.Range(t, 16))
				testkit.Must(t, err)
				t.Cleanup(func() { testkit.Must(t, d.Close()) })
				return d.Broker()
			}
			r.follow(name)
		})
	}
}

// kafkaTools returns a folder with kafka-topics.sh, which Kafka's jars come without.
func kafkaTools(t *testing.T) string {
	dir := t.TempDir()
	script := "#!/bin/sh\nexec '" + strings.Join(harness.Kafka4.Tool(t, "TopicCommand").Args, "' '") + "' \"$@\"\n"
	testkit.Must(t, os.WriteFile(filepath.Join(dir, "kafka-topics.sh"), []byte(script), 0o700))
	return dir
}
