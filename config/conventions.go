package config

import (
	"math"

	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/internal/yamlfile"
)

// readIDConvention reads the naming rules for group ids or transactional ids.
func readIDConvention(n yamlfile.Node) rule.Convention {
	m := n.Mapping()
	defer m.Close()
	return readConvention(m)
}

func readConvention(m *yamlfile.Mapping) rule.Convention {
	c := rule.Convention{
		Template:            readTemplate(m.Get("template"), m.Get("segments")),
		Style:               rule.Style(m.Get("style").OneOf(rule.Styles()...)),
		MinLength:           m.Get("min_length").Int(1, math.MaxInt16, 0),
		MaxLength:           m.Get("max_length").Int(1, math.MaxInt16, 0),
		DenyMixedSeparators: m.Get("mixed_separators").OneOf("allow", "deny") == "deny",
	}
	c.Pattern, _ = parseValue(m.Get("pattern"), rule.CompilePattern)
	c.Prefix, _ = parseValue(m.Get("prefix"), rule.ParseAffix)
	c.Suffix, _ = parseValue(m.Get("suffix"), rule.ParseAffix)
	if c.MaxLength > 0 && c.MinLength > c.MaxLength {
		m.Get("min_length").Errorf("is above max_length, so no name would pass")
	}
	return c
}

// readTemplate reads a template and its segments. If a segment has a mistake, the template is still checked, without
// them.
func readTemplate(n, segmentsNode yamlfile.Node) *rule.Template {
	noNewMistakes := n.Mark()
	segments := map[string]rule.Segment{}
	for _, entry := range segmentsNode.Entries() {
		m := entry.Value.Mapping()
		var segment rule.Segment
		for _, item := range nonEmptyItems(m.Get("one_of")) {
			segment.OneOf = append(segment.OneOf, item.Word())
		}
		segment.Pattern, _ = parseValue(m.Get("pattern"), rule.CompilePattern)
		m.Close()
		segments[entry.Name] = segment
	}
	if segmentsNode.Present() && !n.Present() {
		segmentsNode.Errorf("limits the parts of a template, which is not set")
	}
	if !noNewMistakes() {
		segments = nil
	}
	template, _ := parseValue(n, func(text string) (*rule.Template, error) { return rule.CompileTemplate(text, segments) })
	return template
}
