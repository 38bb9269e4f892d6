package compatibility

import (
	"encoding/json"
	"path"
	"strings"
	"testing"

	"github.com/topicwarden/topicwarden/internal/testkit"
)

// schema is the part of JSON Schema that says which keys and choices there are.
type schema struct {
	Ref                  string `json:"$ref"`
	Definitions          map[string]schema
	Properties           map[string]schema
	AdditionalProperties json.RawMessage // a schema, or a boolean
	Items                *schema
	AllOf, AnyOf, OneOf  []schema
	Enum                 []json.RawMessage
}

// It reads config/schema.json, which a test in package config holds to the loader's keys and choices.
func TestTheReleasedSettingsAreStillThere(t *testing.T) {
	var root schema
	testkit.Must(t, json.Unmarshal([]byte(read(t, checkout(t), "config", "schema.json")), &root))

	var settings []string
	var walk func(key string, s schema)
	walk = func(key string, s schema) {
		if s.Ref != "" {
			walk(key, root.Definitions[path.Base(s.Ref)])
		}
		for _, alternatives := range [][]schema{s.AllOf, s.AnyOf, s.OneOf} {
			for _, alternative := range alternatives {
				walk(key, alternative)
			}
		}
		for _, choice := range s.Enum {
			settings = append(settings, key+" = "+string(choice))
		}
		for name, property := range s.Properties {
			child := strings.TrimPrefix(key+"."+name, ".")
			settings = append(settings, child)
			walk(child, property)
		}
		if s.Items != nil {
			walk(key+"[]", *s.Items)
		}
		if strings.HasPrefix(string(s.AdditionalProperties), "{") {
			var entry schema
			testkit.Must(t, json.Unmarshal(s.AdditionalProperties, &entry))
			walk(key+".*", entry)
		}
	}
	walk("", root)
	wantStillOffered(t, "settings.txt", settings)
}
