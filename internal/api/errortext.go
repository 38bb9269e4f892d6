package api

import (
	"strings"

	"github.com/topicwarden/topicwarden/naming"
)

// errorTextOut maps the names in a broker's free text back, and withholds a text that gives a broker's address.
func (x *exchange) errorTextOut(text string) string {
	switch {
	case text == "":
		return text
	case x.tenant.cluster.NamesBroker(text):
		return "the broker's message is withheld, since it holds a broker's address"
	case x.tenant.whole:
		return text
	}
	// This is the one message known to name a topic that the request did not. Nothing says whose it is.
	const collision = " collides with existing topic"
	if before, other, found := strings.Cut(text, collision); found {
		if _, ours := x.tenant.ns.Topics.Logical(strings.TrimLeft(other, "s: ")); !ours {
			text = before + collision
		}
	}

	var out strings.Builder
	for len(text) > 0 {
		logical, length := x.nameAt(text)
		out.WriteString(logical)
		text = text[length:]
	}
	return out.String()
}

// nameAt maps what text starts with: a name of the item at hand, another of the namespace's topics, or failing
// those a word or a character, unchanged. It returns that and how much of text it stands for.
func (x *exchange) nameAt(text string) (string, int) {
	word := 0
	for word < len(text) && isTopicCharacter(text[word]) {
		word++
	}
	var best namePair
	for _, name := range x.last {
		if len(name.physical) > len(best.physical) && strings.HasPrefix(text, name.physical) {
			best = name
		}
	}
	// A sentence's full stop and a partition's number can both follow a topic's name.
	whole := strings.TrimRight(text[:word], ".")
	for _, physical := range []string{whole, strings.TrimSuffix(strings.TrimRight(whole, "0123456789"), "-")} {
		if len(physical) <= len(best.physical) {
			break
		}
		if logical, ok := x.tenant.ns.Mapper(naming.Topic).Logical(physical); ok && logical != physical {
			best = namePair{logical, physical}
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
