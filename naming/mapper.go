package naming

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/topicwarden/topicwarden/internal/affix"
)

// ErrForeign marks a name that is well-formed but is not the namespace's to use.
var ErrForeign = errors.New("not in this namespace")

// Spec describes one namespace's names of one kind. The zero value maps nothing and hides nothing.
type Spec struct {
	Kind    Kind
	Pattern Pattern
	// Require makes clients use physical names. The pattern then adds nothing, and only limits which names they may use.
	Require bool
	// Aliases are keyed by logical name. To keep the mapping one to one, an alias hides two names: the logical name
	// that its target would otherwise have, and the physical name that the pattern would otherwise give the alias.
	Aliases map[string]Alias
}

// Alias is an exact physical name, inside the namespace's pattern or not.
type Alias struct {
	Name     string
	ReadOnly bool // topics only
}

// Mapper maps one namespace's names of one kind. It is immutable. A logical name is the one that the client uses, so
// under [Spec.Require] it equals the physical name.
type Mapper struct {
	kind    Kind
	pattern Pattern
	require bool
	aliases map[string]Alias
	targets map[string]string // physical name -> the alias for it

	// excluded are the other namespaces' patterns, and others is an index of them. Both are nil unless the mapper
	// came from Rest.
	others   *affix.Set
	excluded []affix.Pair
	// onlyHides means that all of excluded came from Hiding.
	onlyHides bool
}

// NewMapper checks a spec and compiles it. Its error joins one error for each mistake.
func NewMapper(spec Spec) (*Mapper, error) {
	if spec.Kind > TransactionalID {
		return nil, fmt.Errorf("unknown kind of name %s", spec.Kind)
	}
	m := &Mapper{
		kind: spec.Kind, pattern: spec.Pattern, require: spec.Require && spec.Pattern != Pattern{},
		aliases: maps.Clone(spec.Aliases), targets: make(map[string]string, len(spec.Aliases)),
	}
	var mistakes []error
	if err := spec.Pattern.check(spec.Kind); err != nil {
		mistakes = append(mistakes, fmt.Errorf("the %s pattern %w", spec.Kind, err))
	}
	for _, logical := range slices.Sorted(maps.Keys(m.aliases)) {
		alias := m.aliases[logical]
		if err := m.checkAlias(logical, alias); err != nil {
			mistakes = append(mistakes, fmt.Errorf("alias %s: %w", quote(logical), err))
		}
		m.targets[alias.Name] = logical
	}
	if len(mistakes) > 0 {
		return nil, errors.Join(mistakes...)
	}
	return m, nil
}

func (m *Mapper) checkAlias(logical string, alias Alias) error {
	for _, name := range []string{logical, alias.Name} {
		if err := m.kind.check(name, m.kind.maxLength()); err != nil {
			return err
		}
	}
	if other, taken := m.targets[alias.Name]; taken {
		return fmt.Errorf("%s already has the alias %s; aliases are one to one", quote(alias.Name), quote(other))
	}
	if m.kind == Topic && isInternalTopic(alias.Name) {
		return fmt.Errorf("%s is Kafka's own topic and holds every namespace's data", quote(alias.Name))
	}
	if m.kind != Topic && alias.ReadOnly {
		return errors.New("only a topic can be read_only")
	}
	return nil
}

// WithAlias returns a mapper like m that has one more alias.
func (m *Mapper) WithAlias(logical string, alias Alias) (*Mapper, error) {
	if m.Aliased(logical) {
		return nil, fmt.Errorf("%s is an alias already", quote(logical))
	}
	if err := m.checkAlias(logical, alias); err != nil {
		return nil, err
	}
	with := *m
	with.aliases, with.targets = map[string]Alias{logical: alias}, map[string]string{alias.Name: logical}
	maps.Copy(with.aliases, m.aliases)
	maps.Copy(with.targets, m.targets)
	return &with, nil
}

// Rest returns a mapper like m that sees only what none of the other patterns owns. For topics it also hides the
// names that would collide with theirs, "." for "_". A mapper with a pattern is confined already and is returned as
// it is; patterns among others that map nothing are ignored.
func (m *Mapper) Rest(others []Pattern) *Mapper {
	if m.pattern != (Pattern{}) {
		return m
	}
	rest := *m
	rest.others, rest.excluded, rest.onlyHides = &affix.Set{Fold: m.kind == Topic}, nil, false
	for i, p := range others {
		if p != (Pattern{}) {
			rest.others.Add(affix.Pair(p), i)
			rest.excluded = append(rest.excluded, affix.Pair(p))
		}
	}
	return &rest
}

// Hiding returns a mapper like m that also does not see what the patterns own, and is as [Mapper.Unconfined] as m. A
// mapper with a pattern is returned as it is.
func (m *Mapper) Hiding(hidden []Pattern) *Mapper {
	if m.pattern != (Pattern{}) || len(hidden) == 0 {
		return m
	}
	all := slices.Clone(hidden)
	for _, p := range m.excluded {
		all = append(all, Pattern(p))
	}
	hiding := m.Rest(all)
	hiding.onlyHides = m.others == nil || m.onlyHides
	return hiding
}

// Physical is the name that the broker stores for a logical one. The error wraps [ErrForeign] for a name outside the
// namespace; any other says why Kafka would refuse the name. Either text is safe to send to the client.
func (m *Mapper) Physical(logical string) (string, error) {
	if alias, ok := m.aliases[logical]; ok {
		return alias.Name, nil
	}
	if m.kind != Topic && m.Whole() {
		return logical, nil
	}
	prefix, suffix := m.Affixes()
	if err := m.kind.check(logical, m.kind.maxLength()-len(prefix)-len(suffix)); err != nil {
		return "", err
	}
	physical := prefix + logical + suffix
	if m.require {
		if _, ok := m.innerName(physical); !ok {
			return "", fmt.Errorf("%s %s is %w: it must have the form %s", m.kind.noun(), quote(logical), ErrForeign, m)
		}
	}
	if _, aliased := m.targets[physical]; aliased || m.isReserved(physical) {
		return "", fmt.Errorf("%s %s is %w", m.kind.noun(), quote(logical), ErrForeign)
	}
	return physical, nil
}

// Logical is the name under which the namespace sees a physical one, if it sees it. It does not allocate.
func (m *Mapper) Logical(physical string) (string, bool) {
	if m.Whole() {
		return physical, true
	}
	if logical, ok := m.targets[physical]; ok {
		return logical, true
	}
	logical, ok := m.innerName(physical)
	if m.require {
		logical = physical
	}
	if !ok || m.isReserved(physical) || m.Aliased(logical) {
		return "", false
	}
	return logical, true
}

// innerName returns a physical name without the pattern's prefix and suffix. It reports false unless the name has
// both, and what is left is a legal name by itself.
func (m *Mapper) innerName(physical string) (string, bool) {
	part, ok := m.pattern.cut(physical)
	return part, ok && m.kind.legal(part, m.kind.maxLength()-m.pattern.length())
}

// isReserved reports whether a physical name is out of the namespace's reach although it fits the pattern: it is an
// internal topic or, for a mapper from Rest, another namespace's name.
func (m *Mapper) isReserved(physical string) bool {
	if m.kind == Topic && isInternalTopic(physical) {
		return !m.Unconfined()
	}
	return m.others != nil && m.others.Owns(physical)
}

// Judged returns the name that rules see. That is the logical name, without the pattern's prefix and suffix under
// [Spec.Require]. It does not allocate.
func (m *Mapper) Judged(logical string) string {
	if m.require {
		if part, ok := m.innerName(logical); ok {
			return part
		}
	}
	return logical
}

// ReadOnly reports whether a logical name is an alias that may not be written, altered or deleted.
func (m *Mapper) ReadOnly(logical string) bool { return m.aliases[logical].ReadOnly }

// Aliased reports whether a logical name is an alias.
func (m *Mapper) Aliased(logical string) bool {
	_, ok := m.aliases[logical]
	return ok
}

// HasAliases reports whether any name is an alias.
func (m *Mapper) HasAliases() bool { return len(m.aliases) > 0 }

// Aliases returns a copy of [Spec.Aliases].
func (m *Mapper) Aliases() map[string]Alias { return maps.Clone(m.aliases) }

// Affixes returns what Physical adds to a name that is not an alias. Both are empty under [Spec.Require].
func (m *Mapper) Affixes() (prefix, suffix string) {
	if m.require {
		return "", ""
	}
	return m.pattern.Prefix, m.pattern.Suffix
}

// Pattern returns what the namespace's own physical names start and end with, whether Physical adds that or, under
// [Spec.Require], the client does.
func (m *Mapper) Pattern() Pattern { return m.pattern }

// Whole reports whether the mapper maps nothing and hides nothing. Physical then never fails for groups and
// transactional ids.
func (m *Mapper) Whole() bool {
	return m.pattern.length() == 0 && m.others == nil && len(m.aliases) == 0
}

// Unconfined reports whether the mapper is [Mapper.Whole] but for what [Mapper.Hiding] hides. Only such a mapper reaches
// Kafka's internal topics.
func (m *Mapper) Unconfined() bool {
	return m.pattern.length() == 0 && (m.others == nil || m.onlyHides) && len(m.aliases) == 0
}

// Equal reports whether two mappers were built from the same settings, and so map every name alike.
func (m *Mapper) Equal(o *Mapper) bool {
	if m == o || m == nil || o == nil {
		return m == o
	}
	return m.kind == o.kind && m.pattern == o.pattern && m.require == o.require && maps.Equal(m.aliases, o.aliases) &&
		(m.others == nil) == (o.others == nil) && m.onlyHides == o.onlyHides && slices.Equal(m.excluded, o.excluded)
}

// String is the rendered pattern, such as "acme-dev-{topic}".
func (m *Mapper) String() string { return m.pattern.Prefix + m.kind.placeholder() + m.pattern.Suffix }
