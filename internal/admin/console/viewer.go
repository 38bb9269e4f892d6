package console

import (
	"cmp"
	"net/http"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// viewer is who reads the console. The zero value is an operator, who sees everything.
type viewer struct {
	tenant bool
	event.Visitor
}

type viewerKey struct{}

func viewerOf(r *http.Request) viewer {
	v, _ := r.Context().Value(viewerKey{}).(viewer)
	return v
}

func (v viewer) enters(ns *snapshot.Namespace) bool { return !v.tenant || v.Namespace.Name == ns.Name }

// may reports whether the gateway would let the viewer do an operation. In audit mode it lets everything through.
func (v viewer) may(operation access.Operation, kind access.ResourceType, name string) bool {
	return !v.Rights.Enforced() || v.Rights.Allows(operation, kind, name)
}

// sees reports whether a name would be in the viewer's listings.
func (v viewer) sees(kind access.ResourceType, name string) bool {
	return v.may(access.Describe, kind, name)
}

// oversees reports whether the viewer may see what others have done that concerns no name.
func (v viewer) oversees() bool { return !v.Rights.Enforced() || v.Rights.IsAdmin() }

func (v viewer) principal() string { return cmp.Or(v.Client.Principal, access.Anonymous) }

func (v viewer) is(principal string) bool {
	return v.tenant && v.principal() == cmp.Or(principal, access.Anonymous)
}

// cause keeps an error's text from tenants, since it may hold a physical name or a broker's address.
func (v viewer) cause(err error) string {
	if v.tenant {
		return "the gateway could not ask the cluster; try again"
	}
	return err.Error()
}
