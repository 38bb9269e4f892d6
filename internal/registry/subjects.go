package registry

import (
	"cmp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/naming"
)

const maxSubject = 1024

// Subjects maps one namespace's subjects, one to one. A topic's subject is the topic's name and -key or -value, on both
// sides. Any other takes the topic pattern as it stands.
type Subjects struct {
	topics, others *naming.Mapper
}

// NewSubjects returns the subjects of one of a snapshot's namespaces.
func NewSubjects(s *snapshot.Snapshot, ns *snapshot.Namespace) Subjects {
	subjects := subjectsOf(ns.Topics)
	if ns.Scope == snapshot.ScopeRest {
		var taken []naming.Pattern
		for _, neighbour := range s.Namespaces {
			if neighbour.Cluster == ns.Cluster {
				taken = append(taken, neighbour.Topics.Pattern())
			}
		}
		subjects.others = subjects.others.Rest(taken)
	}
	return subjects
}

// subjectsOf returns the subjects that go with a namespace's topics.
func subjectsOf(topics *naming.Mapper) Subjects {
	prefix, suffix := topics.Affixes()
	// A group's name may hold any character, as a subject may, so any topic pattern is a legal one for it.
	others, _ := naming.NewMapper(naming.Spec{Kind: naming.Group, Pattern: topics.Pattern(), Require: prefix+suffix == ""})
	return Subjects{topics, others}
}

// topicOf splits a topic's subject. For any other the topic is empty.
func topicOf(subject string) (topic, ending string) {
	for _, ending := range []string{"-key", "-value"} {
		topic, found := strings.CutSuffix(subject, ending)
		if found && strings.Trim(topic, topicCharacters) == "" && topic != "" {
			return topic, ending
		}
	}
	return "", ""
}

// ownedName is the part of a subject that policies and topic patterns apply to: its topic, or else all of it.
func ownedName(subject string) string {
	topic, _ := topicOf(subject)
	return cmp.Or(topic, subject)
}

const topicCharacters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

// Physical is the name that the registry stores for a subject, if the namespace may use it.
func (s Subjects) Physical(logical string) (string, bool) {
	mapper, name, ending := s.split(logical)
	physical, err := mapper.Physical(name)
	// The pattern can make a subject look like another topic's, and Logical then says whose it is.
	back, ours := s.Logical(physical + ending)
	return physical + ending, err == nil && ours && back == logical
}

// Logical is the name under which the namespace sees a subject, if it sees it.
func (s Subjects) Logical(physical string) (string, bool) {
	mapper, name, ending := s.split(physical)
	logical, ours := mapper.Logical(name)
	logical += ending
	again, _, _ := s.split(logical)
	return logical, ours && again == mapper && isPlain(physical) && isPlain(logical) && !referencePath.MatchString(logical)
}

// split returns the mapper for a subject, the part that it maps, and the -key or -value that follows.
func (s Subjects) split(subject string) (mapper *naming.Mapper, name, ending string) {
	if topic, ending := topicOf(subject); topic != "" {
		return s.topics, topic, ending
	}
	return s.others, subject, ""
}

// IsLent reports whether a logical subject comes with an aliased or borrowed topic, and so is only for reading.
func (s Subjects) IsLent(logical string) bool {
	topic, _ := topicOf(logical)
	return s.topics.Aliased(topic)
}

// isPlain reports whether every registry, and every proxy before it, takes a name for one subject. A colon starts a context,
// and some servers decode a path before they route it.
func isPlain(subject string) bool {
	elements := strings.Split(subject, "/")
	return subject != "" && len(subject) <= maxSubject && utf8.ValidString(subject) && subject == strings.TrimSpace(subject) &&
		subject[0] != ':' && !strings.ContainsAny(subject, `%\*`) && !strings.ContainsFunc(subject, unicode.IsControl) &&
		subject != "__GLOBAL" && subject != "__EMPTY" &&
		!slices.ContainsFunc(elements, func(e string) bool { return e == "" || e == "." || e == ".." }) &&
		!slices.Contains(elements[1:], "versions") && !slices.Contains(elements[1:], "metadata")
}
