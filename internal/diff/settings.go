package diff

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"unicode"

	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/users"
)

// settings are the values that are set in some compiled part of a config, by key. They are found by reflection, so
// that a new setting or rule is compared without anyone having to list it here.
type settings map[string]string

// secretMark starts the digest that stands for a secret, which is never shown.
const secretMark = "\x00"

// settingsOf returns the settings in a struct, without the fields in skip. Paths are made relative to dir, since the
// two configs are often two checkouts.
func settingsOf(part any, dir string, skip ...string) settings {
	s := settings{}
	s.addFields("", reflect.Indirect(reflect.ValueOf(part)), skip)
	for key, value := range s {
		s[key] = strings.TrimPrefix(value, dir+string(filepath.Separator))
	}
	return s
}

func (s settings) addFields(key string, v reflect.Value, skip []string) {
	for i := range v.NumField() {
		switch field := v.Type().Field(i); {
		case !field.IsExported() || slices.Contains(skip, field.Name) || v.Field(i).IsZero():
		case field.Anonymous:
			s.add(key, v.Field(i))
		default:
			s.add(join(key, keyOf(field.Name)), v.Field(i))
		}
	}
}

// add records a value under key. A type that reflection would spell badly, or must not show, has a case of its own.
func (s settings) add(key string, v reflect.Value) {
	switch value := v.Interface().(type) {
	case snapshot.Secret:
		s[key] = fmt.Sprintf("%s%x", secretMark, sha256.Sum256([]byte(value)))
	case *users.Set:
		s[key] = "on" // compareUsers has the rest.
	case rule.Bound:
		for limit, text := range value.Limits() {
			s[join(key, limit)] = text
		}
	case []rule.Bound:
		for _, bound := range value {
			s.add(join(key, bound.Key()), reflect.ValueOf(bound))
		}
	case []*rule.Expression:
		for _, e := range value {
			if name := strings.TrimPrefix(e.Rule, "rules."); strings.Trim(name, "0123456789") != "" {
				s[join(key, name)] = e.Require
			} else { // Its number changes when an earlier rule goes.
				s[key+" `"+e.Require+"`"] = "on"
			}
		}
	case []rule.Assignment:
		var all []string
		for _, a := range value {
			all = append(all, fmt.Sprintf("%s: %s", a.Topics, describePlan(a.Plan)))
		}
		s[key] = strings.Join(all, ", ")
	case *rule.Plan:
		s[key] = describePlan(value)
	case *rule.Topology:
		s[key] = "on"
		for name, topic := range value.Topics {
			s[key+".topics."+name] = cmp.Or(strings.TrimSpace(describePlan(topic.Plan)+describeValues(topic.Own)), "no plan")
		}
	case rule.Baseline:
		for entry := range value {
			s[fmt.Sprintf("%s.%s.%s.%s", key, entry.Namespace, entry.Topic, entry.Rule)] = "on"
		}
	case fmt.Stringer:
		s[key] = value.String()
	default:
		s.addByKind(key, v)
	}
}

// addByKind records a value of any other type, by walking into it.
func (s settings) addByKind(key string, v reflect.Value) {
	switch v.Kind() {
	case reflect.Pointer, reflect.Interface:
		if !v.IsNil() {
			before := len(s)
			s.add(key, v.Elem())
			if len(s) == before { // An empty section, such as tls: {}, can turn something on.
				s[key] = "on"
			}
		}
	case reflect.Struct:
		s.addFields(key, v, nil)
	case reflect.Map:
		for name, value := range v.Seq2() {
			s.add(join(key, fmt.Sprint(name)), value)
		}
	case reflect.Slice, reflect.Array:
		var plain []string
		for i := range v.Len() {
			item, at := settings{}, fmt.Sprintf("%s[%d]", key, i)
			item.add(at, v.Index(i))
			if text, isPlain := item[at]; isPlain && !strings.HasPrefix(text, secretMark) {
				plain = append(plain, text)
			} else {
				maps.Copy(s, item)
			}
		}
		if slices.Sort(plain); len(plain) > 0 {
			s[key] = strings.Join(plain, ", ")
		}
	case reflect.Bool:
		s[key] = map[bool]string{true: "on", false: "off"}[v.Bool()]
	default:
		s[key] = fmt.Sprint(v)
	}
}

func describePlan(p *rule.Plan) string {
	if p == nil {
		return ""
	}
	return p.Name + describeValues(p.Values)
}

func describeValues(v rule.Values) string {
	var all []string
	if v.Partitions != 0 {
		all = append(all, fmt.Sprintf("%s=%d", rule.PartitionsKey, v.Partitions))
	}
	if v.ReplicationFactor != 0 {
		all = append(all, fmt.Sprintf("%s=%d", rule.ReplicationFactorKey, v.ReplicationFactor))
	}
	for _, key := range v.Keys {
		all = append(all, key+"="+v.Configs[key])
	}
	if len(all) == 0 {
		return ""
	}
	return " (" + strings.Join(all, " ") + ")"
}

func join(path, key string) string { return strings.TrimPrefix(path+"."+key, ".") }

// keys are the config's own words for the fields whose names differ from them.
var keys = map[string]string{
	"AllowExisting": "naming.existing_topics: allow", "DenyAutoCreate": "auto_create: deny", "DenyDelete": "delete: deny",
	"DenyMixedSeparators": "mixed_separators: deny", "Assign": "plans.assign", "DefaultPlan": "plans.default",
	"OnConflict": "plans.on_conflict", "DescribeAsDefault": "plans.describe: as_default", "DeclaredOnly": "topology.declared_only",
	"Expressions": "rules", "DeleteExpressions": "rules on delete", "Codecs": "compression", "KeyRequired": "key: required",
	"TransactionalIDs": "transactional_ids", "ClientIDs": "client_ids", "OAuth": "oauth", "Terminate": "mode: terminate",
	"JWKSFile": "jwks_file", "JWKSURL": "jwks_url", "TrustedProxies": "proxy_protocol.trusted", "SharedRates": "shared",
	"TeamsMaySet": "teams.may_set", "Registry": "schema_registry", "Compatibility": "subjects.compatibility",
	"MaxTopics": "topics", "MaxPartitions": "partitions", "ReloadOnSignal": "reload: on_signal", "CompactMetrics": "metrics: compact",
}

// keyOf spells a field's name as a config does.
func keyOf(field string) string {
	if key := keys[field]; key != "" {
		return key
	}
	var key strings.Builder
	for i, c := range field {
		if i > 0 && unicode.IsUpper(c) && unicode.IsLower(rune(field[i-1])) {
			key.WriteByte('_')
		}
		key.WriteRune(unicode.ToLower(c))
	}
	return key.String()
}

// edit is one setting that differs. An empty value is one that is not set.
type edit struct{ key, was, now string }

func edits(was, now settings) (all []edit) {
	for _, key := range keysOf(was, now) {
		if was[key] != now[key] {
			all = append(all, edit{key, was[key], now[key]})
		}
	}
	return all
}

// under reports whether the edit's key starts with one of the prefixes.
func (e edit) under(prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(e.key, prefix) })
}

func (e edit) String() string {
	shown := func(value string) string {
		if value == "on" || strings.HasPrefix(value, secretMark) {
			return ""
		}
		return " (" + value + ")"
	}
	switch {
	case e.was == "":
		return e.key + shown(e.now) + " is added"
	case e.now == "":
		return e.key + shown(e.was) + " is removed"
	case strings.HasPrefix(e.was, secretMark):
		return e.key + " changes"
	}
	return fmt.Sprintf("%s changes from %s to %s", e.key, e.was, e.now)
}
