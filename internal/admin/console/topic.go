package console

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/admin/inventory"
	"github.com/topicwarden/topicwarden/internal/report"
)

// topicPage is a topic with all who use it.
type topicPage struct {
	topic
	// Use is nil if the brokers have not told of the topic yet. AsOf is when they did, and Missing what they left out.
	Use     *report.Topic `json:"use"`
	AsOf    time.Time     `json:"as_of,omitzero"`
	Missing []string      `json:"missing,omitempty"`
	// Activity is nil where none is kept.
	Activity *coverage `json:"activity"`
}

// serveTopic answers a tenant alike for a topic that it may not see and for one that does not exist.
func (c *Console) serveTopic(w http.ResponseWriter, r request) {
	existing, listed := c.listTopics(w, r)
	if !listed {
		return
	}
	name := r.PathValue("topic")
	at := slices.IndexFunc(existing, func(t inventory.Topic) bool { return t.Logical == name })
	if at < 0 {
		writeError(w, http.StatusNotFound, fmt.Sprintf("there is no topic %q in %s", name, r.namespace.Name))
		return
	}
	page := topicPage{topic: c.describeTopic(r, existing[at])}
	if summary, err := r.view.Activity(r.namespace); err == nil {
		page.Activity = new(coverageOf(summary))
	}
	uses, brokers, _ := r.view.Uses(r.namespace) // the page is of use without them
	if at := slices.IndexFunc(uses, func(t report.Topic) bool { return t.Name == name }); at >= 0 {
		page.Use, page.AsOf = new(r.viewer.use(uses[at])), brokers.At
		for _, gap := range brokers.Gaps {
			page.Missing = append(page.Missing, gap.What)
		}
	}
	writeJSON(w, http.StatusOK, page)
}

// use leaves a tenant its own namespace's clients, and the groups that it sees.
func (v viewer) use(t report.Topic) report.Topic {
	if v.tenant {
		t = t.Own()
		t.Groups = slices.DeleteFunc(t.Groups, func(g report.Group) bool { return !v.sees(access.Group, g.Name) })
	}
	return t
}
