//go:build bench && linux

package bench

import (
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/report"
)

const (
	idleConnections = 3000
	mostConnections = 9000
	// settle lets a proxy put away what it holds only for busy connections.
	settle = 5 * time.Second
)

// measureIdle opens connections that each make one small Produce and then rest.
func (r *route) measureIdle(t *testing.T, results *report.Report) {
	if r.pid == 0 {
		return
	}
	if r.restart != nil {
		r.restart() // or memory that the loads left free would hide the cost
	}
	r.open(t, produce(100, 1, 1)).Close()
	before := memory(t, r.pid, "VmRSS")
	session := r.open(t, produce(100, idleConnections, 1))
	defer session.Close()
	time.Sleep(settle)
	results.Add(idleMemory, r.name, (memory(t, r.pid, "VmRSS")-before)/idleConnections/1e3)

	if r.name == gateway {
		more := r.open(t, produce(100, mostConnections-idleConnections, 1))
		defer more.Close()
		time.Sleep(settle)
		testkit.Must(t, session.Once())
		testkit.Must(t, more.Once())
		results.Add(idleHeld, r.name, mostConnections)
	}
}

// measureGarbage is a step of its own because reading the counters makes
// garbage too. Each run starts just after a collection, so that two readings
// cannot bring one on; the bytes allocated show what a longer run would collect.
func (r *route) measureGarbage(t *testing.T, chosen []workload, results *report.Report) {
	if r.gateway == nil || r.skipsExtras() {
		return
	}
	var total float64
	for _, w := range chosen {
		if !w.runsOn(r) {
			continue
		}
		session := w.via(r).open(t, w.spec)
		r.run(t, session, *duration/15)
		before, perReading := r.awaitCollection(t)
		u := r.run(t, session, 2**duration)
		after := r.readHeap(t)
		results.Add("Allocated in "+w.name+", bytes per request", r.name, max(0, after.allocated-before.allocated-perReading)/float64(u.Requests))
		if w.noGarbage {
			total += after.collections - before.collections
		}
		session.Close()
	}
	if slices.ContainsFunc(chosen, func(w workload) bool { return w.noGarbage }) {
		results.Add(collections, r.name, total)
	}
}

type heap struct{ collections, allocated float64 }

// awaitCollection reads the counters until that itself has caused a
// collection. It returns the last reading and what one typically allocates.
func (r *route) awaitCollection(t *testing.T) (last heap, perReading float64) {
	var costs []float64
	first := r.readHeap(t)
	for last = first; last.collections == first.collections; {
		if len(costs) == 10_000 {
			t.Fatal("the gateway never collects garbage; is GOGC off?")
		}
		next := r.readHeap(t)
		costs, last = append(costs, next.allocated-last.allocated), next
	}
	return last, report.Quantile(costs, 0.5)
}

func (r *route) readHeap(t *testing.T) heap {
	// Compressing the page would allocate more than all else.
	client := http.Client{Timeout: time.Minute, Transport: &http.Transport{DisableCompression: true, DisableKeepAlives: true}}
	reply, err := client.Get("http://" + r.gateway.Admin + "/metrics")
	testkit.Must(t, err)
	defer reply.Body.Close()
	page, err := io.ReadAll(reply.Body)
	testkit.Must(t, err)
	metric := func(name string) float64 {
		_, rest, _ := strings.Cut(string(page), "\n"+name+" ")
		var value float64
		if _, err := fmt.Sscanln(rest, &value); err != nil {
			t.Fatalf("/metrics has no %s", name)
		}
		return value
	}
	return heap{metric("go_gc_duration_seconds_count"), metric("go_memstats_alloc_bytes_total")}
}
