// Package config loads topicwarden's settings, and the plans, topologies, keys and baselines that they name, into one
// checked and immutable Config. Loading is offline: it reads files and the environment, and opens no connection.
//
// The settings are listed in docs/settings.md, and for editors in schema.json beside this file.
package config

import (
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/yamlfile"
)

// Config is one whole configuration, ready for a proxy to serve. It never changes: to reload, load another.
type Config snapshot.Sealed

// Load reads a config file. Its relative paths start at its folder. The error has one line for each mistake, as
// "file:line:column: key: cause", and never holds a password, token or webhook URL.
func Load(path string) (*Config, error) {
	reader := yamlfile.NewReader()
	root, ok := reader.Load(path)
	if !ok {
		return nil, reader.Err()
	}
	return compile(reader, root)
}

// Parse is Load for text that is in no file. Its relative paths start at dir, and errors call it "config".
func Parse(yaml []byte, dir string) (*Config, error) {
	reader := yamlfile.NewReader()
	root, ok := reader.Parse("config", yaml, dir)
	if !ok {
		return nil, reader.Err()
	}
	return compile(reader, root)
}
