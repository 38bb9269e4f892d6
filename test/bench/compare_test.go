//go:build bench && linux

package bench

import (
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/harness"
	"github.com/topicwarden/topicwarden/test/internal/report"
)

func TestBesideHAProxy(t *testing.T) {
	misses := countMisses(t)
	var names []string
	for _, w := range workloads() {
		names = append(names, w.name)
	}
	steps := choose(t, *loadsFlag, append(names, "gc", "tools", "idle", "mixed"))
	chosen := slices.DeleteFunc(workloads(), func(w workload) bool { return !slices.Contains(steps, w.name) })
	if len(chosen) == 0 && slices.Contains(steps, "gc") {
		t.Fatal("gc needs a load to watch, as in -loads small,gc")
	}
	routes := startRoutes(t, choose(t, *routesFlag, ownRoutes()))

	var results report.Report
	defer func() { *misses = printComparison(&results) }() // what was measured before a failure is still of use
	for _, w := range chosen {
		t.Log(w.name)
		w.measure(t, filter(routes, w.runsOn), &results)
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
	// Last of the loads, since its topics and groups stay on the broker.
	if slices.Contains(steps, "mixed") {
		t.Log("mixed")
		measureMixed(t, filter(routes, (*route).takesEveryLoad), &results)
	}
	if *chartFile != "" {
		testkit.Must(t, os.MkdirAll(filepath.Dir(*chartFile), 0o755))
		harness.WriteFile(t, *chartFile, results.SVG(report.Chart{
			Title:     "topicwarden, with mapping and rules on, beside a TCP relay (less is better)",
			Caption:   describeMachine() + "; lines show the range",
			Figures:   []string{produceCPU, fetchByIDCPU, smallCPU, commitCPU, mixedCPU, roundTripP50, peakMemory, idleMemory},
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

// targets bound the gateway by the cheaper HAProxy on each row, and the gateway with everything on by the gateway.
func targets(results *report.Report) []report.Target {
	var all []report.Target
	for _, row := range []struct {
		figure string
		ratio  float64
	}{
		{produceCPU, 1.1},
		{fetchCPU, 1},
		{fetchByIDCPU, 1},
		{fetchAliasCPU, 1},
		{smallCPU, 1},
		{loneCPU, 1.1},
		{commitCPU, 1.2},
		{heartbeatCPU, 1.2},
		{metadataCPU, 1.4},
		{mixedCPU, 1.2},
		{roundTripP50, 1.1},
		{roundTripP99, 1.1},
		{idleMemory, 2.5},
	} {
		all = append(all,
			report.Target{Figure: row.figure, Subject: gateway, Baseline: results.Least(row.figure, haproxy, haproxySplice), AtMost: row.ratio},
			report.Target{Figure: row.figure, Subject: gatewayFull, Baseline: gateway, AtMost: 1.1})
	}
	return append(all,
		report.Target{Figure: peakMemory, Subject: gateway, AtMost: 50},
		report.Target{Figure: idleHeld, Subject: gateway, AtLeast: mostConnections},
		report.Target{Figure: collections, Subject: gateway, AtMost: 0})
}

func printComparison(results *report.Report) (missed int) {
	summary, missed := results.Summary(withGuests(haproxy, haproxySplice, gateway, gatewayFull), targets(results)...)
	fmt.Printf(`
%s.
A cell is the median, half the range, and the ratio to HAProxy without splice.

%s
%s
The ratios of %s are to the cheaper HAProxy, and those of %s to %[4]s. Their spread is in brackets.

%[6]s
`, describeMachine(), results.Table(haproxy, withGuests(direct, haproxy, haproxySplice, gateway, gatewayFull)...),
		results.Table(haproxyTLS, haproxyTLS, gatewayTLS), gateway, gatewayFull, summary)
	return missed
}

// countMisses returns a count that fails the test unless it stays zero. Called first, it does so after the processes
// have ended, or their logs would bury the tables.
func countMisses(t *testing.T) *int {
	misses := new(int)
	t.Cleanup(func() {
		if *misses > 0 {
			t.Errorf("targets missed: %d", *misses)
		}
	})
	return misses
}
