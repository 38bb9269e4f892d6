// Package baseline reads and writes the file in which `audit --write-baseline` records the existing violations.
package baseline

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/topicwarden/topicwarden/internal/yamlfile"
)

// Violations are the broken rules of each name of each namespace. A name is a topic, a group or a transactional id, as
// rules see it. The rule tells which, so a topic and a group of one name share an entry.
type Violations map[string]map[string][]string

// IsIDRule reports whether a rule is on group or transactional ids, and not on topics.
func IsIDRule(rule string) bool {
	return strings.HasPrefix(rule, "groups.") || strings.HasPrefix(rule, "transactional_ids.")
}

// maxPlainKey is under the 1024 characters beyond which YAML needs a key to be marked with "?". Only an id is so long.
const maxPlainKey = 1000

// Marshal returns the text of a baseline file. It is sorted, one name a line, so that a review shows what changed.
func Marshal(listed Violations) []byte {
	text := []byte("# Offences that are tolerated, by namespace and topic. Remove a line when its topic is mended.\n" +
		"version: 1\nnamespaces:\n")
	for _, namespace := range slices.Sorted(maps.Keys(listed)) {
		names := listed[namespace]
		if len(names) > 0 {
			text = fmt.Appendf(text, "  %q:\n", namespace)
		}
		for _, name := range slices.Sorted(maps.Keys(names)) {
			rules := slices.Compact(slices.Sorted(slices.Values(names[name])))
			for i, rule := range rules {
				rules[i] = fmt.Sprintf("%q", rule)
			}
			key := strconv.Quote(name)
			if len(key) > maxPlainKey {
				key = "? " + key + "\n    "
			}
			text = fmt.Appendf(text, "    %s: [%s]\n", key, strings.Join(rules, ", "))
		}
	}
	return text
}

// Read reads a parsed baseline file.
func Read(file yamlfile.Node) Violations {
	m := file.Mapping()
	defer m.Close()
	if version := m.Get("version").Required(); version.Present() && version.Word() != "1" {
		version.Errorf("this topicwarden reads baselines of version 1, not %s", version.Quoted())
	}
	listed := Violations{}
	for _, namespace := range m.Get("namespaces").Entries() {
		listed[namespace.Name] = map[string][]string{}
		for _, entry := range namespace.Value.Entries() {
			listed[namespace.Name][entry.Name] = entry.Value.Texts()
		}
	}
	return listed
}
