package yamlfile

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/magiconair/properties"
	"go.yaml.in/yaml/v4"
)

// Properties parses the Java properties file that the value names, and returns it as keys and trimmed values. A key
// with an empty value is Blank. If the file has one of verbatimKeys, it was not written for Java, and a backslash in it
// is an ordinary character.
func (n Node) Properties(verbatimKeys ...string) (Node, bool) {
	text, ok := n.FileText()
	if !ok {
		return n, false
	}
	src := &source{reader: n.source.reader, name: n.displayPath()}
	src.dir = filepath.Dir(src.name)
	if strings.ContainsRune(text, 0) {
		src.reportAt(0, 0, "this is not a text file, or it is UTF-16 without a byte order mark; save it as UTF-8")
		return n, false
	}
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	if !utf8.ValidString(text) {
		loader.Encoding = properties.ISO_8859_1
	}
	// The library ends a continued line at a CRLF, and refuses one at the end of the file.
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text) + "\n"
	lines := firstWords(text)
	if slices.ContainsFunc(verbatimKeys, func(key string) bool { return lines[key] > 0 }) && !strings.Contains(text, "\\\n") {
		text = strings.ReplaceAll(text, `\`, `\\`)
	}
	parsed, err := loader.LoadBytes([]byte(text))
	if err != nil {
		// The library's message may quote a part of a password.
		where := regexp.MustCompile(`Line \d+`).FindString(err.Error())
		src.reportAt(0, 0, "not a properties file near "+strings.ToLower(where)+`: a line needs a key, and \u needs four hexadecimal digits`)
		return n, false
	}
	root := &yaml.Node{Kind: yaml.MappingNode}
	for _, written := range parsed.Keys() {
		key := strings.TrimSpace(written) // Unlike the parser, this knows the no-break space.
		value := &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: strings.TrimSpace(parsed.GetString(written, "")), Line: lines[key], Column: 1}
		if value.Value == "" {
			value.Tag = "!!null"
		}
		root.Content = append(root.Content, &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: key, Line: lines[key], Column: 1}, value)
	}
	return Node{source: src}.child("", root), true
}

// firstWords maps each word that starts a line to the number of the last such line. The parser gives no positions.
func firstWords(text string) map[string]int {
	lines := map[string]int{}
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line) + "="
		lines[line[:strings.IndexAny(line, "=: \t")]] = i + 1
	}
	return lines
}
