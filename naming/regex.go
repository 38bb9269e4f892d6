package naming

import (
	"fmt"
	"maps"
	"slices"

	"github.com/topicwarden/topicwarden/internal/affix"
	"github.com/topicwarden/topicwarden/internal/subscription"
)

// Regex translates a subscription that the broker evaluates, in RE2 syntax against whole topic names. The result
// matches exactly the physical names that the namespace sees and whose logical name matches. The empty regex, which
// ends a subscription, stays empty. The error is safe to send to the client: the regex is invalid, or too large once
// translated.
func (m *Mapper) Regex(logical string) (string, error) {
	if logical == "" || m.Whole() {
		return logical, nil
	}
	if m.kind != Topic {
		return "", fmt.Errorf("a regular expression for a %s cannot be translated: match logical names instead", m.kind.noun())
	}
	return subscription.Translate(logical, m.visibleTopics())
}

// LogicalRegex undoes Regex, with no state. A regex that did not come from Regex may hold physical names, and so
// comes back empty.
func (m *Mapper) LogicalRegex(physical string) string {
	if m.Whole() {
		return physical
	}
	logical, _ := subscription.Original(physical)
	return logical
}

// visibleTopics describes the topics that Logical accepts as a pattern with exceptions and aliases, which is the form
// that translating a regex needs. It must agree with Logical on every name.
func (m *Mapper) visibleTopics() subscription.Space {
	space := subscription.Space{
		Pair: affix.Pair(m.pattern), ClientsUseAffixes: m.require, Except: []string{".", ".."}, ExceptOwned: m.excluded,
	}
	prefix, suffix := m.Affixes()
	for _, logical := range slices.Sorted(maps.Keys(m.aliases)) {
		target := m.aliases[logical].Name
		space.Aliases = append(space.Aliases, subscription.Alias{Logical: logical, Physical: target})
		for _, taken := range []string{target, prefix + logical + suffix} {
			if part, ok := m.pattern.cut(taken); ok {
				space.Except = append(space.Except, part)
			}
		}
	}
	for _, name := range internalTopics() {
		start, end := len(m.pattern.Prefix), len(name)-len(m.pattern.Suffix)
		if !m.Unconfined() && start < end && collides(m.pattern.Prefix, name[:start]) && collides(m.pattern.Suffix, name[end:]) {
			space.ExceptColliding = append(space.ExceptColliding, name[start:end])
		}
	}
	return space
}
