package api

import (
	"slices"
	"strings"

	"github.com/topicwarden/topicwarden/naming"
)

// logicalErrorText maps the names in a broker's free text back, and withholds a text that gives a broker's address.
func (x *exchange) logicalErrorText(text string) string {
	switch {
	case text == "":
		return text
	case x.ns.cluster.NamesBroker(text):
		return "the broker's message is withheld, since it holds a broker's address"
	case x.ns.seesCluster:
		return text
	}
	// This is the one message known to name a topic that the request did not. Nothing says whose it is.
	const collision = " collides with existing topic"
	if before, other, found := strings.Cut(text, collision); found {
		if _, ours := x.ns.config.Topics.Logical(strings.TrimLeft(other, "s: ")); !ours {
			text = before + collision
		}
	}

	// A group or transactional id may hold any character, so those that are no single word must be known in advance.
	names := slices.Clone(x.lastMapped[:])
	for _, kind := range []naming.Kind{naming.Group, naming.TransactionalID} {
		for logical, alias := range x.ns.config.Mapper(kind).Aliases() {
			if strings.Contains(text, alias.Name) {
				names = append(names, namePair{logical, alias.Name})
			}
		}
	}
	var out strings.Builder
	for len(text) > 0 {
		logical, length := x.mapLeadingName(text, names)
		out.WriteString(logical)
		text = text[length:]
	}
	return out.String()
}

// mapLeadingName maps the name that text starts with: one of names, or another of the namespace's. If there is none, it
// returns the first word or character unchanged. The number is how many bytes of text it has taken.
func (x *exchange) mapLeadingName(text string, names []namePair) (string, int) {
	word := 0
	for word < len(text) && isTopicCharacter(text[word]) {
		word++
	}
	var best namePair
	for _, name := range names {
		if len(name.physical) > len(best.physical) && strings.HasPrefix(text, name.physical) {
			best = name
		}
	}
	// A sentence's full stop and a partition's number can both follow a topic's name.
	whole := strings.TrimRight(text[:word], ".")
	for _, physical := range []string{whole, strings.TrimSuffix(strings.TrimRight(whole, "0123456789"), "-")} {
		for _, kind := range []naming.Kind{naming.Topic, naming.Group, naming.TransactionalID} {
			if logical, ok := x.ns.config.Mapper(kind).Logical(physical); ok && logical != physical && len(physical) > len(best.physical) {
				best = namePair{logical, physical}
			}
		}
	}
	if best.physical != "" {
		return best.logical, len(best.physical)
	}
	word = max(word, 1)
	return text[:word], word
}

func isTopicCharacter(c byte) bool {
	return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '.' || c == '_' || c == '-'
}
