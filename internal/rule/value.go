package rule

import (
	"math"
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
