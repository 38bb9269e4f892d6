package yamlfile

import (
	"errors"
	"fmt"
	"os"
	"strings"
)

// Escape returns text that expands to itself.
func Escape(text string) string { return strings.ReplaceAll(text, "${", "$${") }

// expand replaces ${VAR} and ${VAR:-default} as a shell does, and $${ by ${. It works on one parsed value, so a
// variable's contents are never read as YAML. A lone $ stays, because regular expressions end in one.
func expand(text string, secret bool) (string, error) {
	if !strings.Contains(text, "${") {
		return text, nil
	}
	var out strings.Builder
	for rest := text; ; {
		before, after, found := strings.Cut(rest, "${")
		if !found {
			return out.String() + rest, nil
		}
		if literal, escaped := strings.CutSuffix(before, "$"); escaped {
			out.WriteString(literal + "${")
			rest = after
			continue
		}
		end := closingBrace(after)
		name, fallback, hasFallback := strings.Cut(after[:max(end, 0)], ":-")
		if !isVariableName(name) {
			return "", errors.New("${ must start ${NAME} or ${NAME:-default}; write $${ for the characters themselves")
		}
		value, set := os.LookupEnv(name)
		switch {
		case value == "" && hasFallback:
			value = fallback
		case !set && secret && text != "${"+name+"}" && name != strings.ToUpper(name):
			// The message leaves the name out, since it may be the middle of a password.
			return "", errors.New("names an environment variable that is not set; write $${ for the characters ${")
		case !set:
			return "", fmt.Errorf("the environment variable %s is not set", name)
		}
		out.WriteString(before + value)
		rest = after[end+1:]
	}
}

// closingBrace returns the index of the } that ends a ${, or -1. It skips pairs of braces, so that a default can be a
// pattern.
func closingBrace(text string) int {
	depth := 0
	for i, c := range text {
		switch c {
		case '{':
			depth++
		case '}':
			depth--
			if depth < 0 {
				return i
			}
		}
	}
	return -1
}

func isVariableName(name string) bool {
	for i, c := range name {
		letter := c == '_' || 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z'
		if !letter && (i == 0 || c < '0' || c > '9') {
			return false
		}
	}
	return name != ""
}
