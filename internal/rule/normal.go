package rule

import (
	"bytes"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Normal returns a config's value as a broker reads it, in one spelling for all that mean the same. It follows Kafka's
// ConfigDef.parseType. A value that a broker would refuse is only trimmed. It allocates only if the spelling changes.
//
// Lists and the ratio are known by their keys. Booleans and whole numbers are known by their form, since none of
// Kafka's strings looks like one, and so other brokers' keys are covered too.
func Normal(key, value string) string {
	value = javaTrim(value)
	normal := make([]byte, 0, 32)
	switch {
	case isList(key):
		normal = appendList(normal, value)
	case key == "min.cleanable.dirty.ratio":
		normal = appendDouble(normal, value)
	case strings.EqualFold(value, "true"):
		return "true"
	case strings.EqualFold(value, "false"):
		return "false"
	default:
		normal = appendInteger(normal, value)
	}
	// Every negative retention is unlimited, except a local one of -2.
	if strings.HasPrefix(key, "retention.") && isInteger(value) && normal[0] == '-' {
		return "-1"
	}
	if string(normal) == value {
		return value
	}
	return string(normal)
}

// javaTrim is Java's String.trim, which also drops control characters, and keeps Unicode's other spaces.
func javaTrim(text string) string {
	return strings.TrimFunc(text, func(r rune) bool { return r <= ' ' })
}

func isList(key string) bool {
	return key == "cleanup.policy" || key == "leader.replication.throttled.replicas" || key == "follower.replication.throttled.replicas"
}

// appendList appends a list's items in order, each once, with only commas between them.
func appendList(to []byte, list string) []byte {
	items := make([]string, 0, 4)
	for item := range strings.SplitSeq(list, ",") {
		item = javaTrim(item)
		if partition, broker, isReplica := strings.Cut(item, ":"); isReplica {
			item = string(appendInteger(append(appendInteger(nil, partition), ':'), broker))
		}
		if item != "" {
			items = append(items, item)
		}
	}
	slices.Sort(items)
	for i, item := range slices.Compact(items) {
		if i > 0 {
			to = append(to, ',')
		}
		to = append(to, item...)
	}
	return to
}

// cutSign removes one leading plus or minus.
func cutSign(number string) (rest string, negative bool) {
	if rest, negative = strings.CutPrefix(number, "-"); negative {
		return rest, true
	}
	return strings.TrimPrefix(number, "+"), false
}

// isInteger reports whether text has the form that Java's Long.parseLong takes. That includes the digits of every script
// in the Basic Multilingual Plane.
func isInteger(text string) bool {
	digits, _ := cutSign(text)
	return digits != "" && !strings.ContainsFunc(digits, func(r rune) bool { return r > math.MaxUint16 || !unicode.IsDigit(r) })
}

// appendInteger appends a whole number in ASCII, without a plus or leading zeros. Other text is appended as it is.
func appendInteger(to []byte, text string) []byte {
	if !isInteger(text) {
		return append(to, text...)
	}
	digits, negative := cutSign(text)
	digits = strings.TrimLeftFunc(digits, func(r rune) bool { return asciiDigit(r) == '0' })
	if digits == "" {
		return append(to, '0')
	}
	if negative {
		to = append(to, '-')
	}
	for _, r := range digits {
		to = append(to, asciiDigit(r))
	}
	return to
}

// asciiDigit converts a digit of any script. Unicode keeps each script's ten digits together, starting with zero.
func asciiDigit(digit rune) byte {
	zero := digit
	for unicode.IsDigit(zero - 1) {
		zero--
	}
	return '0' + byte((digit-zero)%10)
}

// appendDouble appends a number as Java prints a double: 0.5, 1.0 or 1.0E-4. Java also reads hexadecimal, a final d or
// f, and NaN with a sign. Other text is appended as it is.
func appendDouble(to []byte, text string) []byte {
	if unsigned, _ := cutSign(text); unsigned == "NaN" {
		return append(to, unsigned...)
	}
	number := strings.TrimRight(text, "dDfF")
	n, err := strconv.ParseFloat(number, 64)
	// Go also takes underscores, "nan" and "infinity".
	if err != nil || len(text)-len(number) > 1 || strings.ContainsAny(number, "_nN") {
		return append(to, text...)
	}
	if n == 0 { // with either sign
		return append(to, "0.0"...)
	}
	format := byte('f')
	if math.Abs(n) < 1e-3 || math.Abs(n) >= 1e7 {
		format = 'E'
	}
	digits, exponent, hasExponent := bytes.Cut(strconv.AppendFloat(make([]byte, 0, 32), n, format, -1, 64), []byte("E"))
	to = append(to, digits...)
	if !slices.Contains(digits, '.') {
		to = append(to, ".0"...)
	}
	if hasExponent {
		to = appendInteger(append(to, 'E'), string(exponent))
	}
	return to
}
