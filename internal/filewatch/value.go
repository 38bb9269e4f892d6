package filewatch

import (
	"sync"

	"github.com/rs/zerolog"
)

// Value is a value read from files, and read again when one of them has changed. While they cannot be read,
// as when only half of a key pair has been replaced, the last good value stays in use.
type Value[T any] struct {
	paths []string
	read  func() (T, error)
	log   zerolog.Logger

	mu    sync.Mutex
	seen  State
	value T
}

// Watch calls read once, and returns a Value that calls it again after any of the paths has changed.
func Watch[T any](log zerolog.Logger, read func() (T, error), paths ...string) (*Value[T], error) {
	v := &Value[T]{paths: paths, read: read, log: log, seen: Stat(paths)}
	var err error
	if v.value, err = read(); err != nil {
		return nil, err
	}
	return v, nil
}

// Get returns the value, after reading it again if a file has changed. That costs one stat a file, which is little
// beside the handshake or the signature that needs the value.
func (v *Value[T]) Get() T {
	v.mu.Lock()
	defer v.mu.Unlock()
	if now := Stat(v.paths); !now.Equal(v.seen) {
		v.seen = now
		if value, err := v.read(); err != nil {
			v.log.Warn().Err(err).Msg("a changed file cannot be used; its earlier contents stay in use")
		} else {
			v.value = value
		}
	}
	return v.value
}
