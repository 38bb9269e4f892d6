//go:build bench && linux

package bench

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/config"
	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/harness"
	"github.com/topicwarden/topicwarden/test/internal/load"
	"github.com/topicwarden/topicwarden/test/internal/report"
)

// shape is how much a gateway has to deal with.
type shape struct {
	name                                  string
	perRequest, topics, namespaces, rules int
}

// TestGrowth multiplies one dimension at a time by ten. The broker is kfake,
// which holds 10,000 topics cheaply; only the gateway's own time is measured.
func TestGrowth(t *testing.T) {
	misses := countMisses(t)
	const (
		produceEntry = "Produce, CPU ns per topic entry"
		fetchEntry   = "Fetch, CPU ns per topic entry"
		allMetadata  = "Metadata for all topics, CPU µs"
		startUp      = "Start-up, CPU ms"
		loading      = "Loading the config, ms"
		base         = "base"
	)
	var (
		routes  []*route
		names   []string
		targets []report.Target
		shapes  = map[*route]shape{}
	)
	for _, s := range []shape{
		{base, 100, 1000, 100, 10},
		{"1,000 topics a request", 1000, 1000, 100, 10},
		{"10,000 topics", 100, 10_000, 100, 10},
		{"1,000 namespaces", 100, 1000, 1000, 10},
		{"100 rules", 100, 1000, 100, 100},
	} {
		r := s.start(t)
		routes, names, shapes[r] = append(routes, r), append(names, s.name), s
		if s.name == base {
			continue
		}
		// Linear growth is a ratio of ten; both bounds allow a fifth more.
		for _, figure := range []string{produceEntry, fetchEntry} {
			targets = append(targets, report.Target{Figure: figure, Subject: s.name, Baseline: base, AtMost: 1.2})
		}
		for _, figure := range []string{allMetadata, startUp, loading} {
			targets = append(targets, report.Target{Figure: figure, Subject: s.name, Baseline: base, AtMost: 12})
		}
	}

	var results report.Report
	for r := range interleave(routes) {
		s := shapes[r]
		perRequest := func(api kmsg.Key, topics, bytes int) float64 {
			u := r.take(t, load.Spec{API: api, Topics: topicNames("", topics), AllTopics: api == kmsg.Metadata, Bytes: bytes, Connections: 1, InFlight: 5}, *duration)
			return microseconds(u.cpu) / float64(u.Requests)
		}
		results.Add(produceEntry, s.name, perRequest(kmsg.Produce, s.perRequest, 100)*1e3/float64(s.perRequest))
		results.Add(fetchEntry, s.name, perRequest(kmsg.Fetch, s.perRequest, 0)*1e3/float64(s.perRequest))
		// Last, or collecting its garbage would be charged to the others.
		results.Add(allMetadata, s.name, perRequest(kmsg.Metadata, s.topics, 0))
	}
	// Apart from the loads, which a fresh process would run while it still tidies up after loading.
	for r := range interleave(routes) {
		r.gateway.Restart(t)
		results.Add(startUp, r.name, microseconds(cpuTime(t, r.gateway.Pid()))/1e3)
		start := time.Now()
		_, err := config.Load(r.gateway.ConfigFile)
		testkit.Must(t, err)
		results.Add(loading, r.name, microseconds(time.Since(start))/1e3)
	}
	outcomes, missed := results.Targets(targets...)
	fmt.Printf("\n%s.\nThe base has 100 topics a request, 1,000 topics, 100 namespaces and 10 rules.\n\n%s\n%s\n",
		describeMachine(), results.Table(base, names...), outcomes)
	*misses += missed
}

func topicNames(prefix string, count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprintf("%sbench.t%05d", prefix, i)
	}
	return names
}

func (s shape) start(t *testing.T) *route {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.BlackholeProduce(), kfake.SeedTopics(1, topicNames("n0000-", s.topics)...))
	testkit.Must(t, err)
	t.Cleanup(cluster.Close)

	r := &route{name: s.name, bootstrap: harness.ListenAddress(t)}
	var text strings.Builder
	fmt.Fprintf(&text, "clusters:\n  bench: { bootstrap: %q, patterns: { topic: '{tenant}-{topic}' } }\n", cluster.ListenAddrs()[0])
	fmt.Fprintf(&text, "listeners:\n  - { address: %q, namespace: n0000 }\npolicies:\n", r.bootstrap)
	policies := make([]string, s.rules)
	for i := range policies {
		policies[i] = fmt.Sprint("p", i)
		fmt.Fprintf(&text, "  %s: { naming: { pattern: '\\w+\\.\\w{1,%d}' } }\n", policies[i], 10+i%10)
	}
	text.WriteString("namespaces:\n")
	for i := range s.namespaces {
		fmt.Fprintf(&text, "  n%04d: { tenant: n%04[1]d, policies: [%s] }\n", i, strings.Join(policies, ", "))
	}
	r.gateway = harness.StartGateway(t, harness.GatewayOptions{Binary: *binary, Config: text.String()})
	r.pid = r.gateway.Pid()
	r.findBroker(t)
	return r
}
