package governance

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"

	"github.com/topicwarden/topicwarden/internal/baseline"
	"github.com/topicwarden/topicwarden/internal/filewatch"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/yamlfile"
)

// BaselineFile is a baseline that is about to be recorded.
type BaselineFile struct {
	path         string
	listed       baseline.Violations
	createdEmpty bool
}

// OpenBaseline reads a baseline, so that Write keeps what it says of other namespaces and cannot overwrite a file
// of another kind. Call it before loading the config, which may name the file already: a missing one is created
// empty, until Close.
func OpenBaseline(path string) (*BaselineFile, error) {
	if path == "" {
		return nil, errors.New("the file's name is empty")
	}
	b := &BaselineFile{path: path, listed: baseline.Violations{}}
	info, err := os.Stat(path)
	b.createdEmpty = errors.Is(err, fs.ErrNotExist)
	if b.createdEmpty || (err == nil && info.Mode().IsRegular() && info.Size() == 0) {
		if err := os.WriteFile(path, baseline.Marshal(nil), 0o666); err != nil {
			return nil, err
		}
		return b, nil
	}
	reader := yamlfile.NewReader()
	if root, ok := reader.Load(path); ok {
		b.listed = baseline.Read(root)
	}
	if err := reader.Err(); err != nil {
		return nil, fmt.Errorf("%s exists and is no baseline, so it is left alone:\n%w", path, err)
	}
	return b, nil
}

// Write replaces what the baseline says of the audited namespaces with exactly the rules that are broken now,
// tolerated already or not. Without withIDs, what it says of their group and transactional ids stays.
func (b *BaselineFile) Write(audited []*snapshot.Namespace, found []Audited, withIDs bool) error {
	for _, ns := range audited {
		kept := map[string][]string{}
		for name, rules := range b.listed[ns.Name] {
			for _, rule := range rules {
				if !withIDs && baseline.IsIDRule(rule) {
					kept[name] = append(kept[name], rule)
				}
			}
		}
		b.listed[ns.Name] = kept
	}
	for _, a := range found {
		for _, v := range slices.Concat(a.Violations, a.Tolerated) {
			b.listed[a.Namespace][a.judgedName] = append(b.listed[a.Namespace][a.judgedName], v.Rule)
		}
	}
	if err := replaceFile(b.path, baseline.Marshal(b.listed)); err != nil {
		return fmt.Errorf("writing the baseline: %w", err)
	}
	b.createdEmpty = false
	return nil
}

// PoliciesNotUsingIt returns, sorted, the policies that were found violated and that do not name this file as
// their baseline. baselines holds each policy's file.
func (b *BaselineFile) PoliciesNotUsingIt(baselines map[string]string, found []Audited) []string {
	violated := map[string]bool{}
	for _, a := range found {
		for _, v := range a.Violations {
			violated[v.Policy] = true
		}
	}
	own, _ := os.Stat(b.path) // After an error it is nil, which SameFile matches with nothing.
	return slices.DeleteFunc(slices.Sorted(maps.Keys(violated)), func(policy string) bool {
		named, err := os.Stat(baselines[policy])
		return err == nil && os.SameFile(own, named)
	})
}

// Close removes a file that OpenBaseline created and nothing was recorded in.
func (b *BaselineFile) Close() {
	if b.createdEmpty {
		_ = os.Remove(b.path)
	}
}

// replaceFile swaps in a file's new contents at once, unless they are the same: a gateway that reloaded half a baseline
// would refuse writes that it should tolerate.
func replaceFile(path string, text []byte) error {
	if old, err := os.ReadFile(path); err != nil || bytes.Equal(old, text) {
		return err
	}
	return filewatch.Replace(path, text, nil)
}
