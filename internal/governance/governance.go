// Package governance explains, audits and applies a namespace's rules, for the commands and the console. Every
// verdict comes from the namespace's own judge, so none can differ from what a client would get on the wire.
//
// The JSON form of the exported types is what --output json prints.
package governance

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/policy"
)

// Violation is a broken rule.
type Violation struct {
	Policy  string `json:"policy"`
	Rule    string `json:"rule"`
	Message string `json:"message"`
	// Enforced is false where the policy is in audit mode.
	Enforced bool `json:"enforced"`
}

// String returns the message, marked if its policy is only audited.
func (v Violation) String() string {
	if v.Enforced {
		return v.Message
	}
	return v.Message + " (audit mode)"
}

// violations converts a verdict. The result is never nil, so that JSON readers always get a list.
func violations(verdict policy.Verdict) []Violation {
	all := make([]Violation, len(verdict))
	for i, v := range verdict {
		all[i] = Violation{Policy: v.Policy, Rule: v.Rule, Message: v.Message, Enforced: !v.Audit}
	}
	return all
}

// Progress is called with how far a stage of a long run has come, such as "read", 500 of 10,000 topics. It may be nil.
type Progress func(stage string, done, total int)

func (p Progress) report(stage string, done, total int) {
	if p != nil {
		p(stage, done, total)
	}
}

const topicsPerReport = 1000

// readTopics is cluster.ReadTopics with progress.
func readTopics(ctx context.Context, client *kgo.Client, physical []string, progress Progress) (map[string]policy.Topic, error) {
	physical = slices.Compact(slices.Sorted(slices.Values(physical)))
	topics, done := make(map[string]policy.Topic, len(physical)), 0
	for names := range slices.Chunk(physical, topicsPerReport) {
		read, err := cluster.ReadTopics(ctx, client, names)
		if err != nil {
			return nil, err
		}
		maps.Copy(topics, read)
		done += len(names)
		progress.report("read", done, len(physical))
	}
	return topics, nil
}

// ClusterError says which cluster could not be read.
func ClusterError(c *snapshot.Cluster, err error) error {
	return fmt.Errorf("cluster %s (%s): %w", c.Name, strings.Join(c.Bootstrap, ","), err)
}
