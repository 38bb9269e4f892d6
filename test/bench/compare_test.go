//go:build bench && linux

package bench

import (
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/harness"
	"github.com/topicwarden/topicwarden/test/internal/report"
)

func TestBesideHAProxy(t *testing.T) {
	var names []string
	for _, w := range workloads() {
		names = append(names, w.name)
	}
	steps := choose(t, *loadsFlag, append(names, "gc", "tools", "idle"))
	chosen := slices.DeleteFunc(workloads(), func(w workload) bool { return !slices.Contains(steps, w.name) })
	if len(chosen) == 0 && slices.Contains(steps, "gc") || *profileDir != "" && !slices.Contains(steps, "gc") {
		t.Fatal("-profile needs gc among the loads, and gc needs a load to watch, as in -loads small,gc")
	}
	routes := startRoutes(t, choose(t, *routesFlag, ownRoutes()))

	var results report.Report
	defer printComparison(&results) // what was measured before a failure is still of use
	for _, w := range chosen {
		t.Log(w.name)
		// The broker's compiler needs a few seconds of each load.
		for _, r := range routes {
			r.take(t, w.spec, 3**duration/time.Duration(len(routes)))
		}
		for r := range interleave(routes) {
			u := r.take(t, w.spec, *duration)
			u.add = func(figure string, value float64) { results.Add(figure, r.name, value) }
			w.score(u)
		}
	}
	for _, r := range routes {
		if r.pid != 0 && len(chosen) > 0 {
			results.Add(peakMemory, r.name, memory(t, r.pid, "VmHWM")/1e6)
		}
	}
	for _, step := range []struct {
		name    string
		measure func(*route)
	}{
		{"gc", func(r *route) { r.measureGarbage(t, chosen, &results) }},
		{"tools", func(r *route) { r.measureTools(t, &results) }},
		{"idle", func(r *route) { r.measureIdle(t, &results) }},
	} {
		if slices.Contains(steps, step.name) {
			t.Log(step.name)
			for _, r := range routes {
				step.measure(r)
			}
		}
	}
	if *chartFile != "" {
		testkit.Must(t, os.MkdirAll(filepath.Dir(*chartFile), 0o755))
		harness.WriteFile(t, *chartFile, results.SVG(report.Chart{
			Title:     "topicwarden, with mapping and rules on, beside a TCP relay (less is better)",
			Caption:   describeMachine() + "; lines show the range",
			Figures:   []string{produceCPU, fetchByIDCPU, smallCPU, roundTripP50, peakMemory, idleMemory},
			Subjects:  withGuests(haproxy, haproxySplice, gateway),
			Highlight: gateway,
		}))
	}
}

// interleave yields each route once a round. The order rotates, so that none always follows the same other.
func interleave(routes []*route) iter.Seq[*route] {
	return func(yield func(*route) bool) {
		for round := range *rounds {
			for i := range routes {
				if !yield(routes[(round+i)%len(routes)]) {
					return
				}
			}
		}
	}
}

func withGuests(names ...string) []string {
	for _, guest := range externalProxies {
		names = append(names, guest.name)
	}
	return names
}

func printComparison(results *report.Report) {
	targets, _ := results.Targets(
		report.Target{Figure: produceCPU, Subject: gateway, Baseline: haproxy, AtMost: 1},
		report.Target{Figure: fetchCPU, Subject: gateway, Baseline: haproxy, AtMost: 0.8},
		report.Target{Figure: fetchByIDCPU, Subject: gateway, Baseline: haproxy, AtMost: 0.8},
		report.Target{Figure: smallCPU, Subject: gateway, Baseline: haproxy, AtMost: 1.2},
		report.Target{Figure: roundTripP50, Subject: gateway, Baseline: haproxy, AtMost: 1.1},
		report.Target{Figure: roundTripP99, Subject: gateway, Baseline: haproxy, AtMost: 1.1},
		report.Target{Figure: peakMemory, Subject: gateway, AtMost: 50},
		report.Target{Figure: idleMemory, Subject: gateway, AtMost: 16},
		report.Target{Figure: idleHeld, Subject: gateway, AtLeast: mostConnections},
		report.Target{Figure: collections, Subject: gateway, AtMost: 0},
	)
	fmt.Printf("\n%s.\nA cell is the median, half the range, and the ratio to HAProxy without splice.\n\n%s\n%s\n%s\n",
		describeMachine(),
		results.Table(haproxy, withGuests(direct, haproxy, haproxySplice, gateway)...),
		results.Table(haproxyTLS, haproxyTLS, gatewayTLS),
		targets)
}
