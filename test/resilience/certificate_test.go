package resilience

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/internal/testkit/certs"
	"github.com/topicwarden/topicwarden/test/internal/rig"
)

func TestARunningGatewayWarnsOfItsCertificateEachHourUntilItIsRenewed(t *testing.T) {
	rig.InMemory(t, func(t *testing.T, network *rig.Network) {
		authority := certs.NewAuthority(t)
		pair := authority.IssueBetween(t, time.Now().Add(-8*time.Hour), time.Now().Add(150*time.Minute), "gateway")
		g := network.StartGateway(t, strings.Replace(oneNamespace(network.StartStub(t, nil, 0).Address()),
			"$LISTEN_a", fmt.Sprintf("$LISTEN_a, tls: { cert: %q, key: %q }", pair.Cert, pair.Key), 1))
		wantWarnings := func(after time.Duration, want int) {
			t.Helper()
			time.Sleep(after)
			if got := strings.Count(g.Log(), "expires at"); got != want {
				t.Errorf("%d warnings, want %d", got, want)
			}
		}
		wantWarnings(time.Minute, 0)
		wantWarnings(time.Hour, 1)

		renewed := authority.Issue(t, "gateway")
		testkit.Must(t, os.Rename(renewed.Cert, pair.Cert))
		testkit.Must(t, os.Rename(renewed.Key, pair.Key))
		wantWarnings(time.Hour, 1)
		if got := g.Status().Certificates[g.Address("a")].NotAfter; !got.Equal(renewed.TLS.Leaf.NotAfter) {
			t.Errorf("the status has the expiry %v", got)
		}
	})
}
