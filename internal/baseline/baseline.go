// Package baseline reads and writes the file in which `audit --write-baseline` records today's offences.
package baseline

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/topicwarden/topicwarden/internal/yamlfile"
)

// Offences are the broken rules of each topic of each namespace. Topics go by the name that rules see.
type Offences map[string]map[string][]string

// Marshal returns the text of a baseline file. It is sorted, one topic a line, so that a review shows what changed.
func Marshal(offences Offences) []byte {
	text := []byte("# Offences that are tolerated, by namespace and topic. Remove a line when its topic is mended.\n" +
		"version: 1\nnamespaces:\n")
	for _, namespace := range slices.Sorted(maps.Keys(offences)) {
		topics := offences[namespace]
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
func Read(file yamlfile.Node) Offences {
	m := file.Mapping()
	defer m.Close()
	if version := m.Get("version").Required(); version.Present() && version.Word() != "1" {
		version.Errorf("this topicwarden reads baselines of version 1, not %s", version.Quoted())
	}
	offences := Offences{}
	for _, namespace := range m.Get("namespaces").Entries() {
		offences[namespace.Name] = map[string][]string{}
		for _, topic := range namespace.Value.Entries() {
			offences[namespace.Name][topic.Name] = topic.Value.Texts()
		}
	}
	return offences
}
