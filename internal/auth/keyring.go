// Package auth authenticates the gateway's clients, by TLS and SASL, and finds each one's namespace. A SASL login is
// either checked here or relayed to the broker. Logins are small state machines that take a token and return a token;
// package proxy moves the bytes. The gateway's own login to brokers is in package brokerauth.
package auth

import (
	"fmt"

	"github.com/rs/zerolog"

	"github.com/topicwarden/topicwarden/internal/brokerauth"
	"github.com/topicwarden/topicwarden/internal/keyfile"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// Keyring holds the certificates, keys and upstream logins of one snapshot.
type Keyring struct {
	authenticators map[string]*Authenticator // by listener address
	upstream       map[snapshot.ClientTLS]*brokerauth.ClientTLS
	logins         map[snapshot.Login]*brokerauth.Login
}

// NewKeyring reads every file that s names. Earlier is the keyring that it replaces, or nil.
func NewKeyring(s *snapshot.Snapshot, earlier *Keyring, log zerolog.Logger) (*Keyring, error) {
	if earlier == nil {
		earlier = new(Keyring)
	}
	k := &Keyring{
		authenticators: map[string]*Authenticator{},
		upstream:       map[snapshot.ClientTLS]*brokerauth.ClientTLS{},
		logins:         map[snapshot.Login]*brokerauth.Login{},
	}
	for _, l := range s.Listeners {
		authenticator, err := newAuthenticator(s, l, earlier.authenticators[l.Address], log)
		if err != nil {
			return nil, fmt.Errorf("listener %s: %w", l.Address, err)
		}
		k.authenticators[l.Address] = authenticator
	}
	for _, c := range s.Clusters {
		if err := k.addUpstream(c.Upstream, earlier, log); err != nil {
			return nil, fmt.Errorf("cluster %s: %w", c.Name, err)
		}
	}
	for _, ns := range s.Namespaces {
		if err := k.addUpstream(ns.Upstream, earlier, log); err != nil {
			return nil, fmt.Errorf("namespace %s: %w", ns.Name, err)
		}
	}
	return k, nil
}

// addUpstream keeps a login that the earlier keyring has too, with its token, because the issuer may be down now.
func (k *Keyring) addUpstream(up snapshot.Upstream, earlier *Keyring, log zerolog.Logger) (err error) {
	if up.TLS != nil && k.upstream[*up.TLS] == nil {
		if k.upstream[*up.TLS], err = brokerauth.NewClientTLS(*up.TLS, log); err != nil {
			return err
		}
	}
	if up.SASL == nil || k.logins[*up.SASL] != nil {
		return nil
	}
	login := earlier.logins[*up.SASL]
	if login == nil {
		login, err = brokerauth.NewLogin(*up.SASL, log)
	}
	k.logins[*up.SASL] = login
	return err
}

// Login returns the login of one of the snapshot's upstreams, or nil if it has none.
func (k *Keyring) Login(up snapshot.Upstream) *brokerauth.Login {
	if up.SASL == nil {
		return nil
	}
	return k.logins[*up.SASL]
}

// Retire closes the logins that next, the keyring that replaces k, has not kept. Either keyring may be nil.
func (k *Keyring) Retire(next *Keyring) {
	if k == nil {
		return
	}
	for settings, login := range k.logins {
		if next == nil || next.logins[settings] != login {
			login.Close()
		}
	}
}

// Authenticator returns the authenticator of the listener with this address, or nil.
func (k *Keyring) Authenticator(listener string) *Authenticator { return k.authenticators[listener] }

// Validities returns the validity of the certificate that each TLS listener would serve now, by its address.
func (k *Keyring) Validities() map[string]keyfile.Validity {
	validities := map[string]keyfile.Validity{}
	for address, a := range k.authenticators {
		if a.pair != nil {
			validities[address] = keyfile.ValidityOf(a.pair.Get())
		}
	}
	return validities
}

// ClientTLS returns the TLS of one of the snapshot's upstreams, or nil if it is plaintext.
func (k *Keyring) ClientTLS(up snapshot.Upstream) *brokerauth.ClientTLS {
	if up.TLS == nil {
		return nil
	}
	return k.upstream[*up.TLS]
}
