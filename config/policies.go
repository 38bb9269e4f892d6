package config

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/topicwarden/topicwarden/internal/baseline"
	"github.com/topicwarden/topicwarden/internal/julieops"
	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/internal/yamlfile"
)

func (l *loader) readPolicies(n yamlfile.Node) {
	for _, entry := range n.Entries() {
		l.policies[entry.Name] = l.definePolicy(entry)
	}
}

// definedPolicy is a policy that is being loaded. It is invalid if it has a mistake, and used if a namespace lists it.
type definedPolicy struct {
	*rule.Policy
	invalid, used bool
	// ownTopologies is its topology setting if the files have placeholders, so that each namespace has its own.
	ownTopologies yamlfile.Node
}

func (l *loader) definePolicy(entry yamlfile.Entry) *definedPolicy {
	noNewMistakes := entry.Key.Mark()
	p := &definedPolicy{Policy: l.readPolicy(entry, l.plans)}
	if topology := entry.Value.Mapping().Get("topology"); topology.Mapping().Get("files").Mentions(placeholder) {
		p.ownTopologies = topology
	}
	l.warnOfComparisons(p.Policy, l.plans)
	l.warnOfBlankRules(entry.Name, entry.Value)
	p.invalid = !noNewMistakes()
	l.policyOrder = append(l.policyOrder, p)
	return p
}

// policyIn returns a policy as it applies in one namespace.
func (l *loader) policyIn(ns *namespace, p *definedPolicy) *rule.Policy {
	if !p.ownTopologies.Present() {
		return p.Policy
	}
	own := *p.Policy
	l.readTopology(&own, p.ownTopologies, filler(ns.values()))
	for _, warning := range own.Topology.Warnings {
		l.warnOnce("policy %s: %s", p.Name, warning)
	}
	return &own
}

func (l *loader) readPolicy(entry yamlfile.Entry, plans julieops.Plans) *rule.Policy {
	m := entry.Value.Mapping()
	defer m.Close()
	topicNames := m.Get("naming").Mapping()
	defer topicNames.Close()
	p := &rule.Policy{
		Name:              entry.Name,
		Audit:             m.Get("mode").OneOf("enforce", "audit") == "audit",
		Topics:            readTopicGlobs(nonEmptyItems(m.Get("topics"))),
		Except:            append(readTopicGlobs(m.Get("except").Items()), readFrameworks(m.Get("frameworks"))...),
		Baseline:          l.readBaseline(entry.Name, m.Get("baseline")),
		Naming:            l.readTopicConvention(topicNames),
		AllowExisting:     topicNames.Get("existing_topics").OneOf("deny", "allow") == "allow",
		Groups:            l.readIDConvention(m.Get("groups")),
		TransactionalIDs:  l.readIDConvention(m.Get("transactional_ids")),
		DenyAutoCreate:    m.Get("auto_create").OneOf("broker", "deny") == "deny",
		DenyDelete:        m.Get("delete").OneOf("allow", "deny") == "deny",
		Partitions:        readBound(rule.PartitionsKey, m.Get("partitions")),
		ReplicationFactor: readBound(rule.ReplicationFactorKey, m.Get("replication_factor")),
		Configs:           readConfigBounds(m.Get("configs")),
		Clients:           l.readClients(m.Get("clients")),
		Consume:           readConsume(m.Get("consume")),
		Produce:           readProduce(m.Get("produce")),
		Compatibility:     readCompatibility(m.Get("subjects")),
	}
	readExpressions(p, m.Get("rules"))
	readPlanChoice(p, m.Get("plans"), plans)
	l.readTopology(p, m.Get("topology"), nil)
	return p
}

func (l *loader) readBaseline(policy string, n yamlfile.Node) rule.Baseline {
	path := n.Path()
	if path == "" {
		return nil
	}
	l.out.Baselines[policy] = path
	tolerated, _ := yamlfile.Once(n, path, func() (rule.Baseline, error) { return readBaselineFile(n), nil })
	return tolerated
}

func readBaselineFile(n yamlfile.Node) rule.Baseline {
	file, ok := n.Document()
	if !ok {
		return nil
	}
	tolerated := rule.Baseline{}
	for namespace, topics := range baseline.Read(file) {
		for topic, rules := range topics {
			for _, broken := range rules {
				tolerated[rule.BaselineEntry{Namespace: namespace, Topic: topic, Rule: broken}] = true
			}
		}
	}
	return tolerated
}

func readConfigBounds(n yamlfile.Node) []rule.Bound {
	var bounds []rule.Bound
	for _, entry := range n.Entries() {
		switch entry.Name {
		case rule.PartitionsKey:
			entry.Key.Errorf("is no topic config; bound it with the policy's partitions")
		case rule.ReplicationFactorKey:
			entry.Key.Errorf("is no topic config; bound it with the policy's replication_factor")
		default:
			bounds = append(bounds, readBound(entry.Name, entry.Value.Required()))
		}
	}
	return bounds
}

func readBound(key string, n yamlfile.Node) rule.Bound {
	if n.Present() && !n.IsMapping() {
		n.Errorf("must be limits, such as { min: 1, max: 12 } or { one_of: [a, b] }")
	}
	if !n.IsMapping() {
		return rule.Bound{}
	}
	noNewMistakes := n.Mark()
	m := n.Mapping()
	low, high := m.Get("min").Word(), m.Get("max").Word()
	var oneOf []string
	for _, item := range nonEmptyItems(m.Get("one_of")) {
		oneOf = append(oneOf, item.Text())
	}
	m.Close()
	if !noNewMistakes() {
		return rule.Bound{}
	}
	bound, err := rule.NewBound(key, low, high, oneOf)
	n.Check(err)
	return bound
}

// readPlanChoice reads a policy's plans section, which says which topics get which plan.
func readPlanChoice(p *rule.Policy, n yamlfile.Node, plans julieops.Plans) {
	m := n.Mapping()
	defer m.Close()
	// A list of maps keeps its order through tools that sort keys, as Helm does.
	for _, item := range m.Get("assign").Items() {
		for _, entry := range item.Entries() {
			topics, err := topicGlob(entry.Name)
			plan := plans.Find(entry.Value.Required())
			entry.Key.Check(err)
			if err == nil && plan != nil {
				p.Assign = append(p.Assign, rule.Assignment{Topics: topics, Plan: plan})
			}
		}
	}
	p.DefaultPlan = plans.Find(m.Get("default"))
	p.DescribeAsDefault = m.Get("describe").OneOf("as_set", "as_default") == "as_default"
	switch m.Get("on_conflict").OneOf("override", "reject", "keep") {
	case "reject":
		p.OnConflict = rule.Reject
	case "keep":
		p.OnConflict = rule.Keep
	}
}

// readTopology reads a policy's topology, with fill for the placeholders in its paths. Without fill, paths that have
// some give an empty topology.
func (l *loader) readTopology(p *rule.Policy, n yamlfile.Node, fill yamlfile.Filler) {
	if !n.Present() {
		return
	}
	m := n.Mapping()
	defer m.Close()
	files, formatNode := nonEmptyItems(m.Require("files").Filled(fill)), m.Get("name_format")
	if fill == nil && m.Get("files").Mentions(placeholder) {
		files = nil
	}
	separator := cmp.Or(m.Get("separator").Word(), ".")
	format, err := julieops.NewNameFormat(formatNode.Word(), separator)
	formatNode.Check(err)
	p.DeclaredOnly = m.Get("declared_only").Bool()
	key := []string{formatNode.Word(), separator, strconv.FormatBool(n.Confined())} // A team's folder is checked link by link.
	for _, file := range files {
		key = append(key, file.Path())
	}
	p.Topology, _ = yamlfile.Once(n, fmt.Sprintf("%q", key), func() (*rule.Topology, error) {
		var descriptors []yamlfile.Node
		for _, file := range files {
			descriptors = append(descriptors, file.Documents()...)
		}
		topology, clients := julieops.ReadTopology(descriptors, format, l.plans)
		l.topologyClients[topology] = clients
		return topology, nil
	})
}

func readExpressions(p *rule.Policy, n yamlfile.Node) {
	names := map[string]bool{}
	for i, item := range n.Items() {
		m := item.Mapping()
		expressions := &p.Expressions
		if m.Get("on").OneOf("topic", "delete") == "delete" {
			expressions = &p.DeleteExpressions
		}
		name, message := cmp.Or(m.Get("name").Word(), strconv.Itoa(i+1)), m.Get("message").Word()
		if names[name] {
			item.Errorf("another rule of this policy is named %q", name)
		}
		names[name] = true
		compile := func(require string) (*rule.Expression, error) {
			unnamed, err := yamlfile.Once(n, require, func() (*rule.Expression, error) { return rule.CompileExpression("", require, "") })
			if err != nil {
				return nil, err
			}
			return unnamed.Named(name, message), nil
		}
		if expression, ok := parseValue(m.Require("require"), compile); ok {
			*expressions = append(*expressions, expression)
		}
		m.Close()
	}
}
