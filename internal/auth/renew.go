package auth

import (
	"os"
	"sync"

	"github.com/rs/zerolog"
)

// renewing is a value read from files, and read again when one of them has changed. While they cannot be read,
// as when only half of a key pair has been replaced, the last good value stays in use.
type renewing[T any] struct {
	paths []string
	read  func() (T, error)
	log   zerolog.Logger

	mu    sync.Mutex
	seen  []os.FileInfo // nil for a file that was missing
	value T
}

func newRenewing[T any](log zerolog.Logger, read func() (T, error), paths ...string) (*renewing[T], error) {
	r := &renewing[T]{paths: paths, read: read, log: log, seen: make([]os.FileInfo, len(paths))}
	r.changed()
	var err error
	if r.value, err = read(); err != nil {
		return nil, err
	}
	return r, nil
}

// get costs one stat a file, which is little beside the handshake or the signature that needs the value.
func (r *renewing[T]) get() T {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.changed() {
		if value, err := r.read(); err != nil {
			r.log.Warn().Err(err).Msg("a changed file cannot be used; its earlier contents stay in use")
		} else {
			r.value = value
		}
	}
	return r.value
}

func (r *renewing[T]) changed() bool {
	changed := false
	for i, path := range r.paths {
		now, _ := os.Stat(path) // reading reports the error
		if !sameFile(r.seen[i], now) {
			r.seen[i], changed = now, true
		}
	}
	return changed
}

func sameFile(a, b os.FileInfo) bool {
	if a == nil || b == nil {
		return a == nil && b == nil
	}
	return os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}
