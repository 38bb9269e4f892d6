// Package auth is TLS, SASL and who the client is. Its logins are small state machines that take a token and give
// a token; package proxy moves the bytes.
package auth

import (
	"fmt"

	"github.com/rs/zerolog"

	"github.com/topicwarden/topicwarden/internal/brokerauth"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// Keyring holds the certificates and keys of one snapshot.
type Keyring struct {
	doors    map[string]*Authenticator // by listener address
	upstream map[snapshot.ClientTLS]*brokerauth.ClientTLS
}

// NewKeyring reads every file that s names. Earlier is the guard that it replaces, or nil.
func NewKeyring(s *snapshot.Snapshot, earlier *Keyring, log zerolog.Logger) (*Keyring, error) {
	if earlier == nil {
		earlier = new(Keyring)
	}
	g := &Keyring{doors: map[string]*Authenticator{}, upstream: map[snapshot.ClientTLS]*brokerauth.ClientTLS{}}
	for _, l := range s.Listeners {
		door, err := newDoor(s, l, earlier.doors[l.Address], log)
		if err != nil {
			return nil, fmt.Errorf("listener %s: %w", l.Address, err)
		}
		g.doors[l.Address] = door
	}
	for _, c := range s.Clusters {
		if err := g.add(c.Upstream.TLS, log); err != nil {
			return nil, fmt.Errorf("cluster %s: %w", c.Name, err)
		}
	}
	for _, ns := range s.Namespaces {
		if err := g.add(ns.Upstream.TLS, log); err != nil {
			return nil, fmt.Errorf("namespace %s: %w", ns.Name, err)
		}
	}
	return g, nil
}

func (g *Keyring) add(files *snapshot.ClientTLS, log zerolog.Logger) (err error) {
	if files != nil && g.upstream[*files] == nil {
		g.upstream[*files], err = brokerauth.NewClientTLS(*files, log)
	}
	return err
}

// Authenticator returns the door of the listener with this address, or nil.
func (g *Keyring) Authenticator(listener string) *Authenticator { return g.doors[listener] }

// ClientTLS returns the TLS of one of the snapshot's upstreams, or nil if it is plaintext.
func (g *Keyring) ClientTLS(up snapshot.Upstream) *brokerauth.ClientTLS {
	if up.TLS == nil {
		return nil
	}
	return g.upstream[*up.TLS]
}

// LogUpstreamPrincipals says, for each namespace whose clients the broker does not see as themselves, who it sees.
func LogUpstreamPrincipals(s *snapshot.Snapshot, log zerolog.Logger) {
	for _, ns := range s.Namespaces {
		var listeners []string
		for _, l := range s.Listeners {
			if !l.Relays() && l.Serves(ns) {
				listeners = append(listeners, l.Address)
			}
		}
		var whose string
		switch up := ns.Upstream; {
		case len(listeners) == 0:
			continue
		case up.SASL != nil:
			whose = "user " + up.SASL.Username
		case up.TLS != nil && up.TLS.Cert != "":
			whose = "certificate " + up.TLS.Cert
		default:
			continue
		}
		log.Info().Str("namespace", ns.Name).Strs("listeners", listeners).Str("acls_of", whose).
			Msg("the broker sees these clients as the gateway's login, whose ACLs apply")
	}
}
