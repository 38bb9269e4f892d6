package yamlfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// ConfinedDocuments parses the files that the value names, by a path that may hold * and ?. Their authors are not
// trusted: the files cannot use ${VAR}, name a file outside their own folder, or be links that lead out of it.
// Hidden entries are left out, as in Documents.
func (n Node) ConfinedDocuments() (documents []Node) {
	if n.Word() == "" {
		return nil
	}
	root, pattern := filepath.Split(n.Word())
	for strings.ContainsAny(root, "*?") {
		parent, folder := filepath.Split(filepath.Clean(root))
		root, pattern = parent, filepath.Join(folder, pattern)
	}
	if !filepath.IsAbs(root) {
		root = filepath.Join(n.source.dir, root)
	}
	for _, path := range n.match(root, strings.Split(pattern, string(filepath.Separator))) {
		dir := filepath.Dir(path)
		if !n.Check(checkInside(root, dir)) || !n.Check(checkInside(dir, path)) {
			continue
		}
		data, ok := n.read(path)
		if !ok {
			continue
		}
		n.source.reader.digest.Write([]byte(filepath.Base(path))) // The name says whose it is.
		if document, ok := (&source{reader: n.source.reader, name: path, dir: dir, confined: true}).parse(data); ok {
			documents = append(documents, document)
		}
	}
	return documents
}

// match returns the paths under dir that match a pattern's parts, and adds the folders that it lists to Files.
func (n Node) match(dir string, parts []string) (paths []string) {
	if len(parts) == 0 {
		return []string{dir}
	}
	if !strings.ContainsAny(parts[0], "*?") {
		return n.match(filepath.Join(dir, parts[0]), parts[1:])
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		n.cannotRead(dir, err)
	}
	n.source.reader.contents[absolute(dir)] = nil
	for _, entry := range entries {
		matches, err := filepath.Match(parts[0], entry.Name())
		n.Check(err)
		if matches && !strings.HasPrefix(entry.Name(), ".") && (len(parts) == 1 || !entry.Type().IsRegular()) {
			paths = append(paths, n.match(filepath.Join(dir, entry.Name()), parts[1:])...)
		}
	}
	return paths
}

// Confined reports whether the value is written in one of ConfinedDocuments.
func (n Node) Confined() bool { return n.source.confined }

// withoutVariables returns the text of a confined value. $${ stands for ${, as it does where variables expand.
func (n Node) withoutVariables() (string, bool) {
	if strings.Contains(strings.ReplaceAll(n.value.Value, "$${", ""), "${") {
		n.Errorf("a team's file cannot use variables; write $${ for the characters ${")
		return "", false
	}
	return strings.ReplaceAll(n.value.Value, "$${", "${"), true
}

// mayName reports whether a confined value may name this path, and records a mistake if not.
func (n Node) mayName(path string) bool {
	dir := n.source.dir
	switch {
	case checkInside(dir, n.source.reader.dir) == nil:
		n.Errorf("a team's file can name no file while its folder holds the base config, and perhaps secrets; give the teams a folder of their own")
	case !filepath.IsLocal(path):
		n.Errorf("a team's file can name only files in its own folder, by a relative path")
	default:
		return n.Check(checkInside(dir, filepath.Join(dir, path)))
	}
	return false
}

// checkInside fails unless path is in dir once all links are followed. The links of a ConfigMap that Kubernetes has
// mounted stay inside its folder.
func checkInside(dir, path string) error {
	realDir, err := filepath.EvalSymlinks(absolute(dir))
	realPath, pathErr := filepath.EvalSymlinks(absolute(path))
	if failure, ok := errors.AsType[*fs.PathError](errors.Join(err, pathErr)); ok {
		return fmt.Errorf("cannot read %s: %w", path, failure.Err)
	}
	if inner, relErr := filepath.Rel(realDir, realPath); errors.Join(err, pathErr, relErr) != nil || !filepath.IsLocal(inner) {
		return fmt.Errorf("%s is a link that leads out of the folder %s", path, dir)
	}
	return nil
}
