package config

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/topicwarden/topicwarden/internal/glob"
	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/internal/yamlfile"
)

// readGlobs reads a list of globs that may hold any character.
func readGlobs(n yamlfile.Node) (globs []glob.Glob) {
	for _, item := range n.Items() {
		if g, ok := parseValue(item, glob.Compile); ok {
			globs = append(globs, g)
		}
	}
	return globs
}

// readTopicGlobs reads globs that must be able to match a topic's name.
func readTopicGlobs(list []yamlfile.Node) []glob.Glob {
	var globs []glob.Glob
	for _, item := range list {
		if g, ok := parseValue(item, topicGlob); ok {
			globs = append(globs, g)
		}
	}
	return globs
}

// readFrameworks returns the globs of the listed frameworks' own topics.
func readFrameworks(n yamlfile.Node) []glob.Glob {
	var all []glob.Glob
	for _, item := range n.Items() {
		if name := item.OneOf(rule.Frameworks()...); name != "" {
			globs, err := rule.Framework(name)
			item.Check(err)
			all = append(all, globs...)
		}
	}
	return all
}

var notInTopicGlob = regexp.MustCompile(`[^a-zA-Z0-9._*?-]`)

// topicGlob compiles a glob for topic names. It refuses text that could match no topic: that is usually a regular
// expression, and would silently switch the rule off.
func topicGlob(text string) (glob.Glob, error) {
	if illegal := notInTopicGlob.FindString(text); illegal != "" {
		return glob.Glob{}, fmt.Errorf("no topic name holds %q; this is a glob, in which only * and ? are special", illegal)
	}
	if text == ".*" {
		return glob.Glob{}, errors.New(`this is a glob, so ".*" means the names that start with a dot; write "*" for all`)
	}
	return glob.Compile(text)
}
