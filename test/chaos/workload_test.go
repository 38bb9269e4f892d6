//go:build chaos && linux

package chaos

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kversion"
	"github.com/twmb/franz-go/pkg/sasl/scram"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/harness"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

// workload is one namespace's clients: idempotent producers to input, and an exactly-once copy of input to output.
type workload struct {
	namespace string
	options   []kgo.Opt
	acked     [2]atomic.Int64 // by franz-go's producers
	programs  []program       // the producers that follow those
	commits   atomic.Int64
	producers sync.WaitGroup
}

// startWorkload's franz-go producers each write rate records a second, until they have written least and enough is
// closed. They keep their default ways of retrying, except behind HAProxy.
func startWorkload(t *testing.T, f *deployment, namespace string, rate, least int, enough <-chan struct{}) *workload {
	w := &workload{namespace: namespace, options: []kgo.Opt{
		kgo.SeedBrokers(f.bootstrap(namespace)), kgo.Dialer(f.clientSide.dial), kgo.RecordPartitioner(kgo.ManualPartitioner()),
	}}
	if namespace == withSASL {
		w.options = append(w.options, kgo.SASL(scram.Auth{User: namespace, Pass: rig.Password}.AsSha256Mechanism()))
	}
	if namespace == balanced {
		// HAProxy accepts for a broker that is down, and then closes. By default franz-go takes that for a TLS mistake.
		w.options = append(w.options, kgo.AlwaysRetryEOF())
	} else {
		w.programs = startPrograms(t, f, namespace, len(w.acked))
	}
	// The first names its topic by id, and the second by name.
	for i, versions := range []*kversion.Versions{kversion.Stable(), kversion.V3_0_0()} {
		client, err := kgo.NewClient(append(w.options, kgo.MaxVersions(versions), kgo.StopProducerOnDataLossDetected())...)
		testkit.Must(t, err)
		t.Cleanup(client.Close)
		w.producers.Go(func() { w.produce(t, client, i, rate, least, enough) })
	}
	var pipeline sync.WaitGroup
	pipeline.Go(func() {
		for t.Context().Err() == nil {
			if err := w.copy(t.Context()); t.Context().Err() == nil {
				t.Logf("the pipeline of %s starts again after: %v", w.namespace, err)
				time.Sleep(200 * time.Millisecond)
			}
		}
	})
	t.Cleanup(pipeline.Wait)
	t.Cleanup(w.producers.Wait)
	return w
}

func (w *workload) produce(t *testing.T, client *kgo.Client, producer, rate, least int, enough <-chan struct{}) {
	var failed sync.Once
	promise := func(_ *kgo.Record, err error) {
		if err == nil {
			w.acked[producer].Add(1)
		} else if t.Context().Err() == nil {
			failed.Do(func() { t.Errorf("producer %d of %s: %v", producer, w.namespace, err) })
		}
	}
	const steps = 20 // a second
	tick := time.NewTicker(time.Second / steps)
	defer tick.Stop()
	// Once a second each partition gets a batch that is large enough to be spliced. Its CRC shows any damage.
	padding := []kgo.RecordHeader{{Key: "padding", Value: make([]byte, 36<<10)}}
	_, _ = rand.Read(padding[0].Value) // it never fails
	for step, sequence := 0, 0; t.Context().Err() == nil; step++ {
		for i := range max(rate/steps, 1) {
			value := recordID{w.namespace, producer, sequence}.encode()
			r := &kgo.Record{Topic: "input", Partition: int32(sequence % partitions), Key: value, Value: value}
			if step%steps == 0 && i < partitions {
				r.Headers = padding
			}
			client.Produce(t.Context(), r, promise)
			sequence++
		}
		select {
		case <-tick.C:
		case <-enough:
			if sequence >= least {
				_ = client.Flush(t.Context()) // it fails only once the test has
				return
			}
		}
	}
}

// copy runs until a transaction's outcome is in doubt. The next session fences this one, as after a crash.
func (w *workload) copy(ctx context.Context) error {
	session, err := kgo.NewGroupTransactSession(append(w.options,
		kgo.TransactionalID("copier"), kgo.ConsumerGroup("copiers"), kgo.InstanceID("copier"), kgo.ConsumeTopics("input"),
		kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.FetchMaxWait(300*time.Millisecond), kgo.WithContext(ctx),
		// These only shorten the run, which waits for a commit after each fault.
		kgo.MetadataMinAge(200*time.Millisecond), kgo.RetryBackoffFn(func(int) time.Duration { return 200 * time.Millisecond }),
	)...)
	if err != nil {
		return err
	}
	defer session.Close()
	// Fencing first ends a transaction whose pending offsets would keep the group from starting.
	if _, _, err := session.Client().ProducerID(ctx); err != nil {
		return err
	}
	for ctx.Err() == nil {
		records := session.PollRecords(ctx, 20_000).Records()
		if len(records) == 0 {
			continue
		}
		if err := session.Begin(); err != nil {
			return err
		}
		outcome := kgo.AbortingFirstErrPromise(session.Client())
		for _, r := range records {
			session.Produce(ctx, &kgo.Record{Topic: "output", Partition: r.Partition, Key: r.Key, Value: r.Value}, outcome.Promise())
		}
		failure := outcome.Err()
		committed, err := session.End(ctx, failure == nil)
		if err := errors.Join(failure, err); err != nil {
			return err
		}
		if committed {
			w.commits.Add(1)
		}
		time.Sleep(100 * time.Millisecond)
	}
	return ctx.Err()
}

// progress is what each producer has had acknowledged, and last the pipeline's commits.
func (w *workload) progress() []int { return append(w.counts(), int(w.commits.Load())) }

// awaitProgress returns once every producer and the pipeline have got further than they were.
func (w *workload) awaitProgress(t *testing.T, before []int) {
	harness.Eventually(t, func() error {
		for i, count := range w.progress() {
			if count == before[i] {
				return fmt.Errorf("%s stands still at %v records and %d commits", w.namespace, w.counts(), w.commits.Load())
			}
		}
		return nil
	})
}

// counts is what each producer has had acknowledged.
func (w *workload) counts() []int {
	counts := []int{int(w.acked[0].Load()), int(w.acked[1].Load())}
	for _, p := range w.programs {
		counts = append(counts, p.acked())
	}
	return counts
}

func (w *workload) written() (sum int) {
	for _, count := range w.counts() {
		sum += count
	}
	return sum
}

// awaitCopied returns once the brokers say that the pipeline has committed all of the input.
func (w *workload) awaitCopied(t *testing.T, kafka *harness.Kafka) {
	admin := kafka.Admin(t)
	harness.Eventually(t, func() error {
		ends, err := admin.ListEndOffsets(t.Context(), w.namespace+".input")
		committed, failed := admin.FetchOffsets(t.Context(), w.namespace+".copiers")
		stable, unstable := admin.ListCommittedOffsets(t.Context(), w.namespace+".output")
		written, unwritten := admin.ListEndOffsets(t.Context(), w.namespace+".output")
		if err := errors.Join(err, failed, unstable, unwritten, ends.Error(), stable.Error(), written.Error()); err != nil {
			return err
		}
		for p := range int32(partitions) {
			if at, end := committed[w.namespace+".input"][p].At, ends[w.namespace+".input"][p].Offset; at != end {
				return fmt.Errorf("%s has copied partition %d up to %d of %d", w.namespace, p, at, end)
			}
			if stable[w.namespace+".output"][p].Offset != written[w.namespace+".output"][p].Offset {
				return fmt.Errorf("%s has a transaction open on partition %d", w.namespace, p)
			}
		}
		return nil
	})
}

// check reads the committed records of a topic straight from the brokers.
func (w *workload) check(t *testing.T, kafka *harness.Kafka, topic string) findings {
	topic = w.namespace + "." + topic
	unread := map[int32]int64{}
	harness.Eventually(t, func() error {
		ends, err := kafka.Admin(t).ListEndOffsets(t.Context(), topic)
		for p, end := range ends[topic] {
			unread[p] = end.Offset
		}
		return errors.Join(err, ends.Error())
	})
	ctx, cancel := context.WithTimeout(t.Context(), harness.Timeout)
	defer cancel()
	client := harness.Client(t, kafka.Bootstrap(), kgo.ConsumeTopics(topic), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	defer client.Close()
	c := newChecker(w.namespace, w.counts())
	for len(unread) > 0 {
		fetches := client.PollFetches(ctx)
		testkit.Must(t, fetches.Err())
		for r := range fetches.RecordsAll() {
			if !r.Attrs.IsControl() {
				c.read(r.Partition, r.Value)
			}
			if r.Offset+1 >= unread[r.Partition] {
				delete(unread, r.Partition)
			}
		}
	}
	return c.found
}
