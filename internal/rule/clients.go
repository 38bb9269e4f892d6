package rule

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// Clients is the rules on what a client says of itself.
type Clients struct {
	ID          Convention
	MinVersions map[string]Version // by the software's name, in lower case
}

// Any reports whether there is a rule.
func (c *Clients) Any() bool { return c.ID != Convention{} || len(c.MinVersions) > 0 }

// The isolation levels of a consumer, as Kafka's clients spell them.
const (
	ReadCommitted   = "read_committed"
	ReadUncommitted = "read_uncommitted"
)

// Consume is the rules on reading a topic.
type Consume struct {
	Isolation string // ReadCommitted, or empty for any
}

// Version is the version of a client's software, such as 3.9.1, v1.18.0 or 7.5.0-ccs.
type Version string

var versionNumbers = regexp.MustCompile(`^[vV]?(\d+(?:\.\d+)*)`)

// ParseVersion checks a version that a rule names, which has nothing after its numbers.
func ParseVersion(text string) (Version, error) {
	if text == "" || versionNumbers.FindString(text) != text {
		return "", fmt.Errorf("%q is no version; write numbers with dots between them, such as \"3.0\"", text)
	}
	return Version(text), nil
}

// Before reports whether v is older than other. Only the leading numbers count, and a version that has none is not older.
func (v Version) Before(other Version) bool {
	a, b := v.numbers(), other.numbers()
	return a != nil && slices.Compare(append(a, make([]uint64, len(b))...), b) < 0 // with the zeros, 3 is not before 3.0
}

func (v Version) numbers() (all []uint64) {
	if match := versionNumbers.FindStringSubmatch(string(v)); match != nil {
		for digits := range strings.SplitSeq(match[1], ".") {
			n, _ := strconv.ParseUint(digits, 10, 64) // one that is too large gives the largest
			all = append(all, n)
		}
	}
	return all
}
