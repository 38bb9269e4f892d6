package activity

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

// A Fetch is cut down to a second's worth of the replica's share, so the broker sees what that is.
func TestAReplicaCedesHalfARateToABusyOneUntilThatIsLost(t *testing.T) {
	t.Parallel()
	const quota = 10_000
	kafka := rig.StartKafka(t, kfake.SeedTopics(1, "a-orders", "a-empty"))
	var share atomic.Int32
	kafka.ControlKey(kmsg.Fetch.Int16(), func(request kmsg.Request) (kmsg.Response, error, bool) {
		kafka.KeepControl()
		if fetch := request.(*kmsg.FetchRequest); len(fetch.Topics) == 1 && fetch.Topics[0].Topic == "a-empty" {
			share.Store(fetch.MaxBytes)
		}
		return nil, nil, false
	})
	config := strings.Replace(settings(kafka.Bootstrap()), "[a, b]", "[a, b], quotas: { fetch_rate: 10KB/s, shared: true }", 1)
	busy, light := rig.StartGateway(t, config), rig.StartGateway(t, config)
	reader, probe := busy.Dial("a"), light.Dial("a")
	rig.Ask[kmsg.Response](reader, rig.Produce("orders", quota/2))
	shareIs := func(want int32) error {
		if rig.Ask[kmsg.Response](probe, rig.Fetch("empty", 2*quota)); share.Load() != want {
			return fmt.Errorf("the share is %d, want %d", share.Load(), want)
		}
		return nil
	}
	testkit.Eventually(t, func() error {
		rig.Ask[kmsg.Response](reader, rig.Fetch("orders", quota))
		return shareIs(quota / 2)
	})
	busy.Stop()
	testkit.Eventually(t, func() error { return shareIs(quota) })
}
