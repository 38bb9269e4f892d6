package config

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/internal/yamlfile"
)

// maxTemplateInstructions bounds the compiled size of all templates, at about 40 bytes an instruction.
const maxTemplateInstructions = 2_000_000

// readTopicConvention reads the naming rules for topics.
func (l *loader) readTopicConvention(m *yamlfile.Mapping) rule.Convention {
	c := l.readConvention(m)
	if example := strings.NewReplacer("{", "", "}", "").Replace(string(c.Example)); !rule.FitsTopicName(example) {
		m.Get("example").Errorf("is no topic name, which has up to 249 of a-z A-Z 0-9 . _ -")
	}
	return c
}

// readIDConvention reads the naming rules for group, transactional or client ids.
func (l *loader) readIDConvention(n yamlfile.Node) rule.Convention {
	m := n.Mapping()
	defer m.Close()
	return l.readConvention(m)
}

func (l *loader) readConvention(m *yamlfile.Mapping) rule.Convention {
	c := rule.Convention{
		Template:            l.readTemplate(m.Get("template"), m.Get("segments")),
		Style:               rule.Style(m.Get("style").OneOf(rule.Styles()...)),
		MinLength:           m.Get("min_length").Int(1, math.MaxInt16, 0),
		MaxLength:           m.Get("max_length").Int(1, math.MaxInt16, 0),
		DenyMixedSeparators: m.Get("mixed_separators").OneOf("allow", "deny") == "deny",
	}
	c.Pattern = readRegex(m.Get("pattern"))
	c.Prefix, _ = parseValue(m.Get("prefix"), rule.ParseAffix)
	c.Suffix, _ = parseValue(m.Get("suffix"), rule.ParseAffix)
	c.Example, _ = parseValue(m.Get("example"), rule.ParseAffix)
	if !strings.Contains(string(c.Prefix+c.Suffix+c.Example), "{") { // otherwise it is checked in each namespace
		m.Get("example").Check(c.CheckExample())
	}
	if c.MaxLength > 0 && c.MinLength > c.MaxLength {
		m.Get("min_length").Errorf("is above max_length, so no name would pass")
	}
	return c
}

func readRegex(n yamlfile.Node) *rule.Pattern {
	pattern, _ := parseValue(n, func(text string) (*rule.Pattern, error) {
		return yamlfile.Once(n, text, func() (*rule.Pattern, error) { return rule.CompilePattern(text) })
	})
	return pattern
}

// readTemplate reads a template and its segments. If a segment has a mistake, the template is still checked, without
// them.
func (l *loader) readTemplate(n, segmentsNode yamlfile.Node) *rule.Template {
	noNewMistakes := n.Mark()
	segments := map[string]rule.Segment{}
	for _, entry := range segmentsNode.Entries() {
		m := entry.Value.Mapping()
		var segment rule.Segment
		for _, item := range nonEmptyItems(m.Get("one_of")) {
			segment.OneOf = append(segment.OneOf, item.Word())
		}
		segment.Pattern = readRegex(m.Get("pattern"))
		m.Close()
		segments[entry.Name] = segment
	}
	if segmentsNode.Present() && !n.Present() {
		segmentsNode.Errorf("limits the parts of a template, which is not set")
	}
	if !noNewMistakes() {
		segments = nil
	}
	template, _ := parseValue(n, func(text string) (*rule.Template, error) {
		return yamlfile.Once(n, fmt.Sprintf("%q %q", text, segments), func() (*rule.Template, error) {
			// Each template holds its own copy of its segments' patterns, so their sum is bounded.
			l.templateInstructions += rule.TemplateInstructions(text, segments)
			if l.templateInstructions > maxTemplateInstructions {
				return nil, fmt.Errorf("with their segments' patterns written out, the templates compile to more than %d instructions", maxTemplateInstructions)
			}
			return rule.CompileTemplate(text, segments)
		})
	})
	return template
}

// warnOfOtherMeanings warns of patterns and descriptors that mean something else to Java and JulieOps, where they
// often come from.
func (l *loader) warnOfOtherMeanings(p *rule.Policy) {
	for _, pattern := range slices.Concat(p.Naming.Patterns(), p.Groups.Patterns(), p.TransactionalIDs.Patterns(), p.Clients.ID.Patterns()) {
		if text := pattern.JavaSyntax(); text != "" {
			l.warnf("policy %s: in the pattern %s, %s inside a character class is plain text, but Java combines classes with it; "+
				"list the characters in one class, or put a backslash before each that is meant as text", p.Name, pattern, text)
		}
	}
	if p.Topology != nil {
		for _, warning := range p.Topology.Warnings {
			l.warnf("policy %s: %s", p.Name, warning)
		}
	}
}
