package rule

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Bound limits one config or count. The zero value allows everything.
type Bound struct {
	key      string
	min, max float64
	hasRange bool
	oneOf    []string
	accepted string
}

// NewBound compiles the limits on key. An empty low or high sets no limit on that side. Values may carry a unit where
// the key ends in .ms or .bytes.
func NewBound(key, low, high string, oneOf []string) (Bound, error) {
	b := Bound{key: key, hasRange: low != "" || high != ""}
	if !b.hasRange && len(oneOf) == 0 {
		return Bound{}, fmt.Errorf("%s: give min, max or one_of", key)
	}
	var err error
	b.min, err = parseLimit(key, low, math.Inf(-1))
	if err != nil {
		return Bound{}, err
	}
	b.max, err = parseLimit(key, high, math.Inf(1))
	if err != nil {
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
	b.accepted = describeBound(key, low, high, oneOf)
	return b, nil
}

// plainValue returns a setting's value as a broker takes it: without a unit, and in Kafka's spelling. The value of
// another broker's key keeps its spelling, since a plan sends it.
func plainValue(key, text string) (string, error) {
	if key == PartitionsKey || key == ReplicationFactorKey {
		n, err := parseCount(key, text)
		return strconv.Itoa(n), err
	}
	plain, err := withoutUnit(key, canonicalCase(key, text))
	if slices.Contains(KafkaConfigs(), key) {
		plain = Normal(key, plain)
	}
	return plain, err
}

// parseCount reads a number of partitions or a replication factor, as key says.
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

// parseLimit reads the min or max of a bound. It returns unbounded for an empty text.
func parseLimit(key, text string, unbounded float64) (float64, error) {
	if text == "" {
		return unbounded, nil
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

// describeBound returns the text of Bound.Accepted, such as "from 1 to 6".
func describeBound(key, low, high string, oneOf []string) string {
	// Clients write plain numbers and operators write units, so a message gives both.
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
			quoted[i] = strconv.Quote(show(canonicalCase(key, text)))
		}
		parts = append(parts, "one of "+strings.Join(quoted, ", "))
	}
	return strings.Join(parts, " and ")
}

// Key is the config or count that is limited; it is empty in the zero value.
func (b *Bound) Key() string { return b.key }

// Accepted describes the values that pass, in words that can follow "must be".
func (b *Bound) Accepted() string { return b.accepted }

// Allows reports whether a config value is within the bound. A value that is not a number is outside every range.
func (b *Bound) Allows(value string) bool {
	if b.hasRange {
		if n, ok := Amount(b.key, value); !ok || n < b.min || n > b.max {
			return false
		}
	}
	return len(b.oneOf) == 0 || b.Lists(value)
}

// Lists reports whether a config value is in the bound's one_of.
func (b *Bound) Lists(value string) bool {
	return slices.ContainsFunc(b.oneOf, func(listed string) bool { return SameValue(b.key, listed, value) })
}

// AllowsCount is Allows for partitions and replicas.
func (b *Bound) AllowsCount(count int) bool {
	n := float64(count)
	if b.hasRange && (n < b.min || n > b.max) {
		return false
	}
	for _, allowed := range b.oneOf {
		if m, _ := Amount(b.key, allowed); m == n {
			return true
		}
	}
	return len(b.oneOf) == 0
}

// Limits returns those of min, max and one_of that are set, in the units that a broker takes.
func (b Bound) Limits() map[string]string {
	limits := map[string]string{}
	for key, limit := range map[string]float64{"min": b.min, "max": b.max} {
		if b.hasRange && !math.IsInf(limit, 0) {
			limits[key] = strconv.FormatFloat(limit, 'f', -1, 64)
		}
	}
	if len(b.oneOf) > 0 {
		limits["one_of"] = strings.Join(slices.Sorted(slices.Values(b.oneOf)), ", ")
	}
	return limits
}
