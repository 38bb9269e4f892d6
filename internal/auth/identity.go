package auth

import (
	"crypto/x509"
	"fmt"
	"net/netip"
	"slices"
	"time"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/glob"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/users"
)

// Identity is who a client has proved to be. The zero value is a client that was asked for no proof.
type Identity struct {
	names   []string // each is matched against principals; the first is the one that is logged
	nameErr error    // why a relayed login, though accepted, has no name

	hasSubject bool // the first name is a certificate's subject

	memberships []string // from a token

	lifetime time.Duration // zero: unlimited

	// What the gateway itself checked, kept so that a reload can tell whether it still holds.
	hash  *users.Hash
	token *acceptedToken
}

// Principal is the client's name, or empty if it has none that is certain.
func (who *Identity) Principal() string {
	if len(who.names) == 0 {
		return ""
	}
	return who.names[0]
}

// at returns the identity as grants and ACLs see it, for a client at that address.
func (who *Identity) at(host netip.Addr) access.Principal {
	if len(who.names) == 0 {
		return access.Principal{Names: []string{access.Anonymous}, Host: host}
	}
	return access.Principal{Names: who.names, HasSubject: who.hasSubject, Memberships: who.memberships, Host: host}
}

// identityFromCert returns a certificate's names: its subject, first as Kafka spells it, and its alternative names.
func identityFromCert(cert *x509.Certificate) *Identity {
	names := subjectSpellings(cert.RawSubject)
	hasSubject := len(names) > 0
	for _, uri := range cert.URIs {
		names = append(names, uri.String())
	}
	return &Identity{names: slices.Concat(names, cert.DNSNames, cert.EmailAddresses), hasSubject: hasSubject}
}

// Matches reports whether the client has a name that matches a glob of principals.
func (who *Identity) Matches(principal glob.Glob) bool {
	return (&access.Principal{Names: who.names, HasSubject: who.hasSubject}).Matches(principal)
}

func (who *Identity) listedIn(ns *snapshot.Namespace) bool {
	return slices.ContainsFunc(ns.Principals, who.Matches)
}

// acceptsAnyPrincipal reports whether every client that authenticates gets the listener's namespace, whatever its
// name.
func (a *Authenticator) acceptsAnyPrincipal() bool {
	l := a.listener
	return l.Namespace != nil && (len(l.Namespace.Principals) == 0 || !l.Authenticates())
}

// needsName reports whether a client's name decides its namespace, or what it may do there.
func (a *Authenticator) needsName() bool {
	return !a.acceptsAnyPrincipal() || a.listener.Namespace.Access != nil || len(a.listener.Namespace.Blocked.Principals) > 0
}

// namespaceOf returns the namespace that a client belongs to, unless that blocks it.
func (a *Authenticator) namespaceOf(who *Identity) (*snapshot.Namespace, error) {
	ns, err := a.findNamespace(who)
	if err != nil {
		return nil, err
	}
	if client := who.at(netip.Addr{}); slices.ContainsFunc(ns.Blocked.Principals, client.Matches) {
		return nil, refuse(BlockedPrincipal, who.Principal(), "principal %q is blocked", truncate(client.Names[0])).withPrivate("by namespace " + ns.Name)
	}
	return ns, nil
}

// findNamespace returns the one namespace that a client belongs to. It never guesses: there is no default, and no first
// match among several.
func (a *Authenticator) findNamespace(who *Identity) (*snapshot.Namespace, error) {
	if who.nameErr != nil && a.needsName() {
		return nil, refuse(UncertainPrincipal, "", "this listener must know the principal: %v", who.nameErr)
	}
	if a.acceptsAnyPrincipal() {
		return a.listener.Namespace, nil
	}
	var found *snapshot.Namespace
	for _, ns := range a.namespaces {
		if !who.listedIn(ns) {
			continue
		}
		if found != nil {
			return nil, refuse(AmbiguousPrincipal, who.Principal(), "principal %q belongs to more than one namespace", truncate(who.Principal())).
				withPrivate(fmt.Sprintf("both %s and %s list it", found.Name, ns.Name))
		}
		found = ns
	}
	if found == nil {
		return nil, refuse(UnknownPrincipal, who.Principal(), "principal %q has no namespace on this listener", truncate(who.Principal()))
	}
	return found, nil
}
