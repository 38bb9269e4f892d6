package auth

import (
	"encoding/base64"
	"errors"
	"regexp"
	"strings"
	"unicode/utf8"
)

// The parsers of what SASL clients send. Relaying depends on their reading a name as the broker does, so they
// refuse whatever two parsers could read differently. Their errors quote nothing, since the input holds secrets.

var errOtherIdentity = errors.New("the authorization id must be empty or the same as the user name")

// parsePlain reads RFC 4616's authzid NUL user NUL password.
func parsePlain(message []byte) (user, password string, err error) {
	parts := strings.SplitN(string(message), "\x00", 4)
	if len(parts) != 3 || parts[1] == "" || parts[2] == "" || !utf8.ValidString(parts[1]) {
		return "", "", errors.New("a PLAIN message must hold a user name and a password")
	}
	if parts[0] != "" && parts[0] != parts[1] {
		return "", "", errOtherIdentity
	}
	return parts[1], parts[2], nil
}

var (
	escapedName = regexp.MustCompile(`^(?:[^\x00=,]|=2C|=3D)+$`)
	unescaper   = strings.NewReplacer("=2C", ",", "=3D", "=")
)

func unescapeName(escaped string) (string, bool) {
	return unescaper.Replace(escaped), utf8.ValidString(escaped) && escapedName.MatchString(escaped)
}

// cutHeader takes off the GS2 header (RFC 5801) that opens SCRAM and OAUTHBEARER. Kafka has no channel binding.
func cutHeader(message string) (authzid, rest string, ok bool) {
	parts := strings.SplitN(message, ",", 3)
	if len(parts) != 3 || parts[0] != "n" && parts[0] != "y" {
		return "", "", false
	}
	if parts[1] == "" {
		return "", parts[2], true
	}
	escaped, found := strings.CutPrefix(parts[1], "a=")
	authzid, ok = unescapeName(escaped)
	return authzid, parts[2], found && ok
}

// scramFirst is RFC 5802's client-first-message.
type scramFirst struct {
	header, bare string // together, the whole message
	user, nonce  string
}

func parseScramFirst(message []byte) (scramFirst, error) {
	malformed := errors.New("malformed first SCRAM message")
	authzid, bare, ok := cutHeader(string(message))
	fields := strings.Split(bare, ",")
	if !ok || len(fields) < 2 {
		return scramFirst{}, malformed
	}
	escaped, hasName := strings.CutPrefix(fields[0], "n=")
	nonce, hasNonce := strings.CutPrefix(fields[1], "r=")
	user, ok := unescapeName(escaped)
	if !hasName || !hasNonce || !ok || nonce == "" {
		return scramFirst{}, malformed
	}
	for _, extension := range fields[2:] {
		// KIP-48: the name is then a token's id, and only the broker knows whose.
		if key, value, _ := strings.Cut(extension, "="); strings.EqualFold(key, "tokenauth") && value != "false" {
			return scramFirst{}, errors.New("a delegation token does not say whose it is")
		}
	}
	if authzid != "" && authzid != user {
		return scramFirst{}, errOtherIdentity
	}
	return scramFirst{string(message[:len(message)-len(bare)]), bare, user, nonce}, nil
}

// scramFinal is RFC 5802's client-final-message.
type scramFinal struct {
	withoutProof  string
	header, nonce string
	proof         []byte
}

var scramFinalForm = regexp.MustCompile(`^(c=([^,]+),r=([^,]+)(?:,[^,]+)*),p=([^,]+)$`)

func parseScramFinal(message []byte) (scramFinal, error) {
	if parts := scramFinalForm.FindStringSubmatch(string(message)); parts != nil {
		header, headerErr := base64.StdEncoding.DecodeString(parts[2])
		proof, proofErr := base64.StdEncoding.DecodeString(parts[4])
		if headerErr == nil && proofErr == nil {
			return scramFinal{parts[1], string(header), parts[3], proof}, nil
		}
	}
	return scramFinal{}, errors.New("malformed final SCRAM message")
}

// bearerForm wants the token first and allows extensions after it (KIP-342), as Kafka does.
var bearerForm = regexp.MustCompile(`^\x01auth=(?i:bearer) +([\w.~+/-]+=*)\x01((?:[A-Za-z]+=[^\x01]*\x01)*)\x01$`)

// parseBearer reads RFC 7628's initial client response.
func parseBearer(message []byte) (authzid, token string, err error) {
	authzid, rest, ok := cutHeader(string(message))
	parts := bearerForm.FindStringSubmatch(rest)
	if !ok || parts == nil || strings.Contains("\x01"+strings.ToLower(parts[2]), "\x01auth=") {
		return "", "", errors.New("an OAUTHBEARER message must hold one bearer token")
	}
	return authzid, parts[1], nil
}
