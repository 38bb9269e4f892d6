//go:build bench && linux

package bench

import (
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/harness"
	"github.com/topicwarden/topicwarden/test/internal/load"
	"github.com/topicwarden/topicwarden/test/internal/report"
)

// TestActivity measures the gateway's own CPU time with activity on, beside one with it off. The broker is kfake.
func TestActivity(t *testing.T) {
	misses := countMisses(t)
	const (
		off, on, ratio = "activity off", "activity on", "on to off, within a round"
		// A few percent show only if the two take many short turns, so that whatever else the machine does meets both.
		slicesPerTurn = 20
	)
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.BlackholeProduce(), kfake.SeedTopics(partitions, "a-"+writeTopic))
	testkit.Must(t, err)
	t.Cleanup(cluster.Close)
	routes := []*route{{name: off}, {name: on}}
	for _, r := range routes {
		r.bootstrap = harness.ListenAddress(t)
		r.pid = harness.StartGateway(t, harness.GatewayOptions{Binary: *binary, Config: fmt.Sprintf(`
clusters: { bench: { bootstrap: %q, patterns: { topic: "{tenant}-{topic}" } } }
namespaces: { a: { tenant: a } }
listeners: [{ address: %q }]
admin: { address: "${ADMIN_ADDRESS}", activity: %v }
`, cluster.ListenAddrs()[0], r.bootstrap, r.name == on)}).Pid()
		r.findBroker(t)
	}

	var (
		results report.Report
		targets []report.Target
	)
	for _, c := range []struct {
		figure string
		spec   load.Spec
	}{
		{"Produce of 100 bytes, CPU µs", produce(100, 8, 5)},
		{"Produce of 256 KiB, CPU µs", produce(256<<10, 4, 5)},
		{"Empty Fetch by name, CPU µs", load.Spec{API: kmsg.Fetch, Topics: []string{writeTopic}, Connections: 4, InFlight: 1}},
		{"Empty Fetch by id, CPU µs", load.Spec{API: kmsg.Fetch, Topics: []string{writeTopic}, Connections: 4, InFlight: 1, ByID: true}},
	} {
		for range *rounds {
			sessions := []*load.Session{routes[0].open(t, c.spec), routes[1].open(t, c.spec)}
			var cpu [2]time.Duration
			var requests [2]int
			for turn := range 2 * slicesPerTurn {
				i := (turn + turn/2) % 2 // off, on, on, off
				u := routes[i].run(t, sessions[i], *duration/slicesPerTurn)
				cpu[i], requests[i] = cpu[i]+u.cpu, requests[i]+u.Requests
			}
			var each [2]float64
			for i, r := range routes {
				sessions[i].Close()
				each[i] = microseconds(cpu[i]) / float64(requests[i])
				results.Add(c.figure, r.name, each[i])
			}
			results.Add(c.figure, ratio, each[1]/each[0])
		}
		targets = append(targets, report.Target{Figure: c.figure, Subject: ratio, AtMost: 1.05})
	}
	outcomes, missed := results.Targets(targets...)
	*misses += missed
	fmt.Printf("\n%s.\n\n%s\n%s\n", describeMachine(), results.Table(off, off, on), outcomes)
}
