//go:build interop

package rollout

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/topicwarden/topicwarden/internal/testkit"
	"github.com/topicwarden/topicwarden/test/internal/harness"
)

// aChangeIsPreviewed runs diff --live for a team that has 19 topics and a group.
func aChangeIsPreviewed(t *testing.T, binary string, kafka *harness.Kafka) {
	dir, admin := t.TempDir(), kafka.Admin(t)
	text := fmt.Sprintf(`
clusters: { main: { bootstrap: %q, patterns: { topic: "{tenant}.prod.{topic}" } } }
listeners: [{ address: 9192, namespace: mill }]
namespaces: { mill: { tenant: mill, policies: [house] } }
policies: { house: { partitions: { max: 2 } } }`, kafka.Bootstrap())
	old := harness.WriteFile(t, filepath.Join(dir, "old.yaml"), text)
	var topics []string
	for i := range 19 {
		topics = append(topics, fmt.Sprint("mill.prod.t", i))
	}
	created, err := admin.CreateTopics(t.Context(), 2, 1, nil, topics...)
	testkit.Must(t, err)
	testkit.Must(t, created.Error())
	var offsets kadm.Offsets
	offsets.AddOffset(topics[0], 0, 0, -1)
	harness.Eventually(t, func() error { return admin.CommitAllOffsets(t.Context(), "mill.prod.Mailer", offsets) })

	for _, c := range []struct {
		from, to      string
		status, times int
		says          string
	}{
		{".prod.", "-prod-", 1, 20, "would vanish"},
		{"mill: { tenant", "mill: { tenant: other }, bakery: { tenant", 1, 20, "would change hands: it comes from mill"},
		{"max: 2", "max: 1", 1, 19, "would start to offend"},
		{"max: 2 }", "max: 2 }, groups: { style: lowercase }", 1, 1, `group "Mailer" would start to offend`},
		{"max: 2", "max: 3", 0, 1, "1 change, 0 breaking"},
	} {
		changed := harness.WriteFile(t, filepath.Join(dir, "new.yaml"), strings.Replace(text, c.from, c.to, 1))
		got := harness.Command{Args: []string{binary, "diff", old, changed, "--live"}}.Run(t)
		if got.ExitCode != c.status || strings.Count(got.Output(), c.says) != c.times {
			t.Errorf("%q exited %d, want %d and %d times %q:\n%s", c.to, got.ExitCode, c.status, c.times, c.says, got.Output())
		}
	}
}
