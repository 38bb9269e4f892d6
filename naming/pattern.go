package naming

import (
	"errors"
	"fmt"
	"strings"
)

// Values fill a pattern's placeholders. They may hold the pattern's separator.
type Values struct{ Tenant, Instance, Environment string }

// Pattern is a rendered pattern: what stands before and after a logical name. The zero value maps nothing.
type Pattern struct{ Prefix, Suffix string }

// Render fills in a pattern such as "{tenant}-{environment}-{topic}". The pattern holds its kind's placeholder
// ({topic}, {group} or {transactional.id}) exactly once, and every value that it uses must be set.
func Render(kind Kind, pattern string, values Values) (Pattern, error) {
	p, err := render(kind, pattern, values)
	if err != nil {
		return Pattern{}, fmt.Errorf("pattern %s %w", quote(pattern), err)
	}
	return p, nil
}

// render is Render, with an error that is worded to follow the quoted pattern.
func render(kind Kind, pattern string, values Values) (p Pattern, err error) {
	before, after, found := strings.Cut(pattern, kind.placeholder())
	if !found || strings.Contains(after, kind.placeholder()) {
		return p, fmt.Errorf("must hold %s exactly once", kind.placeholder())
	}
	p.Prefix, err = values.fill(kind, before)
	if err != nil {
		return p, err
	}
	p.Suffix, err = values.fill(kind, after)
	if err != nil {
		return p, err
	}
	return p, p.check(kind)
}

// fill replaces {tenant}, {instance} and {environment} in text. Its error is worded to follow the quoted pattern.
func (v Values) fill(kind Kind, text string) (string, error) {
	var filled strings.Builder
	for {
		brace := strings.IndexAny(text, "{}")
		if brace < 0 {
			return filled.String() + text, nil
		}
		name, rest, closed := strings.Cut(text[brace+1:], "}")
		if text[brace] == '}' || !closed {
			return "", errors.New("has an unmatched brace")
		}
		var value string
		switch name {
		case "tenant":
			value = v.Tenant
		case "instance":
			value = v.Instance
		case "environment":
			value = v.Environment
		default:
			return "", fmt.Errorf("has the unknown placeholder %s; use {tenant}, {instance}, {environment} and %s",
				quote("{"+name+"}"), kind.placeholder())
		}
		if value == "" {
			return "", fmt.Errorf("uses {%s}, but no %s is set", name, name)
		}
		filled.WriteString(text[:brace])
		filled.WriteString(value)
		text = rest
	}
}

// check returns an error if the pattern adds illegal characters or leaves no room for a name. The error is worded to
// follow the quoted pattern.
func (p Pattern) check(kind Kind) error {
	for _, text := range []string{p.Prefix, p.Suffix} {
		if !kind.validChars(text) {
			return fmt.Errorf("adds %s, which %s", quote(text), kind.invalidCharsReason(text))
		}
	}
	if p.length() >= kind.maxLength() {
		return fmt.Errorf("adds %d bytes, which leaves no room: a %s has at most %d", p.length(), kind.noun(), kind.maxLength())
	}
	return nil
}

func (p Pattern) length() int { return len(p.Prefix) + len(p.Suffix) }

// cut removes the prefix and suffix from a name, and reports whether it has both without their overlapping.
func (p Pattern) cut(name string) (string, bool) {
	name, ok := strings.CutPrefix(name, p.Prefix)
	if !ok {
		return "", false
	}
	return strings.CutSuffix(name, p.Suffix)
}
