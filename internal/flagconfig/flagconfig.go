package flagconfig

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/topicwarden/topicwarden/config"
	"github.com/topicwarden/topicwarden/internal/yamlfile"
)

const defaultListen = "127.0.0.1:9192"

// Value is what a setting was given.
type Value struct {
	Text   string
	Origin string // the flag or the variable, as messages should call it
}

// Values are the settings that were given, by Setting.Flag.
type Values map[string]Value

// Load builds the config. Relative paths start at the working folder. The error has one line for each mistake, which
// starts with the flag or variable at fault.
func Load(values Values) (*config.Config, error) {
	document, mistakes := values.toYAML()
	mistakes = append(mistakes, values.unusedValues()...)
	cfg, err := config.Parse([]byte(document.String()), ".")
	if problems, ok := errors.AsType[yamlfile.Problems](err); ok {
		for _, problem := range problems {
			mistakes = append(mistakes, values.describeProblem(problem))
		}
	} else if err != nil {
		return nil, err
	}
	if len(mistakes) > 0 {
		return nil, errors.Join(mistakes...)
	}
	return cfg, nil
}

// toYAML builds the config file that the values stand for.
func (v Values) toYAML() (root *tree, mistakes []error) {
	root = &tree{}
	root.at(listener + "address").text = defaultListen
	for _, s := range Settings() {
		value, given := v[s.Flag]
		switch {
		case !given:
		case value.Text == "":
			mistakes = append(mistakes, fmt.Errorf("%s: is empty", value.Origin))
		case s.Switch:
			if on, err := strconv.ParseBool(value.Text); err != nil {
				mistakes = append(mistakes, fmt.Errorf("%s: %q must be true or false", value.Origin, value.Text))
			} else if on {
				root.at(s.key)
			}
		case s.pairs != "":
			if pairs, bad, ok := parsePairs(value.Text); ok {
				*root.at(s.key) = pairs
			} else {
				mistakes = append(mistakes, fmt.Errorf("%s: %q must be %s", value.Origin, bad, s.pairs))
			}
		default:
			root.at(s.key).text = value.Text
		}
	}
	if strings.EqualFold(v["upstream-sasl-mechanism"].Text, "OAUTHBEARER") {
		root.at(cluster + "sasl.oauth") // so that a message names the flag that is missing
	}
	root.at("namespaces.default")
	if root.children["policies"] != nil {
		root.at(namespace + "policies").text = "default"
	}
	return root, mistakes
}

// parsePairs reads a mapping that is written as a=b,c=d. If it cannot, it returns the pair at fault.
func parsePairs(text string) (pairs tree, bad string, ok bool) {
	for pair := range strings.SplitSeq(text, ",") {
		name, value, _ := strings.Cut(strings.TrimSpace(pair), "=")
		if value == "" || pairs.children[name] != nil {
			return tree{}, pair, false
		}
		pairs.child(name).text = value
	}
	return pairs, "", true
}

// unusedValues reports each of tenant, instance and environment that was given although no pattern uses it.
func (v Values) unusedValues() (mistakes []error) {
	patterns := v["topic-pattern"].Text + v["group-pattern"].Text + v["transactional-id-pattern"].Text
	for _, name := range []string{"tenant", "instance", "environment"} {
		if value, given := v[name]; given && !strings.Contains(patterns, "{"+name+"}") {
			mistakes = append(mistakes, fmt.Errorf(
				"%s: no pattern uses {%s}, so it would isolate nothing; add one such as --topic-pattern '{%[2]s}.{topic}'", value.Origin, name))
		}
	}
	return mistakes
}

// describeProblem restates a mistake in the generated config in terms of the flag or variable that caused it.
func (v Values) describeProblem(problem yamlfile.Problem) error {
	if problem.File != "config" {
		return errors.New(problem.String())
	}
	var at Setting
	for _, s := range Settings() {
		if strings.HasPrefix(problem.Path, s.key) && len(s.key) > len(at.key) {
			at = s
		}
	}
	switch {
	case at.EnvironmentOnly && !strings.HasPrefix(problem.Cause, "is required"):
		return fmt.Errorf("%s: %s", at.Variable(), problem.Cause)
	case at.EnvironmentOnly:
		return fmt.Errorf("%s or --%s-file: is required", at.Variable(), at.Flag)
	case at.Flag == "":
		return errors.New(problem.Cause)
	}
	asFlags := strings.NewReplacer("as key_password", "as --upstream-tls-key-password-file", "under keystore", "in --upstream-tls-keystore",
		"as keystore_password", "as --upstream-tls-keystore-password-file", "as truststore_password", "as --upstream-tls-truststore-password-file")
	return fmt.Errorf("%s: %s", cmp.Or(v[at.Flag].Origin, "--"+at.Flag), asFlags.Replace(problem.Cause))
}
