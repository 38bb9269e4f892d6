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

// Watch calls read for the first time.
func Watch[T any](log zerolog.Logger, read func() (T, error), paths ...string) (*Value[T], error) {
	r := &Value[T]{paths: paths, read: read, log: log, seen: Stat(paths)}
	var err error
	if r.value, err = read(); err != nil {
		return nil, err
	}
	return r, nil
}

// Get costs one stat a file, which is little beside the handshake or the signature that needs the value.
func (r *Value[T]) Get() T {
	r.mu.Lock()
	defer r.mu.Unlock()
	if now := Stat(r.paths); !now.Equal(r.seen) {
		r.seen = now
		if value, err := r.read(); err != nil {
			r.log.Warn().Err(err).Msg("a changed file cannot be used; its earlier contents stay in use")
		} else {
			r.value = value
		}
	}
	return r.value
}
