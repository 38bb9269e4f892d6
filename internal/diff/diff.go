// Package diff says what a change of config does, and to whom. Where it cannot prove that a change is harmless, it
// calls it breaking. The JSON form of its types is what --output json prints.
package diff

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/rs/zerolog"

	"github.com/topicwarden/topicwarden/internal/rule"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// Area is what a change is about.
type Area string

// The areas.
const (
	Names       Area = "names"
	Logins      Area = "logins"
	Permissions Area = "permissions"
	Rules       Area = "rules"
	Plans       Area = "plans"
	Quotas      Area = "quotas"
	Connections Area = "connections"
	Settings    Area = "settings"
	Existing    Area = "existing" // what is on the clusters now
	Clients     Area = "clients"  // those that activity shows
)

// Change is one thing that changes, in the same way for each of its namespaces.
type Change struct {
	// Breaking means that it takes names, logins or permissions from someone, drops an enforced rule, lets a namespace
	// reach names that are not its own, or refuses something that exists or is in use.
	Breaking   bool     `json:"breaking"`
	Area       Area     `json:"area"`
	Namespaces []string `json:"namespaces"` // empty: the gateway as a whole
	Message    string   `json:"message"`
}

// Whom names the change's namespaces, or the first few.
func (c Change) Whom() string {
	if len(c.Namespaces) == 0 {
		return "the gateway"
	}
	return ListSome(c.Namespaces, 5)
}

// Report is the changes between two configs, the breaking ones first.
type Report struct {
	Breaking int      `json:"breaking"`
	Changes  []Change `json:"changes"`
}

// Headline counts the changes.
func (r *Report) Headline() string {
	switch len(r.Changes) {
	case 0:
		return "no changes"
	case 1:
		return fmt.Sprintf("1 change, %d breaking", r.Breaking)
	}
	return fmt.Sprintf("%d changes, %d breaking", len(r.Changes), r.Breaking)
}

// Summary is the headline and as many changes as fit into an entry of the audit trail.
func (r *Report) Summary() string {
	const room = 1000
	summary := r.Headline()
	for i, c := range r.Changes {
		next := fmt.Sprintf("; %s: %.300s", c.Whom(), c.Message)
		if len(summary)+len(next) > room {
			return fmt.Sprintf("%s; and %d more", summary, len(r.Changes)-i)
		}
		summary += next
	}
	return summary
}

// LogReload logs that a config with this hash is in force, and the summary. It is a warning if a change is breaking.
func (r *Report) LogReload(log zerolog.Logger, hash string) {
	level := zerolog.InfoLevel
	if r.Breaking > 0 {
		level = zerolog.WarnLevel
	}
	log.WithLevel(level).Str("config", hash).Str("changes", r.Summary()).Msg("reloaded")
}

// Comparison collects the changes between two configs.
type Comparison struct {
	Old, New *snapshot.Snapshot

	olds, news map[string]*snapshot.Namespace
	changes    map[finding][]string // each with its namespaces
	policies   map[*rule.Policy]settings
}

type finding struct {
	breaking bool
	area     Area
	message  string
}

// The values of Add's first argument.
const (
	breaking = true
	harmless = false
)

// Compare finds what the two configs alone can tell. It does no I/O.
func Compare(before, after *snapshot.Snapshot) *Comparison {
	c := &Comparison{
		Old: before, New: after, olds: byName(before), news: byName(after),
		changes: map[finding][]string{}, policies: map[*rule.Policy]settings{},
	}
	for _, name := range keysOf(c.olds, c.news) {
		switch was, now := c.olds[name], c.news[name]; {
		case now == nil:
			c.Add(breaking, Names, name, "the namespace is removed: its clients are shut out, and its topics and groups stay on the cluster")
			c.Add(harmless, Connections, name, "its connections will close")
		case was == nil:
			c.addNamespace(now)
		default:
			c.compareNames(was, now)
			c.compareAccess(was, now)
			c.compareRules(was, now)
			c.compareNamespaceSettings(was, now)
		}
	}
	c.compareListeners()
	c.compareGateway()
	return c
}

// Add records a change for a namespace, or with an empty name for the gateway as a whole.
func (c *Comparison) Add(breaks bool, area Area, namespace, format string, args ...any) {
	f := finding{breaks, area, fmt.Sprintf(format, args...)}
	c.changes[f] = append(c.changes[f], namespace)
}

// Report returns the changes so far.
func (c *Comparison) Report() *Report {
	r := &Report{Changes: []Change{}}
	for f, namespaces := range c.changes {
		namespaces = slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(namespaces))), func(name string) bool { return name == "" })
		r.Changes = append(r.Changes, Change{f.breaking, f.area, namespaces, f.message})
		if f.breaking {
			r.Breaking++
		}
	}
	rank := map[bool]int{breaking: 0, harmless: 1}
	slices.SortFunc(r.Changes, func(a, b Change) int {
		return cmp.Or(rank[a.Breaking]-rank[b.Breaking], slices.Compare(a.Namespaces, b.Namespaces), cmp.Compare(a.Area, b.Area), cmp.Compare(a.Message, b.Message))
	})
	return r
}

func byName(s *snapshot.Snapshot) map[string]*snapshot.Namespace {
	all := map[string]*snapshot.Namespace{}
	for _, ns := range s.Namespaces {
		all[ns.Name] = ns
	}
	return all
}

// keysOf returns the keys that either map has, sorted.
func keysOf[V any](a, b map[string]V) []string {
	keys := slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b))
	slices.Sort(keys)
	return slices.Compact(keys)
}

// ListSome lists the first items, and counts the rest.
func ListSome(items []string, most int) string {
	if len(items) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(items[:most], ", "), len(items)-most)
	}
	return strings.Join(items, ", ")
}
