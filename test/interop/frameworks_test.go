//go:build interop

package interop

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/internal/testkit/ports"
	"github.com/topicwarden/topicwarden/test/internal/harness"
)

// The topics of Streams and Connect break each of these rules.
const strict = `
policies:
  strict:
    naming: { pattern: '[a-z]+\.[a-z]+' }
    partitions: { max: 4 }
    configs:
      retention.ms: { max: 7d }
      cleanup.policy: { one_of: [delete] }
      segment.bytes: { min: 100MiB }
`

func streamsCountsRightInTwoNamespaces(t *testing.T, s *sharedCluster) {
	forEach(t, []string{"classic", "streams"}, func(t *testing.T, protocol string) {
		const settings = "policies: [strict], frameworks: [streams]"
		a, b := &namespace{settings: settings}, &namespace{settings: settings}
		s.serve(t, strict, a, b)
		applications := map[*namespace]*harness.Process{}
		for _, ns := range []*namespace{a, b} {
			s.createTopic(t, ns.physical("words.input"), 2, 1)
			s.createTopic(t, ns.physical("words.counts"), 1, 1)
			applications[ns] = javaProgram(t, "Counter", ns.bootstrap, protocol, t.TempDir()).Start(t)
		}
		// Both tenants use the same words, in different numbers.
		repeats := map[*namespace]int{a: 3, b: 5}
		const words = 8
		feed := func(round int) {
			for ns, times := range repeats {
				input := numbered("", words*times)
				for i := range input {
					input[i].Value = fmt.Sprint("word", i%words)
				}
				s.write(t, ns.physical("words.input"), input)
			}
			for ns, times := range repeats {
				var want []string
				for i := range words {
					want = append(want, fmt.Sprintf("word%d=%d", i, round*times))
				}
				applications[ns].Await(t, func() error { return sameItems(latestCounts(t, ns), want) })
			}
		}

		for _, application := range applications {
			application.AwaitOutput(t, "both have tasks")
		}
		feed(1)
		for _, application := range applications {
			application.Send(t, "stop the first")
		}
		for _, application := range applications {
			application.AwaitOutput(t, "first stopped")
		}
		feed(2)

		if protocol == "streams" {
			contains(t, a.tool(t, "streams.StreamsGroupCommand", "--describe --group counter").MustRun(t), " words.input ", "-repartition ")
		}
		unlimited := request{Op: "create", Topic: "words.forever", Partitions: 1, Configs: map[string]string{"retention.ms": "-1"}}
		if _, err := a.connect(t, franzGo).do(unlimited); !matches(err, "POLICY_VIOLATION.*retention.ms") {
			t.Errorf("an ordinary topic with unlimited retention: got %v, want a policy violation", err)
		}
	})
}

func latestCounts(t *testing.T, ns *namespace) []string {
	latest := map[string]string{}
	for _, r := range ns.sharedCluster.stored(t, ns.physical("words.counts")) {
		latest[string(r.Key)] = string(r.Value)
	}
	return slices.Collect(maps.Values(latest))
}

// A worker joins its group with a format of its own, which has to pass unchanged.
func connectRunsAConnector(t *testing.T, s *sharedCluster) {
	ns := &namespace{settings: "policies: [strict], frameworks: [connect]"}
	s.serve(t, strict, ns)
	rest := "http://" + harness.Loopback(ports.Range(t, 1))
	properties := harness.WriteProperties(t, filepath.Join(t.TempDir(), "worker.properties"), map[string]string{
		"bootstrap.servers":           ns.bootstrap,
		"listeners":                   rest,
		"group.id":                    "workers",
		"config.storage.topic":        "connect-configs",
		"offset.storage.topic":        "connect-offsets",
		"offset.storage.partitions":   "5",
		"status.storage.topic":        "connect-status",
		"key.converter":               "org.apache.kafka.connect.storage.StringConverter",
		"value.converter":             "org.apache.kafka.connect.storage.StringConverter",
		"exactly.once.source.support": "enabled",
		"plugin.discovery":            "service_load", // Scanning the class path takes longer than all the rest.
	})
	worker := javaProgram(t, "org.apache.kafka.connect.cli.ConnectDistributed", properties).Start(t)

	// Raising the count restarts the task, which writes each number once only if it finds its offset again.
	for _, count := range []int{50, 100} {
		connector := fmt.Sprintf(`{"connector.class": "Numbers", "topic": "some.numbers", "count": "%d",
			"topic.creation.default.partitions": "1", "topic.creation.default.replication.factor": "1"}`, count)
		worker.Await(t, func() error { return put(t, rest+"/connectors/numbers/config", connector) })
		s.awaitTopic(t, ns.physical("some.numbers"), 1)
		worker.Await(t, func() error {
			return sameOrder(s.storedValues(t, ns.physical("some.numbers")), values(numbered("number", count)))
		})
	}
	ns.connect(t, franzGo).awaitNames(request{Op: "topics"}, "connect-configs", "connect-offsets", "connect-status", "some.numbers")
}

func put(t *testing.T, url, body string) error {
	ask, err := http.NewRequestWithContext(t.Context(), http.MethodPut, url, strings.NewReader(body))
	testkit.Must(t, err)
	ask.Header.Set("Content-Type", "application/json")
	answer, err := (&http.Client{Timeout: harness.Timeout}).Do(ask)
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	if answer.StatusCode >= http.StatusMultipleChoices {
		text, _ := io.ReadAll(answer.Body)
		return fmt.Errorf("%s: %s", answer.Status, text)
	}
	return nil
}
