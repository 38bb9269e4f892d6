//go:build interop

package interop

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/harness"
)

// These helpers ask the brokers directly, under physical names, to check what the gateway did.

func (s *sharedCluster) createTopic(t *testing.T, topic string, partitions int32, replicas int16) {
	t.Helper()
	_, err := s.admin.CreateTopic(t.Context(), partitions, replicas, nil, topic)
	testkit.Must(t, err)
	s.awaitTopic(t, topic, int(partitions))
}

// awaitTopic waits until every broker knows the topic's partitions and their leaders serve.
func (s *sharedCluster) awaitTopic(t *testing.T, topic string, partitions int) {
	t.Helper()
	for _, address := range s.kafka.Addresses(harness.Plaintext) {
		client := harness.Client(t, address)
		harness.Eventually(t, func() error {
			known, err := partitionCount(t.Context(), client.SeedBrokers()[0], topic)
			if err == nil && known != partitions {
				err = fmt.Errorf("%s knows %d partitions of %s, want %d", address, known, topic, partitions)
			}
			return err
		})
		client.Close()
	}
	harness.Eventually(t, func() error {
		ends, err := s.admin.ListEndOffsets(t.Context(), topic)
		return errors.Join(err, ends.Error())
	})
}

func (s *sharedCluster) hasTopic(t *testing.T, topic string) bool {
	t.Helper()
	topics, err := s.admin.ListTopics(t.Context())
	testkit.Must(t, err)
	return topics.Has(topic)
}

func (s *sharedCluster) connect(t *testing.T) *client {
	return &client{driver: startFranz(t, s.kafka.Bootstrap()), t: t, name: "direct"}
}

func (s *sharedCluster) write(t *testing.T, topic string, records []record) {
	t.Helper()
	direct := s.connect(t)
	direct.mustDo(request{Op: "producer", Idempotent: true})
	direct.send(topic, records)
}

// stored reads all that is committed to the topic, once no transaction is open on it.
func (s *sharedCluster) stored(t *testing.T, topic string) []*kgo.Record {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), harness.Timeout)
	defer cancel()
	unread := map[int32]int64{} // partition -> end offset
	harness.Eventually(t, func() error {
		ends, endErr := s.admin.ListEndOffsets(ctx, topic)
		stable, err := s.admin.ListCommittedOffsets(ctx, topic)
		for partition, end := range ends[topic] {
			if unread[partition] = end.Offset; stable[topic][partition].Offset < end.Offset {
				return fmt.Errorf("a transaction is open on %s", topic)
			}
		}
		return errors.Join(endErr, err, ends.Error())
	})
	maps.DeleteFunc(unread, func(_ int32, end int64) bool { return end == 0 })

	reader := harness.Client(t, s.kafka.Bootstrap(), kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.KeepControlRecords(), kgo.FetchMaxWait(fetchWait))
	defer reader.Close()
	var records []*kgo.Record
	for len(unread) > 0 {
		fetches := reader.PollFetches(ctx)
		testkit.Must(t, fetches.Err())
		for r := range fetches.RecordsAll() {
			if !r.Attrs.IsControl() {
				records = append(records, r)
			}
			if r.Offset+1 >= unread[r.Partition] {
				delete(unread, r.Partition)
			}
		}
	}
	return records
}

func (s *sharedCluster) storedValues(t *testing.T, topic string) []string {
	t.Helper()
	var all []string
	for _, r := range s.stored(t, topic) {
		all = append(all, string(r.Value))
	}
	return all
}

// awaitOffsets waits until the group has committed count records of the topic, and nothing else.
func (s *sharedCluster) awaitOffsets(t *testing.T, group, topic string, count int) {
	t.Helper()
	harness.Eventually(t, func() error {
		sums, err := committedOffsets(t.Context(), s.admin, group)
		return errors.Join(err, onlyOffsets(sums, topic, count))
	})
}

func onlyOffsets(sums map[string]int64, topic string, count int) error {
	if len(sums) != 1 || sums[topic] != int64(count) {
		return fmt.Errorf("committed %v, want %d of %s", sums, count, topic)
	}
	return nil
}

func partitionCount(ctx context.Context, broker *kgo.Broker, topic string) (int, error) {
	ask := kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: &topic}}}
	metadata, err := ask.RequestWith(ctx, broker)
	if err != nil {
		return 0, err
	}
	return len(metadata.Topics[0].Partitions), nil
}

func committedOffsets(ctx context.Context, admin *kadm.Client, group string) (map[string]int64, error) {
	offsets, err := admin.FetchOffsets(ctx, group)
	sums := map[string]int64{}
	offsets.Each(func(o kadm.OffsetResponse) { sums[o.Topic] += o.At })
	return sums, errors.Join(err, offsets.Error())
}

func topicConfigs(ctx context.Context, admin *kadm.Client, topic string) (map[string]string, error) {
	described, err := admin.DescribeTopicConfigs(ctx, topic)
	resource, missing := described.On(topic, nil)
	configs := map[string]string{}
	for _, config := range resource.Configs {
		configs[config.Key] = config.MaybeValue()
	}
	return configs, errors.Join(err, missing, resource.Err)
}
