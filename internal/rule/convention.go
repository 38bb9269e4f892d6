package rule

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// separators are the characters that Kafka allows between the words of a topic's name.
const separators = "_.-"

// Convention is the naming rules for one kind of name. The zero value passes every name.
type Convention struct {
	Pattern              *Pattern
	Template             *Template // matched without Prefix and Suffix
	Style                Style
	Prefix, Suffix       Affix
	MinLength, MaxLength int
	DenyMixedSeparators  bool
	Example              Affix // a name that passes, which may hold the same placeholders as an affix
}

// Mismatch is one way in which a name breaks a convention.
type Mismatch struct {
	Setting string // the key in the configuration, such as max_length
	Text    string // follows the quoted name in a sentence
}

// Affix is a required prefix or suffix, which may hold {tenant}, {instance} and {environment}.
type Affix string

// ParseAffix checks an affix's placeholders.
func ParseAffix(text string) (Affix, error) {
	if _, err := Affix(text).fill(&Namespace{Tenant: "x", Instance: "x", Environment: "x"}); err != nil {
		return "", err
	}
	return Affix(text), nil
}

// fill replaces the placeholders with the namespace's values. A placeholder that is unknown or has no value is an
// error.
func (a Affix) fill(ns *Namespace) (Affix, error) {
	if a == "" {
		return "", nil
	}
	pairs := []string{"{tenant}", ns.Tenant, "{instance}", ns.Instance, "{environment}", ns.Environment}
	rest := string(a)
	for i := 0; i < len(pairs); i += 2 {
		if strings.Contains(rest, pairs[i]) && pairs[i+1] == "" {
			return "", fmt.Errorf("%q needs the namespace's %s, which is not set", a, strings.Trim(pairs[i], "{}"))
		}
		rest = strings.ReplaceAll(rest, pairs[i], "")
	}
	if strings.ContainsAny(rest, "{}") {
		return "", fmt.Errorf("%q: the placeholders are {tenant}, {instance} and {environment}", a)
	}
	return Affix(strings.NewReplacer(pairs...).Replace(string(a))), nil
}

// ForNamespace returns the convention with the namespace's values in its prefix, suffix and example.
func (c Convention) ForNamespace(ns *Namespace) (_ Convention, err error) {
	c.Prefix, err = c.Prefix.fill(ns)
	if err != nil {
		return c, fmt.Errorf("prefix %w", err)
	}
	c.Suffix, err = c.Suffix.fill(ns)
	if err != nil {
		return c, fmt.Errorf("suffix %w", err)
	}
	c.Example, err = c.Example.fill(ns)
	if err == nil {
		err = c.CheckExample()
	}
	if err != nil {
		return c, fmt.Errorf("example %w", err)
	}
	return c, nil
}

// CheckExample returns how the example breaks the convention, or nil. Placeholders must have been filled in.
func (c *Convention) CheckExample() error {
	if c.Example == "" {
		return nil
	}
	if mismatches := c.Mismatches(string(c.Example)); mismatches != nil {
		return fmt.Errorf("%q %s", c.Example, mismatches[0].Text)
	}
	return nil
}

// Patterns returns the convention's own pattern and those of its template's segments.
func (c *Convention) Patterns() []*Pattern {
	patterns := []*Pattern{c.Pattern}
	if c.Template != nil {
		for _, s := range c.Template.segments {
			patterns = append(patterns, s.Pattern)
		}
	}
	return slices.DeleteFunc(patterns, func(p *Pattern) bool { return p == nil })
}

// Mismatches returns every way in which name breaks the convention. It allocates only if there is one.
func (c *Convention) Mismatches(name string) []Mismatch {
	stem, mismatches := c.cutAffixes(name)
	if c.Pattern != nil && !c.Pattern.Match(name) {
		mismatches = append(mismatches, Mismatch{"pattern", "must match " + c.Pattern.String()})
	}
	if c.Template != nil && !c.Template.strict.MatchString(stem) {
		mismatches = append(mismatches, Mismatch{"template", c.Template.mismatchText(stem)})
	}
	// An affix may be in another style than the name (prod- before snake_case), or leave the separator to it.
	if c.Style != "" && !c.Style.allows(name) && !c.Style.allows(stem) {
		mismatches = append(mismatches, Mismatch{"style", c.Style.mismatchText()})
	}
	if n := utf8.RuneCountInString(name); n < c.MinLength {
		mismatches = append(mismatches, Mismatch{"min_length", fmt.Sprintf("must have at least %d characters, not %d", c.MinLength, n)})
	} else if c.MaxLength > 0 && n > c.MaxLength {
		mismatches = append(mismatches, Mismatch{"max_length", fmt.Sprintf("must have at most %d characters, not %d", c.MaxLength, n)})
	}
	if c.DenyMixedSeparators && strings.Contains(name, ".") && strings.Contains(name, "_") {
		mismatches = append(mismatches, Mismatch{"mixed_separators", `must not hold both "." and "_", which collide in metrics`})
	}
	return mismatches
}

// cutAffixes returns the name without its prefix and suffix. An affix that is missing is a mismatch, and so is a name
// that has nothing but its affixes and separators.
func (c *Convention) cutAffixes(name string) (stem string, mismatches []Mismatch) {
	stem, prefixed := strings.CutPrefix(name, string(c.Prefix))
	if !prefixed {
		mismatches = append(mismatches, Mismatch{"prefix", fmt.Sprintf("must start with %q", c.Prefix)})
	}
	stem, suffixed := strings.CutSuffix(stem, string(c.Suffix))
	if !suffixed {
		mismatches = append(mismatches, Mismatch{"suffix", fmt.Sprintf("must end with %q", c.Suffix)})
	}
	switch {
	case mismatches != nil || strings.Trim(stem, separators) != "":
	case c.Prefix != "":
		mismatches = []Mismatch{{"prefix", fmt.Sprintf("must have a name of its own after the prefix %q", c.Prefix)}}
	case c.Suffix != "":
		mismatches = []Mismatch{{"suffix", fmt.Sprintf("must have a name of its own before the suffix %q", c.Suffix)}}
	}
	return stem, mismatches
}

// maxTopicLength is the length of Kafka's longest topic name.
const maxTopicLength = 249

// FitsTopicName reports whether text is short enough for a topic's name, and has only characters that Kafka allows.
func FitsTopicName(text string) bool {
	return len(text) <= maxTopicLength && !strings.ContainsFunc(text, func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(separators, r)
	})
}

// Quote quotes a client's text for a message. Ids and config values can be far longer than a message may be.
func Quote(text string) string {
	if len(text) > maxTopicLength {
		return strconv.Quote(text[:maxTopicLength]) + "..."
	}
	return strconv.Quote(text)
}
