package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/topicwarden/topicwarden/internal/governance"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/naming"
)

// auditReport is what audit prints. Its own counts are of topics.
type auditReport struct {
	auditCounts
	// Topics are the violating and the tolerated ones.
	Topics []governance.Topic `json:"topics"`
	// IDs is nil without --groups. LeftOut then names the policies' sections that were not judged for that reason.
	IDs     *idReport `json:"ids,omitempty"`
	LeftOut []string  `json:"left_out,omitempty"`
	// Rules has the most broken rule first.
	Rules []ruleTotal `json:"rules"`
}

// ruleTotal counts the violations of one rule, over topics and ids.
type ruleTotal struct {
	Policy    string `json:"policy"`
	Rule      string `json:"rule"`
	Violating int    `json:"violating"`
	Tolerated int    `json:"tolerated"`
}

// idReport is the part of a report on group and transactional ids.
type idReport struct {
	auditCounts
	// Items are the violating and the tolerated ones.
	Items []governance.ID `json:"items"`
}

// auditCounts counts a topic or an id once for each namespace that sees it.
type auditCounts struct {
	Checked   int `json:"checked"`
	Violating int `json:"violating"`
	// Tolerated counts those whose every violation is in a baseline.
	Tolerated int `json:"tolerated"`
}

func (c *auditCounts) count(a governance.Audited) {
	c.Checked++
	if len(a.Violations) > 0 {
		c.Violating++
	} else if len(a.Tolerated) > 0 {
		c.Tolerated++
	}
}

func (c *auditCounts) summary(noun string) string {
	return fmt.Sprintf("%s checked: %d compliant, %d tolerated by a baseline, %d in violation",
		pluralize(c.Checked, noun), c.Checked-c.Tolerated-c.Violating, c.Tolerated, c.Violating)
}

// newAuditReport starts an empty report on some namespaces.
func newAuditReport(namespaces []*snapshot.Namespace, withIDs bool) *auditReport {
	r := &auditReport{Topics: []governance.Topic{}}
	if withIDs {
		r.IDs = &idReport{Items: []governance.ID{}}
		return r
	}
	for kind, section := range []string{naming.Group: "groups", naming.TransactionalID: "transactional_ids"} {
		if slices.ContainsFunc(namespaces, func(ns *snapshot.Namespace) bool { return ns.JudgesIDs[kind] }) {
			r.LeftOut = append(r.LeftOut, section)
		}
	}
	return r
}

// add counts one cluster's topics and ids, and keeps those that break a rule, in the order of their namespaces.
func (r *auditReport) add(topics []governance.Topic, ids []governance.ID) {
	for _, t := range topics {
		r.count(t.Audited)
		if !t.Compliant() {
			r.Topics = append(r.Topics, t)
		}
	}
	slices.SortStableFunc(r.Topics, func(a, b governance.Topic) int { return cmp.Compare(a.Namespace, b.Namespace) })
	if r.IDs == nil {
		return
	}
	for _, id := range ids {
		r.IDs.count(id.Audited)
		if !id.Compliant() {
			r.IDs.Items = append(r.IDs.Items, id)
		}
	}
	slices.SortStableFunc(r.IDs.Items, func(a, b governance.ID) int { return cmp.Compare(a.Namespace, b.Namespace) })
}

// offenders returns the topics and ids that break a rule, tolerated or not.
func (r *auditReport) offenders() (all []governance.Audited) {
	for _, t := range r.Topics {
		all = append(all, t.Audited)
	}
	if r.IDs != nil {
		for _, id := range r.IDs.Items {
			all = append(all, id.Audited)
		}
	}
	return all
}

// countRules sets Rules, once every cluster has been added.
func (r *auditReport) countRules() {
	r.Rules = []ruleTotal{}
	total := func(v governance.Violation) *ruleTotal {
		i := slices.IndexFunc(r.Rules, func(t ruleTotal) bool { return t.Policy == v.Policy && t.Rule == v.Rule })
		if i < 0 {
			i, r.Rules = len(r.Rules), append(r.Rules, ruleTotal{Policy: v.Policy, Rule: v.Rule})
		}
		return &r.Rules[i]
	}
	for _, a := range r.offenders() {
		for _, v := range a.Violations {
			total(v).Violating++
		}
		for _, v := range a.Tolerated {
			total(v).Tolerated++
		}
	}
	slices.SortFunc(r.Rules, func(a, b ruleTotal) int {
		return cmp.Or(b.Violating-a.Violating, cmp.Compare(a.Policy, b.Policy), cmp.Compare(a.Rule, b.Rule))
	})
}

// err returns an error if there is a violation that no baseline lists.
func (r *auditReport) err() error {
	var places []string
	if r.Violating > 0 {
		places = append(places, pluralize(r.Violating, "topic"))
	}
	if r.IDs != nil && r.IDs.Violating > 0 {
		places = append(places, pluralize(r.IDs.Violating, "id"))
	}
	if places == nil {
		return nil
	}
	return fmt.Errorf("violations found in %s", strings.Join(places, " and "))
}

func describeAudit(t table, r *auditReport) {
	if t.isCSV() {
		t.row("NAMESPACE", "KIND", "NAME", "POLICY", "RULE", "VIOLATION")
	}
	for _, topic := range r.Topics {
		describeOffender(t, "topic", topic.Audited)
	}
	if r.IDs != nil {
		for _, id := range r.IDs.Items {
			describeOffender(t, id.Kind, id.Audited)
		}
	}
	if t.isCSV() {
		return
	}
	t.paragraph("", r.summary("topic"))
	if r.IDs != nil {
		t.paragraph("", r.IDs.summary("id"))
	}
	if r.LeftOut != nil {
		t.paragraph("", "The rules under "+strings.Join(r.LeftOut, " and ")+" were left out; --groups judges them.")
	}
	if len(r.Rules) > 0 {
		t.row()
		t.row("POLICY", "RULE", "VIOLATING", "TOLERATED")
		for _, total := range r.Rules {
			t.row(total.Policy, total.Rule, strconv.Itoa(total.Violating), strconv.Itoa(total.Tolerated))
		}
	}
}

// describeOffender prints the violations of one topic or id that no baseline lists. Messages are too long for a column.
func describeOffender(t table, kind string, a governance.Audited) {
	if len(a.Violations) == 0 {
		return
	}
	t.note(a.Namespace + "  " + printable(a.Logical))
	for _, v := range a.Violations {
		if t.isCSV() {
			t.row(a.Namespace, kind, a.Logical, v.Policy, v.Rule, v.String())
		} else {
			t.row("  " + v.Rule)
			t.paragraph("    ", v.String())
		}
	}
	t.note("")
}
