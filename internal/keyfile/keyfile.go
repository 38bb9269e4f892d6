// Package keyfile reads certificates, private keys, tokens and JSON Web Key Sets, and reads TLS files again when they
// change. Loading a configuration and renewing a file at run time use the same functions, so a file that `check`
// accepts also works in the gateway.
package keyfile

import (
	"fmt"
	"os"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// contents returns a file's bytes. One that starts with a byte order mark is text, and is returned as UTF-8 without
// it. If inline is set, it stands for the file.
func contents(path, inline string) ([]byte, error) {
	if inline != "" {
		// In a properties file, PEM has lost its line breaks or has \n in their place.
		boundary := regexp.MustCompile(`-----(BEGIN|END) [^-]+-----`)
		return []byte(boundary.ReplaceAllString(strings.ReplaceAll(inline, `\n`, "\n"), "\n$0\n")), nil
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	data, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return data, err
}

// isDER reports whether data starts as an ASN.1 sequence that is too long for a one-byte length, which no text does.
func isDER(data []byte) bool { return len(data) > 1 && data[0] == 0x30 && data[1]&0xf8 == 0x80 }

// ReadToken reads a file that holds one bearer token or client assertion.
func ReadToken(path string) (string, error) {
	data, err := contents(path, "")
	if err != nil {
		return "", err
	}
	token := strings.TrimSpace(string(data))
	if token == "" || strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' || r == '"' }) {
		return "", fmt.Errorf("%s must hold one token and nothing else", path)
	}
	return token, nil
}
