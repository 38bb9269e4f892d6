package yamlfile

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Path returns the absolute path that the value names, or the empty text. A relative one starts at its file's folder.
func (n Node) Path() string {
	if path := n.displayPath(); path != "" {
		return absolute(path)
	}
	return ""
}

// SourcePath returns the absolute path of the file that the value is written in.
func (n Node) SourcePath() string { return absolute(n.source.name) }

// displayPath is Path for messages. It stays relative if the main file's path is, which keeps them short.
func (n Node) displayPath() string {
	path := n.Word()
	if path != "" && n.Confined() && !n.mayName(path) {
		return ""
	}
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(n.source.dir, path)
}

// File returns the contents of the file that the value names.
func (n Node) File() ([]byte, bool) {
	path := n.displayPath()
	if path == "" {
		return nil, false
	}
	return n.read(path)
}

// SecretFile is File for keys, certificates and the like, which are deployed beside a config and not kept with it. It
// reports false, and opens nothing, if secrets are skipped.
func (n Node) SecretFile() ([]byte, bool) {
	if n.SkipsSecrets() {
		return nil, false
	}
	return n.File()
}

// FileText is File for text. It removes a byte order mark, and converts UTF-16 to UTF-8.
func (n Node) FileText() (string, bool) {
	data, ok := n.File()
	if !ok {
		return "", false
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return string(text), n.Check(err)
}

func (n Node) read(path string) ([]byte, bool) {
	if n.Confined() && !n.Check(checkInside(n.source.dir, path)) {
		return nil, false
	}
	data, err := n.source.reader.readFile(path)
	if err != nil {
		n.cannotRead(path, err)
	}
	return data, err == nil
}

// cannotRead records that the file which the value names could not be read.
func (n Node) cannotRead(path string, err error) {
	if written := n.value.Value; strings.Contains(written, "${") || strings.Contains(written, "\n") {
		// The path may be the secret itself, given by mistake in a variable or as a pasted PEM block.
		path = "the file that this names"
	}
	n.Errorf("cannot read %s: %v", path, cause(err))
}

// Document parses the YAML or JSON file that the value names. ${VAR} does not expand in it.
func (n Node) Document() (Node, bool) {
	path := n.displayPath()
	if path == "" {
		return n, false
	}
	return n.document(path)
}

func (n Node) document(path string) (Node, bool) {
	data, ok := n.read(path)
	if !ok {
		return n, false
	}
	return (&source{reader: n.source.reader, name: path, dir: filepath.Dir(path)}).parse(data)
}

// Documents is Document for a value that may also name a folder, of which it parses every .yaml, .yml and .json file
// at any depth. Hidden entries are left out: Kubernetes keeps a second copy of a mounted folder in one.
func (n Node) Documents() []Node {
	root := n.displayPath()
	if root == "" {
		return nil
	}
	paths := []string{root}
	if info, err := os.Stat(root); err == nil && info.IsDir() {
		paths, err = n.source.reader.listDocuments(root)
		if err != nil {
			n.cannotRead(root, err)
		} else if len(paths) == 0 {
			n.Errorf("the folder %s has no .yaml, .yml or .json file", root)
		}
	}
	var documents []Node
	for _, path := range paths {
		if document, ok := n.document(path); ok {
			documents = append(documents, document)
		}
	}
	return documents
}

// listDocuments returns the YAML and JSON files under a folder, and adds the folders that it enters to Files.
func (r *Reader) listDocuments(root string) (paths []string, err error) {
	err = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		hidden, path := name != "." && strings.HasPrefix(entry.Name(), "."), filepath.Join(root, name)
		switch {
		case hidden && entry.IsDir():
			return fs.SkipDir
		case entry.IsDir():
			r.contents[absolute(path)] = nil
		case !hidden && slices.Contains([]string{".yaml", ".yml", ".json"}, strings.ToLower(filepath.Ext(name))):
			paths = append(paths, path)
		}
		return nil
	})
	return paths, err
}
