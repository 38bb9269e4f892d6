package config_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"

	"github.com/topicwarden/topicwarden/config"
	"github.com/topicwarden/topicwarden/internal/yamlfile"
)

func compileSchema(t *testing.T) *jsonschema.Schema {
	t.Helper()
	schema, err := jsonschema.NewCompiler().Compile("schema.json")
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

// configPath is a position in a config. wrap returns a config that has a value at that position.
type configPath struct {
	path string
	wrap func(value string) string
}

func (p configPath) key(key string) configPath {
	return configPath{strings.TrimPrefix(p.path+"."+key, "."), func(v string) string { return p.wrap(fmt.Sprintf("{%q: %s}", key, v)) }}
}

// walk calls visit for a schema and each schema under it, with the position in a config that each describes.
func walk(s *jsonschema.Schema, at configPath, visit func(*jsonschema.Schema, configPath)) {
	visit(s, at)
	for _, same := range slices.Concat(s.AnyOf, s.AllOf, []*jsonschema.Schema{s.Ref}) {
		if same != nil {
			walk(same, at, visit)
		}
	}
	for key, property := range s.Properties {
		walk(property, at.key(key), visit)
	}
	if entry, ok := s.AdditionalProperties.(*jsonschema.Schema); ok {
		walk(entry, at.key("NAME"), visit)
	}
	if item, ok := s.Items.(*jsonschema.Schema); ok {
		walk(item, configPath{at.path + "[0]", func(v string) string { return at.wrap("[" + v + "]") }}, visit)
	}
}

func walkSchema(t *testing.T, visit func(*jsonschema.Schema, configPath)) {
	walk(compileSchema(t), configPath{wrap: func(v string) string { return v }}, visit)
}

// problemsAt returns the mistakes of a config that has only this value at this position.
func problemsAt(at configPath, value string) yamlfile.Problems {
	_, err := config.Parse([]byte(at.wrap(value)), ".")
	found, _ := errors.AsType[yamlfile.Problems](err)
	return found
}

// listedChoices returns the choices that the loader lists in its error for an unknown key or value.
func listedChoices(at configPath, value string) []string {
	for _, p := range problemsAt(at, value) {
		if _, list, ok := strings.Cut(p.Cause, "choose from "); ok && p.Path == at.path && !strings.HasPrefix(p.Cause, "unknown namespace") {
			list, _, _ = strings.Cut(list, ", and put")
			return slices.Sorted(strings.SplitSeq(list, ", "))
		}
	}
	return nil
}

func TestTheSchemaHasTheLoadersKeysAndChoices(t *testing.T) {
	choices := map[string][]string{}
	var places []configPath
	walkSchema(t, func(s *jsonschema.Schema, at configPath) {
		places = append(places, at)
		if s.Enum != nil {
			for _, value := range s.Enum.Values {
				choices[at.path] = append(choices[at.path], fmt.Sprint(value))
			}
		}
		if len(s.Properties) == 0 {
			return
		}
		equal(t, "keys of "+at.path, slices.Sorted(maps.Keys(s.Properties)), listedChoices(at, "{zzzzzzzzzz: 1}"))
		var required []string
		for _, p := range problemsAt(at, "{}") {
			key := strings.TrimPrefix(strings.TrimPrefix(p.Path, at.path), ".")
			if p.Cause == "is required" && s.Properties[key] != nil {
				required = append(required, key)
			}
		}
		equal(t, "required keys of "+at.path, slices.Sorted(slices.Values(s.Required)), slices.Sorted(slices.Values(required)))
	})
	for _, at := range places {
		equal(t, "choices of "+at.path, slices.Compact(slices.Sorted(slices.Values(choices[at.path]))), listedChoices(at, "zzzzzzzzzz"))
	}
}

func TestTheSettingsPageHasEveryKey(t *testing.T) {
	documented := map[string]bool{}
	for _, cell := range regexp.MustCompile(`(?m)^\| ([^|]+) \|`).FindAllStringSubmatch(read(t, "../docs/reference/settings.md"), -1) {
		for _, key := range regexp.MustCompile("(\\w+)`").FindAllStringSubmatch(cell[1], -1) {
			documented[key[1]] = true
		}
	}
	walkSchema(t, func(s *jsonschema.Schema, at configPath) {
		for key, property := range s.Properties {
			if !documented[key] && len(property.Properties) == 0 {
				t.Errorf("%s is not in a table of docs/reference/settings.md", at.key(key).path)
			}
		}
	})
}

// validate checks a config that loads against the schema.
func validate(t *testing.T, schema *jsonschema.Schema, text string) {
	t.Helper()
	var value any
	if err := yaml.Unmarshal([]byte(text), &value); err != nil {
		t.Fatal(err)
	}
	encoded, err := json.Marshal(withTextKeys(value))
	if err == nil {
		value, err = jsonschema.UnmarshalJSON(strings.NewReader(string(encoded)))
	}
	if err == nil {
		err = schema.Validate(value)
	}
	if err != nil {
		t.Errorf("the schema refuses it: %v", err)
	}
}

// withTextKeys turns node ids into strings, because JSON keys must be strings.
func withTextKeys(value any) any {
	switch v := value.(type) {
	case map[any]any:
		converted := map[string]any{}
		for key, item := range v {
			converted[fmt.Sprint(key)] = withTextKeys(item)
		}
		return converted
	case map[string]any:
		for key, item := range v {
			v[key] = withTextKeys(item)
		}
	case []any:
		for i, item := range v {
			v[i] = withTextKeys(item)
		}
	}
	return value
}

func TestTheSchemaAcceptsEveryKeyAndEverySpelling(t *testing.T) {
	schema := compileSchema(t)
	validate(t, schema, read(t, "testdata/every_key.yaml"))
	spellings := minimal + "log: {level: WARN}\nlimits: {connections: '5'}\nadmin: {address: 1, pprof: 'Yes'}\nx-anchors: []"
	parse(t, spellings, ".")
	validate(t, schema, spellings)
}
