// Package preflight tries what a config will need of its clusters, and says what to change where that fails. It changes
// nothing on a cluster.
package preflight

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// timeout bounds one connection, or one request about rights.
const timeout = 10 * time.Second

// Level says how much a finding matters.
type Level string

// The levels, as they are printed.
const (
	Passed  Level = "ok"
	Warning Level = "warn" // the gateway would serve, but do less than it could
	Failed  Level = "FAIL"
)

// Finding is the result of one check.
type Finding struct {
	Level   Level
	Cluster string
	Text    string
	Remedy  string // empty if it passed
}

// String is one line, and a second for the remedy. A broker's words cannot add more, or hold a terminal's control codes.
func (f Finding) String() string {
	line := strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, fmt.Sprintf("%-4s  cluster %s: %s", f.Level, f.Cluster, f.Text))
	if f.Remedy == "" {
		return line
	}
	return line + "\n      " + f.Remedy
}

// Run checks each cluster in turn, and reports each finding as it is made.
func Run(ctx context.Context, s *snapshot.Snapshot, report func(Finding)) {
	byID := map[string][]*snapshot.Namespace{}
	for _, cluster := range s.Clusters {
		c := &checker{snapshot: s, cluster: cluster, namespaces: cluster.Members(s.Namespaces), report: report}
		c.checkRegistry(ctx)
		found := c.checkBrokers(ctx)
		if found == nil {
			continue
		}
		c.checkNamespaceLogins(ctx, found.address)
		c.checkPorts(slices.Sorted(maps.Keys(found.brokers)))
		c.checkRights(ctx, len(found.brokers))

		earlier := len(byID[found.id])
		byID[found.id] = append(byID[found.id], c.namespaces...)
		if earlier == 0 {
			continue
		}
		if err := snapshot.Overlap(byID[found.id]); err != nil {
			c.add(Failed, fmt.Sprintf("it has the id of cluster %s, so they are taken for one: %v", byID[found.id][0].Cluster.Name, err),
				"keep their namespaces apart, or create each cluster with an id of its own")
		}
	}
}

// checker checks one cluster.
type checker struct {
	snapshot   *snapshot.Snapshot
	cluster    *snapshot.Cluster
	namespaces []*snapshot.Namespace
	report     func(Finding)
}

func (c *checker) add(level Level, text, remedy string) {
	c.report(Finding{Level: level, Cluster: c.cluster.Name, Text: text, Remedy: remedy})
}
