package users

import (
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"fmt"
	"hash"
	"regexp"
	"strconv"
)

// Mechanism is a SCRAM mechanism, by its SASL name.
type Mechanism string

// The mechanisms that Kafka has.
const (
	SHA256 Mechanism = "SCRAM-SHA-256"
	SHA512 Mechanism = "SCRAM-SHA-512"
)

// Kafka's own bounds on the iteration count, which some clients enforce too.
const (
	minIterations = 4096
	maxIterations = 16384
)

const (
	defaultIterations = 8192
	saltSize          = 24
)

func (m Mechanism) new() hash.Hash {
	if m == SHA512 {
		return sha512.New()
	}
	return sha256.New()
}

func (m Mechanism) sum(data []byte) []byte {
	h := m.new()
	h.Write(data)
	return h.Sum(nil)
}

func (m Mechanism) mac(key []byte, text string) []byte {
	h := hmac.New(m.new, key)
	h.Write([]byte(text))
	return h.Sum(nil)
}

// Hash is what a SCRAM server keeps of a password (RFC 5802).
type Hash struct {
	Mechanism  Mechanism
	Iterations int
	Salt       []byte

	storedKey, serverKey []byte
}

// derive hashes a password's bytes as they are: Kafka and its clients do not apply SASLprep.
func derive(m Mechanism, password string, salt []byte, iterations int) (Hash, error) {
	salted, err := pbkdf2.Key(m.new, password, salt, iterations, m.new().Size())
	if err != nil {
		return Hash{}, err
	}
	return Hash{m, iterations, salt, m.sum(m.mac(salted, "Client Key")), m.mac(salted, "Server Key")}, nil
}

// Matches reports whether password is the one that was hashed.
func (h Hash) Matches(password string) bool {
	tried, err := derive(h.Mechanism, password, h.Salt, h.Iterations)
	return err == nil && hmac.Equal(tried.storedKey, h.storedKey)
}

// Verify checks a SCRAM client's proof of the exchange's AuthMessage, and returns the server's signature of it.
func (h Hash) Verify(authMessage string, proof []byte) (signature []byte, ok bool) {
	clientKey := h.Mechanism.mac(h.storedKey, authMessage)
	if len(proof) != len(clientKey) {
		return nil, false
	}
	for i := range clientKey {
		clientKey[i] ^= proof[i]
	}
	if !hmac.Equal(h.Mechanism.sum(clientKey), h.storedKey) {
		return nil, false
	}
	return h.Mechanism.mac(h.serverKey, authMessage), true
}

// encode writes the form of RFC 5803, which PostgreSQL and LDAP servers use as well.
func (h Hash) encode() string {
	b64 := base64.StdEncoding.EncodeToString
	return fmt.Sprintf("%s$%d:%s$%s:%s", h.Mechanism, h.Iterations, b64(h.Salt), b64(h.storedKey), b64(h.serverKey))
}

var encodedHash = regexp.MustCompile(`^(SCRAM-SHA-(?:256|512))\$([0-9]{1,9}):([^$:]+)\$([^$:]+):([^$:]+)$`)

// parseHash never quotes its input, which might be a password put there by mistake.
func parseHash(text string) (Hash, error) {
	parts := encodedHash.FindStringSubmatch(text)
	if parts == nil {
		return Hash{}, errors.New("a hash must read SCRAM-SHA-256$iterations:salt$stored-key:server-key, or the same with 512")
	}
	h := Hash{Mechanism: Mechanism(parts[1])}
	h.Iterations, _ = strconv.Atoi(parts[2]) // nine digits at most
	if h.Iterations < minIterations || h.Iterations > maxIterations {
		return Hash{}, fmt.Errorf("a hash has %d iterations; Kafka allows %d to %d", h.Iterations, minIterations, maxIterations)
	}
	for i, field := range []*[]byte{&h.Salt, &h.storedKey, &h.serverKey} {
		var err error
		if *field, err = base64.StdEncoding.DecodeString(parts[3+i]); err != nil {
			return Hash{}, fmt.Errorf("a hash's salt and keys must be base64: %w", err)
		}
	}
	if size := h.Mechanism.new().Size(); len(h.storedKey) != size || len(h.serverKey) != size {
		return Hash{}, fmt.Errorf("the keys of a %s hash must be %d bytes each", h.Mechanism, size)
	}
	return h, nil
}
