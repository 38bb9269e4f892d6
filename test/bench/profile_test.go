//go:build bench && linux

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/harness"
)

func (r *route) profiled() bool { return *profileDir != "" && r.gateway != nil }

// profile saves the gateway's CPU and allocation profiles, each from a run that is not scored.
func (r *route) profile(t *testing.T, name string, session runner) {
	const seconds = 4
	testkit.Must(t, os.MkdirAll(*profileDir, 0o755))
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
		testkit.Must(t, <-done)
		t.Log("wrote", harness.WriteFile(t, filepath.Join(*profileDir, r.name+"-"+name+"-"+kind+".prof"), profile))
	}
}
