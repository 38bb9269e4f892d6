package julieops

import (
	"fmt"
	"regexp"
	"strings"

	"github.com/topicwarden/topicwarden/internal/yamlfile"
)

var variable = regexp.MustCompile(`\{\{\s*([^{}\s]+)\s*\}\}`)

// NameFormat says how a declared topic gets its full name.
type NameFormat struct {
	separator string
	template  string // empty: every part, joined by the separator
}

// NewNameFormat takes "default", "name" for the bare name, or a template such as {{context}}.{{project}}.{{topic}}.
func NewNameFormat(format, separator string) (NameFormat, error) {
	switch strings.ToLower(format) {
	case "", "default":
		return NameFormat{separator: separator}, nil
	case "name":
		format = "{{topic}}"
	}
	template := variable.ReplaceAllString(format, "{{$1}}")
	if !strings.Contains(template, "{{topic}}") || strings.ContainsAny(variable.ReplaceAllString(template, ""), "{}") {
		return NameFormat{separator: separator}, fmt.Errorf(
			"%q must be default, name, or a template of plain variables with {{topic}} among them", format)
	}
	return NameFormat{separator: separator, template: template}, nil
}

// namePart is a value that a topic's full name is made from, under its key in the descriptor.
type namePart struct{ key, value string }

type nameParts struct {
	topLevel                 []namePart // context, then the descriptor's other top-level values in file order
	project, topic, dataType string
}

// name returns a topic's full name.
func (f NameFormat) name(p nameParts) (string, error) {
	if f.template != "" {
		return p.fill(f.template)
	}
	name := f.prefix(p) + p.topic
	if p.dataType != "" {
		name += f.separator + p.dataType
	}
	return name, nil
}

// prefix returns what all of a project's names start with, or "" if that does not identify the project. It must end in
// a separator, because "shop" would also match the topics of "shopping".
func (f NameFormat) prefix(p nameParts) string {
	if f.template == "" {
		var prefix strings.Builder
		for _, s := range p.topLevel {
			prefix.WriteString(s.value + f.separator)
		}
		return prefix.String() + p.project + f.separator
	}
	before, after, _ := strings.Cut(f.template, "{{topic}}")
	// A part that follows the topic's name may be all that tells this project's names from another's.
	if strings.Contains(before, "{{dataType}}") || variable.MatchString(strings.ReplaceAll(after, "{{dataType}}", "")) {
		return ""
	}
	prefix, err := p.fill(before)
	if err != nil || strings.TrimRight(prefix, "._-") == prefix {
		return ""
	}
	return prefix
}

// fill replaces each {{variable}} of a template with its value.
func (p nameParts) fill(template string) (name string, err error) {
	values := append([]namePart{{"project", p.project}, {"topic", p.topic}, {"dataType", p.dataType}}, p.topLevel...)
	name = variable.ReplaceAllStringFunc(template, func(match string) string {
		key := strings.Trim(match, "{}")
		var known []string
		for _, s := range values {
			if s.key == key {
				return s.value
			}
			known = append(known, s.key)
		}
		err = fmt.Errorf("name_format uses %s, which this descriptor does not set; %s", match, yamlfile.Suggest(key, known))
		return key
	})
	return name, err
}
