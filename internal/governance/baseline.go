package governance

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/topicwarden/topicwarden/internal/baseline"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/yamlfile"
)

// BaselineFile is a baseline that is about to be recorded.
type BaselineFile struct {
	path        string
	offences    baseline.Offences
	placeholder bool
}

// OpenBaseline reads a baseline, so that Write keeps what it says of other namespaces and cannot overwrite a file
// of another kind. Call it before loading the config, which may name the file already: a missing one is created
// empty, until Close.
func OpenBaseline(path string) (*BaselineFile, error) {
	if path == "" {
		return nil, errors.New("the file's name is empty")
	}
	b := &BaselineFile{path: path, offences: baseline.Offences{}}
	info, err := os.Stat(path)
	if b.placeholder = errors.Is(err, fs.ErrNotExist); b.placeholder || (err == nil && info.Mode().IsRegular() && info.Size() == 0) {
		if err := os.WriteFile(path, baseline.Marshal(nil), 0o666); err != nil {
			return nil, err
		}
		return b, nil
	}
	reader := yamlfile.NewReader()
	if root, ok := reader.Load(path); ok {
		b.offences = baseline.Read(root)
	}
	if err := reader.Err(); err != nil {
		return nil, fmt.Errorf("%s exists and is no baseline, so it is left alone:\n%w", path, err)
	}
	return b, nil
}

// Write replaces what the baseline says of the audited namespaces with exactly the rules that their topics break
// now, tolerated already or not.
func (b *BaselineFile) Write(audited []*snapshot.Namespace, topics []Topic) error {
	for _, ns := range audited {
		b.offences[ns.Name] = map[string][]string{}
	}
	for _, t := range topics {
		for _, v := range slices.Concat(t.Violations, t.Tolerated) {
			b.offences[t.Namespace][t.judged] = append(b.offences[t.Namespace][t.judged], v.Rule)
		}
	}
	if err := replaceFile(b.path, baseline.Marshal(b.offences)); err != nil {
		return fmt.Errorf("writing the baseline: %w", err)
	}
	b.placeholder = false
	return nil
}

// Unheeded returns the policies that some of the topics offend but whose baseline is not this file, sorted.
func (b *BaselineFile) Unheeded(baselines map[string]string, topics []Topic) []string {
	offended := map[string]bool{}
	for _, t := range topics {
		for _, v := range t.Violations {
			offended[v.Policy] = true
		}
	}
	own, _ := os.Stat(b.path) // nil is the same as no file
	return slices.DeleteFunc(slices.Sorted(maps.Keys(offended)), func(policy string) bool {
		named, err := os.Stat(baselines[policy])
		return err == nil && os.SameFile(own, named)
	})
}

// Close removes a file that OpenBaseline created and nothing was recorded in.
func (b *BaselineFile) Close() {
	if b.placeholder {
		_ = os.Remove(b.path)
	}
}

// replaceFile swaps in a file's new contents at once: a gateway that reloaded half a baseline would refuse writes
// that it should tolerate. The file keeps its mode, and a link to it stays a link.
func replaceFile(path string, text []byte) error {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return err
	}
	info, err := os.Stat(path)
	if err != nil {
		return err
	}
	if old, err := os.ReadFile(path); err != nil || bytes.Equal(old, text) {
		return err
	}
	next, err := os.CreateTemp(filepath.Dir(path), ".baseline-*")
	if err != nil {
		return err
	}
	defer os.Remove(next.Name())
	_, err = next.Write(text)
	if err := errors.Join(err, next.Chmod(info.Mode().Perm()), next.Sync(), next.Close()); err != nil {
		return err
	}
	return os.Rename(next.Name(), path)
}
