package demo

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// legacyTopic is older than the rules, so the console has a topic that breaks them.
	legacyTopic = "old_exports"
	writeEvery  = 250 * time.Millisecond
	// trimEvery keeps a demo that is left running within its plans' retention.bytes.
	trimEvery = time.Minute
)

// workload is the traffic on one topic of a made-up service. With few keys, its partitions are skewed.
type workload struct {
	topic         string
	partitions    int32
	records, keys int
}

// Populate gives the console something to show: more topics, a skewed one among them, consumer groups, one of which
// falls behind, and a few violations. Traffic flows until stop is called. The topics of the tour stay quiet, for the
// user's own client.
func (d *Demo) Populate(ctx context.Context) (stop func(), err error) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	stop = func() {
		cancel()
		running.Wait()
	}
	err = errors.Join(
		startService(ctx, &running, d.Acme, "checkout", workload{"shop.payments", 6, 20, 1000}, workload{"web.clicks", 12, 50, 9}),
		startService(ctx, &running, d.Globex, "tracker", workload{"fleet.positions", 8, 30, 1000}, workload{"fleet.alerts", 3, 2, 50}),
		d.writeToLegacyTopic(ctx),
	)
	if err == nil {
		err = readOnce(ctx, d.Acme, "invoicing", "shop.payments")
	}
	if err != nil {
		stop()
		return nil, fmt.Errorf("starting the demo's traffic: %w", err)
	}
	running.Go(func() { every(ctx, trimEvery, d.cluster.ApplyRetention) })
	return stop, nil
}

// startService writes to some topics and reads them back in a group.
func startService(ctx context.Context, running *sync.WaitGroup, address, name string, workloads ...workload) error {
	c, err := connect(address, name, kgo.ConsumerGroup(name), kgo.ProducerBatchCompression(kgo.NoCompression()))
	if err != nil {
		return err
	}
	running.Go(func() {
		defer c.Close()
		for ctx.Err() == nil {
			c.PollFetches(ctx)
		}
	})
	for _, s := range workloads {
		if err := c.create(ctx, s.topic, s.partitions, nil); err != nil {
			return err
		}
		if err := s.write(ctx, c); err != nil {
			return fmt.Errorf("writing to %s: %w", s.topic, err)
		}
		c.AddConsumeTopics(s.topic)
		// Later writes may well be refused, once the user edits the rules. The console then shows it.
		running.Go(func() { every(ctx, writeEvery, func() { _ = s.write(ctx, c) }) })
	}
	return nil
}

// readOnce leaves a group that has committed and stopped, so that its lag grows.
func readOnce(ctx context.Context, address, name, topic string) error {
	c, err := connect(address, name, kgo.ConsumerGroup(name), kgo.ConsumeTopics(topic))
	if err != nil {
		return err
	}
	defer c.Close()
	if err := c.PollFetches(ctx).Err(); err != nil {
		return err
	}
	return c.CommitUncommittedOffsets(ctx)
}

func (s workload) write(ctx context.Context, c client) error {
	records := make([]*kgo.Record, 1+rand.N(2*s.records))
	for i := range records {
		key := fmt.Sprint("customer-", rand.N(s.keys))
		value := fmt.Sprintf(`{"id":%q,"at":%q,"amount":%d}`, key, time.Now().Format(time.RFC3339), rand.N(10_000))
		records[i] = &kgo.Record{Topic: s.topic, Key: []byte(key), Value: []byte(value)}
	}
	return c.ProduceSync(ctx, records...).FirstErr()
}

func (d *Demo) writeToLegacyTopic(ctx context.Context) error {
	c, err := connect(d.Acme, "nightly-export")
	if err != nil {
		return err
	}
	defer c.Close()
	if err := c.write(ctx, legacyTopic, "report"); !errors.Is(err, kerr.PolicyViolation) {
		return errors.Join(fmt.Errorf("a write to %s was not refused", legacyTopic), err)
	}
	return nil
}

func every(ctx context.Context, period time.Duration, do func()) {
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			do()
		case <-ctx.Done():
			return
		}
	}
}
