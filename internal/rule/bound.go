package rule

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// Bound limits one config or count. The zero value allows everything.
type Bound struct {
	key      string
	min, max float64
	ranged   bool
	oneOf    []string
	accepted string
}

// NewBound compiles the limits on key. An empty low or high is open. Values may carry a unit where the key ends in
// .ms or .bytes.
func NewBound(key, low, high string, oneOf []string) (Bound, error) {
	b := Bound{key: key, ranged: low != "" || high != ""}
	if !b.ranged && len(oneOf) == 0 {
		return Bound{}, fmt.Errorf("%s: give min, max or one_of", key)
	}
	var err error
	if b.min, err = limit(key, low, math.Inf(-1)); err != nil {
		return Bound{}, err
	}
	if b.max, err = limit(key, high, math.Inf(1)); err != nil {
		return Bound{}, err
	}
	if b.min > b.max {
		return Bound{}, fmt.Errorf("%s: min %s is above max %s", key, low, high)
	}
	for _, text := range oneOf {
		value, err := plainValue(key, text)
		if err != nil {
			return Bound{}, err
		}
		b.oneOf = append(b.oneOf, value)
	}
	b.accepted = describe(key, low, high, oneOf)
	return b, nil
}

func plainValue(key, text string) (string, error) {
	if key == PartitionsKey || key == ReplicationFactorKey {
		n, err := parseCount(key, text)
		return strconv.Itoa(n), err
	}
	return withoutUnit(key, inKafkasCase(key, text))
}

func parseCount(key, text string) (int, error) {
	most := math.MaxInt32
	if key == ReplicationFactorKey {
		most = math.MaxInt16
	}
	n, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || n < 1 || n > most {
		return 0, fmt.Errorf("%s: %q is not a whole number from 1 to %d", key, text, most)
	}
	return n, nil
}

func limit(key, text string, open float64) (float64, error) {
	if text == "" {
		return open, nil
	}
	value, err := plainValue(key, text)
	if err != nil {
		return 0, err
	}
	n, ok := Amount(key, value)
	if !ok {
		return 0, fmt.Errorf("%s: %q is not a number; only keys that end in .ms or .bytes take units", key, text)
	}
	return n, nil
}

func describe(key, low, high string, oneOf []string) string {
	// The client deals in plain numbers and the operator in units, so a message gives both.
	show := func(text string) string {
		if plain, err := withoutUnit(key, text); err == nil && plain != text {
			return text + " (" + plain + ")"
		}
		return text
	}
	var parts []string
	switch {
	case low != "" && low == high:
		parts = append(parts, show(low))
	case low != "" && high != "":
		parts = append(parts, "from "+show(low)+" to "+show(high))
	case low != "":
		parts = append(parts, "at least "+show(low))
	case high != "":
		parts = append(parts, "at most "+show(high))
	}
	if len(oneOf) > 0 {
		quoted := make([]string, len(oneOf))
		for i, text := range oneOf {
			quoted[i] = strconv.Quote(show(inKafkasCase(key, text)))
		}
		parts = append(parts, "one of "+strings.Join(quoted, ", "))
	}
	return strings.Join(parts, " and ")
}

// Key is the config or count that is limited; it is empty in the zero value.
func (b *Bound) Key() string { return b.key }

// Accepted says what would pass, to follow "must be".
func (b *Bound) Accepted() string { return b.accepted }

// Allows reports whether a config value is within the bound. What is no number is outside any range.
func (b *Bound) Allows(value string) bool {
	if b.ranged {
		if n, ok := Amount(b.key, value); !ok || n < b.min || n > b.max {
			return false
		}
	}
	for _, allowed := range b.oneOf {
		if SameValue(b.key, allowed, value) {
			return true
		}
	}
	return len(b.oneOf) == 0
}

// AllowsCount is Allows for partitions and replicas.
func (b *Bound) AllowsCount(count int) bool {
	n := float64(count)
	if b.ranged && (n < b.min || n > b.max) {
		return false
	}
	for _, allowed := range b.oneOf {
		if m, _ := Amount(b.key, allowed); m == n {
			return true
		}
	}
	return len(b.oneOf) == 0
}
