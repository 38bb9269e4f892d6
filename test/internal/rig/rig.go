// Package rig is what fast black-box tests share: a gateway in the test's process, kfake or a scripted broker behind
// it, and a client that writes frames itself. It needs nothing but Go. Everything ends with the test that started it.
package rig

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Patience bounds every wait. It only ever delays a failure.
const Patience = 45 * time.Second

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Await polls until holds is true. What completes "gave up waiting for".
func Await(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// Kafka is an in-memory cluster.
type Kafka struct{ *kfake.Cluster }

// StartKafka starts one broker, node 0, unless the options say otherwise.
func StartKafka(t testing.TB, options ...kfake.Opt) Kafka {
	t.Helper()
	cluster, err := kfake.NewCluster(append([]kfake.Opt{kfake.NumBrokers(1)}, options...)...)
	Must(t, err)
	t.Cleanup(cluster.Close)
	return Kafka{cluster}
}

// Bootstrap is the brokers' addresses, comma-separated.
func (k Kafka) Bootstrap() string { return strings.Join(k.ListenAddrs(), ",") }

// Client is a franz-go client that does not dawdle between retries.
func Client(t testing.TB, bootstrap string, options ...kgo.Opt) *kgo.Client {
	t.Helper()
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(strings.Split(bootstrap, ",")...), kgo.DisableClientMetrics(), kgo.ProducerLinger(0),
		kgo.MetadataMinAge(20 * time.Millisecond), kgo.FetchMaxWait(50 * time.Millisecond),
		kgo.RetryBackoffFn(func(int) time.Duration { return 20 * time.Millisecond }),
	}, options...)...)
	Must(t, err)
	t.Cleanup(client.Close)
	return client
}
