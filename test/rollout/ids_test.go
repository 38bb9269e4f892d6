//go:build interop

package rollout

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/harness"
)

func idsAreAudited(t *testing.T, binary string, kafka *harness.Kafka) {
	dir, address := t.TempDir(), harness.ListenAddress(t)
	baseline := harness.WriteFile(t, filepath.Join(dir, "baseline.yaml"), "version: 1")
	text := fmt.Sprintf(`
clusters: { main: { bootstrap: %q } }
listeners: [{ address: %q, namespace: old }]
namespaces: { old: { patterns: { topic: "old-{topic}" }, policies: [house] } }
policies: { house: { baseline: %q, groups: { style: lowercase }, transactional_ids: { style: lowercase } } }`,
		kafka.Bootstrap(), address, baseline)
	config := harness.WriteFile(t, filepath.Join(dir, "config.yaml"), text)
	audit := func(status int, says string, args ...string) {
		t.Helper()
		got := harness.Command{Args: append([]string{binary, "audit", "--config", config}, args...)}.Run(t)
		if got.ExitCode != status || !strings.Contains(got.Output(), says) {
			t.Fatalf("audit %q exited %d, want %d and %q:\n%s", args, got.ExitCode, status, says, got.Output())
		}
	}
	// use commits an offset under one id, and starts a transactional producer under the same.
	use := func(bootstrap, topic, id string) (group, transactional error) {
		client := harness.Client(t, bootstrap, kgo.TransactionalID(id))
		var offsets kadm.Offsets
		offsets.AddOffset(topic, 0, 0, -1)
		_, _, transactional = client.ProducerID(t.Context())
		return kadm.NewClient(client).CommitAllOffsets(t.Context(), id, offsets), transactional
	}

	_, err := kafka.Admin(t).CreateTopic(t.Context(), 1, 1, nil, "old-orders")
	testkit.Must(t, err)
	harness.Eventually(t, func() error { return errors.Join(use(kafka.Bootstrap(), "old-orders", "old-Legacy")) })
	audit(0, "were left out")
	audit(1, "violations found in 2 ids", "--groups")
	audit(0, "and 2 ids", "--groups", "--write-baseline", baseline)
	audit(0, "2 ids checked: 0 compliant, 2 tolerated", "--groups")

	harness.StartGateway(t, harness.GatewayOptions{Config: text, Binary: binary})
	testkit.Must(t, errors.Join(use(address, "orders", "Legacy")))
	group, transactional := use(address, "orders", "Newcomer")
	if !errors.Is(group, kerr.GroupAuthorizationFailed) || !errors.Is(transactional, kerr.TransactionalIDAuthorizationFailed) {
		t.Errorf("an id that the baseline does not list got %v and %v", group, transactional)
	}
}
