package config

import (
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/topicwarden/topicwarden/internal/keyfile"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/naming"
)

// warn looks through a config with no mistakes for what may not do as its author hopes.
func (l *loader) warn(hasPlans bool) {
	if only := sole(l.namespaces); only != nil {
		l.warnOfSeparators(only)
	}
	for _, listener := range l.out.Listeners {
		l.warnOfExposure(listener)
		l.warnOfCertificate(listener)
	}
	for _, ns := range l.out.Namespaces {
		l.warnOfLogins(ns)
	}
	givesPlans := false
	for _, p := range l.policyOrder {
		givesPlans = givesPlans || p.DefaultPlan != nil || len(p.Assign) > 0 || p.Topology != nil
		if !p.used {
			l.warnf("policy %s applies nowhere: no namespace lists it under policies", p.Name)
		}
	}
	l.warnOfRules()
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

func (l *loader) warnOfExposure(listener *snapshot.Listener) {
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

// warnOfCertificate leaves out the brokers' names, since their ids are not known offline.
func (l *loader) warnOfCertificate(listener *snapshot.Listener) {
	if listener.TLS == nil || listener.AdvertisedHost == "" {
		return
	}
	pair, err := keyfile.ReadPair(listener.TLS.Cert, listener.TLS.Key)
	if err == nil && pair.Leaf != nil && pair.Leaf.VerifyHostname(listener.AdvertisedHost) != nil {
		l.warnf("listener %s advertises %s, which is not among its certificate's alternative names", listener.Address, listener.AdvertisedHost)
	}
}

func (l *loader) warnOfLogins(ns *snapshot.Namespace) {
	var named, picked, relayed, own bool
	for _, listener := range l.out.Listeners {
		if listener.Serves(ns) {
			named, picked = named || listener.Namespace != nil, picked || listener.Namespace == nil
			relayed, own = relayed || listener.Relays(), own || !listener.Relays()
		}
	}
	if picked && !named && len(ns.Principals) == 0 {
		l.warnf("nobody can enter namespace %s: it has no principals, and no listener names it", ns.Name)
	}
	if relayed && !own && ns.Upstream != ns.Cluster.Upstream {
		l.warnf("no client uses the upstream of namespace %s: its listeners relay logins, over the cluster's tls", ns.Name)
	}
	for _, principal := range ns.Principals {
		if name, typed := strings.CutPrefix(principal.String(), "User:"); typed {
			l.warnf("namespace %s lists %q, but principals are names with no type: write %q", ns.Name, principal, name)
		}
	}
}

// warnOfSeparators is for a gateway with one namespace. Its neighbours are other processes, so nothing proves that
// tenant a-b here and tenant a there stay apart.
func (l *loader) warnOfSeparators(ns *namespace) {
	for _, value := range []struct{ key, text string }{
		{"tenant", ns.Tenant}, {"instance", ns.Instance}, {"environment", ns.Environment},
	} {
		if separator := heldSeparator(ns, value.text); separator != "" {
			l.warnf("%s %q holds the pattern's separator %q, so its names may overlap with those of a namespace "+
				"that another gateway serves", value.key, value.text, separator)
		}
	}
}

// heldSeparator returns the character that stands beside a value in a pattern, if the value holds it too.
func heldSeparator(ns *namespace, value string) string {
	for kind := range kinds {
		pattern := ns.Mapper(kind).Pattern()
		for _, separator := range []string{"-", ".", "_"} {
			held := separator
			if kind == naming.Topic && separator != "-" {
				held = "._" // Kafka takes one for the other in topic names.
			}
			beside := strings.Contains(pattern.Prefix, value+separator) || strings.Contains(pattern.Suffix, separator+value)
			if beside && strings.ContainsAny(value, held) {
				return separator
			}
		}
	}
	return ""
}
