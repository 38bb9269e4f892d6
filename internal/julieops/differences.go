package julieops

import (
	"fmt"
	"regexp"

	"github.com/topicwarden/topicwarden/internal/yamlfile"
)

// This file warns where JulieOps would make other names of a descriptor. They are not errors, and JulieOps' names are
// not adopted, since topics may exist under either.

func (r *topologyReader) warnf(at yamlfile.Node, format string, args ...any) {
	r.topology.Warnings = append(r.topology.Warnings, at.Position()+": "+fmt.Sprintf(format, args...))
}

// warnOfSkippedPart warns of a top-level key that has no single value. JulieOps puts every top-level key in a default
// name: a map or a list as empty text, and a missing value as "null".
func (r *topologyReader) warnOfSkippedPart(entry yamlfile.Entry) {
	if r.format.template != "" {
		return
	}
	part := "an empty part"
	if entry.Value.Blank() {
		part = `the part "null"`
	}
	r.warnf(entry.Key, "JulieOps makes %s of every topic's name from %q, and topicwarden leaves it out; "+
		"if the topics have JulieOps' names, spell those out in name_format", part, entry.Name)
}

// javaSpelling matches the numbers and booleans that Java prints as they were written.
var javaSpelling = regexp.MustCompile(`^(true|false|0|-?[1-9]\d*|-?(0|[1-9]\d{0,6})\.(0|\d{0,2}[1-9]))$`)

// readPart reads one part of a name as it is written. JulieOps parses it first, so that 1.10 becomes 1.1.
func (r *topologyReader) readPart(n yamlfile.Node) string {
	text := n.Word()
	if n.IsNumberOrBool() && !javaSpelling.MatchString(text) {
		r.warnf(n, "JulieOps does not read %s as text, and may spell it differently in a topic's name; put it in quotes", text)
	}
	return text
}
