package governance

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/naming"
	"github.com/topicwarden/topicwarden/policy"
)

// Request is a topic as a client would ask for it. A count of zero leaves it to the plan or the broker.
type Request struct {
	Topic             string
	Partitions        int32
	ReplicationFactor int16
	Configs           map[string]string
	Principal         string
}

// Explanation is what the gateway would do with a Request.
type Explanation struct {
	Namespace string `json:"namespace"`
	Logical   string `json:"logical"`
	Physical  string `json:"physical,omitempty"`
	// Invalid says why the name cannot be used in the namespace at all. There are then no verdicts.
	Invalid string `json:"invalid,omitempty"`

	Alias    bool `json:"alias"`
	ReadOnly bool `json:"read_only"`
	Exempt   bool `json:"exempt"`

	Plan *Plan `json:"plan,omitempty"`
	// Settings are what the broker would be asked for: the counts, then the configs by key.
	Settings []Setting `json:"settings"`
	// Verdicts are on create, auto_create, write and delete, in that order.
	Verdicts []Verdict `json:"verdicts"`
	// Partial is set if some rule may also look at the broker's defaults, which are not known offline.
	Partial bool `json:"partial"`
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

// Verdict is the answer to one thing that a client can do with the topic.
type Verdict struct {
	Action     string      `json:"action"`
	Allowed    bool        `json:"allowed"`
	Violations []Violation `json:"violations"`
}

// Clean reports whether creating the topic would break no rule, whether enforced or audited.
func (e Explanation) Clean() bool { return e.Invalid == "" && len(e.Verdicts[0].Violations) == 0 }

// Explain judges a request offline. Quotas are left out, since they depend on what exists.
func Explain(ns *snapshot.Namespace, req Request) Explanation {
	e := Explanation{Namespace: ns.Name, Logical: req.Topic, Settings: []Setting{}, Verdicts: []Verdict{}}
	physical, err := ns.Topics.Physical(req.Topic)
	if err != nil {
		e.Invalid = err.Error()
		if v := ns.Judge.Name(ns.Topics.Judged(req.Topic)); v != nil && !errors.Is(err, naming.ErrForeign) {
			e.Invalid += "; " + v[0].Message // it may suggest a name
		}
		return e
	}
	judge, name := ns.Judge, ns.Topics.Judged(req.Topic)
	e.Physical, e.Alias, e.ReadOnly = physical, ns.Topics.Aliased(req.Topic), ns.Topics.ReadOnly(req.Topic)
	e.Exempt = judge.Exempt(name)

	asked := policy.Topic{Name: name, Partitions: orDefault(req.Partitions), ReplicationFactor: orDefault(req.ReplicationFactor), Configs: req.Configs}
	created := judge.Create(policy.Creation{Topic: asked, Principal: req.Principal})
	bare := policy.Topic{Name: name, Partitions: -1, ReplicationFactor: -1}
	autoCreated := judge.Create(policy.Creation{Topic: bare, Principal: req.Principal})
	for _, v := range []struct {
		action  string
		verdict policy.Verdict
	}{
		{"create", created.Verdict},
		{"auto_create", append(judge.AutoCreate(name), autoCreated.Verdict...)},
		{"write", judge.Write(name)},
		{"delete", judge.DeleteAs(policy.Topic{Name: name}, req.Principal)},
	} {
		if e.ReadOnly {
			v.verdict = readOnlyVerdict(req.Topic)
		}
		e.Verdicts = append(e.Verdicts, Verdict{v.action, v.verdict.Refusal() == nil, violations(v.verdict)})
	}
	if e.ReadOnly {
		return e
	}

	origin := "plan"
	if plan := judge.Plan(name); plan.Source != "" {
		e.Plan = &Plan{Name: plan.Name, Policy: plan.Policy, Source: plan.Source, Enforced: !plan.Audit}
		if plan.Source == "topology" {
			origin = plan.Source
		}
	}
	e.Settings, e.Partial = explainSettings(asked, created.Topic, origin), judge.NeedsState(name)
	return e
}

// readOnlyVerdict is the refusal of any change to a read-only alias.
func readOnlyVerdict(logical string) policy.Verdict {
	return policy.Verdict{{Rule: "aliases.read_only", Message: fmt.Sprintf("topic %q is a read-only alias", logical)}}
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
