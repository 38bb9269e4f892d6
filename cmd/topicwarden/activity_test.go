package main

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/topicwarden/topicwarden/config"
	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/activity"
	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/internal/testkit/ports"
)

const storeTopic = "_watch.activity"

// configureStore is configure for a cluster with a store.
func (e *fixture) configureStore(rest string) {
	e.write("config.yaml", fmt.Sprintf(`
clusters: { main: { bootstrap: %q, patterns: { topic: "{tenant}-{topic}" }, store: { prefix: _watch } } }
listeners: [{ address: "127.0.0.1:9192", namespace: acme }]
%s`, e.fake.ListenAddrs()[0], rest))
}

// remember writes to the store what a replica that is gone would have left there, at some time.
func (e *fixture) remember(namespace, replica string, at time.Time, s activity.Summary) {
	e.t.Helper()
	for kind, part := range map[string]activity.Summary{"usage": {Began: s.Began, Days: s.Days}, "clients": {Clients: s.Clients}} {
		value, err := json.Marshal(part)
		testkit.Must(e.t, err)
		key := fmt.Appendf(nil, `{"version":1,"namespace":%q,"replica":%q,"kind":%q}`, namespace, replica, kind)
		testkit.Must(e.t, e.client.ProduceSync(e.t.Context(), &kgo.Record{Topic: storeTopic, Key: key, Value: value, Timestamp: at}).FirstErr())
	}
}

// did is a client that was last seen some time ago, with uses such as "write topic orders".
func did(client activity.Client, ago time.Duration, uses ...string) activity.ClientActivity {
	seen := activity.Seen{First: time.Now().Add(-ago), Last: time.Now().Add(-ago)}
	c := activity.ClientActivity{Client: client, Seen: seen, In: 1000, Out: 10}
	for _, use := range uses {
		words := strings.SplitN(use, " ", 3)
		action := activity.Action{Name: words[2]}
		_, _ = action.Operation.UnmarshalText([]byte(words[0])), action.Type.UnmarshalText([]byte(words[1]))
		c.Uses = append(c.Uses, activity.Use{Action: action, Seen: seen})
	}
	return c
}

// watched is a namespace that has been watched for 60 days.
func watched(clients ...activity.ClientActivity) activity.Summary {
	return activity.Summary{Began: time.Now().Add(-60 * day), Clients: clients}
}

// startReplica rewrites the config for new ports and serves it, until stop is called or the test ends.
func (e *fixture) startReplica(cluster, namespace, admin string) (address string, stop func()) {
	port := ports.Range(e.t, 5)
	address = fmt.Sprint("127.0.0.1:", port)
	text := fmt.Sprintf(`
clusters: { main: { bootstrap: %q, patterns: { topic: "{tenant}-{topic}" }, %s } }
namespaces: { acme: { tenant: acme, %s } }
listeners: [{ address: %q, broker_ports: { 0-2: %d } }]
admin: { address: "127.0.0.1:%d", token: only-for-this-test, %s }`, e.fake.ListenAddrs()[0], cluster, namespace, address, port+1, port+4, admin)
	e.write("config.yaml", text)
	g, err := newGateway(func() (*config.Config, error) { return config.Parse([]byte(text), e.dir) }, io.Discard)
	testkit.Must(e.t, err)
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		if err := g.run(ctx, nil); err != nil {
			e.t.Error(err)
		}
	})
	stop = func() {
		cancel()
		running.Wait()
	}
	e.t.Cleanup(stop)
	testkit.Must(e.t, awaitReady(ctx, g))
	return address, stop
}

func writeAs(t *testing.T, address, clientID string, size int) {
	t.Helper()
	client, err := kgo.NewClient(kgo.SeedBrokers(address), kgo.ClientID(clientID), kgo.SoftwareNameAndVersion("shop", "1.2"), kgo.ProducerBatchCompression(kgo.NoCompression()))
	testkit.Must(t, err)
	defer client.Close()
	testkit.Must(t, client.ProduceSync(t.Context(), &kgo.Record{Topic: "orders", Value: make([]byte, size)}).FirstErr())
}

func (tr transcript) rows() [][]string {
	tr.t.Helper()
	rows, err := csv.NewReader(strings.NewReader(tr.stdout)).ReadAll()
	testkit.Must(tr.t, err)
	return rows
}

func TestReportsAddUpReplicasThatHaveStopped(t *testing.T) {
	t.Parallel()
	e := newFixture(t)
	e.create("acme-orders", 1)
	for range 2 {
		address, stop := e.startReplica("store: {}", "", "")
		writeAs(t, address, "=cmd()", 100_000)
		stop()
	}
	e.run(0, "clients").says("activity of all replicas, from the store", "acme ANONYMOUS =cmd() shop 1.2 127.0.0.1 orders - - 201 kB", "1 client")
	if days := decodeReport[usageReport](e.run(0, "usage", "-o", "json")).Days; len(days) == 0 || (days[0].In+days[len(days)-1].In)/100_000 < 2 {
		t.Errorf("usage is %+v", days)
	}
	if rows := e.run(0, "clients", "-o", "csv").rows(); len(rows) != 2 || rows[1][2] != "'=cmd()" {
		t.Errorf("clients are %q", rows)
	}
	if rows := e.run(0, "topics", "-o", "csv").rows(); len(rows) != 2 || rows[1][5] != "'=cmd()" {
		t.Errorf("topics are %q", rows)
	}
}

func TestWithoutAStoreReportsAreOneReplicasAndSaySo(t *testing.T) {
	t.Parallel()
	e := newFixture(t)
	e.create("acme-orders", 1)
	address, stop := e.startReplica("", "", "activity: true")
	writeAs(t, address, "till", 10)
	e.run(0, "clients").says("one replica since its start, from the admin port", "till shop 1.2")
	stop()
	e.run(1, "clients").says("the admin port at 127.0.0.1:")

	e.configure("namespaces: { acme: { tenant: acme } }")
	for _, command := range []string{"clients", "usage", "grants --suggest", "topics --unused 1d"} {
		e.run(exitUsage, strings.Fields(command)...).says("admin.activity")
	}
	e.run(0, "topics").says("acme orders 1", "1 topic")
	e.configureStore("namespaces: { acme: { tenant: acme } }")
	e.run(1, "clients").says(storeTopic + ": it does not exist")
	for _, period := range []string{"0d", "-1h", "30", "1.5d", "101d", "65535d"} {
		e.run(exitUsage, "topics", "--unused", period).says("--unused")
	}
}

func TestUnusedTopicsNeedEvidenceThatIsWholeAndFresh(t *testing.T) {
	t.Parallel()
	e := newFixture(t)
	e.configureStore("namespaces: { acme: { tenant: acme } }")
	for _, topic := range []string{storeTopic, "acme-abandoned", "acme-bypassed", "acme-idle"} {
		e.create(topic, 1)
	}
	testkit.Must(t, e.client.ProduceSync(t.Context(), &kgo.Record{Topic: "acme-bypassed", Timestamp: time.Now().Add(time.Hour)}).FirstErr())
	check := func(period, want string) {
		t.Helper()
		listed := decodeReport[topicsReport](e.run(0, "topics", "--unused", period, "-o", "json"))
		var unused, undecided []string
		for _, topic := range listed.Topics {
			unused = append(unused, topic.Name)
		}
		for _, topic := range listed.Undecided {
			undecided = append(undecided, topic.Name)
		}
		if got := fmt.Sprint("unused ", unused, ", undecided ", undecided); got != want {
			t.Errorf("for %s: got %s, want %s", period, got, want)
		}
	}
	check("30d", "unused [], undecided [abandoned idle]")
	app := activity.Client{Principal: "app"}
	e.remember("acme", "first", time.Now().Add(-40*day), watched(did(app, 40*day, "write topic abandoned")))
	check("30d", "unused [], undecided [abandoned idle]")
	e.remember("acme", "second", time.Now(), watched(did(app, 4*time.Minute, "read topic idle", "describe topic abandoned")))
	check("30d", "unused [abandoned], undecided []")
	check("50d", "unused [], undecided []")
	check("1m", "unused [abandoned], undecided [idle]")
	e.run(0, "topics", "--unused", "30d").says("WATCHED SINCE", "40d ago 60d ago")
}

func TestRandomClientIDsOnManyReplicasAreFoldedInReports(t *testing.T) {
	t.Parallel()
	e := newFixture(t)
	e.configureStore("namespaces: { acme: { tenant: acme } }")
	e.create(storeTopic, 1)
	e.remember("acme", "quiet", time.Now(), watched(did(activity.Client{Principal: "job", ID: "nightly"}, day, "write topic reports")))
	const replicas, each = 6, 1000
	for replica := range replicas {
		var clients []activity.ClientActivity
		for i := range each {
			clients = append(clients, did(activity.Client{Principal: "app", ID: fmt.Sprint(replica, "-", i)}, time.Minute, "write topic orders"))
		}
		e.remember("acme", fmt.Sprint(replica), time.Now(), watched(clients...))
	}
	var in int64
	listed := decodeReport[clientsReport](e.run(0, "clients", "-o", "json")).Clients
	for _, c := range listed {
		in += c.In
	}
	if len(listed) > activity.MaxClients || in != 1000*(replicas*each+1) {
		t.Errorf("%d clients sent %d bytes", len(listed), in)
	}
	e.run(0, "clients", "--topic", "reports").says("acme job", "1 client")
}

func TestReportsFollowASharedTopicAndANamespaceThatHasLeft(t *testing.T) {
	t.Parallel()
	e := newFixture(t)
	e.configureStore(`namespaces:
  acme: { tenant: acme, shares: { orders: { with: [mill] } } }
  mill: { tenant: mill, borrows: { theirs: { from: acme, topic: orders } } }`)
	e.create(storeTopic, 1)
	e.remember("mill", "r", time.Now(), watched(did(activity.Client{Principal: "borrower"}, 0, "read topic theirs"), did(activity.Client{Principal: "own"}, 0, "read topic orders")))
	e.run(0, "clients", "-n", "acme", "--topic", "orders").says("mill borrower", "1 client")
	e.run(0, "clients", "-n", "acme", "--topic", "acme-orders").says(`no client was seen to write or read "acme-orders"; --topic takes the name that clients use`)

	date := func(ago time.Duration) string { return time.Now().Add(-ago).UTC().Format(time.DateOnly) }
	days := []activity.Day{{Date: date(9 * day), In: 1}, {Date: date(day), In: 5, Out: 7, Stored: 900, Partitions: 3}}
	e.remember("gone", "r", time.Now(), activity.Summary{Days: days})
	e.remember("gone", "s", time.Now(), activity.Summary{Days: days})
	if rows := e.run(0, "usage", "--since", "7d", "-o", "csv").rows(); len(rows) != 2 || !slices.Equal(rows[1], []string{"gone", days[1].Date, "10", "14", "900", "3"}) {
		t.Errorf("usage is %q", rows)
	}
}

func TestSuggestedGrantsLoadAndAllowJustWhatWasDone(t *testing.T) {
	t.Parallel()
	e := newFixture(t)
	e.configureStore("namespaces: { acme: { tenant: acme } }")
	e.create(storeTopic, 1)
	e.run(1, "grants", "--suggest").says("no gateway has watched")
	e.run(exitUsage, "grants").says("give --suggest")
	clients := []activity.ClientActivity{
		did(activity.Client{Principal: "app"}, 0, "write topic orders", "describe topic orders", "read topic prices", "read group *", "write transactional_id ${HOME}{tenant}"),
		did(activity.Client{Principal: `CN=Doe\, Jo,O=*`}, 0, "create topic orders", "delete group a\n\"b\": #", "describe topic prices"),
		did(activity.Client{Principal: "viewer"}, 0, "describe group mailer"),
	}
	e.remember("acme", "r", time.Now(), watched(append(clients, did(activity.Client{Principal: "ops"}, 0, "alter cluster "+access.ClusterName))...))
	suggested := e.run(0, "grants", "--suggest")
	suggested.says("in the last 60d", `Not covered: "ops" needs alter on the cluster`, `role: producer topics: ["orders"]`)

	e.configureStore("namespaces:\n  acme:\n    tenant: acme\n    " + strings.ReplaceAll(suggested.stdout, "\n", "\n    "))
	loaded, err := config.Load(e.path("config.yaml"))
	testkit.Must(t, err)
	rightsOf := func(principal string) *access.Rights {
		return snapshotOf(loaded).Namespace("acme").Access.For(&access.Principal{Names: []string{principal}}, nil)
	}
	for _, c := range clients {
		rights := rightsOf(c.Principal)
		for _, use := range c.Uses {
			if !rights.Allows(use.Operation, use.Type, use.Name) || rights.On(use.Type, "other") != 0 {
				t.Errorf("%s lacks %+v, or has more:\n%s", c.Principal, use.Action, suggested.stdout)
			}
		}
		if rights.Allows(access.Write, access.Topic, "prices") || rights.On(access.Topic, "other") != 0 {
			t.Errorf("%s may do what was never seen:\n%s", c.Principal, suggested.stdout)
		}
	}
	if rightsOf(`CN=Doe\, Jo,O=x`).On(access.Topic, "orders") != 0 {
		t.Error("a star in a principal became a glob")
	}
}
