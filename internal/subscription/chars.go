package subscription

import (
	"iter"
	"math/bits"
	"regexp"
	"strings"
)

// alphabet is every character that a topic name can hold, in order. Restricting a regex to it resolves letter case,
// Unicode classes and line anchors before anything reaches the broker's regex engine.
const alphabet = "-.0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz"

// chars is a subset of the alphabet, one bit for each ASCII code.
type chars [2]uint64

// charsWhere is the part of the alphabet that passes a test.
func charsWhere(test func(rune) bool) (set chars) {
	for _, r := range alphabet {
		if test(r) {
			set = set.union(char(byte(r)))
		}
	}
	return set
}

func char(c byte) (set chars) {
	set[c/64%2] = 1 << (c % 64)
	return set
}

func (s chars) union(o chars) chars { return chars{s[0] | o[0], s[1] | o[1]} }
func (s chars) has(c byte) bool     { return s[c/64%2]&(1<<(c%64)) != 0 }
func (s chars) count() int          { return bits.OnesCount64(s[0]) + bits.OnesCount64(s[1]) }

func (s chars) all() iter.Seq[byte] {
	return func(yield func(byte) bool) {
		for i := range len(alphabet) {
			if s.has(alphabet[i]) && !yield(alphabet[i]) {
				return
			}
		}
	}
}

// String is the shortest plain way to write the set. It may also match characters that no topic name holds.
func (s chars) String() string {
	switch n := s.count(); {
	case n == len(alphabet):
		return "."
	case n == 1:
		return regexp.QuoteMeta(strings.TrimPrefix(s.ranges(), `\`))
	case n > len(alphabet)/2:
		return "[^" + charsWhere(func(r rune) bool { return !s.has(byte(r)) }).ranges() + "]"
	default:
		return "[" + s.ranges() + "]"
	}
}

// ranges writes the set as the inside of a character class.
func (s chars) ranges() string {
	var text []byte
	for c := range s.all() {
		switch {
		case c == '-':
			text = append(text, '\\', c)
		case s.has(c-1) && s.has(c+1): // inside a run, which its last character closes
		case s.has(c-1) && s.has(c-2):
			text = append(text, '-', c)
		default:
			text = append(text, c)
		}
	}
	return string(text)
}

// side is what lies to one side of a position, as far as an assertion can tell: the edge of the name, a word character
// or another character.
type side uint8

const (
	edge side = iota
	word
	nonWord
)

func sideOf(c byte) side {
	if c == '-' || c == '.' {
		return nonWord
	}
	return word
}

// positions is a set of the nine kinds of position, by what lies before and after.
type positions uint16

const everywhere positions = 1<<9 - 1

func positionsWhere(test func(before, after side) bool) (set positions) {
	for before := range side(3) {
		for after := range side(3) {
			if test(before, after) {
				set |= 1 << (before*3 + after)
			}
		}
	}
	return set
}

func (p positions) has(before, after side) bool { return p&(1<<(before*3+after)) != 0 }
