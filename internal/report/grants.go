package report

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/activity"
	"github.com/topicwarden/topicwarden/internal/glob"
)

// Grant is a grant as a config spells it. Its principals and names are globs that match only themselves.
type Grant struct {
	Principals []string `json:"principals"`
	Role       string   `json:"role,omitempty"`
	Operations []string `json:"operations,omitempty"`
	// No list is nil, since to a viewer one that is left out means every name.
	Topics           []string `json:"topics"`
	Groups           []string `json:"groups"`
	TransactionalIDs []string `json:"transactional_ids"`
}

// Suggestion is the grants that cover what a namespace's clients have done.
type Suggestion struct {
	Grants []Grant `json:"grants"`
	// Uncovered says, one sentence each, what was done that no narrow grant can allow.
	Uncovered []string `json:"uncovered"`
}

type resource struct {
	kind access.ResourceType
	name string
}

// Suggest covers each principal's uses with the narrowest roles, and what those lack with single operations.
func Suggest(summary activity.Summary) Suggestion {
	done := map[string]map[resource]access.Operations{}
	for _, c := range summary.Clients {
		if done[c.Principal] == nil {
			done[c.Principal] = map[resource]access.Operations{}
		}
		for _, use := range c.Uses {
			done[c.Principal][resource{use.Type, use.Name}] |= 1 << use.Operation // All stays one operation
		}
	}
	s := Suggestion{Grants: []Grant{}, Uncovered: []string{}}
	for _, principal := range slices.Sorted(maps.Keys(done)) {
		if spellable(principal) {
			s.cover(principal, done[principal])
		} else if len(done[principal]) > 0 {
			s.Uncovered = append(s.Uncovered, fmt.Sprintf("the principal %q cannot be spelled exactly", principal))
		}
	}
	return s
}

// cover adds the grants that allow what one principal has done.
func (s *Suggestion) cover(principal string, done map[resource]access.Operations) {
	grants := map[string]*Grant{}
	add := func(role string, operations access.Operations, r resource) {
		key := fmt.Sprint(role == "", role, operations) // which sorts roles first
		if grants[key] == nil {
			grants[key] = &Grant{[]string{exactGlob(principal)}, role, operationWords(operations), []string{}, []string{}, []string{}}
		}
		g := grants[key]
		list := map[access.ResourceType]*[]string{access.Topic: &g.Topics, access.Group: &g.Groups, access.TransactionalID: &g.TransactionalIDs}[r.kind]
		*list = append(*list, exactGlob(r.name))
	}
	roles, produces := access.Roles(), false
	byName := func(a, b resource) int { return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.name, b.name)) }
	for _, r := range slices.SortedFunc(maps.Keys(done), byName) {
		rest := done[r]
		if !slices.Contains([]access.ResourceType{access.Topic, access.Group, access.TransactionalID}, r.kind) {
			continue
		}
		if !spellable(r.name) {
			s.Uncovered = append(s.Uncovered, fmt.Sprintf("%q used the %s %q, which cannot be spelled exactly", principal, access.Word(r.kind), r.name))
			continue
		}
		for role, operation := range map[string]access.Operation{"consumer": access.Read, "producer": access.Write} {
			if allowed := roles[role][r.kind]; done[r].Has(operation) && allowed.Has(operation) {
				add(role, 0, r)
				rest &^= allowed
				produces = produces || role == "producer"
			}
		}
		if rest != 0 && rest&^roles["viewer"][r.kind] == 0 {
			add("viewer", 0, r)
		} else if rest != 0 {
			add("", rest, r)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(grants)) {
		s.Grants = append(s.Grants, *grants[key])
	}
	onCluster := done[resource{access.Cluster, access.ClusterName}]
	if produces {
		onCluster &^= roles["producer"][access.Cluster]
	}
	if onCluster != 0 {
		s.Uncovered = append(s.Uncovered, fmt.Sprintf("%q needs %s on the cluster, which no grant but the role admin gives", principal, strings.Join(operationWords(onCluster), ", ")))
	}
}

func operationWords(set access.Operations) (all []string) {
	for operation := access.All; operation <= access.IdempotentWrite; operation++ {
		if set.Has(operation) {
			all = append(all, access.Word(operation))
		}
	}
	return all
}

// spellable reports whether a config can name a recorded text exactly. It cannot if the text may have been cut off or
// had invalid bytes replaced, or if the loader would trim it.
func spellable(text string) bool {
	return text != "" && len(text) < activity.MaxText && !strings.ContainsRune(text, utf8.RuneError) && text == strings.TrimSpace(text)
}

// exactGlob returns the glob that matches only name. It escapes braces too, with which a config starts a variable or a
// placeholder.
func exactGlob(name string) string {
	return strings.NewReplacer("{", `\{`, "}", `\}`).Replace(glob.Literal(name).String())
}
