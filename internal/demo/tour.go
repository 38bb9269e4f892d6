package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sasl/plain"
)

const (
	tourTimeout = time.Minute
	acmeOrder   = "anvils for acme"
	globexOrder = "lasers for globex"
)

// tour prints only what it has read back from the gateway or the brokers, and stops at the first unexpected result.
type tour struct {
	out                          io.Writer
	acme, globex, broker, reader client
}

// Tour shows what the gateway maps and refuses. It fails if a step does not have the result that it describes.
func (d *Demo) Tour(ctx context.Context, out io.Writer) error {
	ctx, cancel := context.WithTimeout(ctx, tourTimeout)
	defer cancel()
	t := &tour{out: out}
	for c, address := range map[*client]string{&t.acme: d.Acme, &t.globex: d.Globex, &t.broker: d.Broker()} {
		var err error
		if *c, err = connect(address, "tour"); err != nil {
			return err
		}
		defer c.Close()
	}
	var err error
	if t.reader, err = connect(d.AcmeLogin, "tour", kgo.SASL(plain.Auth{User: readerName, Pass: readerPassword}.AsMechanism()), kgo.DisableIdempotentWrite()); err != nil {
		return err
	}
	defer t.reader.Close()
	for i, step := range []struct {
		title string
		show  func(context.Context) error
	}{
		{"Names are mapped", t.showMapping},
		{"Tenants are isolated", t.showIsolation},
		{"Plans are applied", t.showPlan},
		{"Rules are enforced", t.showRefusal},
		{"A reader may not write", t.showReader},
	} {
		fmt.Fprintf(out, "\n%d. %s\n", i+1, step.title)
		if err := step.show(ctx); err != nil {
			return fmt.Errorf("step %d of the tour failed: %w", i+1, err)
		}
	}
	return nil
}

func (t *tour) printf(format string, args ...any) { fmt.Fprintf(t.out, "   "+format+"\n", args...) }

func (t *tour) showMapping(ctx context.Context) error {
	if err := placeOrder(ctx, t.acme, acmeOrder); err != nil {
		return err
	}
	t.printf("acme creates shop.orders and writes %q", acmeOrder)
	return t.expectOrder(ctx, "the brokers have", t.broker, "acme-dev-shop.orders", acmeOrder)
}

func (t *tour) showIsolation(ctx context.Context) error {
	if err := placeOrder(ctx, t.globex, globexOrder); err != nil {
		return err
	}
	t.printf("globex creates shop.orders too and writes %q", globexOrder)
	if err := t.expectOrder(ctx, "acme reads", t.acme, "shop.orders", acmeOrder); err != nil {
		return err
	}
	if err := t.expectOrder(ctx, "globex reads", t.globex, "shop.orders", globexOrder); err != nil {
		return err
	}
	seen, err := t.globex.topics(ctx)
	if err != nil {
		return err
	}
	if !slices.Equal(seen, []string{"shop.orders"}) {
		return fmt.Errorf("globex sees the topics %q", seen)
	}
	all, err := t.broker.topics(ctx)
	if err != nil {
		return err
	}
	t.printf("of the %d topics on the brokers, globex sees only its own: %s", len(all), seen[0])
	return nil
}

func placeOrder(ctx context.Context, c client, order string) error {
	if err := c.create(ctx, "shop.orders", 6, nil); err != nil {
		return err
	}
	return c.write(ctx, "shop.orders", order)
}

func (t *tour) expectOrder(ctx context.Context, who string, c client, topic, order string) error {
	values, err := c.readAll(ctx, topic)
	if err != nil {
		return fmt.Errorf("reading %s: %w", topic, err)
	}
	if !slices.Equal(values, []string{order}) {
		return fmt.Errorf("%s holds %q, not only %q", topic, values, order)
	}
	t.printf("%s %s: %q", who, topic, values[0])
	return nil
}

func (t *tour) showPlan(ctx context.Context) error {
	const key, asked, gold = "retention.ms", "1000", "2592000000"
	if err := t.acme.create(ctx, "shop.audit", 1, map[string]*string{key: new(asked)}); err != nil {
		return err
	}
	t.printf("acme creates shop.audit and asks for %s=%s", key, asked)
	described, err := t.broker.admin.DescribeTopicConfigs(ctx, "acme-dev-shop.audit")
	if err != nil {
		return err
	}
	for _, topic := range described {
		for _, c := range topic.Configs {
			if c.Key == key && c.MaybeValue() == gold {
				t.printf("*.audit has the plan gold, so the brokers have %s=%s (30 days)", key, c.MaybeValue())
				return nil
			}
		}
	}
	return fmt.Errorf("the brokers do not have the plan's %s", key)
}

func (t *tour) showRefusal(ctx context.Context) error {
	const name = "invalid_topic"
	t.printf("acme tries to create %s", name)
	refused, err := t.acme.admin.CreateTopic(ctx, 1, -1, nil, name)
	if !errors.Is(err, kerr.PolicyViolation) {
		return errors.Join(fmt.Errorf("%s was not refused as a policy violation", name), err)
	}
	all, err := t.broker.topics(ctx)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(all, func(topic string) bool { return strings.HasSuffix(topic, name) }) {
		return fmt.Errorf("%s was refused, but the brokers have it", name)
	}
	t.printf("%s: %s", kerr.PolicyViolation.Message, refused.ErrMessage)
	return nil
}

func (t *tour) showReader(ctx context.Context) error {
	t.printf("%s logs in to acme, where it has the role consumer", readerName)
	if err := t.expectOrder(ctx, "it reads", t.reader, "shop.orders", acmeOrder); err != nil {
		return err
	}
	if err := t.reader.write(ctx, "shop.orders", "a forged order"); !errors.Is(err, kerr.TopicAuthorizationFailed) {
		return errors.Join(errors.New("the reader's write was not denied"), err)
	}
	t.printf("it tries to write there too: %s", kerr.TopicAuthorizationFailed.Message)
	return nil
}
