package config

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"

	"github.com/topicwarden/topicwarden/internal/yamlfile"
	"github.com/topicwarden/topicwarden/naming"
)

// maxNamespaces bounds the namespaces of a config, since three short lists can expand into very many.
const maxNamespaces = 20_000

var (
	placeholder = regexp.MustCompile(`\{[A-Za-z_.]+\}`)
	legalValue  = regexp.MustCompile(`^[A-Za-z0-9._-]+$`)
)

// valueKeys are the keys of a namespace that its placeholders stand for.
func valueKeys() []string { return []string{"tenant", "instance", "environment"} }

// definition is one namespace before its settings are read.
type definition struct {
	name     string
	key      yamlfile.Node // where it is defined, or overridden
	values   naming.Values
	settings yamlfile.Node // with its placeholders filled
	implicit bool          // the default namespace of a config that defines none, to which every policy applies
	invalid  bool          // one of its values is a mistake
}

// defineNamespaces expands the entries into one definition for each namespace. An entry with the name of a generated
// namespace overrides it. A config with one cluster and no entries gets a namespace named default.
func (l *loader) defineNamespaces(n yamlfile.Node) (all []*definition) {
	entries := n.Entries()
	if len(entries) == 0 && len(l.clusters) > 1 {
		n.Errorf("is required where there are several clusters")
	} else if len(entries) == 0 && (!n.Present() || n.IsMapping()) {
		return []*definition{{name: "default", key: n, settings: n, implicit: true}}
	}
	byName := map[string]*definition{}
	for _, generates := range []bool{true, false} { // An override may stand before what it overrides.
		for _, entry := range entries {
			if placeholder.MatchString(entry.Name) != generates {
				continue
			}
			if generated := byName[entry.Name]; generated != nil && !generates {
				generated.override(entry)
				continue
			}
			for _, d := range define(entry, maxNamespaces-len(all)) {
				if other := byName[d.name]; other != nil {
					entry.Key.Errorf("namespace %q is defined twice, first at %s", d.name, other.key.Position())
					continue
				}
				all, byName[d.name] = append(all, d), d
			}
		}
	}
	return all
}

// define returns the namespaces of one entry, if they are no more than room.
func define(entry yamlfile.Entry, room int) (all []*definition) {
	noNewMistakes := entry.Key.Mark()
	combinations := expand(entry, room)
	invalid := !noNewMistakes()
	for _, values := range combinations {
		name, err := fillPlaceholders(entry.Name, values)
		entry.Key.Check(err)
		if strings.TrimSpace(name) == "" {
			entry.Key.Errorf("a namespace needs a name")
		}
		all = append(all, &definition{
			name: name, key: entry.Key, values: values, settings: entry.Value.Filled(filler(values)), invalid: invalid,
		})
	}
	return all
}

// override replaces a generated namespace's keys with those of entry.
func (d *definition) override(entry yamlfile.Entry) {
	noNewMistakes := entry.Key.Mark()
	m := entry.Value.Mapping()
	for i, value := range []*string{&d.values.Tenant, &d.values.Instance, &d.values.Environment} {
		*value = cmp.Or(readValues(entry.Name, m, valueKeys()[i])[0], *value)
	}
	fill := filler(d.values)
	d.key, d.invalid = entry.Key, d.invalid || !noNewMistakes()
	d.settings = yamlfile.Merge(d.settings.Filled(fill), entry.Value.Filled(fill), func(_, own yamlfile.Entry) yamlfile.Node { return own.Value })
}

// expand returns every combination of an entry's tenants, instances and environments.
func expand(entry yamlfile.Entry, room int) []naming.Values {
	m := entry.Value.Mapping()
	tenants := readValues(entry.Name, m, "tenant")
	instances := readValues(entry.Name, m, "instance")
	environments := readValues(entry.Name, m, "environment")
	if len(tenants)*len(instances) > room/len(environments) {
		entry.Key.Errorf("makes more than %d namespaces", maxNamespaces)
		return nil
	}
	var all []naming.Values
	for _, tenant := range tenants {
		for _, instance := range instances {
			for _, environment := range environments {
				all = append(all, naming.Values{Tenant: tenant, Instance: instance, Environment: environment})
			}
		}
	}
	return all
}

// readValues reads tenant, instance or environment, as key says, for the namespace entry called name. It returns at
// least one value, which is empty where the key is not set.
func readValues(name string, m *yamlfile.Mapping, key string) []string {
	n := m.Get(key)
	var values []string
	for _, item := range nonEmptyItems(n) {
		value := item.Word()
		if value != "" && !legalValue.MatchString(value) {
			item.Errorf(`%s may hold only ASCII letters, digits, ".", "_" and "-"`, item.Quoted())
		}
		values = append(values, value)
	}
	if len(values) > 1 && !strings.Contains(name, "{"+key+"}") {
		n.Errorf("a list makes several namespaces, so their name %q needs {%s} in it", name, key)
		return values[:1]
	}
	if len(values) == 0 {
		return []string{""}
	}
	return values
}

func filler(values naming.Values) yamlfile.Filler {
	return func(text string) (string, error) { return fillPlaceholders(text, values) }
}

// fillPlaceholders puts a namespace's values in place of {tenant}, {instance} and {environment}.
func fillPlaceholders(text string, values naming.Values) (filled string, err error) {
	filled = placeholder.ReplaceAllStringFunc(text, func(name string) string {
		var value string
		switch name {
		case "{tenant}":
			value = values.Tenant
		case "{instance}":
			value = values.Instance
		case "{environment}":
			value = values.Environment
		default:
			err = fmt.Errorf("unknown placeholder %s; %s", name,
				yamlfile.Suggest(name, []string{"{tenant}", "{instance}", "{environment}"}))
			return name
		}
		if value == "" {
			err = fmt.Errorf("uses %s, which the namespace does not set", name)
			return name
		}
		return value
	})
	return filled, err
}
