package demo

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// client is an ordinary Kafka client. Nothing but its address ties it to the gateway.
type client struct {
	*kgo.Client
	admin *kadm.Client
}

func connect(address, id string, options ...kgo.Opt) (client, error) {
	c, err := kgo.NewClient(append(options, kgo.SeedBrokers(address), kgo.ClientID(id))...)
	if err != nil {
		return client{}, err
	}
	return client{c, kadm.NewClient(c)}, nil
}

func (c client) create(ctx context.Context, topic string, partitions int32, configs map[string]*string) error {
	if _, err := c.admin.CreateTopic(ctx, partitions, -1, configs, topic); err != nil {
		return fmt.Errorf("creating %s: %w", topic, err)
	}
	return nil
}

func (c client) write(ctx context.Context, topic, value string) error {
	return c.ProduceSync(ctx, &kgo.Record{Topic: topic, Value: []byte(value)}).FirstErr()
}

// readAll returns the values of a topic up to its present end.
func (c client) readAll(ctx context.Context, topic string) ([]string, error) {
	ends, err := c.admin.ListEndOffsets(ctx, topic)
	if err = errors.Join(err, ends.Error()); err != nil {
		return nil, err
	}
	var total int64
	ends.Each(func(end kadm.ListedOffset) { total += end.Offset })
	c.AddConsumeTopics(topic)
	var values []string
	for int64(len(values)) < total {
		fetches := c.PollFetches(ctx)
		if err := fetches.Err(); err != nil {
			return nil, err
		}
		fetches.EachRecord(func(r *kgo.Record) { values = append(values, string(r.Value)) })
	}
	return values, nil
}

func (c client) topics(ctx context.Context) ([]string, error) {
	listed, err := kmsg.NewPtrMetadataRequest().RequestWith(ctx, c)
	if err != nil {
		return nil, err
	}
	var names []string
	for _, t := range listed.Topics {
		if t.Topic != nil {
			names = append(names, *t.Topic)
		}
	}
	slices.Sort(names)
	return names, nil
}
