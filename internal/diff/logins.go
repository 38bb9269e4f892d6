package diff

import (
	"fmt"
	"slices"

	"github.com/topicwarden/topicwarden/internal/glob"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/users"
)

func (c *Comparison) compareListeners() {
	byAddress := func(s *snapshot.Snapshot) map[string]*snapshot.Listener {
		all := map[string]*snapshot.Listener{}
		for _, l := range s.Listeners {
			all[l.Address] = l
		}
		return all
	}
	olds, news := byAddress(c.Old), byAddress(c.New)
	for _, address := range keysOf(olds, news) {
		switch was, now := olds[address], news[address]; {
		case now == nil:
			c.Add(breaking, Logins, "", "listener %s is removed, and its connections will close", address)
		case was == nil:
			c.compareRoutes(address, nil, routesOf(c.New, now))
			if !now.Authenticates() && now.Namespace != nil && c.olds[now.Namespace.Name] != nil {
				c.Add(breaking, Logins, now.Namespace.Name, "the new listener %s lets clients in without a login", address)
			}
		default:
			c.compareListenerSettings(was, now)
			c.compareRoutes(address, routesOf(c.Old, was), routesOf(c.New, now))
		}
	}
}

// compareListenerSettings takes a change to shut clients out, unless it is known not to.
func (c *Comparison) compareListenerSettings(was, now *snapshot.Listener) {
	before, after := settingsOf(was, c.Old.Dir, "Cluster", "Namespace"), settingsOf(now, c.New.Dir, "Cluster", "Namespace")
	for _, e := range edits(before, after) {
		renewal := e.under("tls.cert", "tls.key", "tls.client_capassword") && was.TLS != nil && now.TLS != nil
		moreLogins := e.was == "" && was.SASL != nil && (e.under("sasl.users", "sasl.memberships_claim") || e.under("sasl.oauth") && was.SASL.OAuth == nil)
		moreBrokers := e.under("broker_ports") && keepsBrokerPorts(was, now)
		if renewal || moreLogins || moreBrokers || e.under("sasl.session_lifetime") {
			c.Add(harmless, Settings, "", "listener %s: %s", now.Address, e)
		} else {
			c.Add(breaking, Logins, "", "listener %s: %s, so clients may be shut out and their connections closed", now.Address, e)
		}
	}
	if was.SASL != nil && now.SASL != nil && was.SASL.Users != nil && now.SASL.Users != nil {
		c.compareUsers(now.Address, was.SASL.Users, now.SASL.Users)
	}
}

// keepsBrokerPorts reports whether each broker that a listener served has the same port as before.
func keepsBrokerPorts(was, now *snapshot.Listener) bool {
	for _, r := range was.BrokerPorts {
		if r.Auto && !slices.Contains(now.BrokerPorts, r) {
			return false
		}
		for i := range r.LastID - r.FirstID + 1 {
			before, _ := was.BrokerPort(r.FirstID + i)
			if after, _ := now.BrokerPort(r.FirstID + i); after != before {
				return false
			}
		}
	}
	return true
}

func (c *Comparison) compareUsers(listener string, was, now *users.Set) {
	for _, name := range was.Names() {
		if !now.Has(name) {
			c.Add(breaking, Logins, "", "listener %s: user %q is removed, and its connections will close", listener, name)
		} else if !now.HasHash(name, was.Hash(name, users.SHA256)) {
			c.Add(breaking, Logins, "", "listener %s: user %q has a new password, and its connections will close", listener, name)
		}
	}
	for _, name := range now.Names() {
		if !was.Has(name) {
			c.Add(harmless, Logins, "", "listener %s: user %q is added", listener, name)
		}
	}
}

// route leads the principals that match a glob to a namespace. One that matches two namespaces' routes is refused.
type route struct {
	principals glob.Glob
	namespace  string
}

// routesOf returns the ways by which a listener's clients get their namespaces.
func routesOf(s *snapshot.Snapshot, l *snapshot.Listener) (routes []route) {
	if l.Namespace != nil && (len(l.Namespace.Principals) == 0 || !l.Authenticates()) {
		return []route{{glob.All(), l.Namespace.Name}}
	}
	for _, ns := range s.Namespaces {
		if l.Serves(ns) {
			for _, g := range withLiteralBackslashes(ns.Principals) {
				routes = append(routes, route{g, ns.Name})
			}
		}
	}
	return routes
}

// withLiteralBackslashes returns globs of principals, and for each that has backslashes also the glob that takes them
// literally. A certificate's subject matches either.
func withLiteralBackslashes(principals []glob.Glob) []glob.Glob {
	all := slices.Clone(principals)
	for _, g := range principals {
		if literal := g.WithBackslashes(); literal != g {
			all = append(all, literal)
		}
	}
	return all
}

// compareRoutes looks for a principal that had a namespace, and now has none or another. Such a one either matches a
// route that is gone, or a new route to somewhere else.
func (c *Comparison) compareRoutes(listener string, was, now []route) {
	for _, r := range without(was, now) {
		own, _ := overlapping(now, r)
		_, rivals := overlapping(was, r)
		if name, found := glob.Find([]glob.Glob{r.principals}, append(own, rivals...)); found {
			c.Add(breaking, Logins, r.namespace, "principals %q%s no longer enter it on %s, and their connections will close", r.principals, suchAs(name), listener)
		}
	}
	for _, added := range without(now, was) {
		open := added.principals == glob.All() && slices.ContainsFunc(was, func(r route) bool { return r.namespace == added.namespace })
		c.Add(open, Logins, added.namespace, "principals %q may enter it on %s", added.principals, listener)
		shutOut := 0
		for _, r := range was {
			if r.namespace == added.namespace || r.principals.PlainlyApart(added.principals) || shutOut == maxShutOut {
				continue
			}
			_, rivals := overlapping(was, r)
			if name, found := glob.Find([]glob.Glob{r.principals, added.principals}, rivals); found {
				shutOut++
				c.Add(breaking, Logins, r.namespace, "principals %q%s are shut out of it on %s: they also match %q of %s. Their connections will close",
					r.principals, suchAs(name), listener, added.principals, added.namespace)
			}
		}
	}
}

// maxShutOut bounds what is listed for one new route: a careless glob can overlap every other.
const maxShutOut = 20

// without returns the routes of a that b lacks.
func without(a, b []route) []route {
	inB := make(map[route]bool, len(b))
	for _, r := range b {
		inB[r] = true
	}
	return slices.DeleteFunc(slices.Clone(a), func(r route) bool { return inB[r] })
}

// overlapping returns the globs that may overlap r's: those that lead where r does, and those that lead elsewhere.
func overlapping(routes []route, r route) (own, rivals []glob.Glob) {
	for _, other := range routes {
		switch {
		case other.principals.PlainlyApart(r.principals):
		case other.namespace == r.namespace:
			own = append(own, other.principals)
		default:
			rivals = append(rivals, other.principals)
		}
	}
	return own, rivals
}

func suchAs(name string) string {
	if name == "" {
		return ""
	}
	return fmt.Sprintf(" (such as %q)", name)
}
