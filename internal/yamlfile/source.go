package yamlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
)

// Limits on a file with its aliases written out. A few lines of aliases can stand for billions of values.
const (
	MaxDepth  = 64
	MaxValues = 2_000_000
)

// source is one file.
type source struct {
	reader  *Reader
	name    string // as the user would write it
	dir     string
	expands bool // ${VAR} is expanded in its values

	confined bool // its author is not trusted: see ConfinedDocuments
}

func (s *source) reportAt(line, column int, cause string) {
	s.reader.report(Problem{File: s.name, Line: line, Column: column, Cause: cause})
}

// parse parses a file that holds one YAML document. It records a mistake and reports false if the file is unusable.
func (s *source) parse(data []byte) (Node, bool) {
	empty := Node{source: s, line: 1, column: 1}
	if len(data) > MaxFileSize {
		s.reportAt(0, 0, errTooLarge.Error())
		return empty, false
	}
	data = addUTF16BOM(data)
	if ok := s.checkEncoding(data); !ok {
		return empty, false
	}
	root := empty
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		var document yaml.Node
		err := decoder.Decode(&document)
		if errors.Is(err, io.EOF) {
			return root, true
		}
		if err != nil {
			s.reportSyntax(err, data)
			return empty, false
		}
		if len(document.Content) == 0 || isNull(document.Content[0]) {
			continue
		}
		top, budget := document.Content[0], MaxValues
		if root.Present() {
			s.reportAt(top.Line, top.Column, "a second document starts here; a file holds one")
			return empty, false
		}
		if ok := s.checkSize(top, 1, &budget); !ok {
			return empty, false
		}
		root = empty.child("", top)
	}
}

const (
	noBreakSpace    = "\u00a0" // comes with text copied from a web page
	littleEndianBOM = "\xff\xfe"
	bigEndianBOM    = "\xfe\xff"
)

// addUTF16BOM adds the byte order mark that the parser needs to UTF-16 without one. It recognizes UTF-16 by the zero
// byte of the first character, which is ASCII in any of these files.
func addUTF16BOM(data []byte) []byte {
	switch {
	case len(data) < 2:
	case data[0] != 0 && data[1] == 0:
		return append([]byte(littleEndianBOM), data...)
	case data[0] == 0 && data[1] != 0:
		return append([]byte(bigEndianBOM), data...)
	}
	return data
}

// checkEncoding reports whether data is UTF-8 or UTF-16. If not, it records the position of the first bad byte, which
// the parser does not give.
func (s *source) checkEncoding(data []byte) bool {
	if utf8.Valid(data) || bytes.HasPrefix(data, []byte(littleEndianBOM)) || bytes.HasPrefix(data, []byte(bigEndianBOM)) {
		return true
	}
	line, column := 1, 1
	for {
		r, size := utf8.DecodeRune(data)
		if r == utf8.RuneError && size <= 1 {
			s.reportAt(line, column, "this character is neither UTF-8 nor UTF-16; save the file as UTF-8")
			return false
		}
		column++
		if r == '\n' {
			line, column = line+1, 1
		}
		data = data[size:]
	}
}

var markdownFence = regexp.MustCompile("(?m)^```")

// reportSyntax records the parser's error, with advice for the common causes.
func (s *source) reportSyntax(err error, data []byte) {
	syntax, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		s.reportAt(0, 0, "not valid YAML: "+err.Error())
		return
	}
	cause := syntax.Message
	before, _, hasNoBreakSpace := bytes.Cut(data, []byte(noBreakSpace))
	noBreakSpaceLine := bytes.Count(before, []byte("\n")) + 1
	switch {
	case strings.HasPrefix(cause, "unknown anchor"):
		// The parser's text repeats the word, which may be a password.
		cause = "no anchor has this name; put a value that starts with * in quotes"
	case hasNoBreakSpace && noBreakSpaceLine <= syntax.Mark.Line:
		cause += fmt.Sprintf("; line %d has a no-break space, which YAML does not take for a space", noBreakSpaceLine)
	case markdownFence.Match(data) && strings.Contains(cause, "cannot start any token"):
		cause += "; remove the lines with ```, which belong to Markdown"
	case strings.Contains(cause, "cannot start any token"):
		cause += "; indent with spaces, not tabs, and put a value that starts with @, % or ` in quotes"
	case strings.Contains(cause, "unknown escape"):
		cause += "; put a value with backslashes in single quotes"
	case syntax.ContextMsg != "" && syntax.ContextMark.Line > 0 && syntax.ContextMark.Line != syntax.Mark.Line:
		cause += fmt.Sprintf(" %s that starts on line %d", syntax.ContextMsg, syntax.ContextMark.Line)
	}
	s.reportAt(syntax.Mark.Line, syntax.Mark.Column, "not valid YAML: "+cause)
}

// checkSize reports whether a value is within MaxDepth and the budget of values, which it lowers. It follows aliases,
// so it also stops one that contains itself.
func (s *source) checkSize(n *yaml.Node, depth int, budget *int) bool {
	if depth > MaxDepth {
		s.reportAt(n.Line, n.Column, fmt.Sprintf("values and aliases are nested more than %d deep", MaxDepth))
		return false
	}
	// A long text counts for several values, so that repeating it is bounded too.
	*budget -= 1 + len(n.Value)/32
	if *budget < 0 {
		s.reportAt(0, 0, fmt.Sprintf("with its aliases written out, the file has more than %d values", MaxValues))
		return false
	}
	if n.Kind == yaml.AliasNode {
		return s.checkSize(n.Alias, depth+1, budget)
	}
	for _, child := range n.Content {
		if ok := s.checkSize(child, depth+1, budget); !ok {
			return false
		}
	}
	return true
}

func isNull(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null" }
