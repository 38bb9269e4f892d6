package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/topicwarden/topicwarden/internal/glob"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/yamlfile"
	"github.com/topicwarden/topicwarden/naming"
)

// readShares adds to the topics that the namespace offers. A topic may be offered more than once.
func (ns *namespace) readShares(n yamlfile.Node) {
	for _, entry := range n.Entries() {
		m := entry.Value.Required().Mapping()
		with := m.Require("with")
		nonEmptyItems(with)
		share := snapshot.Share{With: readGlobs(with), Writable: m.Get("access").OneOf("read", "write") == "write"}
		m.Close()
		var err error
		share.Topic, err = legalTopic(entry.Name)
		if entry.Key.Check(err) {
			ns.Shares, ns.shareNodes = append(ns.Shares, share), append(ns.shareNodes, entry.Key)
		}
	}
}

// readBorrows adds to the topics that the namespace asks of others.
func (ns *namespace) readBorrows(n yamlfile.Node) {
	for _, entry := range n.Entries() {
		m := entry.Value.Required().Mapping()
		from := m.Require("from").Word()
		topic, _ := parseValue(m.Get("topic"), legalTopic)
		m.Close()
		name, err := legalTopic(entry.Name)
		if first, twice := ns.borrowNodes[name]; twice {
			err = fmt.Errorf("%q is borrowed twice, first at %s", name, first.Position())
		}
		if !entry.Key.Check(err) {
			continue
		}
		if ns.Borrows == nil {
			ns.Borrows, ns.borrowNodes = map[string]snapshot.Borrow{}, map[string]yamlfile.Node{}
		}
		ns.Borrows[name], ns.borrowNodes[name] = snapshot.Borrow{From: from, Topic: cmp.Or(topic, name)}, entry.Key
	}
}

// legalTopic returns a name if Kafka would take it for a topic.
func legalTopic(name string) (string, error) { return new(naming.Mapper).Physical(name) }

// checkShares records the mistakes that a namespace's shares and borrows have by themselves. Its mappers must be
// confined already.
func (ns *namespace) checkShares() {
	for _, name := range sortedNames(ns.Borrows) {
		switch {
		case ns.Borrows[name].From == ns.Name: // an entry that makes many namespaces may also make the owner
			delete(ns.Borrows, name)
		case ns.Topics.Aliased(name):
			ns.borrowNodes[name].Errorf("%q is an alias too; keep one of the two", name)
		}
	}
	for i, share := range ns.Shares {
		if _, borrowed := ns.Borrows[share.Topic]; borrowed || ns.Topics.ReadOnly(share.Topic) {
			ns.shareNodes[i].Errorf("%q is borrowed or a read-only alias, and only a topic's owner can share it", share.Topic)
		}
	}
}

// joinShares makes an alias of each borrow that is offered, in a config that has no mistakes. What depends on two
// namespaces is only ever a warning, so that neither team can hold up the other's change, or everyone's reload.
func (l *loader) joinShares() {
	for _, ns := range l.out.Namespaces {
		l.warnOfWritableAliases(ns)
		for _, share := range ns.Shares {
			l.warnOfUnknownReceivers(ns, share)
		}
	}
	for _, ns := range l.out.Namespaces {
		for _, name := range sortedNames(ns.Borrows) {
			if err := l.lend(ns, name); err != nil {
				b := ns.Borrows[name]
				l.warnf("namespace %s cannot borrow %q from %s, so its name %q is refused: %v", ns.Name, b.Topic, b.From, name, err)
			}
		}
	}
}

// lend gives a namespace the topic that it borrows under a name, or says why not.
func (l *loader) lend(receiver *snapshot.Namespace, name string) error {
	b := receiver.Borrows[name]
	owner := l.namespaces[b.From]
	if owner == nil {
		return errors.New("there is no such namespace")
	}
	offered := false
	for _, share := range owner.Shares {
		if share.Topic == b.Topic && glob.Any(share.With, receiver.Name) {
			offered, b.Writable = true, b.Writable || share.Writable
		}
	}
	if !offered {
		return errors.New("the owner's shares do not offer it")
	}
	if owner.Cluster != receiver.Cluster {
		return errors.New("the two are on different clusters")
	}
	physical, err := owner.Topics.Physical(b.Topic)
	if err != nil {
		return err
	}
	if other := l.otherOwner(owner.Namespace, physical); other != nil {
		return fmt.Errorf("the topic belongs to %s", other.Name)
	}
	topics, err := receiver.Topics.WithAlias(name, naming.Alias{Name: physical, ReadOnly: true})
	if err != nil {
		return err
	}
	b.Owner = owner.Namespace
	receiver.Topics, receiver.Borrows[name] = topics, b
	return nil
}

// otherOwner returns the namespace other than ns whose pattern a topic fits, or nil. A topic that fits no pattern is
// left out: an alias is how a team adopts such a one.
func (l *loader) otherOwner(ns *snapshot.Namespace, physical string) *snapshot.Namespace {
	owner := l.out.Owner(ns.Cluster, naming.Topic, physical)
	if owner == nil || owner == ns || owner.Topics.Pattern() == (naming.Pattern{}) {
		return nil
	}
	return owner
}

func (l *loader) warnOfWritableAliases(ns *snapshot.Namespace) {
	aliases := ns.Topics.Aliases()
	for _, name := range sortedNames(aliases) {
		if aliases[name].ReadOnly {
			continue
		}
		if owner := l.otherOwner(ns, aliases[name].Name); owner != nil {
			l.warnf("alias %q lets namespace %s write, alter and delete a topic of %s, whatever that one's policies say: "+
				"use shares and borrows, or set read_only", name, ns.Name, owner.Name)
		}
	}
}

func (l *loader) warnOfUnknownReceivers(ns *snapshot.Namespace, share snapshot.Share) {
	for _, with := range share.With {
		matches := func(other *snapshot.Namespace) bool { return with.Match(other.Name) }
		if l.namespaces[with.String()] == nil && !slices.ContainsFunc(l.out.Namespaces, matches) {
			l.warnf("namespace %s shares %q with %q, but there is no such namespace", ns.Name, share.Topic, with)
		}
	}
}
