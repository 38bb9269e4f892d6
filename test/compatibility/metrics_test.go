package compatibility

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var metricRow = regexp.MustCompile("(?m)^\\| `(topicwarden_\\w+)` \\| (\\w+) \\|([^|]*)\\|")

// It reads docs/reference/metrics.md, which a test in internal/admin holds to the names, types and labels of a scrape. A metric's
// labels are on one line, because one more would split the series that users' queries expect.
func TestTheReleasedMetricsAreUnchanged(t *testing.T) {
	var metrics []string
	for _, row := range metricRow.FindAllStringSubmatch(read(t, checkout(t), "docs", "reference", "metrics.md"), -1) {
		labels := slices.Sorted(slices.Values(regexp.MustCompile(`\w+`).FindAllString(row[3], -1)))
		metrics = append(metrics, fmt.Sprintf("%s{%s} %s", row[1], strings.Join(labels, ","), row[2]))
	}
	wantStillOffered(t, "metrics.txt", metrics)
}
