//go:build interop

package interop

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/topicwarden/topicwarden/test/internal/harness"
)

type franzDriver struct {
	t                  *testing.T
	bootstrap          string
	admin              *kadm.Client
	producer, consumer *kgo.Client
	session            *kgo.GroupTransactSession // franz-go commits offsets in a transaction only through this
}

// franzVersion stands in for the version that franz-go reads from a program's build information, which a test lacks.
func franzVersion() kgo.Opt { return kgo.SoftwareNameAndVersion("kgo", "v1.20.0") }

func startFranz(t *testing.T, bootstrap string) driver {
	return &franzDriver{t: t, bootstrap: bootstrap, admin: kadm.NewClient(harness.Client(t, bootstrap))}
}

func (d *franzDriver) do(r request) (reply, error) {
	ctx, cancel := context.WithTimeout(d.t.Context(), harness.Timeout)
	defer cancel()
	switch r.Op {
	case "producer":
		return reply{}, d.openProducer(ctx, r)
	case "send":
		return d.send(r), nil
	case "begin":
		if d.session != nil {
			return reply{}, d.session.Begin()
		}
		return reply{}, d.producer.BeginTransaction()
	case "send_offsets":
		return reply{}, nil // Ending the session's transaction sends them.
	case "commit", "abort":
		return reply{}, d.end(ctx, r.Op == "commit")
	case "join":
		return reply{}, d.join(r)
	case "poll":
		return d.poll(ctx, r.Count)
	case "leave":
		d.consumer.Close()
		d.session = nil
		return reply{}, nil
	}
	return d.administer(ctx, r)
}

func (d *franzDriver) administer(ctx context.Context, r request) (reply, error) {
	switch r.Op {
	case "create":
		created, err := d.admin.CreateTopic(ctx, r.Partitions, -1, nullable(r.Configs), r.Topic)
		if err != nil {
			return reply{}, fmt.Errorf("%w: %s", err, created.ErrMessage)
		}
		return reply{}, nil
	case "alter":
		var changes []kadm.AlterConfig
		for name, value := range nullable(r.Configs) {
			changes = append(changes, kadm.AlterConfig{Name: name, Value: value})
		}
		altered, err := d.admin.AlterTopicConfigs(ctx, changes, r.Topic)
		topic, missing := altered.On(r.Topic, nil)
		return reply{}, errors.Join(err, missing, topic.Err)
	case "grow":
		grown, err := d.admin.UpdatePartitions(ctx, int(r.Partitions), r.Topic)
		return reply{}, errors.Join(err, grown.Error())
	case "delete":
		_, err := d.admin.DeleteTopic(ctx, r.Topic)
		return reply{}, err
	case "delete_group":
		_, err := d.admin.DeleteGroup(ctx, r.Group)
		return reply{}, err
	case "describe":
		topics, err := d.admin.ListTopics(ctx, r.Topic)
		configs, configErr := topicConfigs(ctx, d.admin, r.Topic)
		return reply{Partitions: len(topics[r.Topic].Partitions), Retention: configs["retention.ms"]}, errors.Join(err, configErr)
	case "topics":
		topics, err := d.admin.ListTopicsWithInternal(ctx)
		return reply{Names: topics.Names()}, err
	case "groups":
		groups, err := d.admin.ListGroups(ctx)
		return reply{Names: groups.Groups()}, err
	case "assigned":
		if r.Protocol == "consumer" {
			groups, err := d.admin.DescribeConsumerGroups(ctx, r.Group)
			return reply{Names: groups.AssignedPartitions().Topics()}, err
		}
		groups, err := d.admin.DescribeGroups(ctx, r.Group)
		return reply{Names: groups.AssignedPartitions().Topics()}, err
	case "offsets":
		sums, err := committedOffsets(ctx, d.admin, r.Group)
		return reply{Offsets: sums}, err
	}
	return reply{}, fmt.Errorf("unknown request %q", r.Op)
}

func (d *franzDriver) openProducer(ctx context.Context, r request) error {
	acks := map[string]kgo.Acks{"": kgo.AllISRAcks(), "all": kgo.AllISRAcks(), "1": kgo.LeaderAck(), "0": kgo.NoAck()}
	codecs := map[string]kgo.CompressionCodec{
		"gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(), "lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
	}
	options := []kgo.Opt{kgo.RequiredAcks(acks[r.Acks]), kgo.ProducerBatchCompression(codecs[r.Codec]), kgo.AllowAutoTopicCreation(), franzVersion()}
	if !r.Idempotent {
		options = append(options, kgo.DisableIdempotentWrite())
	}
	if r.Configs["partitioner"] == "manual" {
		options = append(options, kgo.RecordPartitioner(kgo.ManualPartitioner()))
	}
	if r.TransactionalID != "" {
		options = append(options, kgo.TransactionalID(r.TransactionalID))
	}
	d.producer = harness.Client(d.t, d.bootstrap, options...)
	if r.TransactionalID == "" {
		return nil
	}
	_, _, err := d.producer.ProducerID(ctx)
	return err
}

func (d *franzDriver) send(r request) reply {
	ctx, cancel := context.WithTimeout(d.t.Context(), harness.Timeout)
	defer cancel()
	outcomes := make([]string, len(r.Records))
	var pending sync.WaitGroup
	for i, rec := range r.Records {
		message := &kgo.Record{Topic: r.Topic, Key: rec.key(), Value: []byte(rec.Value)}
		if rec.Partition != nil {
			message.Partition = *rec.Partition
		}
		pending.Add(1)
		d.producer.Produce(ctx, message, func(_ *kgo.Record, err error) {
			outcomes[i] = errorText(err)
			pending.Done()
		})
		r.pace(i)
	}
	pending.Wait()
	return reply{Errors: outcomes}
}

func (d *franzDriver) end(ctx context.Context, commit bool) error {
	if d.session == nil {
		return d.producer.EndTransaction(ctx, kgo.TransactionEndTry(commit))
	}
	committed, err := d.session.End(ctx, kgo.TransactionEndTry(commit))
	if err == nil && committed != commit {
		return errors.New("the session aborted")
	}
	return err
}

func (d *franzDriver) join(r request) error {
	options := []kgo.Opt{
		kgo.SeedBrokers(strings.Split(d.bootstrap, ",")...), kgo.ConsumerGroup(r.Group), franzVersion(),
		kgo.DisableAutoCommit(), kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		kgo.FetchMaxWait(fetchWait), kgo.MetadataMinAge(fetchWait),
	}
	if r.Regex != "" {
		options = append(options, kgo.ConsumeTopics(r.Regex), kgo.ConsumeRegex())
	} else {
		options = append(options, kgo.ConsumeTopics(r.Topic))
	}
	if r.Configs["isolation.level"] == "read_uncommitted" {
		options = append(options, kgo.FetchIsolationLevel(kgo.ReadUncommitted()))
	}
	if r.Protocol == "consumer" {
		options = append(options, kgo.ServerSideBalancer())
	}
	if r.TransactionalID == "" {
		d.consumer = harness.Client(d.t, d.bootstrap, options...)
		return nil
	}
	session, err := kgo.NewGroupTransactSession(append(options, kgo.TransactionalID(r.TransactionalID))...)
	if err != nil {
		return err
	}
	d.t.Cleanup(session.Close)
	d.session, d.producer, d.consumer = session, session.Client(), session.Client()
	return nil
}

func (d *franzDriver) poll(ctx context.Context, count int) (reply, error) {
	var values []string
	for len(values) < count {
		fetches := d.consumer.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return reply{}, fmt.Errorf("after %d of %d: %w", len(values), count, err)
		}
		fetches.EachRecord(func(r *kgo.Record) { values = append(values, string(r.Value)) })
	}
	if d.session != nil {
		return reply{Values: values}, nil
	}
	return reply{Values: values}, d.consumer.CommitUncommittedOffsets(ctx)
}

func nullable(configs map[string]string) map[string]*string {
	pointers := map[string]*string{}
	for name, value := range configs {
		pointers[name] = &value
	}
	return pointers
}
