package rule

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// Segment limits one named part of a template, by a list or by a pattern. The zero value takes any non-empty text.
type Segment struct {
	OneOf   []string
	Pattern *Pattern
}

// Template is a name's shape, such as {organization}.{product}.
type Template struct {
	text     string
	names    []string
	segments []Segment
	strict   *regexp.Regexp // matches the names that fit the template and its segments
	// loose takes any text for each segment. It splits a name that strict refuses, to find the segment at fault.
	loose *regexp.Regexp
}

// CompileTemplate compiles a template and the limits on its segments.
func CompileTemplate(text string, segments map[string]Segment) (*Template, error) {
	t := &Template{text: text}
	var strict, loose strings.Builder
	for rest := text; rest != ""; {
		literal, after, opened := strings.Cut(rest, "{")
		name, after, closed := strings.Cut(after, "}")
		if strings.Contains(literal, "}") || opened && (!closed || name == "" || strings.Contains(name, "{")) {
			return nil, fmt.Errorf("template %q: braces must come in pairs around a segment's name", text)
		}
		strict.WriteString(regexp.QuoteMeta(literal))
		loose.WriteString(regexp.QuoteMeta(literal))
		if opened {
			expression, err := segments[name].expression()
			if err != nil {
				return nil, fmt.Errorf("segment %s: %w", name, err)
			}
			t.names, t.segments = append(t.names, name), append(t.segments, segments[name])
			strict.WriteString("(?:" + expression + ")")
			loose.WriteString("(.+?)")
		}
		rest = after
	}
	if len(t.names) == 0 {
		return nil, fmt.Errorf("template %q has no {segment}", text)
	}
	for _, name := range slices.Sorted(maps.Keys(segments)) {
		if !slices.Contains(t.names, name) {
			return nil, fmt.Errorf("segment %q is not in the template %s", name, text)
		}
	}
	var err error
	t.strict, err = regexp.Compile(`\A` + strict.String() + `\z`)
	if err == nil {
		t.loose, err = regexp.Compile(`\A` + loose.String() + `\z`)
	}
	if err != nil {
		return nil, fmt.Errorf("template %q: %w", text, err)
	}
	return t, nil
}

// TemplateInstructions is about how many instructions the segments' patterns add to the compiled template.
func TemplateInstructions(text string, segments map[string]Segment) (sum int) {
	for name, segment := range segments {
		if segment.Pattern != nil {
			sum += strings.Count(text, "{"+name+"}") * segment.Pattern.instructions
		}
	}
	return sum
}

// HasUnrestrictedSegment reports whether the template has a segment of this name that takes any text.
func (t *Template) HasUnrestrictedSegment(name string) bool {
	i := slices.Index(t.names, name)
	return i >= 0 && t.segments[i].Pattern == nil && len(t.segments[i].OneOf) == 0
}

// expression returns the regular expression that matches the segment's values.
func (s Segment) expression() (string, error) {
	if len(s.OneOf) == 0 {
		if s.Pattern == nil {
			return ".+", nil
		}
		return s.Pattern.unanchored, nil
	}
	quoted := make([]string, len(s.OneOf))
	for i, value := range s.OneOf {
		if s.Pattern != nil && !s.Pattern.Match(value) {
			return "", fmt.Errorf("%q of one_of does not match the pattern %s", value, s.Pattern)
		}
		quoted[i] = regexp.QuoteMeta(value)
	}
	return strings.Join(quoted, "|"), nil
}

// mismatchText says what is wrong with a name that does not fit, and names the segment at fault if it can.
func (t *Template) mismatchText(name string) string {
	shape := "must have the form " + t.text
	parts := t.loose.FindStringSubmatch(name)
	if parts == nil {
		return shape
	}
	for i, s := range t.segments {
		switch value := parts[i+1]; {
		case len(s.OneOf) > 0 && !slices.Contains(s.OneOf, value):
			return fmt.Sprintf("%s, where %s is one of %s, not %s", shape, t.names[i], strings.Join(s.OneOf, ", "), Quote(value))
		case s.Pattern != nil && !s.Pattern.Match(value):
			return fmt.Sprintf("%s, where %s matches %s, unlike %s", shape, t.names[i], s.Pattern, Quote(value))
		}
	}
	return shape
}

// String is the template as it was written, with the limits on its segments.
func (t *Template) String() string {
	text := t.text
	for i, segment := range t.segments {
		if len(segment.OneOf) > 0 {
			text += fmt.Sprintf(", %s one of %q", t.names[i], segment.OneOf)
		}
		if segment.Pattern != nil {
			text += fmt.Sprintf(", %s matching %s", t.names[i], segment.Pattern)
		}
	}
	return text
}
