package naming

import (
	"fmt"
	"math"
	"strconv"
	"unicode/utf8"
)

const (
	maxTopicLength = 249
	// An id's length is encoded as an int16. A longer one would shift every later field of its request.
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

// legal reports whether Kafka accepts a name, and it has at most maxLen bytes. It does not allocate.
func (k Kind) legal(name string, maxLen int) bool {
	return name != "" && len(name) <= maxLen && k.validChars(name) && (k != Topic || (name != "." && name != ".."))
}

// validChars reports whether every character of text may be part of a name. In an id, a broker would replace bytes
// that are not UTF-8, and so store an id that does not map back.
func (k Kind) validChars(text string) bool {
	if k == Topic {
		return illegalInTopic(text) < 0
	}
	return utf8.ValidString(text)
}

// check returns why a name is not legal, or nil. The error contains no name but the one given.
func (k Kind) check(name string, maxLen int) error {
	switch {
	case k.legal(name, maxLen):
		return nil
	case name == "":
		return fmt.Errorf("%s is empty", k.noun())
	case !k.validChars(name):
		return fmt.Errorf("%s %s %s", k.noun(), quote(name), k.invalidCharsReason(name))
	case len(name) <= maxLen:
		return fmt.Errorf("%s cannot be %q", k.noun(), name)
	case k == Topic:
		return fmt.Errorf("%s %s has %d characters; there is room for %d", k.noun(), quote(name), len(name), maxLen)
	default:
		return fmt.Errorf("%s %s has %d bytes; there is room for %d", k.noun(), quote(name), len(name), maxLen)
	}
}

// invalidCharsReason says why validChars is false, in words that follow the quoted text.
func (k Kind) invalidCharsReason(text string) string {
	if k != Topic {
		return "is not valid UTF-8"
	}
	r, _ := utf8.DecodeRuneInString(text[illegalInTopic(text):])
	return fmt.Sprintf(`contains %q; Kafka allows only ASCII letters, digits, ".", "_" and "-"`, string(r))
}

// illegalInTopic returns the index of the first byte that a topic name may not contain, or -1.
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

// internalTopics returns the brokers' own topics, which hold every namespace's data.
func internalTopics() [5]string {
	return [...]string{
		"__consumer_offsets", "__transaction_state", "__share_group_state", "__cluster_metadata", "__remote_log_metadata",
	}
}

// isInternalTopic reports whether a topic is one of the brokers' own or collides with one, which would keep the brokers
// from creating it.
func isInternalTopic(physical string) bool {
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

// quote quotes a name for a message, cut to maxQuoted bytes.
func quote(name string) string {
	if len(name) > maxQuoted {
		return strconv.Quote(name[:maxQuoted]) + "..."
	}
	return strconv.Quote(name)
}
