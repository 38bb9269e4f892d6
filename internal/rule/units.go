package rule

import (
	"fmt"
	"math/big"
	"strconv"
	"strings"
)

// ParseBytes reads a size such as 1MiB as bounds do, so that the gateway's own limits take the same units.
func ParseBytes(text string) (int64, bool) { return parseAmount(".bytes", text) }

// ParseMilliseconds reads a time such as 7d as bounds do.
func ParseMilliseconds(text string) (int64, bool) { return parseAmount(".ms", text) }

// parseAmount reads a whole number, with or without one of the units that key takes.
func parseAmount(key, text string) (int64, bool) {
	plain, err := withoutUnit(key, text)
	if err != nil {
		return 0, false
	}
	n, err := strconv.ParseInt(plain, 10, 64)
	return n, err == nil
}

// HasUnit reports whether a config value is an amount with a unit, which bounds and plans take but a broker does not.
func HasUnit(key, value string) bool {
	const longest = 40 // A client may have sent the value, so the work of parsing it is bounded.
	if len(value) > longest {
		return false
	}
	plain, err := withoutUnit(key, value)
	return err == nil && plain != strings.TrimSpace(value) && unitsOf(key) != nil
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
