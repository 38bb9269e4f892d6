//go:build bench && linux

package bench

import (
	"fmt"
	"testing"

	"github.com/topicwarden/topicwarden/test/internal/load"
	"github.com/topicwarden/topicwarden/test/internal/report"
)

// measureMixed gives each route 1,000 producers and 1,000 consumers, five of each to a partition. They take seconds to
// connect, so they stay connected between their route's turns.
func measureMixed(t *testing.T, routes []*route, results *report.Report) {
	const pairs, topicCount = 1000, 50
	length := 2 * *duration // each run ends with a wait for the last long polls
	clients := map[*route]*load.Mixed{}
	for i, r := range routes {
		topics := make([]string, topicCount)
		for j := range topics {
			topics[j] = fmt.Sprintf("bench.mixed%d_%d", i, j)
			createTopic(t, r.broker, topics[j], nil)
		}
		mixed, err := load.OpenMixed(r.broker, topics, pairs)
		if err != nil {
			t.Fatalf("%s: %v", r.name, err)
		}
		defer mixed.Close()
		clients[r] = mixed
		r.run(t, mixed, length)
	}
	for r := range interleave(routes) {
		r.run(t, clients[r], length).record(results, r, scoreRequests(mixedCPU, "2,000 clients, requests per second"))
	}
	for _, r := range routes {
		if r.profiled() {
			r.profile(t, "mixed", clients[r])
		}
	}
}
