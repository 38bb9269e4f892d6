package config

import (
	"maps"
	"slices"

	"github.com/topicwarden/topicwarden/internal/julieops"
	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/yamlfile"
)

// loader holds what the sections read so far have defined, for the later ones that refer to it. A section with a
// mistake still defines its names, so that the mistake is reported once and not at each reference.
type loader struct {
	out *snapshot.Snapshot

	clusters     map[string]*cluster
	namespaces   map[string]*namespace
	policies     map[string]*definedPolicy
	plans        julieops.Plans
	teamPolicies map[teamPolicy]*definedPolicy
	policyOrder  []*definedPolicy // as in the file
	ports        []portUse

	topologyClients map[*rule.Topology]*julieops.Clients

	templateInstructions int             // the compiled size of the templates so far
	checkedPlans         map[string]bool // the combinations of policies and exemptions whose plans have been checked
}

// compile reads every section of a parsed config, in the order in which they refer to each other.
func compile(reader *yamlfile.Reader, root yamlfile.Node) (*Config, error) {
	if !root.IsMapping() {
		root.Errorf("a config is keys and values, of which clusters and listeners are required")
		return nil, loadErr(reader)
	}
	l := &loader{
		out:        &snapshot.Snapshot{Baselines: map[string]string{}, WithoutSecrets: reader.WithoutSecrets},
		clusters:   map[string]*cluster{},
		namespaces: map[string]*namespace{},
		policies:   map[string]*definedPolicy{},

		checkedPlans:    map[string]bool{},
		teamPolicies:    map[teamPolicy]*definedPolicy{},
		topologyClients: map[*rule.Topology]*julieops.Clients{},
	}
	m := root.Mapping()
	if version := m.Get("version"); version.Present() && version.Word() != "1" {
		version.Errorf("this topicwarden reads version 1, not %s", version.Quoted())
	}
	l.readClusters(m.Require("clusters"))
	l.plans = julieops.ReadPlans(m.Get("plans"))
	l.readPolicies(m.Get("policies"))
	l.readNamespaces(m.Get("namespaces"), l.readTeams(m.Get("teams")))
	l.grantTopologies()
	l.readListeners(m.Require("listeners"))
	l.out.MetadataPolicyViolation = m.Get("metadata_rejection").OneOf("invalid_topic", "policy_violation") == "policy_violation"
	l.out.Admin = l.readAdmin(m.Get("admin"))
	l.out.Audit = l.readAudit(m.Get("audit"))
	l.out.Limits = readLimits(m.Get("limits"))
	l.out.Log = readLog(m.Get("log"))
	l.out.ReloadOnSignal = m.Get("reload").OneOf("on_change", "on_signal") == "on_signal"
	m.Close()
	l.checkPortsDisjoint()

	if err := loadErr(reader); err != nil {
		return nil, err
	}
	l.joinShares()
	for _, ns := range l.out.Namespaces {
		l.out.HighestFence = max(l.out.HighestFence, ns.Fence)
	}
	l.collectWarnings(m.Get("plans").Present())
	l.out.Dir, l.out.Files, l.out.Hash = reader.Dir(), reader.Files(), reader.Hash()
	return (*Config)(snapshot.Seal(l.out)), nil
}

// lookUp returns the definition that a value names. For an unknown name it records a mistake and returns nil. what is
// the word for the definition in that message.
func lookUp[T any](n yamlfile.Node, what string, defined map[string]*T) *T {
	name := n.Word()
	found := defined[name]
	if found == nil && name != "" {
		n.Errorf("unknown %s %s; %s", what, n.Quoted(), yamlfile.Suggest(name, sortedNames(defined)))
	}
	return found
}

// onlyValue returns the value of a map that has exactly one, or else nil.
func onlyValue[T any](defined map[string]*T) *T {
	if len(defined) == 1 {
		for _, only := range defined {
			return only
		}
	}
	return nil
}

func sortedNames[T any](defined map[string]T) []string { return slices.Sorted(maps.Keys(defined)) }

// parseValue calls parse on a value's text, and records its error at that value. It reports false for a missing value
// and for a mistake.
func parseValue[T any](n yamlfile.Node, parse func(string) (T, error)) (value T, ok bool) {
	text := n.Word()
	if text == "" {
		return value, false
	}
	value, err := parse(text)
	return value, n.Check(err)
}

// splitJoined returns the errors that errors.Join joined in err. Any other error is a list of one.
func splitJoined(err error) []error {
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		return joined.Unwrap()
	}
	if err == nil {
		return nil
	}
	return []error{err}
}

// nonEmptyItems returns a list's items, and records a mistake if it has none. It is for lists that would select
// nothing, or everything, if they were empty.
func nonEmptyItems(n yamlfile.Node) []yamlfile.Node {
	list := n.Items()
	if n.IsList() && len(list) == 0 {
		n.Errorf("the list is empty")
	}
	return list
}

// refuseKeys records a mistake at each of the keys that is set.
func refuseKeys(m *yamlfile.Mapping, cause string, keys ...string) {
	for _, key := range keys {
		if value := m.Get(key); value.Present() {
			value.Errorf("%s", cause)
		}
	}
}
