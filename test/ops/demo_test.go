//go:build ops

package ops

import (
	"strconv"
	"testing"

	"github.com/topicwarden/topicwarden/internal/testkit/ports"
	"github.com/topicwarden/topicwarden/test/internal/harness"
)

func TestTheDemoOpensWithEveryPageFull(t *testing.T) {
	t.Parallel()
	port := ports.Range(t, 16)
	demo := harness.Command{Args: []string{harness.Binary(t), "demo", "--port", strconv.Itoa(port)}}.Start(t)
	demo.AwaitOutput(t, "Ctrl-C")
	p := open(t, "http://"+harness.Loopback(port))

	p.shows("#status", "Ready", "3 brokers")
	p.shows("#namespaces", "acme-dev", "globex-dev", "kB/s")
	p.fits("demo-namespaces")

	p.click(`#namespaces a[href$="acme-dev"]`)
	p.shows("#quotas", "5 of 20")
	p.shows("#violations", "invalid_topic", "Refused", "Audited", "nightly-export")
	p.try("invalid_topic")
	p.shows("#explanation", "Refused", `must match \w+\.\w+`)
	p.try("billing.audit")
	p.shows("#explanation", "Allowed", "acme-dev-billing.audit", "gold", "2592000000")
	p.fits("demo-overview")

	p.click(`nav a[href$="clients"]`)
	p.shows("#clients", "checkout", "shop.payments", "nightly-export")
	p.fits("demo-clients")

	p.click(`nav a[href$="permissions"]`)
	p.shows("#grants", "reader", "shop.*")
	p.fits("demo-permissions")

	p.click(`nav a[href$="topics"]`)
	p.shows("#topics", "shop.audit", "acme-dev-shop.audit", "gold", "Compliant", "Violating")
	p.fits("demo-topics")

	p.click(`#topics a[href$="web.clicks"]`)
	p.shows("#producers", "checkout")
	p.shows("#groups", "checkout", "Lag")
	p.shows("#writes", "Skew")
	p.fits("demo-topic")

	if n := eval[int](p, `performance.getEntriesByType("resource").filter((r) => !r.name.startsWith(location.origin)).length`); n > 0 {
		t.Errorf("the page loaded %d things from elsewhere", n)
	}
	if result := demo.Stop(t); result.ExitCode != 0 {
		t.Errorf("the demo ended with status %d:\n%s", result.ExitCode, result.Stderr)
	}
	p.shows("#status", "Unreachable")
	p.shows("main", "does not answer")
	p.lacks("checkout")
}
