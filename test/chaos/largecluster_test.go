//go:build chaos && linux

package chaos

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/internal/wire"
	"github.com/topicwarden/topicwarden/test/internal/harness"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

// The large cluster has this many namespaces, each with this many topics of four partitions, and as many groups.
const (
	largeNamespaces    = 1000
	topicsPerNamespace = 50
)

// largeCluster is kfake with 50,000 topics. Each namespace has a user of its own name.
type largeCluster struct {
	rig.Kafka
	listings atomic.Int64 // Metadata requests for all topics
}

func startLargeCluster(t *testing.T) *largeCluster {
	options := []kfake.Opt{kfake.EnableSASL(), kfake.Superuser("PLAIN", "gateway", "secret"), kfake.AllowAutoTopicCreation()}
	var topics []string
	var groups []kmsg.ListGroupsResponseGroup
	for n := range largeNamespaces {
		options = append(options, kfake.Superuser("PLAIN", fmt.Sprint("t", n), "secret"))
		for i := range topicsPerNamespace {
			topics = append(topics, fmt.Sprintf("t%d.topic%d", n, i))
			groups = append(groups, kmsg.ListGroupsResponseGroup{Group: fmt.Sprintf("t%d.group%d", n, i), ProtocolType: "consumer", GroupState: "Stable"})
		}
	}
	c := &largeCluster{Kafka: rig.StartKafka(t, append(options, kfake.SeedTopics(4, topics...))...)}
	c.ControlKey(kmsg.Metadata.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		if request.(*kmsg.MetadataRequest).Topics == nil {
			c.listings.Add(1)
		}
		return nil, nil, false
	})
	c.ControlKey(kmsg.ListGroups.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		c.KeepControl()
		return &kmsg.ListGroupsResponse{Version: request.GetVersion(), Groups: groups}, nil, true
	})
	return c
}

// largeGateway is the binary in front of the large cluster.
type largeGateway struct {
	fixture
	cluster *largeCluster
	policy  string // of every namespace on it
	// neighbour is the listener of a namespace on a small cluster, so that its times are the gateway's and not kfake's.
	neighbour, smallCluster string
	// The listeners: of namespace t0, of one that sees the whole cluster, and of whichever a relayed login names.
	small, whole, byLogin string
}

// configFor has namespaces t0, t1 and so on, each of which has used up its quota of topics.
func (g *largeGateway) configFor(namespaces int, morePolicies string) string {
	tenants := make([]string, namespaces)
	for n := range tenants {
		tenants[n] = fmt.Sprint("t", n)
	}
	return fmt.Sprintf(`
clusters:
  main:
    bootstrap: %q
    sasl: { mechanism: PLAIN, username: gateway, password: secret }
    patterns: { topic: "{tenant}.{topic}", group: "{tenant}.{group}" }
  small: { bootstrap: %q }
namespaces:
  neighbour: { cluster: small }
  "{tenant}": { cluster: main, tenant: [%s], principals: ["{tenant}"], quotas: { topics: %d }, policies: [all] }
  operators: { cluster: main, patterns: { topic: "{topic}" }, scope: cluster }
listeners:
  - { address: %q, namespace: t0 }
  - { address: %q, namespace: operators }
  - { address: %q, cluster: main, sasl: { mode: relay } }
  - { address: %q, namespace: neighbour }
policies:
  all: { %s }
%s
admin: { address: "${ADMIN_ADDRESS}", metrics: compact }
`, g.cluster.Bootstrap(), g.smallCluster, strings.Join(tenants, ","), topicsPerNamespace, g.small, g.whole, g.byLogin, g.neighbour, g.policy, morePolicies)
}

// The policies of the large cluster's namespaces.
const (
	anyName        = `naming: { pattern: ".+" }`
	sharedTopology = "topology: { files: [topology.yaml] }"
)

// logIn connects to namespace n.
func (g *largeGateway) logIn(t *testing.T, n int) *rig.Raw {
	client := rig.Dial(t, g.byLogin)
	rig.Ask[kmsg.Response](client, &kmsg.SASLHandshakeRequest{Version: 1, Mechanism: "PLAIN"})
	login := &kmsg.SASLAuthenticateRequest{SASLAuthBytes: fmt.Appendf(nil, "\x00t%d\x00secret", n)}
	testkit.Must(t, kerr.ErrorForCode(rig.Ask[*kmsg.SASLAuthenticateResponse](client, login).ErrorCode))
	return client
}

// cpuTime is the process's user and system time so far.
func (g *largeGateway) cpuTime(t *testing.T) time.Duration {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", g.Pid()))
	testkit.Must(t, err)
	_, afterName, _ := strings.Cut(string(stat), ") ")
	var total time.Duration
	for _, field := range strings.Fields(afterName)[11:13] {
		ticks, err := strconv.Atoi(field)
		testkit.Must(t, err)
		total += time.Duration(ticks) * 10 * time.Millisecond
	}
	return total
}

// largeCase is something costly that is done on the large cluster.
type largeCase struct {
	name   string
	run    func(*testing.T, *largeGateway)
	policy string
	peak   int
}

func largeCases() []largeCase {
	return []largeCase{
		{"1,000 clients list all topics", listAtOnce, anyName, 200 * mib},
		{"50 relayed logins list all topics and never read", listAndNeverRead, anyName, memoryLimit},
		{"20 operators list the whole cluster", listWholeCluster, anyName, memoryLimit},
		{"one listing", listOneAtATime, anyName, memoryLimit},
		{"100 namespaces create a topic that exists", createExistingTopics, anyName, memoryLimit},
		{"a missing topic under a full quota", askForMissingTopic, anyName, memoryLimit},
		{"a scrape", scrapeActiveNamespaces, anyName, memoryLimit},
		{"a reload", reloadUnderConnections, anyName, memoryLimit},
		{"a shared topology", reloadWith(""), sharedTopology, memoryLimit},
		{"a regex that is aliased 2,000 times", reloadWith(aliasedRegex()), anyName, memoryLimit},
	}
}

// startGateway gives a case a process of its own, so that the peak is its own.
func (c *largeCluster) startGateway(t *testing.T, binary, policy string) *largeGateway {
	g := &largeGateway{
		cluster: c, policy: policy, smallCluster: rig.StartKafka(t, kfake.ClusterID("small"), kfake.SeedTopics(1, "orders")).Bootstrap(),
		small: harness.ListenAddress(t), whole: harness.ListenAddress(t), byLogin: harness.ListenAddress(t), neighbour: harness.ListenAddress(t),
	}
	g.Gateway = harness.StartGateway(t, harness.GatewayOptions{
		Binary: binary, Config: g.configFor(largeNamespaces, ""), Files: map[string]string{"topology.yaml": topologyOf(10_000)},
	})
	return g
}

func TestNeighboursOfALargeCluster(t *testing.T) {
	cluster, binary := startLargeCluster(t), harness.Binary(t)
	for _, c := range largeCases() {
		t.Run(c.name, func(t *testing.T) {
			g := cluster.startGateway(t, binary, c.policy)
			cluster.listings.Store(0)
			g.compareWithQuiet(t, func() {
				raw := rig.Dial(t, g.neighbour)
				defer raw.Close()
				testkit.Must(t, kerr.ErrorForCode(rig.Ask[*kmsg.ProduceResponse](raw, rig.Produce("orders", 100)).Topics[0].Partitions[0].ErrorCode))
			}, func(context.Context) { c.run(t, g) })
		})
	}
}

func TestLargeClusterStaysWithinTheBudget(t *testing.T) {
	cluster, binary := startLargeCluster(t), harness.Binary(t)
	for _, c := range largeCases() {
		t.Run(c.name, func(t *testing.T) {
			g := cluster.startGateway(t, binary, c.policy)
			cluster.listings.Store(0)
			start := time.Now()
			c.run(t, g)
			peak := g.memory(t, "VmHWM")
			t.Logf("%s; %s of CPU since the start; %d listings; peak %d MiB",
				time.Since(start).Round(time.Millisecond), g.cpuTime(t), cluster.listings.Load(), peak/mib)
			if peak > c.peak {
				t.Errorf("the peak is above %d MiB", c.peak/mib)
			}
		})
	}
}

func topologyOf(topics int) string {
	text := []byte("context: retail\nprojects:\n  - name: checkout\n    topics:\n")
	for i := range topics {
		text = fmt.Appendf(text, "      - name: topic%d\n", i)
	}
	return string(text)
}

// aliasedRegex is 2,000 policies that have one large regex.
func aliasedRegex() string {
	text := fmt.Appendf(nil, "  first: { naming: { pattern: &regex '%s' } }\n", strings.Repeat("[a-z]{1000}", 20))
	for i := range 2000 {
		text = fmt.Appendf(text, "  p%d: { naming: { pattern: *regex } }\n", i)
	}
	return string(text)
}

// reloadWith adds a namespace and some policies, so that everything is compiled again.
func reloadWith(morePolicies string) func(*testing.T, *largeGateway) {
	return func(t *testing.T, g *largeGateway) {
		g.WriteConfig(t, g.configFor(largeNamespaces+1, morePolicies))
		testkit.Await(t, "the reload", func() bool { return strings.Contains(g.Log(), "reloaded") })
	}
}

func listAtOnce(t *testing.T, g *largeGateway) {
	clients := make([]*rig.Raw, 1000)
	for i := range clients {
		clients[i] = rig.Dial(t, g.small)
		rig.Ask[kmsg.Response](clients[i], &kmsg.ApiVersionsRequest{})
	}
	for _, client := range clients {
		client.Send(&kmsg.MetadataRequest{Version: 12})
	}
	for _, client := range clients {
		if n := len(client.Receive().(*kmsg.MetadataResponse).Topics); n != topicsPerNamespace {
			t.Fatalf("a client was shown %d topics", n)
		}
	}
	if n := g.cluster.listings.Load(); n > 50 {
		t.Errorf("the broker got %d listings", n)
	}
}

// listAndNeverRead has listings that cannot be shared.
func listAndNeverRead(t *testing.T, g *largeGateway) {
	clients := make([]*rig.Raw, 50)
	for n := range clients {
		clients[n] = g.logIn(t, n)
	}
	for _, client := range clients {
		client.Send(&kmsg.MetadataRequest{Version: 12})
	}
	harness.Eventually(t, func() error {
		if n, held := g.cluster.listings.Load(), g.Metric(t, "topicwarden_buffer_bytes"); n < int64(len(clients)) || held > mib {
			return fmt.Errorf("%d listings so far, and %.0f bytes held", n, held)
		}
		return nil
	})
}

// listWholeCluster has replies in which everything is decoded. The clients read at once, or they would be closed.
func listWholeCluster(t *testing.T, g *largeGateway) {
	var readers sync.WaitGroup
	for range 20 {
		client := rig.Dial(t, g.whole)
		client.Send(&kmsg.MetadataRequest{Version: 12})
		readers.Go(func() {
			if _, err := wire.ReadFrame(client, 100*mib); err != nil {
				t.Error(err)
			}
		})
	}
	readers.Wait()
}

func listOneAtATime(t *testing.T, g *largeGateway) {
	const rounds = 50
	client := rig.Dial(t, g.small)
	for _, request := range []kmsg.Request{&kmsg.MetadataRequest{Version: 12}, &kmsg.ListGroupsRequest{Version: 4}} {
		before := g.cpuTime(t)
		for range rounds {
			rig.Ask[kmsg.Response](client, request)
		}
		t.Logf("one %s takes %s of CPU", kmsg.NameForKey(request.Key()), ((g.cpuTime(t) - before) / rounds).Round(100*time.Microsecond))
	}
}

func createExistingTopics(t *testing.T, g *largeGateway) {
	clients := make([]*rig.Raw, 100)
	for n := range clients {
		clients[n] = g.logIn(t, n)
	}
	for _, client := range clients {
		client.Send(&kmsg.CreateTopicsRequest{Version: 7, Topics: []kmsg.CreateTopicsRequestTopic{{Topic: "topic0", NumPartitions: 4, ReplicationFactor: 1}}})
	}
	for _, client := range clients {
		if code := client.Receive().(*kmsg.CreateTopicsResponse).Topics[0].ErrorCode; code != kerr.TopicAlreadyExists.Code {
			t.Fatalf("the answer is %v", kerr.ErrorForCode(code))
		}
	}
}

// askForMissingTopic does for ten seconds what a producer does while its topic is unknown.
func askForMissingTopic(t *testing.T, g *largeGateway) {
	client := rig.Dial(t, g.small)
	for end := time.Now().Add(10 * time.Second); time.Now().Before(end); time.Sleep(100 * time.Millisecond) {
		request := &kmsg.MetadataRequest{Version: 12, AllowAutoTopicCreation: true, Topics: []kmsg.MetadataRequestTopic{{Topic: new("missing")}}}
		if rig.Ask[*kmsg.MetadataResponse](client, request).Topics[0].ErrorCode == 0 {
			t.Fatal("the topic was created")
		}
	}
}

// useEveryNamespace opens a connection to each namespace, which writes and reads a record.
func (g *largeGateway) useEveryNamespace(t *testing.T) {
	for n := range largeNamespaces {
		client := g.logIn(t, n)
		rig.Ask[kmsg.Response](client, &kmsg.MetadataRequest{Version: 12, Topics: []kmsg.MetadataRequestTopic{{Topic: new("topic0")}}})
		rig.Ask[kmsg.Response](client, rig.Produce("topic0", 100))
		rig.Ask[kmsg.Response](client, rig.Fetch("topic0", 1000))
	}
}

func scrapeActiveNamespaces(t *testing.T, g *largeGateway) {
	g.useEveryNamespace(t)
	start := time.Now()
	size := len(g.Metrics(t))
	t.Logf("a compact scrape is %.1f MB, and takes %s", float64(size)/1e6, time.Since(start).Round(time.Millisecond))
}

// reloadUnderConnections adds 4,000 namespaces while a client connects and asks, over and over.
func reloadUnderConnections(t *testing.T, g *largeGateway) {
	g.useEveryNamespace(t)
	g.WriteConfig(t, g.configFor(5*largeNamespaces, ""))
	var waits []time.Duration
	testkit.Await(t, "the reload", func() bool {
		for range 20 {
			start := time.Now()
			client := rig.Dial(t, g.small)
			rig.Ask[kmsg.Response](client, &kmsg.ApiVersionsRequest{})
			waits = append(waits, time.Since(start).Round(time.Millisecond))
			testkit.Must(t, client.Close())
		}
		return strings.Contains(g.Log(), "reloaded")
	})
	slices.Sort(waits)
	t.Logf("a new connection's first answer: median %s, longest %s", waits[len(waits)/2], slices.Max(waits))
}
