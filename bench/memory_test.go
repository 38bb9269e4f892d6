//go:build bench && linux

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/topicwarden/topicwarden/bench/load"
	"github.com/topicwarden/topicwarden/bench/report"
	"github.com/topicwarden/topicwarden/test/harness"
)

const (
	idleConnections = 3000
	mostConnections = 9000
	// settle lets a proxy put away what it holds only for busy connections.
	settle = 2 * time.Second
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
		must(t, session.Once())
		must(t, more.Once())
		results.Add(idleHeld, r.name, mostConnections)
	}
}

// measureGarbage is a step of its own because reading the counters makes
// garbage too. A collection is forced first, so that the reading cannot bring
// one on; the bytes allocated show what a longer run would have collected.
func (r *route) measureGarbage(t *testing.T, chosen []workload, results *report.Report) {
	if r.gateway == nil {
		return
	}
	const cycles, allocated = "go_gc_duration_seconds_count", "go_memstats_alloc_bytes_total"
	metric := func(name string) float64 { return r.gateway.Metric(t, name) }
	var total float64
	for _, w := range chosen {
		session := r.open(t, w.spec)
		_, err := r.gateway.Get("/debug/pprof/heap?gc=1")
		must(t, err)
		r.run(t, session, *duration/15)
		cyclesBefore := metric(cycles)
		if cyclesBefore == 0 {
			t.Fatalf("/metrics has no %s", cycles)
		}
		first, before := metric(allocated), metric(allocated)
		u := r.run(t, session, 2**duration)
		oneReading := before - first
		results.Add("Allocated in "+w.name+", bytes per request", r.name, max(0, metric(allocated)-before-oneReading)/float64(u.Requests))
		total += metric(cycles) - cyclesBefore
		if *profileDir != "" {
			r.profile(t, w.name, session)
		}
		session.Close()
	}
	results.Add(collections, r.name, total)
}

func (r *route) profile(t *testing.T, name string, session *load.Session) {
	const seconds = 4
	must(t, os.MkdirAll(*profileDir, 0o755))
	for kind, page := range map[string]string{"cpu": "profile", "allocs": "allocs"} {
		var (
			profile string
			done    = make(chan error, 1)
		)
		go func() {
			var err error
			profile, err = r.gateway.Get(fmt.Sprintf("/debug/pprof/%s?seconds=%d", page, seconds))
			done <- err
		}()
		r.run(t, session, seconds*time.Second)
		must(t, <-done)
		t.Log("wrote", harness.WriteFile(t, filepath.Join(*profileDir, r.name+"-"+name+"-"+kind+".prof"), profile))
	}
}
