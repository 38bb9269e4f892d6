package yamlfile

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Node is a value in a file, or the place where one is missing. Reading a missing value gives the zero value or the
// default; reading one of the wrong shape does the same and records a mistake.
type Node struct {
	source       *source
	value        *yaml.Node // nil: missing or null; never an alias
	written      bool       // the key is there, even if its value is null
	path         string
	line, column int

	fill     Filler    // nil: placeholders are plain text
	composed *composed // nil: the entries or items are those of value
}

// child returns the node for a value inside n, with an alias resolved.
func (n Node) child(path string, value *yaml.Node) Node {
	child := Node{source: n.source, written: true, path: path, line: value.Line, column: value.Column, fill: n.fill}
	if value.Kind == yaml.AliasNode {
		value = value.Alias
	}
	if !isNull(value) {
		child.value = value
	}
	return child
}

// Lenient returns the same value, but no mistake is recorded in reading it or anything inside it.
func (n Node) Lenient() Node {
	quiet := *n.source
	quiet.reader = NewReader()
	n.source = &quiet
	return n
}

// SkipsSecrets reports whether the value's Reader is WithoutSecrets.
func (n Node) SkipsSecrets() bool { return n.source.reader.WithoutSecrets }

// Errorf records a mistake at this value.
func (n Node) Errorf(format string, args ...any) {
	n.source.reader.report(Problem{
		File: n.source.name, Line: n.line, Column: n.column, Path: n.path, Cause: fmt.Sprintf(format, args...),
	})
}

// Check records err, if any, at this value, and reports whether there was none.
func (n Node) Check(err error) bool {
	if err != nil {
		n.Errorf("%v", err)
	}
	return err == nil
}

// Position is file:line:column.
func (n Node) Position() string { return fmt.Sprintf("%s:%d:%d", n.source.name, n.line, n.column) }

// Present reports whether there is a value.
func (n Node) Present() bool { return n.value != nil }

// Blank reports whether the key is written with nothing after it.
func (n Node) Blank() bool { return n.written && n.value == nil }

// IsScalar reports whether the value is a single word, number or text.
func (n Node) IsScalar() bool { return n.Present() && n.value.Kind == yaml.ScalarNode }

// IsNumberOrBool reports whether YAML reads the value as a number or a boolean, and not as text.
func (n Node) IsNumberOrBool() bool {
	return n.IsScalar() && slices.Contains([]string{"!!int", "!!float", "!!bool"}, n.value.ShortTag())
}

// IsList reports whether the value is a list.
func (n Node) IsList() bool { return n.Present() && n.value.Kind == yaml.SequenceNode }

// IsMapping reports whether the value has keys.
func (n Node) IsMapping() bool { return n.Present() && n.value.Kind == yaml.MappingNode }

// Required records a mistake if the value is missing.
func (n Node) Required() Node {
	if !n.Present() {
		n.Errorf("is required")
	}
	return n
}

// Quoted is the value as it is written, for messages. What ${VAR} stands for may be a secret, so it is not expanded.
func (n Node) Quoted() string {
	const longest = 80
	if !n.IsScalar() {
		return n.describeKind()
	}
	if text := []rune(n.value.Value); len(text) > longest {
		return strconv.Quote(string(text[:longest]) + "...")
	}
	return strconv.Quote(n.value.Value)
}

// describeKind names the kind of value for a message, such as "a list".
func (n Node) describeKind() string {
	switch {
	case n.IsList():
		return "a list"
	case n.IsMapping():
		return "keys and values"
	case n.IsScalar():
		return "a single value"
	}
	return "nothing"
}

// Items returns a list's items. Any other value stands for a list of one.
func (n Node) Items() []Node {
	if !n.Present() {
		return nil
	}
	if !n.IsList() {
		return []Node{n}
	}
	if n.composed != nil {
		return slices.Clone(n.composed.items)
	}
	items := make([]Node, 0, len(n.value.Content))
	for i, value := range n.value.Content {
		if item := n.child(n.path+"["+strconv.Itoa(i)+"]", value); item.Present() {
			items = append(items, item)
		} else {
			item.Errorf("the item is empty")
		}
	}
	return items
}

// Scalar returns the value's text, with ${VAR} expanded and placeholders filled. It reports false for a missing value
// and for a mistake.
func (n Node) Scalar() (string, bool) {
	text, ok := n.scalar(false)
	if !ok {
		return "", false
	}
	return n.filled(text)
}

// Text is Scalar without the flag: it returns "" for a missing value and for a mistake.
func (n Node) Text() string {
	text, _ := n.Scalar()
	return text
}

// Word returns the value's text, trimmed, or "" if it is missing. A value that is present but empty, as when a
// variable is set to nothing, is a mistake.
func (n Node) Word() string {
	text, ok := n.Scalar()
	text = strings.TrimSpace(text)
	if ok && text == "" {
		n.Errorf("is empty")
	}
	return text
}

// scalar is Scalar without placeholders. With secret set, its messages leave out any text that may be part of the secret.
func (n Node) scalar(secret bool) (string, bool) {
	switch {
	case !n.Present():
		return "", false
	case n.IsMapping() && n.value.Style&yaml.FlowStyle != 0:
		n.Errorf("must be a single value; put text that starts with { in quotes")
		return "", false
	case !n.IsScalar():
		n.Errorf("must be a single value, not %s", n.describeKind())
		return "", false
	case n.value.Style&yaml.TaggedStyle != 0 && !strings.HasPrefix(n.value.Tag, "!!"):
		n.Errorf("YAML takes a leading ! for a tag; put the value in quotes")
		return "", false
	case secret && n.SkipsSecrets():
		return Unread, true
	case n.Confined():
		return n.withoutVariables()
	case !n.source.expands:
		return n.value.Value, true
	}
	text, err := expand(n.value.Value, secret)
	return text, n.Check(err)
}
