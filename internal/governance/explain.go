package governance

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/naming"
	"github.com/topicwarden/topicwarden/policy"
)

// Explanation is what the gateway would do with a Question.
type Explanation struct {
	Namespace string `json:"namespace"`
	Resource  string `json:"resource"` // topic, group or transactional_id
	Logical   string `json:"logical"`
	Physical  string `json:"physical,omitempty"`
	// Invalid says why the name cannot be used in the namespace at all. There are then no verdicts.
	Invalid string `json:"invalid,omitempty"`

	Alias    bool `json:"alias"`
	ReadOnly bool `json:"read_only"`
	Exempt   bool `json:"exempt"`
	// BorrowedFrom is the namespace that shares the topic with this one.
	BorrowedFrom string `json:"borrowed_from,omitempty"`

	Plan *Plan `json:"plan,omitempty"`
	// Settings are what the broker would be asked for: the counts, then the configs by key.
	Settings []Setting `json:"settings"`
	// Verdicts are on the operation that was asked about. Without one, a topic's start with create, auto_create, write and delete.
	Verdicts []Verdict `json:"verdicts"`
	// Partial is set if some rule may also look at the broker's defaults, which are not known offline.
	Partial bool `json:"partial"`
	// Notes say what was assumed or left out, one sentence each.
	Notes []string `json:"notes,omitempty"`
}

// Plan says where a topic's values come from.
type Plan struct {
	Name     string `json:"name,omitempty"` // empty: the topology declares the topic without a plan
	Policy   string `json:"policy"`
	Source   string `json:"source"` // topology, assign or default
	Enforced bool   `json:"enforced"`
}

// Setting is one config or count of the resulting topic.
type Setting struct {
	Key    string `json:"key"`
	Value  string `json:"value"`
	Source string `json:"source"`          // request, plan or topology
	Asked  string `json:"asked,omitempty"` // the request's value, where it was overridden
}

// Clean reports whether the first operation would break no rule, whether enforced or audited.
func (e Explanation) Clean() bool { return e.Invalid == "" && len(e.Verdicts[0].Violations) == 0 }

// Explain answers a question that passes Check, offline. Quotas are left out, since they depend on what exists.
func Explain(s *snapshot.Snapshot, ns *snapshot.Namespace, q Question) Explanation {
	e := Explanation{Namespace: ns.Name, Resource: access.Word(q.resourceType()), Logical: q.Name, Settings: []Setting{}, Verdicts: []Verdict{}}
	physical, err := physicalName(ns, q)
	if err != nil {
		e.Invalid = err.Error()
		return e
	}
	e.Physical, e.Alias = physical, ns.Mapper(q.Kind).Aliased(q.Name)
	for _, operation := range operationsToExplain(ns, q) {
		e.Verdicts = append(e.Verdicts, judgeOperation(s, ns, q, operation))
	}
	if q.Kind == naming.Topic {
		e.describeTopic(ns, q)
	}
	e.Notes = slices.Concat(e.Notes, permissionNotes(ns, q), clientNotes(ns, q.Client))
	return e
}

// physicalName maps the question's name, or says why it cannot be used in the namespace at all.
func physicalName(ns *snapshot.Namespace, q Question) (string, error) {
	physical, err := ns.Mapper(q.Kind).Physical(q.Name)
	if q.Kind != naming.Topic {
		return physical, err
	}
	if borrow, borrowed := ns.Borrows[q.Name]; borrowed && borrow.Owner == nil {
		return "", fmt.Errorf("topic %q is borrowed from %s, which does not share it with this namespace", q.Name, borrow.From)
	}
	if v := ns.Judge.Name(ns.Topics.Judged(q.Name)); err != nil && v != nil && !errors.Is(err, naming.ErrForeign) {
		return "", fmt.Errorf("%w; %s", err, v[0].Message) // it may suggest a name
	}
	return physical, err
}

// operationsToExplain returns the operation that is asked about, or else those that could differ from one another.
func operationsToExplain(ns *snapshot.Namespace, q Question) []string {
	switch all := operationsOn(q.Kind); {
	case q.Operation != "":
		return []string{q.Operation}
	case ns.Access != nil && q.Principal != "":
		return all
	case q.Kind == naming.Topic:
		read := slices.Index(all, "read")
		if _, requires := judgeRead(ns, q.Name, ""); requires != nil || q.Isolation != "" {
			return all[:read+1]
		}
		return all[:read]
	default:
		return all[:1]
	}
}

// describeTopic adds the topic's plan, and the settings of a creation.
func (e *Explanation) describeTopic(ns *snapshot.Namespace, q Question) {
	judge, name, borrow := ns.Judge, ns.Topics.Judged(q.Name), ns.Borrows[q.Name]
	e.ReadOnly, e.BorrowedFrom, e.Exempt = ns.Topics.ReadOnly(q.Name) && !borrow.Writable, borrow.From, judge.Exempt(name)
	if ns.Topics.ReadOnly(q.Name) {
		return
	}
	origin := "plan"
	if plan := judge.Plan(name); plan.Source != "" {
		e.Plan = &Plan{Name: plan.Name, Policy: plan.Policy, Source: plan.Source, Enforced: !plan.Audit}
		if plan.Source == "topology" {
			origin = plan.Source
		}
	}
	switch e.Verdicts[0].Action {
	case "create", autoCreate:
		created := judge.Create(policy.Creation{Topic: q.topic(name), Principal: q.login()})
		e.Settings, e.Partial = explainSettings(q.topic(name), created.Topic, origin), judge.NeedsState(name)
	case "alter", "alter_configs":
		e.Partial = judge.NeedsState(name)
		e.Notes = append(e.Notes, "The topic is taken to be as its plan would create it.")
	case "delete":
		e.Partial, _ = judge.DeleteNeedsState(name)
	}
	if e.Partial {
		e.Notes = append(e.Notes, "Values left to the broker's defaults are not known offline, and were not judged.")
	}
}

// explainSettings lists the resulting topic's values, each with its source: the request, or else origin.
func explainSettings(asked, result policy.Topic, origin string) []Setting {
	requested := map[string]string{}
	for _, v := range valuesOf(asked) {
		requested[v.Key] = v.To
	}
	settings := []Setting{}
	for _, v := range valuesOf(result) {
		s := Setting{Key: v.Key, Value: v.To, Source: "request"}
		if value, ok := requested[v.Key]; !ok || value != v.To {
			s.Source, s.Asked = origin, value
		}
		settings = append(settings, s)
	}
	return settings
}

// valuesOf lists what is set on a topic: its counts, under JulieOps' keys, then its configs in order.
func valuesOf(t policy.Topic) []Change {
	values := []Change{}
	if t.Partitions > 0 {
		values = append(values, Change{Key: rule.PartitionsKey, To: strconv.Itoa(int(t.Partitions))})
	}
	if t.ReplicationFactor > 0 {
		values = append(values, Change{Key: rule.ReplicationFactorKey, To: strconv.Itoa(int(t.ReplicationFactor))})
	}
	for _, key := range slices.Sorted(maps.Keys(t.Configs)) {
		values = append(values, Change{Key: key, To: rule.Normal(key, t.Configs[key])})
	}
	return values
}

// orDefault turns a count that is not set into the -1 by which Kafka asks for the broker's default.
func orDefault[N int16 | int32](count N) N {
	if count <= 0 {
		return -1
	}
	return count
}
