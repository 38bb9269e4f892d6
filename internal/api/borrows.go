package api

import (
	"fmt"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/naming"
)

// borrow puts a borrowed topic under its owner's fence and rules, and keeps the borrower from changing it.
func (t *topic) borrow(b snapshot.Borrow) {
	t.fence = max(t.fence, b.Owner.Fence) // the owner may have it under an alias
	t.uncommittedVerdict = append(t.uncommittedVerdict, b.Owner.Judge.ReadUncommitted(b.Owner.Topics.Judged(b.Topic))...)
	message := fmt.Sprintf("topic %q is borrowed, and only for reading", t.logical)
	if b.Writable {
		message = fmt.Sprintf("topic %q is borrowed, and only its owner may change or delete it", t.logical)
		t.ownerRules = newTopic(b.Owner, t.namePair, b.Owner.Topics.Judged(b.Topic))
		t.writeVerdict, t.ownerRules.writeVerdict = append(t.writeVerdict, t.ownerRules.writeVerdict...), nil
	}
	t.readOnly = namespaceVerdict(event.RuleReadOnly, naming.Topic, message)
}

// takesRecords reports whether the namespace may write records to the topic.
func (t *topic) takesRecords() bool { return t.readOnly == nil || t.ownerRules != nil }

// reportToOwner files a violation on a borrowed topic under its owner too, by the owner's name for it.
func (ns *Namespace) reportToOwner(d event.Decision) {
	b := ns.config.Borrows[d.Logical]
	if b.Owner == nil || d.Resource != naming.Topic.String() {
		return
	}
	d.Borrower = ns.config.Name
	d.Client.Namespace, d.Logical, d.Message = b.From, b.Topic, fmt.Sprintf("in namespace %s: %s", ns.config.Name, d.Message)
	ns.observer.Decided(d)
}
