package config

import (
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

// expand returns every combination of an entry's tenants, instances and environments.
func (l *loader) expand(entry yamlfile.Entry, m *yamlfile.Mapping) []naming.Values {
	tenants := readValues(entry.Name, m, "tenant")
	instances := readValues(entry.Name, m, "instance")
	environments := readValues(entry.Name, m, "environment")
	if room := maxNamespaces - len(l.namespaces); len(tenants)*len(instances) > room/len(environments) {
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
