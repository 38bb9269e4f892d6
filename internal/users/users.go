// Package users reads and writes the users file: the salted hashes against which the gateway checks PLAIN and
// SCRAM logins itself.
package users

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/topicwarden/topicwarden/internal/yamlfile"
)

const (
	version     = 1
	minSeedSize = 16
	maxNameSize = 256
)

// Set is the contents of a users file. It never changes.
type Set struct {
	// seed makes the salts shown for users who do not exist. It is in the file so that they stay the same across
	// restarts and replicas, as real ones do.
	seed  string
	users map[string]user
}

type user struct{ sha256, sha512 Hash }

// New returns a set with no users.
func New() *Set { return &Set{seed: rand.Text(), users: map[string]user{}} }

// Read reads a users file.
func Read(path string) (*Set, error) {
	text, err := os.ReadFile(path)
	if failure, ok := errors.AsType[*fs.PathError](err); ok { // worded as for a config
		return nil, fmt.Errorf("%s: %w", path, failure.Err)
	} else if err != nil {
		return nil, err
	}
	return parse(path, text)
}

func parse(name string, text []byte) (*Set, error) {
	reader := yamlfile.NewReader()
	var set *Set
	if root, ok := reader.Parse(name, text, ""); ok {
		set = Decode(root)
	}
	if err := reader.Err(); err != nil {
		return nil, err
	}
	return set, nil
}

// Decode reads a parsed users file. Mistakes go to the file's reader, and quote no hash.
func Decode(root yamlfile.Node) *Set {
	m := root.Mapping()
	if m.Get("version").Text() != strconv.Itoa(version) {
		root.Errorf("a users file must say version: %d; `topicwarden user add` writes one", version)
		return nil
	}
	defer m.Close()
	set := &Set{users: map[string]user{}}
	if set.seed, _ = m.Secret("seed"); len(set.seed) < minSeedSize {
		m.Get("seed").Errorf("must be at least %d random characters", minSeedSize)
	}
	for _, entry := range m.Get("users").Entries() {
		entry.Key.Check(CheckName(entry.Name))
		keys := entry.Value.Mapping()
		u, err := parseUser(keys.Get("hashes").Texts())
		keys.Close()
		entry.Value.Check(err)
		set.users[entry.Name] = u
	}
	return set
}

func parseUser(hashes []string) (user, error) {
	var u user
	for _, text := range hashes {
		h, err := parseHash(text)
		if err != nil {
			return user{}, err
		}
		if h.Mechanism == SHA256 {
			u.sha256 = h
		} else {
			u.sha512 = h
		}
	}
	if len(hashes) != 2 || u.sha256.Mechanism == "" || u.sha512.Mechanism == "" {
		return user{}, fmt.Errorf("hashes must hold one %s and one %s hash", SHA256, SHA512)
	}
	return u, nil
}

// CheckName returns an error if name is not a valid user name.
func CheckName(name string) error {
	if name == "" || len(name) > maxNameSize || !utf8.ValidString(name) ||
		strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return fmt.Errorf("user name %q must be 1 to %d bytes of printable text", name, maxNameSize)
	}
	return nil
}

// Has reports whether the user exists.
func (s *Set) Has(name string) bool {
	_, ok := s.users[name]
	return ok
}

// Hash returns a user's hash. For an unknown name it makes up one that looks real, costs as much to check and
// matches no password, so that a login does not reveal which users exist.
func (s *Set) Hash(name string, m Mechanism) Hash {
	fakeSalt := SHA512.mac([]byte(s.seed), string(m)+"\x00"+name)
	u, ok := s.users[name]
	switch {
	case !ok:
		zeroKey := make([]byte, m.new().Size())
		return Hash{m, defaultIterations, fakeSalt[:saltSize], zeroKey, zeroKey}
	case m == SHA512:
		return u.sha512
	default:
		return u.sha256
	}
}

// HasHash reports whether h is still the user's hash: not so after a removal or a new password.
func (s *Set) HasHash(name string, h Hash) bool {
	return s.Has(name) && bytes.Equal(s.Hash(name, h.Mechanism).storedKey, h.storedKey)
}

// With returns a copy of s in which name has this password.
func (s *Set) With(name, password string) (*Set, error) {
	if err := CheckName(name); err != nil {
		return nil, err
	}
	if password == "" || strings.Contains(password, "\x00") {
		return nil, errors.New("the password must not be empty or hold a NUL byte")
	}
	var u user
	for m, h := range map[Mechanism]*Hash{SHA256: &u.sha256, SHA512: &u.sha512} {
		salt := make([]byte, saltSize)
		rand.Read(salt)
		var err error
		if *h, err = derive(m, password, salt, defaultIterations); err != nil {
			return nil, err
		}
	}
	with := &Set{seed: s.seed, users: maps.Clone(s.users)}
	with.users[name] = u
	return with, nil
}

// Without returns a copy of s that lacks these users. It fails if one of them does not exist.
func (s *Set) Without(names ...string) (*Set, error) {
	without := &Set{seed: s.seed, users: maps.Clone(s.users)}
	for _, name := range names {
		if !s.Has(name) {
			return nil, fmt.Errorf("there is no user %q", name)
		}
		delete(without.users, name)
	}
	return without, nil
}

// Names returns the users' names, sorted.
func (s *Set) Names() []string { return slices.Sorted(maps.Keys(s.users)) }

// Encode returns the text of a users file. Every name is quoted, so that none reads as a number or as YAML syntax.
func (s *Set) Encode() []byte {
	text := fmt.Appendf(nil, "version: %d\nseed: %q\nusers:\n", version, yamlfile.Escape(s.seed))
	for _, name := range s.Names() {
		u := s.users[name]
		text = fmt.Appendf(text, "  %q:\n    hashes:\n      - %s\n      - %s\n", name, u.sha256.encode(), u.sha512.encode())
	}
	return text
}
