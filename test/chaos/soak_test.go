//go:build chaos && linux

package chaos

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

var soakFor = flag.Duration("soak", 10*time.Minute, "how long the soak lasts")

// Each second has records of three sizes, a group member that comes and goes, a refusal under a name never seen before,
// a connection that ends at each stage, and an edit of the config every other time.
func TestSoakLeavesMemoryFlat(t *testing.T) {
	s := startFixture(t)
	client := s.newRoundTripper(t)
	var resident []int
	var footprints []resourceUse
	second := time.NewTicker(time.Second)
	defer second.Stop()
	for end := time.Now().Add(*soakFor); time.Now().Before(end); <-second.C {
		round := len(resident)
		for range 4 {
			for _, size := range []int{100, 100, 100, 5 << 10, 80 << 10} {
				testkit.Must(t, client.roundTrip(t.Context(), size))
			}
		}
		exerciseOnce(t, s, round)
		testkit.Must(t, rig.DisconnectAtEachStage(s.shop, "orders", 22))
		if round%2 == 0 {
			s.WriteConfig(t, fmt.Sprintf("%slimits: { connections: %d }", s.config, 10_000+round))
		}
		resident, footprints = append(resident, s.memory(t, "VmRSS")), append(footprints, s.resourceUse(t))
	}

	// The first fifth is for warming up.
	fifth := len(resident) / 5
	var memory, goroutines, descriptors [5]int
	for i := range memory {
		memory[i] = median(resident[i*fifth:][:fifth], func(bytes int) int { return bytes })
		goroutines[i] = median(footprints[i*fifth:][:fifth], func(f resourceUse) int { return f.goroutines })
		descriptors[i] = median(footprints[i*fifth:][:fifth], func(f resourceUse) int { return f.descriptors })
		t.Logf("fifth %d: %.1f MiB resident, %d goroutines, %d descriptors", i+1, float64(memory[i])/mib, goroutines[i], descriptors[i])
	}
	t.Logf("%d records, %.0f connections, %.0f reloads", client.sent,
		s.Metric(t, "topicwarden_connections_closed_total"), s.Metric(t, "topicwarden_config_reloads_total", `result="success"`))
	if memory[4] > memory[1]+4*mib || goroutines[4] > goroutines[1]+20 || descriptors[4] > descriptors[1]+20 {
		t.Error("the last fifth is above the second")
	}
}

func exerciseOnce(t *testing.T, s *fixture, round int) {
	member, err := kgo.NewClient(kgo.SeedBrokers(s.shop), kgo.ConsumerGroup(fmt.Sprint("visitor-", round)), kgo.ConsumeTopics("orders"))
	testkit.Must(t, err)
	defer member.Close()
	testkit.Must(t, member.PollRecords(t.Context(), 1).Err())
	if _, err := kadm.NewClient(member).CreateTopic(t.Context(), 1, 1, nil, fmt.Sprint("misnamed-", round)); err == nil {
		t.Fatal("a misnamed topic was created")
	}
}

func median[T any](samples []T, value func(T) int) int {
	values := make([]int, len(samples))
	for i, sample := range samples {
		values[i] = value(sample)
	}
	slices.Sort(values)
	return values[len(values)/2]
}
