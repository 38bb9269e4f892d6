package rule

import (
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
