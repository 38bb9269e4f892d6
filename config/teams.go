package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/topicwarden/topicwarden/internal/yamlfile"
)

// teams is the teams' files. A team writes its own, so nothing in one is trusted.
type teams struct {
	files         []teamFile
	maySet        yamlfile.Node
	namespaceKeys []string // all that a namespace can have, once one has been read
}

// teamFile speaks for the namespaces whose tenant is its name.
type teamFile struct {
	name             string
	root, namespaces yamlfile.Node
}

// teamPolicy names a policy that a team's file defines. No other file can list it.
type teamPolicy struct{ team, name string }

// readTeams reads the teams' files, and defines their policies.
func (l *loader) readTeams(n yamlfile.Node) *teams {
	m := n.Mapping()
	defer m.Close()
	t, paths := &teams{maySet: m.Get("may_set")}, map[string]string{}
	l.out.TeamsMaySet = t.maySet.Texts()
	for _, item := range nonEmptyItems(m.Require("files")) {
		documents := item.ConfinedDocuments()
		if len(documents) == 0 {
			l.warnf("no team's file matches %s", item.Quoted())
		}
		for _, root := range documents {
			path := root.SourcePath()
			name := strings.TrimSuffix(filepath.Base(path), filepath.Ext(path))
			if first, taken := paths[name]; !taken {
				paths[name], t.files = path, append(t.files, l.readTeamFile(name, root))
			} else if first != path {
				root.Errorf("team %s has another file, %s", name, first)
			}
		}
	}
	return t
}

func (l *loader) readTeamFile(team string, root yamlfile.Node) teamFile {
	m := root.Mapping()
	defer m.Close()
	file := teamFile{name: team, root: root, namespaces: m.Get("namespaces")}
	for _, entry := range m.Get("policies").Entries() {
		name := entry.Name
		entry.Name = team + "/" + name
		if l.policies[name] != nil || l.policies[entry.Name] != nil {
			entry.Key.Errorf("the base config has a policy of this name, which a team cannot replace; choose another name")
			continue
		}
		p := l.definePolicy(entry)
		p.Team, l.teamPolicies[teamPolicy{team, name}] = team, p
	}
	return file
}

// lookUpPolicy returns the policy that a namespace lists. The base config cannot list a team's, since the team could
// then empty it.
func (l *loader) lookUpPolicy(ns *namespace, item yamlfile.Node) *definedPolicy {
	if own := l.teamPolicies[teamPolicy{ns.Tenant, item.Word()}]; own != nil && item.Confined() {
		return own
	}
	return lookUp(item, "policy", l.policies)
}

// addTo merges each team's settings into those of its namespaces.
func (t *teams) addTo(definitions []*definition, maySet []string) {
	byTenant := map[string][]*definition{}
	for _, d := range definitions {
		byTenant[d.values.Tenant] = append(byTenant[d.values.Tenant], d)
	}
	delete(byTenant, "")
	for _, file := range t.files {
		own := byTenant[file.name]
		if len(own) == 0 {
			file.root.Errorf("a team's file is named after its tenant, and no namespace has the tenant %q; %s",
				file.name, yamlfile.Suggest(file.name, sortedNames(byTenant)))
			continue
		}
		for _, entry := range file.namespaces.Entries() {
			for _, d := range namedBy(entry, own) {
				settings := entry.Value.Filled(filler(d.values))
				if checkTeamKeys(settings, "", maySet) {
					d.settings = mergeTeam(d.settings, settings, "", maySet)
				}
			}
		}
	}
}

// namedBy returns those of a team's namespaces that an entry names, once each has filled in its placeholders.
func namedBy(entry yamlfile.Entry, own []*definition) (named []*definition) {
	var names []string
	for _, d := range own {
		if name, _ := fillPlaceholders(entry.Name, d.values); name == d.name {
			named = append(named, d)
		}
		names = append(names, d.name)
	}
	if len(named) == 0 {
		entry.Key.Errorf("team %s has no namespace %s; %s", own[0].values.Tenant, entry.Key.Quoted(), yamlfile.Suggest(entry.Name, names))
	}
	return named
}

// addedKeys are what any team may set. They are added to the base's settings, and never replace them.
func addedKeys() []string {
	return []string{"access.grants", "shares", "borrows", "blocked", "policies"}
}

// checkTeamKeys reports whether a team may set all the keys of n, whose own keys start with prefix. It records a
// mistake at each that it may not.
func checkTeamKeys(n yamlfile.Node, prefix string, maySet []string) bool {
	noNewMistakes, allowed := n.Mark(), append(addedKeys(), maySet...)
	for _, entry := range n.Entries() {
		key := prefix + entry.Name
		switch {
		case slices.Contains(allowed, key):
		case hasKeyUnder(allowed, key):
			checkTeamKeys(entry.Value, key+".", maySet)
		default:
			entry.Key.Errorf("a team may set only %s; another key needs teams.may_set in the base config", strings.Join(allowed, ", "))
		}
	}
	return noNewMistakes()
}

func hasKeyUnder(keys []string, parent string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return strings.HasPrefix(key, parent+".") })
}

// mergeTeam returns the base's settings with a team's, whose keys have been checked and start with prefix.
func mergeTeam(base, team yamlfile.Node, prefix string, maySet []string) yamlfile.Node {
	return yamlfile.Merge(base, team, func(base, team yamlfile.Entry) yamlfile.Node {
		switch key := prefix + team.Name; {
		case key == "policies" || key == "access.grants" || prefix == "blocked.":
			return yamlfile.JoinItems(base.Value, team.Value)
		case key == "shares" || key == "borrows":
			return yamlfile.JoinEntries(base.Value, team.Value)
		case key == "access" || key == "blocked" || hasKeyUnder(maySet, key):
			return mergeTeam(base.Value, team.Value, key+".", maySet)
		}
		return team.Value
	})
}

// checkMaySet records a mistake for each item of may_set that is no key of a namespace, or says whose it is.
func (t *teams) checkMaySet() {
	for _, item := range t.maySet.Items() {
		switch key, _, _ := strings.Cut(item.Word(), "."); {
		case slices.Contains(valueKeys(), key):
			item.Errorf("only the base config can say which namespaces there are")
		case key != "" && t.namespaceKeys != nil && !slices.Contains(t.namespaceKeys, key):
			item.Errorf("unknown namespace key %s; %s", item.Quoted(), yamlfile.Suggest(key, t.namespaceKeys))
		}
	}
}

// warnOfUnreadFiles warns of a file such as shop.yml beside the teams' files, if teams.files has found none for shop.
func (l *loader) warnOfUnreadFiles(t *teams) {
	without, folders := map[string]bool{}, map[string]bool{}
	for _, ns := range l.namespaces {
		without[strings.ToLower(ns.Tenant)] = ns.Tenant != ""
	}
	for _, file := range t.files {
		without[strings.ToLower(file.name)], folders[filepath.Dir(file.root.SourcePath())] = false, true
	}
	for _, folder := range sortedNames(folders) {
		entries, _ := os.ReadDir(folder)
		for _, entry := range entries {
			if name, _, _ := strings.Cut(entry.Name(), "."); without[strings.ToLower(name)] && !entry.IsDir() {
				l.warnf("%s is not read: teams.files does not match its name", filepath.Join(folder, entry.Name()))
			}
		}
	}
}
