package registry

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/event"
)

// subjectConfig is all that the gateway passes of a subject's config, in either direction.
type subjectConfig struct {
	Alias              *string         `json:"alias,omitempty"`
	Compatibility      string          `json:"compatibility,omitempty"`      // as it is set
	CompatibilityLevel string          `json:"compatibilityLevel,omitempty"` // as it is read
	CompatibilityGroup string          `json:"compatibilityGroup,omitempty"`
	Normalize          json.RawMessage `json:"normalize,omitempty"`
	ValidateFields     json.RawMessage `json:"validateFields,omitempty"`
	ValidateRules      json.RawMessage `json:"validateRules,omitempty"`
	DefaultMetadata    json.RawMessage `json:"defaultMetadata,omitempty"`
	OverrideMetadata   json.RawMessage `json:"overrideMetadata,omitempty"`
	DefaultRuleSet     json.RawMessage `json:"defaultRuleSet,omitempty"`
	OverrideRuleSet    json.RawMessage `json:"overrideRuleSet,omitempty"`
}

// answerConfig maps a config's alias for the client, and leaves out one that is not the namespace's.
func (x *exchange) answerConfig(c subjectConfig, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	if c.Alias != nil {
		logical, ours := x.subjects.Logical(*c.Alias)
		if c.Alias = nil; ours {
			c.Alias = &logical
		}
	}
	return json.Marshal(c)
}

func relayConfig(x *exchange) ([]byte, error) {
	body, err := relay(x)
	var c subjectConfig
	if err == nil && json.Unmarshal(body, &c) != nil { // some registries answer a deletion with the bare level
		return body, nil
	}
	return x.answerConfig(c, err)
}

func setConfig(x *exchange) ([]byte, error) {
	c, err := decodeBody[subjectConfig](x)
	if err != nil {
		return nil, err
	}
	c.Compatibility, c.CompatibilityLevel = cmp.Or(c.Compatibility, c.CompatibilityLevel), ""
	if c.Compatibility != "" {
		x.detail, err = "compatibility "+c.Compatibility, x.judgeCompatibility(c.Compatibility)
	}
	// Versions in different groups are not compared at all, and an alias takes on the level of its target.
	if err == nil && (c.CompatibilityGroup != "" || c.Alias != nil && *c.Alias != "") {
		err = x.judgeCompatibility("none")
	}
	if err == nil && c.Alias != nil && *c.Alias != "" {
		*c.Alias, err = x.aliasTarget(*c.Alias)
	}
	if err != nil {
		return nil, err
	}
	return x.answerConfig(send[subjectConfig](x, x.upstream, c))
}

// aliasTarget maps the subject to which the registry will pass every request about an alias, with no check of its own.
func (x *exchange) aliasTarget(logical string) (physical string, err error) {
	if err := x.mayChange(logical); err != nil {
		return "", err
	}
	if _, err := x.physicalSubject(logical, access.Write); err != nil {
		return "", err
	}
	return x.physicalSubject(logical, access.AlterConfigs)
}

// judgeCompatibility reports the rules that this level would break on the path's subject, and fails if one is enforced.
func (x *exchange) judgeCompatibility(level string) error {
	verdict := x.Namespace.Judge.Compatibility(x.Namespace.Topics.Judged(ownedName(x.logical)), x.logical, level)
	for _, v := range verdict {
		x.Observer.Decided(x.decision(event.Violation, event.Refused).WithViolation(v))
	}
	if broken := verdict.Refusal(); broken != nil {
		return refusal(codeNotPermitted, "%s", broken.Message)
	}
	return nil
}

func setMode(x *exchange) ([]byte, error) {
	type subjectMode struct {
		Mode string `json:"mode"`
	}
	m, err := decodeBody[subjectMode](x)
	if err != nil {
		return nil, err
	}
	if x.detail = strings.ToUpper(m.Mode); x.detail != "READWRITE" && x.detail != "READONLY" {
		return nil, x.refuse(event.RuleScope, codeNotPermitted, "a subject's mode can be READWRITE or READONLY, and not %.50q", m.Mode)
	}
	if m, err = send[subjectMode](x, x.upstream, subjectMode{x.detail}); err != nil {
		return nil, err
	}
	return json.Marshal(m)
}
