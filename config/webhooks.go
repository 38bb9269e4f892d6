package config

import (
	"slices"
	"strings"

	"github.com/topicwarden/topicwarden/internal/glob"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/yamlfile"
)

// readWebhooks reads one item of audit.webhooks. If its url_file has placeholders, it stands for a receiver for each
// file, which gets the events of the namespaces that name that file.
func (l *loader) readWebhooks(n yamlfile.Node) (webhooks []snapshot.Webhook) {
	m := n.Mapping()
	var names []string
	for _, item := range nonEmptyItems(m.Get("namespaces")) {
		names = append(names, l.matchNamespaces(item)...)
	}
	if !m.Get("url_file").Mentions(placeholder) {
		return []snapshot.Webhook{readWebhook(n, names)}
	}
	if !m.Get("namespaces").Present() {
		names = sortedNames(l.namespaces)
	}
	byFile := map[string][]string{}
	for _, name := range names {
		file := m.Get("url_file").Filled(filler(l.namespaces[name].values())).Path()
		byFile[file] = append(byFile[file], name)
	}
	for _, file := range sortedNames(byFile) {
		first := l.namespaces[byFile[file][0]]
		webhooks = append(webhooks, readWebhook(n.Filled(filler(first.values())), byFile[file]))
	}
	return webhooks
}

// readWebhook reads one receiver, which gets the events of these namespaces, or with none given of all.
func readWebhook(n yamlfile.Node, namespaces []string) snapshot.Webhook {
	m := n.Mapping()
	defer m.Close()
	url := strings.TrimSpace(string(requireSecret(m, "url")))
	if _, ok := parseWebURL(url); !ok && url != "" && !n.SkipsSecrets() {
		n.Errorf("the URL must start with http:// or https:// and a host")
	}
	webhook := snapshot.Webhook{URL: snapshot.Secret(url), Slack: m.Get("format").OneOf("json", "slack") == "slack", Namespaces: namespaces}
	m.Get("namespaces") // The caller has read it.
	return webhook
}

// matchNamespaces returns the names of the namespaces that match a glob, once each has filled in its own placeholders.
// It is a mistake if none does.
func (l *loader) matchNamespaces(item yamlfile.Node) (names []string) {
	text := item.Word()
	if l.namespaces[text] != nil {
		return []string{text}
	}
	var unfilled error
	for name, ns := range l.namespaces {
		filled, err := fillPlaceholders(text, ns.values())
		if err != nil {
			unfilled = err
		} else if g, _ := glob.Compile(filled); g.Match(name) {
			names = append(names, name)
		}
	}
	if len(names) == 0 && item.Check(unfilled) {
		lookUp(item, "namespace", l.namespaces)
	}
	slices.Sort(names)
	return names
}
