package console

import (
	"net/http"
	"slices"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/admin/inventory"
	"github.com/topicwarden/topicwarden/internal/governance"
	"github.com/topicwarden/topicwarden/internal/metrics"
)

type topic struct {
	inventory.Topic
	Compliance string          `json:"compliance"`
	Writes     *metrics.Writes `json:"writes,omitempty"`
	Borrowed   bool            `json:"borrowed,omitempty"`
}

func (c *Console) serveTopics(w http.ResponseWriter, r request) {
	existing, listed := c.listTopics(w, r)
	if !listed {
		return
	}
	topics := make([]topic, len(existing))
	for i, t := range existing {
		topics[i] = c.describeTopic(r, t)
	}
	writeJSON(w, http.StatusOK, map[string][]topic{"topics": topics})
}

// listTopics returns the topics that the viewer sees, or else answers the request with the reason.
func (c *Console) listTopics(w http.ResponseWriter, r request) (topics []inventory.Topic, listed bool) {
	if isDown(c.Gateway.Status(), r.namespace) {
		writeError(w, http.StatusServiceUnavailable, "cannot list the topics: the brokers do not answer")
		return nil, false
	}
	topics, err := r.view.Topics(r.namespace)
	if err != nil {
		writeError(w, http.StatusServiceUnavailable, "cannot list the topics: "+r.viewer.cause(err))
		return nil, false
	}
	return slices.DeleteFunc(topics, func(t inventory.Topic) bool { return !r.viewer.sees(access.Topic, t.Logical) }), true
}

func (c *Console) describeTopic(r request, existing inventory.Topic) topic {
	ns := r.namespace
	t := topic{existing, "compliant", writesTo(existing, c.Metrics.Writes(ns.Name, existing.Logical)), ns.Borrows[existing.Logical].Owner != nil}
	switch {
	case len(t.Violations) > 0:
		t.Compliance = "violating"
	case len(t.Tolerated) > 0:
		t.Compliance = "tolerated"
	case t.ReadOnly || ns.Judge.Exempt(ns.Topics.Judged(t.Logical)):
		t.Compliance = "exempt"
	}
	if r.viewer.tenant {
		t.Physical = ""
	}
	if !r.viewer.may(access.DescribeConfigs, access.Topic, t.Logical) { // the messages quote configs
		t.Violations, t.Tolerated = []governance.Violation{}, []governance.Violation{}
	}
	return t
}

// writesTo leaves out what was counted for an earlier topic of the same name: its writes, or its further partitions.
func writesTo(t inventory.Topic, w *metrics.Writes) *metrics.Writes {
	var unknown [16]byte
	if w == nil || w.TopicID != t.ID && w.TopicID != unknown && t.ID != unknown {
		return nil
	}
	if n := int(t.Partitions); n > 0 && n < len(w.Records) && slices.Max(w.Records[n:]) == 0 {
		w.Skew *= float64(n) / float64(len(w.Records))
		w.Records, w.Bytes = w.Records[:n], w.Bytes[:n]
	}
	return w
}
