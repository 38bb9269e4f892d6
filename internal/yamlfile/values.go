package yamlfile

import (
	"strconv"
	"strings"
)

// Texts returns a list's items as text, leaving out the invalid ones.
func (n Node) Texts() []string {
	var texts []string
	for _, item := range n.Items() {
		if text := item.Word(); text != "" {
			texts = append(texts, text)
		}
	}
	return texts
}

// Int returns a whole number from least to most, quoted or not, or fallback.
func (n Node) Int(least, most, fallback int) int {
	text, ok := n.Scalar()
	if !ok {
		return fallback
	}
	number, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || number < least || number > most {
		n.Errorf("%s must be a whole number from %d to %d", n.Quoted(), least, most)
		return fallback
	}
	return number
}

// Bool reads true, yes or on, and false, no or off. A missing value is false.
func (n Node) Bool() bool {
	text, ok := n.Scalar()
	if !ok {
		return false
	}
	switch strings.ToLower(strings.TrimSpace(text)) {
	case "true", "yes", "on":
		return true
	case "false", "no", "off":
	default:
		n.Errorf("%s must be true or false", n.Quoted())
	}
	return false
}

// OneOf returns the choice that the value names in any letter case, or else the empty text.
func (n Node) OneOf(choices ...string) string {
	text, ok := n.Scalar()
	if !ok {
		return ""
	}
	text = strings.TrimSpace(text)
	for _, choice := range choices {
		if strings.EqualFold(text, choice) {
			return choice
		}
	}
	n.Errorf("unknown value %s; %s", n.Quoted(), Suggest(text, choices))
	return ""
}
