package config

import (
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/topicwarden/topicwarden/internal/keyfile"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/naming"
)

// collectWarnings looks through a config that has no mistakes for settings that may not do what their author expects.
func (l *loader) collectWarnings(hasPlans bool) {
	if only := onlyValue(l.namespaces); only != nil {
		l.warnOfSeparators(only)
	}
	for _, listener := range l.out.Listeners {
		l.warnOfExposedListener(listener)
		l.warnOfCertificate(listener)
	}
	for _, ns := range l.out.Namespaces {
		l.warnOfNamespaceLogins(ns)
	}
	for _, name := range sortedNames(l.clusters) {
		l.warnOfOverlappingPrincipals(l.clusters[name])
	}
	givesPlans := false
	for _, p := range l.policyOrder {
		givesPlans = givesPlans || p.GivesPlans()
		if !p.used {
			l.warnf("policy %s applies nowhere: no namespace lists it under policies", p.Name)
		}
	}
	l.warnOfRules()
	l.warnOfAuditFolder()
	if hasPlans && !givesPlans {
		l.warnf("no topic gets a plan: give a default plan, assignments or a topology")
	}
	restricts := slices.ContainsFunc(l.out.Namespaces, func(ns *snapshot.Namespace) bool { return len(ns.Principals) > 0 })
	if restricts && !slices.ContainsFunc(l.out.Listeners, (*snapshot.Listener).Authenticates) {
		l.warnf("principals keep nobody out: no listener has sasl or tls.client_ca")
	}
}

func (l *loader) warnf(format string, args ...any) {
	l.out.Warnings = append(l.out.Warnings, fmt.Sprintf(format, args...))
}

// warnOfExposedListener warns of a listener that the network can reach without a login or with clear-text ones, and of
// one that trusts every PROXY header.
func (l *loader) warnOfExposedListener(listener *snapshot.Listener) {
	switch host, _, _ := net.SplitHostPort(listener.Address); {
	case hostIP(host).IsLoopback():
	case !listener.Authenticates():
		l.warnf("listener %s is open to the network with no authentication", listener.Address)
	case listener.SASL != nil && listener.TLS == nil:
		l.warnf("listener %s takes SASL logins without TLS: passwords and tokens cross the network in the clear", listener.Address)
	}
	if slices.ContainsFunc(listener.TrustedProxies, func(p netip.Prefix) bool { return p.Bits() == 0 }) {
		l.warnf("listener %s trusts a PROXY header from every address, so whoever reaches it can claim any", listener.Address)
	}
}

// warnOfAuditFolder warns of an audit file whose folder is missing. That is no mistake, since a config is often
// checked on another machine than the one that serves it.
func (l *loader) warnOfAuditFolder() {
	if l.out.Audit.File == "" {
		return
	}
	folder := filepath.Dir(l.out.Audit.File)
	if info, err := os.Stat(folder); err != nil || !info.IsDir() {
		l.warnf("audit.file cannot be written, and serve would not start: there is no folder %s", folder)
	}
}

// warnOfCertificate warns of a listener's certificate that is expiring, or does not cover the advertised host. The
// brokers' host names are not checked, since their ids are not known offline.
func (l *loader) warnOfCertificate(listener *snapshot.Listener) {
	if listener.TLS == nil || l.out.WithoutSecrets {
		return
	}
	pair, err := listener.TLS.Pair().Read()
	if err != nil {
		return
	}
	if warning := keyfile.ValidityOf(pair).Warning(listener.Address, time.Now()); warning != "" {
		l.warnf("%s", warning)
	}
	if listener.AdvertisedHost != "" && pair.Leaf != nil && pair.Leaf.VerifyHostname(listener.AdvertisedHost) != nil {
		l.warnf("listener %s advertises %s, which is not among its certificate's alternative names", listener.Address, listener.AdvertisedHost)
	}
}

// warnOfNamespaceLogins warns of a namespace that nobody can enter, an upstream that no client uses, memberships that
// nobody can have, and principals written with Kafka's "User:" type.
func (l *loader) warnOfNamespaceLogins(ns *snapshot.Namespace) {
	// named: a listener names the namespace. picked: a listener lets the principal pick it.
	// relayed: a listener relays its clients' logins. own: a listener uses the gateway's own login.
	var named, picked, relayed, own, readsMemberships bool
	for _, listener := range l.out.Listeners {
		if listener.Serves(ns) {
			named, picked = named || listener.Namespace != nil, picked || listener.Namespace == nil
			relayed, own = relayed || listener.Relays(), own || listener.Protocol == snapshot.Kafka && !listener.Relays()
			readsMemberships = readsMemberships || listener.SASL != nil && listener.SASL.MembershipsClaim != ""
		}
	}
	if picked && !named && len(ns.Principals) == 0 {
		l.warnf("nobody can enter namespace %s: it has no principals, and no listener names it", ns.Name)
	}
	if relayed && !own && ns.Upstream != ns.Cluster.Upstream {
		l.warnf("no client uses the upstream of namespace %s: its listeners relay logins, over the cluster's tls", ns.Name)
	}
	principals := slices.Concat(ns.Principals, ns.Blocked.Principals)
	if ns.Access != nil {
		for _, g := range ns.Access.Grants {
			principals = append(principals, g.Principals...)
			if len(g.Memberships) > 0 && (named || picked) && !readsMemberships {
				l.warnOnce("%s: nobody has the grant's memberships, since no listener of its namespace sets sasl.memberships_claim", g.Source)
			}
		}
	}
	for _, principal := range principals {
		if name, typed := strings.CutPrefix(principal.String(), "User:"); typed {
			l.warnf("namespace %s lists %q, but principals are names with no type: write %q", ns.Name, principal, name)
		}
	}
}

// warnOfSeparators warns of a value that holds the pattern's separator, in a gateway with one namespace. Other
// namespaces are then served by other processes, so no check can show that tenant a-b here and tenant a there share no
// name.
func (l *loader) warnOfSeparators(ns *namespace) {
	for _, value := range []struct{ key, text string }{
		{"tenant", ns.Tenant}, {"instance", ns.Instance}, {"environment", ns.Environment},
	} {
		if separator := separatorInValue(ns, value.text); separator != "" {
			l.warnf("%s %q holds the pattern's separator %q, so its names may overlap with those of a namespace "+
				"that another gateway serves", value.key, value.text, separator)
		}
	}
}

// separatorInValue returns the separator that is next to value in one of the namespace's patterns, if value contains
// it too.
func separatorInValue(ns *namespace, value string) string {
	for kind := range kindCount {
		pattern := ns.Mapper(kind).Pattern()
		for _, separator := range []string{"-", ".", "_"} {
			lookalikes := separator
			if kind == naming.Topic && separator != "-" {
				lookalikes = "._" // Kafka treats "." and "_" as the same in topic names.
			}
			beside := strings.Contains(pattern.Prefix, value+separator) || strings.Contains(pattern.Suffix, separator+value)
			if beside && strings.ContainsAny(value, lookalikes) {
				return separator
			}
		}
	}
	return ""
}

// warnOnce is warnf for what can be found again, as in each namespace that shares a policy.
func (l *loader) warnOnce(format string, args ...any) {
	if !slices.Contains(l.out.Warnings, fmt.Sprintf(format, args...)) {
		l.warnf(format, args...)
	}
}
