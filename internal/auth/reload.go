package auth

import (
	"crypto/x509"
	"errors"
	"reflect"
	"slices"

	"github.com/go-jose/go-jose/v4"

	"github.com/topicwarden/topicwarden/internal/snapshot"
)

var errMoved = errors.New("the client now belongs to another namespace")

// Revalidate says whether the connection may stay under d, the door of a new snapshot. It runs for every connection
// at once, so it waits for no network and checks no signature unless the authorities have changed.
func (s *Session) Revalidate(d *Authenticator) error {
	if err := s.sameChecks(d); err != nil {
		return err
	}
	if err := d.stillTrusts(s.proof); err != nil {
		return err
	}
	admitted := s.Login()
	if admitted == nil {
		return nil
	}
	if err := d.stillKnows(&admitted.Identity); err != nil {
		return err
	}
	ns, err := d.namespaceOf(&admitted.Identity)
	if err == nil && ns.Name != admitted.Namespace {
		return errMoved
	}
	return err
}

// checks is the kind of proof that a listener wants, without the files that it is held against.
type checks struct {
	tls, certificate, sasl, terminate bool
	claim                             string
}

func checksOf(l *snapshot.Listener) checks {
	c := checks{tls: l.TLS != nil, certificate: l.TLS != nil && l.TLS.ClientCA != "", sasl: l.SASL != nil}
	if c.sasl {
		c.terminate, c.claim = l.SASL.Terminate, l.SASL.PrincipalClaim
	}
	return c
}

func (s *Session) sameChecks(d *Authenticator) error {
	if d == nil || checksOf(s.listener) != checksOf(d.listener) {
		return errors.New("the listener is gone, or checks its clients in another way now")
	}
	return nil
}

// stillKnows checks again what the gateway itself checked at the login, but for the time.
func (d *Authenticator) stillKnows(who *Identity) error {
	sasl := d.listener.SASL
	if who.hash != nil && (sasl == nil || sasl.Users == nil || !sasl.Users.Holds(who.Principal(), *who.hash)) {
		return errors.New("the user is gone or has a new password")
	}
	if who.token != nil && (d.tokens == nil || !d.tokens.stillAccepts(who.token)) {
		return errors.New("the token's issuer, audience or key is no longer trusted")
	}
	return nil
}

// stillAccepts leaves a token whose key came from a URL to its expiry.
func (c *tokenChecker) stillAccepts(token *acceptance) bool {
	if c.Issuer != token.by.Issuer || c.Audience != token.by.Audience {
		return false
	}
	if file, ok := c.keys.(keyFile); ok {
		return slices.ContainsFunc(file.Get(), func(k jose.JSONWebKey) bool { return reflect.DeepEqual(k.Key, token.key.Key) })
	}
	return c.JWKSURL == token.by.JWKSURL
}

// stillTrusts judges a chain as of the client's arrival: TLS does not end a connection when a certificate expires,
// and an unrelated reload should not either.
func (d *Authenticator) stillTrusts(proof clientProof) error {
	if d.clientCAs == nil {
		return nil
	}
	roots := d.clientCAs.Get()
	if roots.Equal(proof.roots) {
		return nil
	}
	options := x509.VerifyOptions{
		Roots:         roots,
		Intermediates: x509.NewCertPool(),
		KeyUsages:     []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
		CurrentTime:   proof.at,
	}
	for _, cert := range proof.chain[1:] {
		options.Intermediates.AddCert(cert)
	}
	_, err := proof.chain[0].Verify(options)
	return err
}
