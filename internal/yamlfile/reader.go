// Package yamlfile reads YAML and JSON files as people write them. Every value knows its file, line and column, and
// a mistake is recorded, not returned, so that one run finds them all.
package yamlfile

import (
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
)

// MaxFileSize is the most bytes that are read from one file.
const MaxFileSize = 8 << 20

// Unread stands in for a secret that was not read.
const Unread = "(not read)"

// Reader reads the files of one configuration and collects what is wrong with them.
type Reader struct {
	// WithoutSecrets makes every secret read as Unread. Callers see it in [Node.SkipsSecrets], and leave files of secrets alone.
	WithoutSecrets bool

	problems    Problems
	reported    map[Problem]bool
	reportCount int               // calls of report, including those for duplicates
	contents    map[string][]byte // by absolute path; nil for a folder
	digest      hash.Hash
	compiled    map[compiledKey]any // see Once
	dir         string              // of the main file
}

// NewReader returns a Reader that has read nothing.
func NewReader() *Reader {
	return &Reader{reported: map[Problem]bool{}, contents: map[string][]byte{}, digest: sha256.New(), compiled: map[compiledKey]any{}}
}

// Load reads the main file, in whose values ${VAR} expands. It reports false if the file cannot be read or parsed.
func (r *Reader) Load(path string) (Node, bool) {
	src := &source{reader: r, name: path, dir: filepath.Dir(path), expands: true}
	r.dir = src.dir
	data, err := r.readFile(path)
	if err != nil {
		src.reportAt(0, 0, err.Error())
		return Node{source: src}, false
	}
	return src.parse(data)
}

// Parse is Load for text that is in no file. Its relative paths start at dir.
func (r *Reader) Parse(name string, data []byte, dir string) (Node, bool) {
	r.digest.Write(data)
	r.dir = dir
	return (&source{reader: r, name: name, dir: dir, expands: true}).parse(data)
}

// Dir is the absolute path of the main file's folder.
func (r *Reader) Dir() string { return absolute(r.dir) }

// Files lists the files and folders that were read, by absolute path.
func (r *Reader) Files() []string { return slices.Sorted(maps.Keys(r.contents)) }

// Hash identifies everything that was read.
func (r *Reader) Hash() string { return hex.EncodeToString(r.digest.Sum(nil)[:8]) }

// readFile reads a file once and keeps it, so that every setting that names it sees the same contents.
func (r *Reader) readFile(path string) ([]byte, error) {
	path = absolute(path)
	if data := r.contents[path]; data != nil {
		return data, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, cause(err)
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, MaxFileSize+1))
	if err != nil {
		return nil, cause(err)
	}
	if len(data) > MaxFileSize {
		return nil, errTooLarge
	}
	r.contents[path] = data
	sum := sha256.Sum256(data)
	r.digest.Write(sum[:])
	return data, nil
}

var errTooLarge = fmt.Errorf("the file is larger than %d MiB", MaxFileSize>>20)

// cause drops the operation and the path from a file error, because a Problem has its own.
func cause(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

func absolute(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path // The working folder is gone, and opening the file will say so.
}
