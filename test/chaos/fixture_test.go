//go:build chaos && linux

package chaos

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/harness"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

const mib = 1 << 20

// fixture is the binary, with its default limits, in front of kfake and of a bulk broker.
type fixture struct {
	*harness.Gateway
	config string
	// The listeners. That of held has an alias, so its Fetch replies are held whole where bulk's are streamed.
	shop, bulk, held string
}

func startFixture(t *testing.T) *fixture {
	kafka := rig.StartKafka(t, kfake.SeedTopics(1, "shop.orders", "shop.events"))
	s := &fixture{shop: harness.ListenAddress(t), bulk: harness.ListenAddress(t), held: harness.ListenAddress(t)}
	s.config = fmt.Sprintf(`
clusters:
  fake: { bootstrap: %q, patterns: { topic: "{tenant}.{topic}" } }
  bulk: { bootstrap: %q, patterns: { topic: "{tenant}.{topic}" } }
namespaces:
  shop: { cluster: fake, tenant: shop, policies: [names] }
  bulk: { cluster: bulk, tenant: bulk }
  held: { cluster: bulk, tenant: held, aliases: { topics: { old: { name: legacy } } } }
listeners:
  - { address: %q, namespace: shop }
  - { address: %q, namespace: bulk }
  - { address: %q, namespace: held }
policies:
  names: { naming: { pattern: "[a-z]+" } }
`, kafka.Bootstrap(), startBulkBroker(t), s.shop, s.bulk, s.held)
	s.Gateway = harness.StartGateway(t, harness.GatewayOptions{Config: s.config})
	raw := rig.Dial(t, s.shop)
	raw.Send(rig.Produce("orders", 200<<10))
	raw.Receive()
	testkit.Must(t, raw.Close())
	return s
}

// memory is a line of /proc's status, in bytes: VmRSS now, or VmHWM at its highest.
func (s *fixture) memory(t *testing.T, field string) int {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.Pid()))
	testkit.Must(t, err)
	_, rest, _ := strings.Cut(string(status), field+":")
	kib, err := strconv.Atoi(strings.Fields(rest)[0])
	testkit.Must(t, err)
	return kib << 10
}

// resourceUse counts what the gateway must release when a connection ends.
type resourceUse struct{ goroutines, descriptors, buffers int }

func (s *fixture) resourceUse(t *testing.T) resourceUse {
	return resourceUse{
		goroutines:  int(s.Metric(t, "go_goroutines")),
		descriptors: int(s.Metric(t, "process_open_fds")),
		buffers:     int(s.Metric(t, "topicwarden_buffer_bytes")),
	}
}

// roundTripper is an ordinary client, which reads back each record that it writes.
type roundTripper struct {
	*kgo.Client
	sent int
}

func (s *fixture) newRoundTripper(t *testing.T) *roundTripper {
	return &roundTripper{Client: rig.Client(t, s.shop, kgo.ConsumeTopics("events"), kgo.ProducerBatchCompression(kgo.NoCompression()))}
}

func (e *roundTripper) roundTrip(ctx context.Context, size int) error {
	ctx, cancel := context.WithTimeout(ctx, testkit.Timeout)
	defer cancel()
	e.sent++
	value := append(strconv.AppendInt(nil, int64(e.sent), 10), make([]byte, size)...)
	e.Produce(ctx, &kgo.Record{Topic: "events", Value: value}, nil) // a failure shows as a record that does not come
	fetches := e.PollRecords(ctx, 1)
	if err := fetches.Err(); err != nil {
		return err
	}
	if !bytes.Equal(fetches.Records()[0].Value, value) {
		return fmt.Errorf("record %d came back as another", e.sent)
	}
	return nil
}
