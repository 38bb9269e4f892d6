package auth

import (
	"crypto/x509/pkix"
	"encoding/asn1"
	"fmt"
	"slices"
	"strings"
)

// attribute is one type and value of a distinguished name, with the value as it is encoded.
type attribute struct {
	Type  asn1.ObjectIdentifier
	Value asn1.RawValue
}

// attributeSET is a relative distinguished name. Package asn1 reads a type whose name ends in SET as a set.
type attributeSET []attribute

// subjectSpellings returns a certificate's subject as Java writes it, which is Kafka's principal, and then as Go does if
// that differs. Configs that list Go's spelling must keep working.
func subjectSpellings(der []byte) []string {
	var encoded []attributeSET
	var decoded pkix.RDNSequence
	if _, err := asn1.Unmarshal(der, &encoded); err != nil || len(encoded) == 0 {
		return nil
	}
	var names []string
	for _, set := range slices.Backward(encoded) {
		var attributes []string
		for _, a := range set {
			attributes = append(attributes, a.String())
		}
		names = append(names, strings.Join(attributes, "+"))
	}
	spellings := []string{strings.Join(names, ",")}
	if _, err := asn1.Unmarshal(der, &decoded); err == nil {
		spellings = append(spellings, decoded.String())
	}
	return slices.Compact(spellings)
}

// String writes the attribute as X500Principal.getName does (RFC 2253).
func (a attribute) String() string {
	keyword := keywordOf(a.Type.String())
	if keyword == "" {
		return fmt.Sprintf("%s=#%x", a.Type, a.Value.FullBytes)
	}
	var text string
	if _, err := asn1.Unmarshal(a.Value.FullBytes, &text); err != nil || a.Value.Tag == asn1.TagNumericString {
		return fmt.Sprintf("%s=#%x", keyword, a.Value.FullBytes)
	}
	// Blanks are escaped only before start and from end on.
	start, end := len(text)-len(strings.TrimLeft(text, " \r")), len(strings.TrimRight(text, " \r"))
	out := []byte(keyword + "=")
	for i, c := range []byte(text) {
		switch {
		case c == 0:
			out = append(out, `\00`...)
		case i < start || i >= end || strings.IndexByte(`,=+<>#;"\`, c) >= 0:
			out = append(out, '\\', c)
		default:
			out = append(out, c)
		}
	}
	return string(out)
}

// keywordOf returns the name that RFC 2253 gives an attribute type, or "".
func keywordOf(oid string) string {
	return map[string]string{
		"2.5.4.3": "CN", "2.5.4.6": "C", "2.5.4.7": "L", "2.5.4.8": "ST", "2.5.4.9": "STREET", "2.5.4.10": "O", "2.5.4.11": "OU",
		"0.9.2342.19200300.100.1.25": "DC", "0.9.2342.19200300.100.1.1": "UID",
	}[oid]
}
