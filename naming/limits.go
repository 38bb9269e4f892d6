package naming

import (
	"fmt"
	"math"
	"strconv"
	"unicode/utf8"
)

const (
	maxTopicLength = 249
	// An id's length travels in 16 signed bits. A longer one would shift every later field of its request.
	maxIDLength = math.MaxInt16
	// A message quotes this many bytes of a name at most, so that it fits a protocol string itself.
	maxQuoted = 300
)

func (k Kind) maxLength() int {
	if k == Topic {
		return maxTopicLength
	}
	return maxIDLength
}

// legal reports whether Kafka accepts a name that is left room bytes. It does not allocate.
func (k Kind) legal(name string, room int) bool {
	return name != "" && len(name) <= room && k.spellable(name) && (k != Topic || (name != "." && name != ".."))
}

// spellable reports whether text can be part of a name. A broker would replace bytes that are not UTF-8, and so
// store an id that does not map back.
func (k Kind) spellable(text string) bool {
	if k == Topic {
		return illegalInTopic(text) < 0
	}
	return utf8.ValidString(text)
}

// check is legal, with the reason. The reason holds no name but the one given.
func (k Kind) check(name string, room int) error {
	switch {
	case k.legal(name, room):
		return nil
	case name == "":
		return fmt.Errorf("%s is empty", k.noun())
	case !k.spellable(name):
		return fmt.Errorf("%s %s %s", k.noun(), quote(name), k.misspelling(name))
	case len(name) <= room:
		return fmt.Errorf("%s cannot be %q", k.noun(), name)
	case k == Topic:
		return fmt.Errorf("%s %s has %d characters; there is room for %d", k.noun(), quote(name), len(name), room)
	default:
		return fmt.Errorf("%s %s has %d bytes; there is room for %d", k.noun(), quote(name), len(name), room)
	}
}

// misspelling says why text is not spellable.
func (k Kind) misspelling(text string) string {
	if k != Topic {
		return "is not valid UTF-8"
	}
	r, _ := utf8.DecodeRuneInString(text[illegalInTopic(text):])
	return fmt.Sprintf(`contains %q; Kafka allows only ASCII letters, digits, ".", "_" and "-"`, string(r))
}

func illegalInTopic(text string) int {
	for i := range len(text) {
		switch b := text[i]; {
		case 'a' <= b && b <= 'z', 'A' <= b && b <= 'Z', '0' <= b && b <= '9', b == '.', b == '_', b == '-':
		default:
			return i
		}
	}
	return -1
}

// internalTopics are the brokers' own, and hold every namespace's data.
func internalTopics() [5]string {
	return [...]string{
		"__consumer_offsets", "__transaction_state", "__share_group_state", "__cluster_metadata", "__remote_log_metadata",
	}
}

// internal reports whether a topic is one of the brokers' own or collides with one, which would keep the brokers
// from creating it.
func internal(physical string) bool {
	if physical == "" || (physical[0] != '_' && physical[0] != '.') {
		return false
	}
	for _, name := range internalTopics() {
		if collides(physical, name) {
			return true
		}
	}
	return false
}

// collides reports whether name equals dotless once its dots are read as underscores.
func collides(name, dotless string) bool {
	if len(name) != len(dotless) {
		return false
	}
	for i := range len(name) {
		if name[i] != dotless[i] && (name[i] != '.' || dotless[i] != '_') {
			return false
		}
	}
	return true
}

func quote(name string) string {
	if len(name) > maxQuoted {
		return strconv.Quote(name[:maxQuoted]) + "..."
	}
	return strconv.Quote(name)
}
