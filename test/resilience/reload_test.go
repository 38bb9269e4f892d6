package resilience

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

// disconnects counts the connections of a franz-go client that have ended.
type disconnects struct{ atomic.Int64 }

func (h *disconnects) OnBrokerDisconnect(kgo.BrokerMetadata, net.Conn) { h.Add(1) }

func TestAHundredReloadsUnderLoadDropNoConnection(t *testing.T) {
	t.Parallel()
	kafka := rig.StartKafka(t, kfake.SeedTopics(1, "a.orders", "a.probe"))
	open := oneNamespace(kafka.Bootstrap())
	// This one differs in the cluster's settings and the budget too.
	strict := oneNamespace(kafka.Bootstrap()+","+strings.Replace(kafka.Bootstrap(), "127.0.0.1", "localhost", 1)) + smallBudget + "policies: { keyed: { produce: { key: required } } }"
	g := rig.StartGateway(t, open)

	var dropped disconnects
	var echoed, visits atomic.Int64
	client := rig.Client(t, g.Address("a"), kgo.WithHooks(&dropped), kgo.ConsumeTopics("orders"), kgo.ConsumerGroup("billing"),
		kgo.ProducerBatchCompression(kgo.NoCompression()))
	ctx, stop := context.WithCancel(t.Context())
	var load sync.WaitGroup
	defer load.Wait()
	defer stop()
	repeat := func(count *atomic.Int64, work func() error) {
		load.Go(func() {
			for ; ctx.Err() == nil; count.Add(1) {
				if err := work(); err != nil {
					t.Error(err)
					stop()
				}
			}
		})
	}
	repeat(&echoed, func() error { return echo(t.Context(), client, echoed.Load()) })
	repeat(&visits, func() error { return askOnce(g.Address("a")) })

	old := g.Dial("a")
	for i := range 100 {
		config, want := strict, error(kerr.PolicyViolation)
		if i%2 == 1 {
			config, want = open, nil
		}
		testkit.Must(t, g.Reload(g.Parse(config)))
		if err := write(old, "probe"); !errors.Is(err, want) {
			t.Fatalf("after reload %d an old connection got %v, want %v", i, err, want)
		}
		e, v := echoed.Load(), visits.Load()
		testkit.Await(t, "traffic", func() bool { return t.Failed() || echoed.Load() > e && visits.Load() > v })
	}
	if n := dropped.Load(); n > 0 {
		t.Errorf("the client lost %d connections", n)
	}
}

// echo writes a record and reads it back.
func echo(ctx context.Context, client *kgo.Client, n int64) error {
	ctx, cancel := context.WithTimeout(ctx, testkit.Timeout)
	defer cancel()
	key := fmt.Sprint(n)
	if err := client.ProduceSync(ctx, &kgo.Record{Topic: "orders", Key: []byte(key), Value: make([]byte, 40<<10)}).FirstErr(); err != nil {
		return err
	}
	fetches := client.PollRecords(ctx, 1)
	if err := fetches.Err(); err != nil {
		return err
	}
	if got := string(fetches.Records()[0].Key); got != key {
		return fmt.Errorf("record %s came back as %s", key, got)
	}
	return nil
}

// askOnce opens a connection, makes one request and closes it.
func askOnce(address string) error {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(testkit.Timeout)) // it fails only on a closed socket
	if _, err := conn.Write(rig.Frame(&kmsg.ApiVersionsRequest{})); err != nil {
		return err
	}
	_, err = conn.Read(make([]byte, 1))
	return err
}

const twoNamespaces = `
clusters: { main: { bootstrap: "%s", patterns: { topic: "{tenant}.{topic}" } }, other: { bootstrap: "%s", patterns: { topic: "{tenant}.{topic}" } } }
namespaces:
  a: { cluster: main, tenant: a }
  b: { cluster: main, tenant: b }
listeners:
  - { $LISTEN_a, namespace: a }
  - { $LISTEN_b, namespace: b }
policies: { keyed: { produce: { key: required } } }
`

func TestAReloadClosesOnlyTheConnectionsThatItConcerns(t *testing.T) {
	t.Parallel()
	const b, listener = "  b: { cluster: main, tenant: b }\n", "  - { $LISTEN_b, namespace: b }\n"
	for name, c := range map[string]struct {
		edits  []string
		closes bool
	}{
		"another policy":            {[]string{"tenant: b", "tenant: b, policies: [keyed]"}, false},
		"a quota":                   {[]string{"tenant: b", "tenant: b, quotas: { topics: 1 }"}, false},
		"one more namespace":        {[]string{b, b + "  c: { cluster: main, tenant: c }\n"}, false},
		"another advertised host":   {[]string{"namespace: b", "namespace: b, advertised_host: localhost"}, false},
		"another prefix":            {[]string{"tenant: b", "tenant: c"}, true},
		"another group pattern":     {[]string{"tenant: b", `tenant: b, patterns: { topic: "{tenant}.{topic}", group: "{tenant}-{group}" }`}, true},
		"an alias":                  {[]string{"tenant: b", "tenant: b, aliases: { topics: { orders: { name: legacy } } }"}, true},
		"another cluster":           {[]string{"main, tenant: b", "other, tenant: b"}, true},
		"the listener is another's": {[]string{"namespace: b", "namespace: a"}, true},
		"no listener":               {[]string{listener, ""}, true},
		"no namespace":              {[]string{b, "", listener, ""}, true},
	} {
		t.Run(name, func(t *testing.T) {
			config := fmt.Sprintf(twoNamespaces, rig.StartStub(t, 0).Address(), rig.StartKafka(t).Bootstrap())
			g := rig.StartGateway(t, config)
			other, concerned := served(g.Dial("a")), served(rig.Dial(t, g.BrokerAddress("b", 0)))
			testkit.Must(t, g.Reload(g.Parse(strings.NewReplacer(c.edits...).Replace(config))))
			if c.closes {
				wantClosed(concerned)
				g.AwaitClose(event.ConfigChanged)
			} else {
				served(concerned)
			}
			served(other)
		})
	}
}

func TestAReplyIsMappedAsItsRequestWas(t *testing.T) {
	t.Parallel()
	stub, g := startStubbed(t, "")
	release := holdReplies(t, stub, kmsg.Metadata)
	raw := g.Dial("a")
	raw.Send(&kmsg.MetadataRequest{Version: 12})
	awaitSeen(t, stub, kmsg.Metadata, 1)
	testkit.Must(t, g.Reload(g.Parse(strings.Replace(oneNamespace(stub.Address()), "a.{topic}", "a.or{topic}", 1))))
	raw.Send(rig.Produce("orders", 10))
	release()

	if topics := raw.Receive().(*kmsg.MetadataResponse).Topics; len(topics) != 1 || *topics[0].Topic != "orders" {
		t.Errorf("got %+v", topics)
	}
	wantClosed(raw)
	if len(stub.Seen(kmsg.Produce, "")) > 0 {
		t.Error("a request went through a mapping that is gone")
	}
}

func TestListenersComeAndGoWithTheirBrokersPorts(t *testing.T) {
	t.Parallel()
	stub, g := startStubbed(t, "")
	one := oneNamespace(stub.Address())
	testkit.Must(t, g.Reload(g.Parse(strings.Replace(one, "{ $LISTEN_a }", "{ $LISTEN_a }, { $LISTEN_b }", 1))))
	addresses := []string{g.Address("b"), g.BrokerAddress("b", 0)}
	for _, address := range addresses {
		served(rig.Dial(t, address))
	}
	testkit.Must(t, g.Reload(g.Parse(one)))
	for _, address := range addresses {
		if listens(address) {
			t.Errorf("%s is still open", address)
		}
	}
}

func TestAReloadThatCannotBindChangesNothing(t *testing.T) {
	t.Parallel()
	kafka := rig.StartKafka(t, kfake.SeedTopics(1, "a.orders"))
	g := rig.StartGateway(t, oneNamespace(kafka.Bootstrap()))
	old := served(g.Dial("a"))
	cfg := g.Parse(strings.Replace(oneNamespace(kafka.Bootstrap()), "{ $LISTEN_a }", "{ $LISTEN_free }, { $LISTEN_taken }", 1) +
		"policies: { keyed: { produce: { key: required } } }")
	squatter, err := net.Listen("tcp", g.Address("taken"))
	testkit.Must(t, err)
	defer squatter.Close()

	for range 10 { // the listeners are bound in any order
		if err := g.Reload(cfg); err == nil || !strings.Contains(err.Error(), g.Address("taken")) {
			t.Fatalf("got %v, want an error that names the address", err)
		}
		if listens(g.Address("free")) {
			t.Fatal("a listener of the refused config is open")
		}
	}
	testkit.Must(t, write(old, "orders"))
	testkit.Must(t, write(rig.Dial(t, g.BrokerAddress("a", 0)), "orders"))
	testkit.Must(t, g.Ready())
}
