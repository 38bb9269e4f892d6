package store

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/cluster"
)

const (
	// retryGap is the time between tries while a topic cannot be read.
	retryGap = 250 * time.Millisecond
	// fetchWait is how long a broker holds a Fetch for which it has no records.
	fetchWait = 2 * time.Second
	// maxGap is the longest break after which reading goes on where it stopped. After a longer one it starts again,
	// because compaction may have removed a tombstone that was never read.
	maxGap = 10 * time.Minute

	earliest, latest = -2, -1 // as ListOffsets calls them
)

var errNotRead = errors.New("it has not been read to its end yet")

// reader turns a topic's records into state. One goroutine calls it.
type reader interface {
	// restart says that the records from the topic's start follow, and replace all that was added before.
	restart()
	add(*kgo.Record)
	// publish puts what was added in force. It is called only after the topic's end has been reached.
	publish()
}

// topic is one of the store's topics, with its one partition. It is read with plain Fetch requests and not with a
// consumer, because it must be known exactly when the end is reached, and when the topic is no longer the same one.
type topic struct {
	topicSpec
	client *kgo.Client // its own, since a Fetch that waits holds up the others on its connection
	log    zerolog.Logger
	reader reader
	// demand starts the reading of a topic that is onDemand, by closing demanded.
	demand   func()
	demanded <-chan struct{}
	// writeFailed makes run look for such a topic again, in case it has been deleted.
	writeFailed chan struct{}

	// These belong to run.
	next     int64 // the offset to read; -1 means the topic's start
	lastRead time.Time

	mu        sync.Mutex
	place     *place        // nil until the topic has been found
	published int64         // the offset before which all is in force; -1 until the end has been reached once
	advanced  chan struct{} // closed and replaced when published moves
	err       error
}

func newTopic(spec topicSpec, r reader, c *cluster.Cluster, log zerolog.Logger) (*topic, error) {
	// An idempotent producer never gives a record up, and so could store a change long after its client was told that it failed.
	client, err := c.NewClient(
		kgo.DefaultProduceTopic(spec.name), kgo.DisableIdempotentWrite(), kgo.ProducerLinger(0), kgo.ProducerBatchCompression(kgo.SnappyCompression()),
		kgo.RecordDeliveryTimeout(cluster.LookupTimeout), kgo.MetadataMinAge(retryGap),
		kgo.RecordPartitioner(kgo.ManualPartitioner())) // only partition 0 is read, even if somebody adds more
	if err != nil {
		return nil, err
	}
	demanded := make(chan struct{})
	return &topic{
		demand: sync.OnceFunc(func() { close(demanded) }), demanded: demanded, writeFailed: make(chan struct{}, 1),
		topicSpec: spec, client: client, reader: r, log: log.With().Str("cluster", c.Config().Name).Str("topic", spec.name).Logger(),
		next: -1, published: -1, advanced: make(chan struct{}), err: errNotRead,
	}, nil
}

// run follows the topic until ctx ends.
func (t *topic) run(ctx context.Context) {
	for ctx.Err() == nil {
		if err := t.follow(ctx); ctx.Err() == nil {
			t.setError(err)
		}
		sleep(ctx, retryGap)
	}
}

// follow reads the topic from its present leader, until something fails.
func (t *topic) follow(ctx context.Context) error {
	at, err := t.locate(ctx)
	if err != nil {
		return err
	}
	if t.onDemand {
		select {
		case <-t.demanded:
		case <-t.writeFailed:
			return errNotRead
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	start, startErr := t.offset(ctx, earliest)
	end, endErr := t.offset(ctx, latest)
	switch {
	case startErr != nil || endErr != nil:
		return errors.Join(startErr, endErr)
	case t.irreplaceable && end < t.published:
		return fmt.Errorf("%w: it ends at offset %d, and was read up to %d", ErrLost, end, t.published)
	case t.fromEnd:
		t.next = end
	case t.next < start || t.next > end || time.Since(t.lastRead) > maxGap:
		t.next, t.lastRead = start, time.Now()
		t.reader.restart()
	}
	for checked := time.Now(); ; {
		if t.next >= end {
			t.publish()
		}
		if t.checkGap > 0 && time.Since(checked) > t.checkGap {
			if _, err := t.locate(ctx); needsOperator(err) {
				return err
			}
			checked = time.Now()
		}
		if err := t.fetch(ctx, at); err != nil {
			return err
		}
	}
}

// offset asks for the earliest or the latest offset. A new leader answers only once it has all that was acknowledged.
func (t *topic) offset(ctx context.Context, which int64) (int64, error) {
	ctx, cancel := context.WithTimeout(ctx, cluster.LookupTimeout)
	defer cancel()
	partition := kmsg.NewListOffsetsRequestTopicPartition()
	partition.Timestamp = which
	request := kmsg.NewPtrListOffsetsRequest()
	request.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: t.name, Partitions: []kmsg.ListOffsetsRequestTopicPartition{partition}}}
	reply, err := request.RequestWith(ctx, t.client)
	if err != nil {
		return 0, err
	}
	if len(reply.Topics) != 1 || len(reply.Topics[0].Partitions) != 1 {
		return 0, errors.New("the broker gave no offset")
	}
	answer := reply.Topics[0].Partitions[0]
	return answer.Offset, withRight("Describe", answer.ErrorCode)
}

// fetch gives the next records to the reader, if any come within fetchWait.
func (t *topic) fetch(ctx context.Context, at place) error {
	ctx, cancel := context.WithTimeout(ctx, fetchWait+cluster.LookupTimeout)
	defer cancel()
	partition := kmsg.NewFetchRequestTopicPartition()
	partition.FetchOffset, partition.PartitionMaxBytes = t.next, 1<<20
	request := kmsg.NewPtrFetchRequest()
	request.MaxWaitMillis, request.MinBytes = int32(fetchWait.Milliseconds()), 1
	request.Topics = []kmsg.FetchRequestTopic{{Topic: t.name, TopicID: at.id, Partitions: []kmsg.FetchRequestTopicPartition{partition}}}
	reply, err := request.RequestWith(ctx, t.client.Broker(int(at.leader)))
	if err != nil {
		return err
	}
	for _, answer := range reply.Topics {
		for i := range answer.Partitions {
			if err := t.read(&answer.Partitions[i]); err != nil {
				return err
			}
		}
	}
	t.lastRead = time.Now()
	return kerr.ErrorForCode(reply.ErrorCode)
}

func (t *topic) read(answer *kmsg.FetchResponseTopicPartition) error {
	if err := withRight("Read", answer.ErrorCode); err != nil {
		return err
	}
	options := kgo.ProcessFetchPartitionOpts{Offset: t.next, Topic: t.name}
	fetched, next := kgo.ProcessFetchPartition(options, answer, kgo.DefaultDecompressor(), nil)
	for _, record := range fetched.Records {
		t.reader.add(record)
	}
	t.next = next
	return fetched.Err
}

// publish puts what has been read in force, and wakes those who wait for it.
func (t *topic) publish() {
	t.reader.publish()
	t.setError(nil)
	t.mu.Lock()
	defer t.mu.Unlock()
	t.published = t.next
	close(t.advanced)
	t.advanced = make(chan struct{})
}

// setError records how reading goes, and logs each change.
func (t *topic) setError(err error) {
	t.mu.Lock()
	before := t.err
	t.err = err
	t.mu.Unlock()
	switch {
	case err == nil && before != nil:
		t.log.Info().Msg("the store's topic is read")
	case err == nil, errors.Is(err, errNotRead):
	case needsOperator(err) && !needsOperator(before):
		t.log.Error().Err(err).Msg("the store's topic cannot be used; what was last read of it holds")
	case before == nil || errors.Is(before, errNotRead):
		t.log.Warn().Err(err).Msg("the store's topic cannot be read; still trying")
	}
}

// health is nil while the topic is being followed.
func (t *topic) health() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.err != nil {
		return fmt.Errorf("the store's topic %s: %w", t.name, t.err)
	}
	return nil
}

// await waits until every record before an offset is in force.
func (t *topic) await(ctx context.Context, offset int64) error {
	for {
		t.mu.Lock()
		reached, advanced := t.published >= offset, t.advanced
		t.mu.Unlock()
		if reached {
			return nil
		}
		select {
		case <-advanced:
		case <-ctx.Done():
			return errors.Join(t.health(), ctx.Err())
		}
	}
}

// catchUp waits until all that any replica has written so far is in force.
func (t *topic) catchUp(ctx context.Context) error {
	if err := t.health(); needsOperator(err) {
		return err
	}
	end, err := t.offset(ctx, latest)
	if err != nil {
		return fmt.Errorf("the store's topic %s: %w", t.name, err)
	}
	return t.await(ctx, end)
}

// produce stores records.
func (t *topic) produce(ctx context.Context, records []*kgo.Record) error {
	err := t.client.ProduceSync(ctx, records...).FirstErr()
	if err == nil {
		return nil
	}
	if errors.Is(err, kerr.TopicAuthorizationFailed) {
		err = withRight("Write", kerr.TopicAuthorizationFailed.Code)
	}
	if !t.irreplaceable {
		t.client.PurgeTopicsFromProducing(t.name) // the client would otherwise insist on the id of a topic that is gone
		select {
		case t.writeFailed <- struct{}{}:
		default:
		}
	}
	return fmt.Errorf("the store's topic %s: %w", t.name, err)
}

// write stores records, and waits until they are in force.
func (t *topic) write(ctx context.Context, records []*kgo.Record) error {
	if err := t.produce(ctx, records); err != nil || len(records) == 0 {
		return err
	}
	return t.await(ctx, records[len(records)-1].Offset+1)
}
