package auth

import (
	"crypto/x509"
	"errors"
	"reflect"
	"slices"

	"github.com/go-jose/go-jose/v4"

	"github.com/topicwarden/topicwarden/internal/snapshot"
)

var errNamespaceChanged = errors.New("the client now belongs to another namespace")

// Revalidate returns an error if the connection must close under a, its listener's authenticator in a new snapshot. It
// runs for every connection at once, so it waits for no network and checks no signature unless the certificate
// authorities have changed.
func (s *Session) Revalidate(a *Authenticator) error {
	if err := s.requireSameMethods(a); err != nil {
		return err
	}
	if err := a.recheckCertificate(s.cert); err != nil {
		return err
	}
	login := s.Login()
	if login == nil {
		return nil
	}
	if err := a.recheckCredentials(&login.Identity); err != nil {
		return err
	}
	ns, err := a.namespaceOf(&login.Identity)
	if err == nil && ns.Name != login.Namespace {
		return errNamespaceChanged
	}
	return err
}

// authMethods is how a listener authenticates clients, without the contents of the files that it checks them against.
type authMethods struct {
	tls, certificate, sasl, terminate bool
	principalClaim, membershipsClaim  string
}

func authMethodsOf(l *snapshot.Listener) authMethods {
	c := authMethods{tls: l.TLS != nil, certificate: l.TLS != nil && l.TLS.ClientCA != "", sasl: l.SASL != nil}
	if c.sasl {
		c.terminate, c.principalClaim, c.membershipsClaim = l.SASL.Terminate, l.SASL.PrincipalClaim, l.SASL.MembershipsClaim
	}
	return c
}

// requireSameMethods fails if the listener is gone, or its methods have changed since the client connected.
func (s *Session) requireSameMethods(a *Authenticator) error {
	if a == nil || authMethodsOf(s.listener) != authMethodsOf(a.listener) {
		return errors.New("the listener is gone, or checks its clients in another way now")
	}
	return nil
}

// recheckCredentials checks again the password hash or token that the gateway checked at the login. It ignores expiry.
func (a *Authenticator) recheckCredentials(who *Identity) error {
	sasl := a.listener.SASL
	if who.hash != nil && (sasl == nil || sasl.Users == nil || !sasl.Users.HasHash(who.Principal(), *who.hash)) {
		return errors.New("the user is gone or has a new password")
	}
	if who.token != nil && (a.tokens == nil || !a.tokens.stillAccepts(who.token)) {
		return errors.New("the token's issuer, audience or key is no longer trusted")
	}
	return nil
}

// stillAccepts reports whether a token's issuer, audience and key are still trusted. A key that came from a URL is
// trusted until the token expires, as long as the URL is the same.
func (c *tokenChecker) stillAccepts(token *acceptedToken) bool {
	if c.Issuer != token.by.Issuer || c.Audience != token.by.Audience || c.AudienceClaim != token.by.AudienceClaim {
		return false
	}
	if file, ok := c.keys.(keyFile); ok {
		return slices.ContainsFunc(file.Get(), func(k jose.JSONWebKey) bool { return reflect.DeepEqual(k.Key, token.key.Key) })
	}
	return c.JWKSURL == token.by.JWKSURL
}

// recheckCertificate verifies a chain against the current authorities, as of the time that the client connected: TLS
// does not end a connection when a certificate expires, and an unrelated reload should not either.
func (a *Authenticator) recheckCertificate(cert clientCert) error {
	if a.clientCAs == nil {
		return nil
	}
	roots := a.clientCAs.Get()
	if roots.Equal(cert.roots) {
		return nil
	}
	options := x509.VerifyOptions{
		Roots:         roots,
		Intermediates: x509.NewCertPool(),
		KeyUsages:     []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
		CurrentTime:   cert.at,
	}
	for _, intermediate := range cert.chain[1:] {
		options.Intermediates.AddCert(intermediate)
	}
	_, err := cert.chain[0].Verify(options)
	return err
}
