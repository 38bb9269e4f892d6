// Package julieops reads JulieOps' plans files and topology descriptors as they are. Keys that topicwarden has no use
// for are ignored at any depth, and config keys are not checked against Kafka's.
package julieops

import (
	"maps"
	"slices"

	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/internal/yamlfile"
)

// Plans are the plans that topics can name. The zero value stands for no plans file.
type Plans struct {
	byName     map[string]*rule.Plan
	unreadable bool // the mistake is recorded already, so Find adds none
}

// ReadPlans reads a value that names a plans file, or holds that file's plans map itself.
func ReadPlans(n yamlfile.Node) Plans {
	inline := !n.IsScalar()
	if !inline {
		file, ok := n.Document()
		if !ok {
			return Plans{unreadable: true}
		}
		n = file.Mapping().Get("plans").Required()
		if !n.Present() {
			return Plans{unreadable: true}
		}
	}
	if !n.Present() {
		return Plans{}
	}
	plans := Plans{byName: map[string]*rule.Plan{}, unreadable: !n.IsMapping()}
	for _, entry := range n.Entries() {
		m := entry.Value.Mapping()
		m.Get("alias") // Accepted and ignored, as in JulieOps: a plan is named by its key.
		config := m.Get("config")
		if inline {
			m.Close()
		}
		plan, err := rule.NewPlan(entry.Name, readConfig(config))
		if err != nil {
			config.Check(err)
			plan = &rule.Plan{Name: entry.Name}
		}
		plans.byName[entry.Name] = plan
	}
	return plans
}

// Find returns the plan that a value names. It is nil where the value is missing, and after a mistake.
func (p Plans) Find(n yamlfile.Node) *rule.Plan {
	name := n.Word()
	plan := p.byName[name]
	switch {
	case plan != nil || name == "" || p.unreadable:
	case p.byName == nil:
		n.Errorf("plan %s is named, but there is no plans file; give one with plans: or --plans", n.Quoted())
	default:
		n.Errorf("unknown plan %s; %s", n.Quoted(), yamlfile.Suggest(name, slices.Sorted(maps.Keys(p.byName))))
	}
	return plan
}

func readConfig(n yamlfile.Node) map[string]string {
	config := map[string]string{}
	for _, entry := range n.Entries() {
		if value, ok := entry.Value.Required().Scalar(); ok {
			config[entry.Name] = value
		}
	}
	return config
}

// Has reports whether a plan of this name is defined.
func (p Plans) Has(name string) bool { return p.byName[name] != nil }
