package registry

import (
	"cmp"
	"fmt"
	"net/http"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/naming"
)

// mapSubject finds the physical name of the path's subject, and checks that the client may do this to it.
func (x *exchange) mapSubject() (err error) {
	switch {
	case x.logical == "":
		return nil
	case x.route.api == "GetVersion" && referencePath.MatchString(x.logical):
		x.physical, err = x.followReferences()
		return err
	}
	if x.physical, err = x.physicalSubject(x.logical, x.route.needs); err != nil {
		return err
	}
	if x.route.needs == access.Describe || x.route.api == apiRegister { // registering may turn out to change nothing
		return nil
	}
	return x.mayChange(x.logical)
}

// mayChange refuses a change that involves a lent subject, and any behind a fence.
func (x *exchange) mayChange(logical string) error {
	if x.subjects.IsLent(logical) {
		return x.refuse(event.RuleReadOnly, codeForbidden, "subject %q comes with another's topic, and is only for reading", logical)
	}
	if x.isFenced() {
		return x.refuse(event.RuleFence, http.StatusServiceUnavailable, "subject %q is behind a fence; try again once that is lifted", x.logical)
	}
	return nil
}

// isFenced reports whether the path's subject is behind the namespace's fence, or its owner's.
func (x *exchange) isFenced() bool {
	return x.Snapshot.FenceOn(x.Namespace, naming.Topic, ownedName(x.physical)) != snapshot.FenceNone
}

// physicalSubject maps a subject of the request. Permission comes first, so that a refusal tells nothing about it.
func (x *exchange) physicalSubject(logical string, needs access.Operation) (string, error) {
	if !x.may(needs, logical) {
		d := x.decision(event.Violation, event.Audited)
		d.Logical, d.Rule = logical, "access."+access.Word(needs)
		d.Message = fmt.Sprintf("principal %.300q lacks %s on subject %.300q", cmp.Or(x.Client.Principal, access.Anonymous), needs, logical)
		if x.Rights.Enforced() {
			d.Outcome = event.Refused
		}
		x.Observer.Decided(d)
		if x.Rights.Enforced() {
			return "", refusal(codeForbidden, "%s", d.Message)
		}
	}
	physical, ours := x.subjects.Physical(logical)
	if !ours {
		return "", x.refuse("namespace.subject", codeSubjectNotFound, "Subject '%.300s' not found.", logical)
	}
	x.used[physical] = logical
	return physical, nil
}

// may reports whether the client has an operation on a subject. That of a topic goes with the topic.
func (x *exchange) may(operation access.Operation, logical string) bool {
	if topic, _ := topicOf(logical); topic != "" {
		return x.Rights.Allows(operation, access.Topic, topic)
	}
	return x.Rights.Allows(operation, access.Subject, logical)
}

// visible returns the logical name of a subject that the client may see in a reply.
func (x *exchange) visible(physical string) (string, bool) {
	logical, ours := x.subjects.Logical(physical)
	return logical, ours && (!x.Rights.Enforced() || x.may(access.Describe, logical))
}
