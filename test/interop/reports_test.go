//go:build interop

package interop

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.yaml.in/yaml/v4"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/activity"
	"github.com/topicwarden/topicwarden/internal/report"
	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/harness"
)

// replicate starts a second gateway with the config of the first, on replicaHost.
func (s *sharedCluster) replicate(t *testing.T, first *harness.Gateway) *harness.Gateway {
	text, err := os.ReadFile(first.ConfigFile)
	testkit.Must(t, err)
	config, _, _ := strings.Cut(string(text), "\nadmin:")
	return harness.StartGateway(t, harness.GatewayOptions{Binary: s.binary, Config: strings.ReplaceAll(config, `address: "127.0.0.1`, `address: "`+replicaHost)})
}

// command runs topicwarden on a gateway's config, and returns its standard output.
func (s *sharedCluster) command(t *testing.T, g *harness.Gateway, args string) string {
	result := harness.Command{Args: append([]string{s.binary}, append(strings.Fields(args), "--config", g.ConfigFile)...)}.Run(t)
	if result.ExitCode != 0 {
		t.Fatalf("%s exited with %d: %s", args, result.ExitCode, result.Stderr)
	}
	return result.Stdout
}

// reported has the parts of each report's JSON that these tests read.
type reported struct {
	Clients           []activity.ClientActivity
	Days              []activity.Day
	Topics, Undecided []report.Topic
}

func (s *sharedCluster) report(t *testing.T, g *harness.Gateway, args string) (r reported) {
	testkit.Must(t, json.Unmarshal([]byte(s.command(t, g, args+" --output json")), &r))
	return r
}

// refusedBy returns what diff --live says of adding a policy to a gateway's first namespace.
func (s *sharedCluster) refusedBy(t *testing.T, g *harness.Gateway, policy string) string {
	text, err := os.ReadFile(g.ConfigFile)
	testkit.Must(t, err)
	next := harness.WriteFile(t, filepath.Join(t.TempDir(), "next.yaml"),
		strings.Replace(string(text), "ns0: { ", "ns0: { policies: p, ", 1)+"policies: { p: { "+policy+" } }\n")
	result := harness.Command{Args: []string{s.binary, "diff", g.ConfigFile, next, "--live"}}.Run(t)
	if result.ExitCode != 1 {
		t.Errorf("diff exited with %d: %s", result.ExitCode, result.Output())
	}
	return result.Output()
}

// dailyWork creates topics, writes, reads in a group and copies in a transaction.
func dailyWork(c *client) {
	work := &tenant{client: c, partitions: 3, records: numbered(strings.Repeat("x", 1000), 100)}
	work.createAndAlter()
	work.produce()
	work.consume()
	work.leave()
	work.beginCopy()
	work.commitCopy()
}

func reportsKnowEachClientAndSuggestItsGrants(t *testing.T, s *sharedCluster) {
	// KafkaJS asks for the API versions in a form that has no place for its name.
	software := map[string]string{
		java: "apache-kafka-java", librdkafka: "confluent-kafka-python", kcat: "librdkafka", kafkaPython: "kafka-python", saramaGo: "sarama", franzGo: "kgo",
	}
	forEach(t, allClients(), func(t *testing.T, name string) {
		watched := &namespace{store: "_" + s.tenant(), tapOptions: tapOptions{balanced: true}}
		first := s.serve(t, "", watched)
		second := s.replicate(t, first)
		if !t.Run("watched", func(t *testing.T) { dailyWork(watched.connect(t, name)) }) { // the client ends with it
			return
		}
		for _, replica := range []*harness.Gateway{first, second} {
			if replica.Metric(t, "topicwarden_requests_total") == 0 {
				t.Error("a replica has had no request")
			}
			replica.Stop(t)
		}

		var in, out int64
		var done []string
		for _, c := range s.report(t, first, "clients").Clients {
			in, out = in+c.In, out+c.Out
			for _, use := range c.Uses {
				if use.Operation != access.Read && use.Operation != access.Write {
					continue
				}
				done = append(done, fmt.Sprint(access.Word(use.Operation), " ", access.Word(use.Type), " ", use.Name))
				if c.Software != software[name] || (c.Software == "") != (c.Version == "") {
					t.Errorf("%+v has done %+v, and is not %q with a version", c.Client, use.Action, software[name])
				}
			}
		}
		testkit.Must(t, sameItems(slices.Compact(slices.Sorted(slices.Values(done))),
			[]string{"write topic foo", "read topic foo", "read group g", "write topic copy", "write transactional_id tx"}))
		tapped := watched.traffic()
		t.Logf("clients has %d bytes in and %d out, and the tap %d and %d", in, out, tapped.in, tapped.out)
		if math.Abs(float64(in)/float64(tapped.in)-1) > 0.02 || math.Abs(float64(out)/float64(tapped.out)-1) > 0.02 {
			t.Error("they differ by more than 2%")
		}

		rule := fmt.Sprintf(`min_versions: { %s: "999" }`, software[name])
		if name == kafkaJS || name == saramaGo || name == franzGo { // in a test binary, Go's libraries do not know their versions
			rule = "id: { prefix: team- }"
		}
		contains(t, s.refusedBy(t, first, "clients: { "+rule+" }"), "("+software[name], "would be refused")

		var suggested struct {
			Access struct{ Grants []map[string]any }
		}
		testkit.Must(t, yaml.Unmarshal([]byte(s.command(t, first, "grants --suggest")), &suggested))
		oneLine, err := json.Marshal(suggested.Access.Grants)
		testkit.Must(t, err)
		t.Logf("suggested: %s", oneLine)
		enforced := &namespace{settings: fmt.Sprintf("access: { grants: %s }", oneLine)}
		gateway := s.serve(t, "", enforced)
		c := enforced.connect(t, name)
		dailyWork(c)
		if denials := gateway.Metric(t, "topicwarden_violations_total"); denials > 0 {
			t.Errorf("the same work met %v denials:\n%s", denials, gateway.Log())
		}
		s.createTopic(t, enforced.physical("unseen"), 1, 1)
		c.mustDo(request{Op: "producer"})
		if err := c.trySend(request{Topic: "unseen", Records: numbered("unseen", 1)}); err == nil || gateway.Metric(t, "topicwarden_violations_total") == 0 {
			t.Errorf("a write that was never seen was not denied, and ended with %v", err)
		}
		testkit.Must(t, sameItems(s.storedValues(t, enforced.physical("unseen")), nil))
	})
}

func reportsOutliveAKilledReplica(t *testing.T, s *sharedCluster) {
	ns := &namespace{tenant: s.tenant(), store: "_" + s.tenant()}
	for _, topic := range []string{"bypassed", "committed", "idle", "old", "written"} {
		s.createTopic(t, ns.physical(topic), 1, 1)
	}
	yesterday := time.Now().Add(-24 * time.Hour)
	direct := harness.Client(t, s.kafka.Bootstrap())
	for _, topic := range []string{"committed", "committed", "committed", "old"} {
		testkit.Must(t, direct.ProduceSync(t.Context(), &kgo.Record{Topic: ns.physical(topic), Timestamp: yesterday}).FirstErr())
	}
	var offsets kadm.Offsets
	offsets.AddOffset(ns.physical("committed"), 0, 1, -1)
	testkit.Must(t, s.admin.CommitAllOffsets(t.Context(), ns.physical("mailer"), offsets))

	gateway := s.serve(t, "", ns)
	watching := time.Now()
	const size = 100_000
	app := harness.Client(t, ns.bootstrap, kgo.ClientID("app"), kgo.ConsumeTopics("idle"), kgo.FetchMaxWait(fetchWait), kgo.ProducerBatchCompression(kgo.NoCompression()))
	testkit.Must(t, app.ProduceSync(t.Context(), &kgo.Record{Topic: "written", Value: make([]byte, size)}).FirstErr())
	counted := func() error {
		var sum activity.Day // it may be midnight
		for _, d := range s.report(t, gateway, "usage").Days {
			sum.In, sum.Stored, sum.Partitions = sum.In+d.In, max(sum.Stored, d.Stored), max(sum.Partitions, d.Partitions)
		}
		if sum.In/size != 1 || sum.Stored == 0 || sum.Partitions != 5 {
			return fmt.Errorf("usage is %+v", sum)
		}
		if idle := s.report(t, gateway, "clients --topic idle").Clients; len(idle) != 1 {
			return fmt.Errorf("the empty topic is read by %+v", idle)
		}
		return nil
	}
	time.Sleep(10 * time.Second) // until the replica's first write to the store
	harness.Eventually(t, counted)
	gateway.Kill()
	testkit.Must(t, counted())

	topics := s.report(t, gateway, "topics").Topics
	committed, written := topics[1], topics[4]
	if g := committed.Groups; len(g) != 1 || g[0].Name != "mailer" || *g[0].Lag != 2 || committed.LastRecord.UnixMilli() != yesterday.UnixMilli() {
		t.Errorf("committed is %+v", committed)
	}
	if *written.Bytes < size || len(written.Writers) != 1 || written.Writers[0].ID != "app" || written.WatchedSince.After(watching) {
		t.Errorf("written is %+v", written)
	}
	contains(t, s.refusedBy(t, gateway, "consume: { isolation: read_committed }"), `client "app"`, `"idle"`)

	s.write(t, ns.physical("bypassed"), []record{{Value: "now"}})
	period := time.Since(watching).Truncate(time.Second) - 2*time.Second
	var unused []string
	for _, topic := range s.report(t, gateway, "topics --unused "+period.String()).Topics {
		unused = append(unused, topic.Name)
	}
	if !slices.Contains(unused, "old") || slices.ContainsFunc(unused, func(name string) bool { return name != "old" && name != "written" }) {
		t.Errorf("unused for %v: %q", period, unused)
	}
	if longer := s.report(t, gateway, "topics --unused 12h"); len(longer.Topics) > 0 || len(longer.Undecided) != 1 {
		t.Errorf("unused for longer than it was watched: %+v", longer)
	}
}
