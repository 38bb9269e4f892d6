package console

import (
	"errors"
	"net/http"
	"slices"
	"time"

	"github.com/topicwarden/topicwarden/internal/activity"
	"github.com/topicwarden/topicwarden/internal/event"
)

// coverage says whose activity an answer rests on, and from when.
type coverage struct {
	Since       time.Time `json:"since,omitzero"`
	AllReplicas bool      `json:"all_replicas"`
}

func coverageOf(s activity.Summary) coverage { return coverage{s.Since(), !s.AsOf.IsZero()} }

type clients struct {
	coverage
	Clients []activity.ClientActivity `json:"clients"`
}

func serveClients(w http.ResponseWriter, r request) {
	switch summary, err := r.view.Activity(r.namespace); {
	case errors.Is(err, event.ErrNoActivity):
		writeError(w, http.StatusNotFound, err.Error())
	case err != nil:
		writeError(w, http.StatusServiceUnavailable, r.viewer.cause(err))
	default:
		writeJSON(w, http.StatusOK, clients{coverageOf(summary), r.viewer.clients(summary.Clients)})
	}
}

// clients returns the viewer's own clients whole, and others as far as they have used names that the viewer sees.
func (v viewer) clients(all []activity.ClientActivity) []activity.ClientActivity {
	shown := []activity.ClientActivity{}
	for _, c := range all {
		if !v.is(c.Principal) {
			c.Uses = slices.DeleteFunc(slices.Clone(c.Uses), func(u activity.Use) bool { return !v.sees(u.Type, u.Name) })
		}
		if v.is(c.Principal) || v.oversees() {
			shown = append(shown, c)
		} else if len(c.Uses) > 0 {
			c.In, c.Out = 0, 0 // they count what it did elsewhere too
			shown = append(shown, c)
		}
	}
	return shown
}
