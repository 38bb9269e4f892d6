package rule

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"strings"
)

// The keys under which JulieOps, and so plans and bounds, name a topic's two counts. They are not topic configs.
const (
	PartitionsKey        = "num.partitions"
	ReplicationFactorKey = "replication.factor"
)

// Amount reads a config value as a number. A negative retention is unlimited, so it is +Inf.
func Amount(key, value string) (float64, bool) {
	value = Normal(key, value)
	// The characters are checked first because ParseFloat allocates its error, and takes words such as NaN.
	if value == "" || strings.Trim(value, "0123456789+-.eE") != "" {
		return 0, false
	}
	n, err := strconv.ParseFloat(value, 64)
	if err != nil {
		return 0, false
	}
	if n < 0 && IsRetention(key) {
		return math.Inf(1), true
	}
	return n, true
}

// IsRetention reports whether key is one of Kafka's four retentions, or one of Redpanda's retention.local.target keys.
func IsRetention(key string) bool {
	return strings.HasPrefix(strings.TrimPrefix(key, "local."), "retention.")
}

// SameValue reports whether a broker takes a and b for the same value of a config. The type of another broker's key
// is not known, so its values are also compared as decimal numbers and as sets.
func SameValue(key, a, b string) bool {
	a, b = Normal(key, a), Normal(key, b)
	if a == b || isList(key) || isInteger(a) && isInteger(b) {
		return a == b
	}
	x, aIsNumber := Amount("", a)
	if y, bIsNumber := Amount("", b); aIsNumber || bIsNumber {
		return aIsNumber && bIsNumber && x == y
	}
	return isSubset(a, b) && isSubset(b, a)
}

// isSubset reports whether every item of one comma-separated list is in the other.
func isSubset(list, of string) bool {
	for item := range strings.SplitSeq(list, ",") {
		if !listContains(of, strings.TrimSpace(item)) {
			return false
		}
	}
	return true
}

// listContains reports whether a comma-separated list has an item.
func listContains(list, item string) bool {
	for other := range strings.SplitSeq(list, ",") {
		if strings.TrimSpace(other) == item {
			return true
		}
	}
	return false
}

type unit struct {
	name string
	size int64
}

// unitsOf returns the units that a key's values may be written in, going by the key's suffix, or nil.
func unitsOf(key string) []unit {
	switch {
	case strings.HasSuffix(key, ".ms"):
		return []unit{{"ms", 1}, {"s", 1e3}, {"m", 60e3}, {"h", 3600e3}, {"d", 86400e3}, {"w", 7 * 86400e3}}
	case strings.HasSuffix(key, ".bytes"):
		return []unit{
			{"B", 1}, {"KB", 1e3}, {"MB", 1e6}, {"GB", 1e9}, {"TB", 1e12},
			{"KiB", 1 << 10}, {"MiB", 1 << 20}, {"GiB", 1 << 30}, {"TiB", 1 << 40},
		}
	}
	return nil
}

// withoutUnit turns a value such as 7d into the plain number that Kafka takes. Where the key has units, anything
// but a whole number of the smallest one is an error; other keys' values are returned as they are.
func withoutUnit(key, text string) (string, error) {
	units := unitsOf(key)
	if units == nil {
		return text, nil
	}
	text = strings.TrimSpace(text)
	if _, err := strconv.ParseInt(text, 10, 64); err == nil {
		return text, nil
	}
	suffix := strings.TrimLeft(text, "0123456789.")
	number, isNumber := new(big.Rat).SetString(strings.TrimSuffix(text, suffix))
	// Read as minutes, a retention that was meant in months would delete nearly everything.
	if isNumber && strings.TrimSpace(suffix) == "M" && strings.HasSuffix(key, ".ms") {
		return "", fmt.Errorf("%s: %q could be minutes or months; write m for minutes, or a number of days such as 30d", key, text)
	}
	names := make([]string, len(units))
	for i, u := range units {
		names[i] = u.name
		if !isNumber || !strings.EqualFold(strings.TrimSpace(suffix), u.name) {
			continue
		}
		number.Mul(number, new(big.Rat).SetInt64(u.size))
		if !number.IsInt() || !number.Num().IsInt64() {
			return "", fmt.Errorf("%s: %q is not a whole number of %s that fits in 64 bits", key, text, units[0].name)
		}
		return number.Num().String(), nil
	}
	return "", fmt.Errorf("%s: %q is not a whole number, or a number with one of the units %s",
		key, text, strings.Join(names, ", "))
}
