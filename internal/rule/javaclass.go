package rule

import (
	"regexp"
	"strings"
)

// patternToken matches the next piece of a pattern: quoted text, an escape, a POSIX class, &&, or one character.
var patternToken = regexp.MustCompile(`(?s)\\Q.*?(?:\\E|$)|\\.|\[:\^?[a-z]+:\]|&&|.`)

// JavaSyntax returns the first && or [ inside one of the pattern's character classes, or "". Java reads them as an
// intersection and a nested class, and RE2 as plain characters, so both take the pattern and match different names.
func (p *Pattern) JavaSyntax() string { return p.javaSyntax }

func findJavaSyntax(pattern string) string {
	class := "" // the text so far of the class that is open
	for _, token := range patternToken.FindAllString(pattern, -1) {
		switch {
		case class == "" && token != "[":
		case class != "" && (token == "[" || token == "&&"):
			return token
		case token == "]" && strings.TrimSuffix(class, "^") != "[": // a ] that comes first is a member
			class = ""
		default:
			class += token
		}
	}
	return ""
}
