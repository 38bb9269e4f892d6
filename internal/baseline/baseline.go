// Package baseline reads and writes the file in which `audit --write-baseline` records the existing violations.
package baseline

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/topicwarden/topicwarden/internal/yamlfile"
)

// Violations are the broken rules of each topic of each namespace. A topic is listed under the name that rules see.
type Violations map[string]map[string][]string

// Marshal returns the text of a baseline file. It is sorted, one topic a line, so that a review shows what changed.
func Marshal(listed Violations) []byte {
	text := []byte("# Offences that are tolerated, by namespace and topic. Remove a line when its topic is mended.\n" +
		"version: 1\nnamespaces:\n")
	for _, namespace := range slices.Sorted(maps.Keys(listed)) {
		topics := listed[namespace]
		if len(topics) > 0 {
			text = fmt.Appendf(text, "  %q:\n", namespace)
		}
		for _, topic := range slices.Sorted(maps.Keys(topics)) {
			rules := slices.Compact(slices.Sorted(slices.Values(topics[topic])))
			for i, rule := range rules {
				rules[i] = fmt.Sprintf("%q", rule)
			}
			text = fmt.Appendf(text, "    %q: [%s]\n", topic, strings.Join(rules, ", "))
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
		for _, topic := range namespace.Value.Entries() {
			listed[namespace.Name][topic.Name] = topic.Value.Texts()
		}
	}
	return listed
}
