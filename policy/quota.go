package policy

import (
	"fmt"

	"github.com/topicwarden/topicwarden/naming"
)

// Usage counts a namespace's topics and their partitions, exempt ones included.
type Usage struct{ Topics, Partitions int }

// HasQuota reports whether Quota can refuse anything.
func (j *Judge) HasQuota() bool { return j.namespace.MaxTopics > 0 || j.namespace.MaxPartitions > 0 }

// Limits returns the quotas on topics and partitions. Zero is unlimited.
func (j *Judge) Limits() Usage { return Usage{j.namespace.MaxTopics, j.namespace.MaxPartitions} }

// Quota judges what a request for one topic adds. A namespace that is over one quota may still add to the other.
func (j *Judge) Quota(name string, used, adding Usage) Verdict {
	v := judgeQuota(nil, name, "topics", j.namespace.MaxTopics, used.Topics, adding.Topics)
	return judgeQuota(v, name, "partitions", j.namespace.MaxPartitions, used.Partitions, adding.Partitions)
}

// judgeQuota adds a violation to v if adding would take used over a quota. A quota of zero is unlimited.
func judgeQuota(v Verdict, name, what string, quota, used, adding int) Verdict {
	if quota == 0 || adding <= 0 || adding <= quota-used {
		return v
	}
	return append(v, Violation{
		Rule: "quotas." + what, Kind: naming.Topic, Name: name,
		Message: fmt.Sprintf("quota on %s: topic %q would add %d to the %d in use, and at most %d are allowed",
			what, name, adding, used, quota),
	})
}
