package config_test

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v4"

	"github.com/topicwarden/topicwarden/config"
)

// setVariables sets each ${VAR} in text to a value that is valid as a URL and as a secret.
func setVariables(t *testing.T, text string) {
	for _, match := range regexp.MustCompile(`\$\{(\w+)\}`).FindAllStringSubmatch(text, -1) {
		t.Setenv(match[1], "https://example.org/a-secret")
	}
}

func TestEveryExampleLoads(t *testing.T) {
	schema := compileSchema(t)
	for _, name := range []string{"sidecar", "environments", "tenants"} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(secretsFolder(t, "../examples/"+name), "topicwarden.yaml")
			setVariables(t, read(t, path))
			cfg, err := config.Load(path)
			if err != nil {
				t.Fatal(err)
			}
			equal(t, "warnings", open(cfg).Warnings, nil)
			validate(t, schema, read(t, path))
		})
	}
}

// A block fenced as yaml is a config, or a part of one. A block with a title is the file of that name, for the
// configs on its page.
func TestEveryConfigInTheDocsLoads(t *testing.T) {
	fence := regexp.MustCompile("(?ms)^ *```yaml(?: title=\"([^\"]+)\")? *\n(.*?)^ *```")
	pages, err := filepath.Glob("../docs/*.md")
	if err != nil || len(pages) == 0 {
		t.Fatalf("no pages: %v", err)
	}
	inFolders, _ := filepath.Glob("../docs/*/*.md")
	pages = append(pages, inFolders...)
	readme, _ := filepath.Glob("../README*.md")
	schema, supplied := compileSchema(t), secretsFolder(t, "testdata")
	for _, page := range append(pages, readme...) {
		text, dir := read(t, page), t.TempDir()
		blocks := fence.FindAllStringSubmatch(text, -1)
		for _, block := range blocks {
			if title := block[1]; title != "" {
				write(t, dir, title, block[2])
			}
		}
		for _, block := range blocks {
			if block[1] != "" {
				continue
			}
			line := strings.Count(text[:strings.Index(text, block[0])], "\n") + 1
			t.Run(fmt.Sprintf("%s:%d", filepath.Base(page), line), func(t *testing.T) {
				setVariables(t, block[2])
				whole := completeFragment(t, block[2], dir, supplied)
				if _, err := config.Parse([]byte(whole), dir); err != nil {
					t.Fatalf("%v\nin\n%s", err, whole)
				}
				validate(t, schema, whole)
			})
		}
	}
}

type object = map[string]any

// completeFragment adds to a part of a config the sections and files that it refers to but does not show.
func completeFragment(t *testing.T, fragment, dir, supplied string) string {
	var decoded any
	if err := yaml.Unmarshal([]byte(fragment), &decoded); err != nil {
		t.Fatal(err)
	}
	root, ok := withTextKeys(decoded).(object)
	if !ok {
		t.Fatal("the block has no keys; give it a title if it is no config")
	}
	named := map[string][]string{}
	visit(root, func(parent object, key, value string) {
		named[key] = append(named[key], value)
		if _, err := os.Stat(filepath.Join(dir, value)); err != nil {
			supplyFile(parent, key, value, supplied)
		}
	})
	define := func(section string, names []string, entry func(name string) object) {
		if root[section] == nil && len(names) > 0 {
			entries := object{}
			for _, name := range names {
				entries[name] = entry(name)
			}
			root[section] = entries
		}
	}
	define("plans", []string{"gold", "silver", "bronze"}, func(string) object { return object{} })
	define("policies", named["policies"], func(string) object { return object{} })
	if root["clusters"] == nil {
		policies, _ := root["policies"].(object)
		define("namespaces", namesOr(slices.Concat(named["namespace"], named["namespaces"]), "default"), func(name string) object {
			return object{
				"tenant": name, "instance": "eu", "environment": "dev", "principals": name,
				"policies": append([]string{}, slices.Sorted(maps.Keys(policies))...),
			}
		})
	}
	namespaces, _ := root["namespaces"].(object)
	define("clusters", namesOr(named["cluster"], "main"), func(string) object {
		return object{"bootstrap": "kafka:9092", "sasl": object{"mechanism": "PLAIN", "username": "u", "password": "p"}}
	})
	if !regexp.MustCompile(`(?m)^ *clusters:`).MatchString(fragment) {
		givePatterns(namespaces)
	}
	if root["listeners"] == nil {
		root["listeners"] = listenerFor(namespaces)
	}
	whole, err := yaml.Marshal(root)
	if err != nil {
		t.Fatal(err)
	}
	return string(whole)
}

func namesOr(names []string, fallback string) []string {
	if len(names) == 0 {
		return []string{fallback}
	}
	return names
}

// visit calls f for each text that is a key's value, or an item of it.
func visit(parent object, f func(parent object, key, value string)) {
	for key, value := range parent {
		list, isList := value.([]any)
		if !isList {
			list = []any{value}
		}
		for _, item := range list {
			switch item := item.(type) {
			case string:
				f(parent, key, item)
			case object:
				visit(item, f)
			}
		}
	}
}

// supplyFile replaces a value that names a file which the docs do not show, with a fixture in the folder supplied or
// with a setting that needs no file.
func supplyFile(parent object, key, value, supplied string) {
	file := map[string]string{
		"ca": "ca.pem", "client_ca": "ca.pem", "cert": "server.pem", "users": "users.yaml", "jwks_file": "jwks.json",
		"password_file": "password.txt", "token_file": "token.txt", "baseline": "baseline.yaml",
		"client_secret_file": "password.txt", "client_assertion_file": "token.txt", "client_properties": "client.properties",
		"keystore": "server.p12", "keystore_password_file": "password.txt", "truststore": "trust.p12", "truststore_password_file": "password.txt",
	}[key]
	switch {
	case key == "key" && parent["cert"] != nil:
		parent[key] = filepath.Join(supplied, "server.key")
	case key == "plans":
		parent[key] = nil
	case key == "url_file":
		delete(parent, key)
		parent["url"] = "https://example.org/" + value
	case file != "":
		parent[key] = filepath.Join(supplied, file)
	}
}

// givePatterns adds patterns to namespaces whose cluster the sample does not show, so that they do not overlap.
func givePatterns(namespaces object) {
	for i, name := range slices.Sorted(maps.Keys(namespaces)) {
		if ns, ok := namespaces[name].(object); ok && ns["patterns"] == nil && ns["scope"] == nil {
			values := strings.Join(regexp.MustCompile(`\{\w+\}`).FindAllString(name, -1), "-")
			ns["patterns"] = object{"topic": fmt.Sprintf("%d-%s-{topic}", i, values)}
		}
	}
}

// listenerFor returns a listener for the first of the namespaces, with the placeholders in its name filled in.
func listenerFor(namespaces object) object {
	listener := object{"address": 9192}
	if len(namespaces) == 0 {
		return listener
	}
	name := slices.Min(slices.Collect(maps.Keys(namespaces)))
	ns, _ := namespaces[name].(object)
	first := map[string]string{}
	visit(ns, func(_ object, key, value string) { first[key] = cmp.Or(first[key], value) })
	for key, value := range first {
		name = strings.ReplaceAll(name, "{"+key+"}", value)
	}
	listener["namespace"] = name
	return listener
}
