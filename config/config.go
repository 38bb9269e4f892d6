// Package config loads topicwarden's settings, and the plans, topologies, keys and baselines that they name, into one
// checked and immutable Config. Loading is offline: it reads files and the environment, and opens no connection.
//
// The settings are listed in docs/reference/settings.md, and for editors in schema.json beside this file.
package config

import (
	"slices"

	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/yamlfile"
	"github.com/topicwarden/topicwarden/naming"
	"github.com/topicwarden/topicwarden/policy"
)

// Config is one whole configuration, ready for a proxy to serve. It never changes: to reload, load another.
// It is safe for concurrent use. A nil or zero Config has no namespaces and no warnings.
//
// Its underlying type is internal and not for outside use: get a Config from [Load] or [Parse], and use its methods.
type Config snapshot.Sealed

// Load reads a config file. Its relative paths start at its folder. The error has one line for each mistake, as
// "file:line:column: key: cause", and never holds a password, token or webhook URL. Each mistake is also a
// [*Problem] that the error wraps.
func Load(path string) (*Config, error) { return load(yamlfile.NewReader(), path) }

// LoadWithoutSecrets is Load for a machine that has none of the gateway's secrets, such as one that checks a pull
// request. It opens no file of keys, certificates, passwords, tokens, client properties or users, and needs no variable
// that holds a secret. The result judges and maps names, but a proxy refuses it.
func LoadWithoutSecrets(path string) (*Config, error) {
	reader := yamlfile.NewReader()
	reader.WithoutSecrets = true
	return load(reader, path)
}

func load(reader *yamlfile.Reader, path string) (*Config, error) {
	root, ok := reader.Load(path)
	if !ok {
		return nil, loadErr(reader)
	}
	return compile(reader, root)
}

// Parse is Load for text that is in no file. Its relative paths start at dir, and errors call it "config".
func Parse(yaml []byte, dir string) (*Config, error) {
	reader := yamlfile.NewReader()
	root, ok := reader.Parse("config", yaml, dir)
	if !ok {
		return nil, loadErr(reader)
	}
	return compile(reader, root)
}

// Warnings returns the settings that loaded but may not do what their author expects, one sentence each.
func (c *Config) Warnings() []string { return slices.Clone(c.snapshot().Warnings) }

// Namespaces returns the names of the namespaces, sorted. A config that defines none has one, named "default".
func (c *Config) Namespaces() []string { return c.snapshot().NamespaceNames() }

// Judge returns the judge of a namespace's policies and quotas, or nil if there is no such namespace. It takes the
// names that [naming.Mapper.Judged] returns.
func (c *Config) Judge(namespace string) *policy.Judge {
	ns := c.snapshot().Namespace(namespace)
	if ns == nil {
		return nil
	}
	return new(*ns.Judge) // A copy, so that assigning through the pointer cannot change what a proxy enforces.
}

// Mapper returns the mapper for one kind of a namespace's names, or nil if there is no such namespace or kind.
func (c *Config) Mapper(namespace string, kind naming.Kind) *naming.Mapper {
	ns := c.snapshot().Namespace(namespace)
	if ns == nil || kind > naming.TransactionalID {
		return nil
	}
	return new(*ns.Mapper(kind)) // A copy, as in Judge.
}

// snapshot returns the compiled settings, which are empty for a nil or zero Config.
func (c *Config) snapshot() *snapshot.Snapshot {
	if s := snapshot.Open((*snapshot.Sealed)(c)); s != nil {
		return s
	}
	return &snapshot.Snapshot{}
}
