package console

import (
	"encoding/json"
	"net/http"
	"slices"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/admin/trail"
)

type violations struct {
	Violations  []trail.Entry `json:"violations"`
	AllReplicas bool          `json:"all_replicas,omitempty"`
}

func (c *Console) serveViolations(w http.ResponseWriter, r request) {
	entries, allReplicas := c.recentViolations(r)
	shown := []trail.Entry{}
	for _, e := range entries {
		if r.viewer.tenant {
			e.Physical, e.Listener = "", ""
		}
		if r.viewer.seesViolation(e) && len(shown) < trail.KeptPerNamespace {
			shown = append(shown, e)
		}
	}
	writeJSON(w, http.StatusOK, violations{shown, allReplicas})
}

// recentViolations returns those of all replicas if the store has been read, and else this one's. The newest is first.
func (c *Console) recentViolations(r request) (entries []trail.Entry, allReplicas bool) {
	if r.namespace.Cluster.Store != "" {
		if summary, err := r.view.Activity(r.namespace); err == nil && !summary.AsOf.IsZero() {
			for _, encoded := range summary.Violations {
				var list []trail.Entry
				if json.Unmarshal(encoded, &list) == nil {
					entries = append(entries, list...)
				}
			}
			slices.SortStableFunc(entries, func(a, b trail.Entry) int { return b.Time.Compare(a.Time) })
			return trail.Combine(entries), true
		}
	}
	return c.Violations.List(r.namespace.Name), false
}

// seesViolation shows tenants their own refusals, whatever they were about, and others' on the names that they see.
func (v viewer) seesViolation(e trail.Entry) bool {
	if v.tenant && e.Borrower != "" {
		return false
	}
	if kind, err := kmsg.ParseACLResourceType(e.Resource); err == nil && e.Logical != "" {
		return v.is(e.Principal) || v.sees(kind, e.Logical)
	}
	return v.is(e.Principal) || v.oversees()
}
