// Package rig is what fast black-box tests share: a gateway in the test's process, kfake or a scripted broker behind
// it, and a client that writes frames itself. It needs nothing but Go. Everything ends with the test that started it.
package rig

import (
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/topicwarden/topicwarden/internal/testkit"
)

// Kafka is an in-memory cluster.
type Kafka struct{ *kfake.Cluster }

// StartKafka starts one broker, node 0, unless the options say otherwise.
func StartKafka(t testing.TB, options ...kfake.Opt) Kafka {
	t.Helper()
	cluster, err := kfake.NewCluster(append([]kfake.Opt{kfake.NumBrokers(1)}, options...)...)
	testkit.Must(t, err)
	t.Cleanup(cluster.Close)
	return Kafka{cluster}
}

// Bootstrap is the brokers' addresses, comma-separated.
func (k Kafka) Bootstrap() string { return strings.Join(k.ListenAddrs(), ",") }

// Client is a franz-go client that retries and refreshes its metadata quickly.
func Client(t testing.TB, bootstrap string, options ...kgo.Opt) *kgo.Client {
	t.Helper()
	client, err := kgo.NewClient(append([]kgo.Opt{
		kgo.SeedBrokers(strings.Split(bootstrap, ",")...), kgo.DisableClientMetrics(), kgo.ProducerLinger(0),
		kgo.MetadataMinAge(20 * time.Millisecond), kgo.FetchMaxWait(50 * time.Millisecond),
		kgo.RetryBackoffFn(func(int) time.Duration { return 20 * time.Millisecond }),
	}, options...)...)
	testkit.Must(t, err)
	t.Cleanup(client.Close)
	return client
}
