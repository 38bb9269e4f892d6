package console

import (
	"fmt"
	"net/http"
	"strconv"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/governance"
	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/policy"
)

type explanation struct {
	governance.Explanation
	Exists bool `json:"exists,omitempty"`
	// QuotaUnknown is set where a quota might refuse the topic, and the brokers do not say how much of it is used.
	QuotaUnknown bool `json:"quota_unknown,omitempty"`
}

func (c *Console) serveExplanation(w http.ResponseWriter, r request) {
	query := r.URL.Query()
	asked := governance.Question{Name: query.Get("topic")}
	if asked.Name == "" {
		writeError(w, http.StatusBadRequest, "give a name, as in ?topic=shop.orders")
		return
	}
	if text := query.Get("partitions"); text != "" {
		n, err := strconv.ParseInt(text, 10, 32)
		if err != nil || n < 1 {
			writeError(w, http.StatusBadRequest, "partitions must be a whole number from 1 to 2147483647")
			return
		}
		asked.Partitions = int32(n)
	}
	if r.viewer.tenant {
		writeJSON(w, http.StatusOK, c.explainToTenant(r, asked))
	} else {
		writeJSON(w, http.StatusOK, c.explain(r, asked))
	}
}

// explain adds to the offline answer what depends on the topics that exist.
func (c *Console) explain(r request, asked governance.Question) explanation {
	ns := r.namespace
	e := explanation{Explanation: governance.Explain(r.view.Snapshot, ns, asked)}
	if e.Invalid != "" {
		return e
	}
	e.Exists = r.view.Exists(ns, e.Physical)
	if e.Exists || !ns.Judge.HasQuota() {
		return e
	}
	used, counted := r.view.Usage([]*snapshot.Namespace{ns})[ns]
	if !counted || isDown(c.Gateway.Status(), ns) {
		e.QuotaUnknown = true
		return e
	}
	adding := policy.Usage{Topics: 1, Partitions: 1} // the broker's default is at least that
	for _, s := range e.Settings {
		if n, err := strconv.Atoi(s.Value); err == nil && s.Key == rule.PartitionsKey {
			adding.Partitions = n
		}
	}
	for _, broken := range ns.Judge.Quota(asked.Name, used, adding) {
		for i := range e.Verdicts {
			if v := &e.Verdicts[i]; v.Action == "create" || v.Action == "auto_create" {
				v.Allowed, v.Violations = false, append(v.Violations, governance.Violation{Rule: broken.Rule, Message: broken.Message, Enforced: true})
			}
		}
	}
	return e
}

// explainToTenant says what the tenant's own CreateTopics would get, and no more than that request would reveal.
func (c *Console) explainToTenant(r request, asked governance.Question) explanation {
	v := r.viewer
	refused := func(rule, message string) explanation {
		return explanation{Explanation: governance.Explanation{
			Namespace: r.namespace.Name, Resource: "topic", Logical: asked.Name, Settings: []governance.Setting{},
			Verdicts: []governance.Verdict{{Action: "create", Violations: []governance.Violation{{Rule: rule, Message: message, Enforced: true}}}},
		}}
	}
	if !v.may(access.Create, access.Topic, asked.Name) && !v.may(access.Create, access.Cluster, access.ClusterName) {
		return refused("access.create", fmt.Sprintf("principal %q lacks CREATE on topic %q", v.principal(), asked.Name))
	}
	if _, borrowed := r.namespace.Borrows[asked.Name]; borrowed {
		return refused(event.RuleReadOnly, fmt.Sprintf("topic %q is borrowed, and only its owner may create it", asked.Name))
	}
	asked.Operation, asked.Principal, asked.Admitted = "create", v.principal(), true
	e := c.explain(r, asked)
	e.Physical, e.Notes = "", nil
	for i := range e.Verdicts {
		e.Verdicts[i].PermittedBy = nil // it names the operator's files
	}
	return e
}
