package keyfile

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"time"
)

// longestNotice is how early the end of a long-lived certificate is warned of.
const longestNotice = 30 * 24 * time.Hour

// Validity is when clients accept a certificate.
type Validity struct{ NotBefore, NotAfter time.Time }

// ValidityOf returns the validity of whichever certificate of a chain ends first.
func ValidityOf(pair *tls.Certificate) Validity {
	var first Validity
	for _, der := range pair.Certificate {
		cert, err := x509.ParseCertificate(der)
		if err == nil && (first.NotAfter.IsZero() || cert.NotAfter.Before(first.NotAfter)) {
			first = Validity{cert.NotBefore, cert.NotAfter}
		}
	}
	return first
}

// Expiring reports whether the certificate has expired or soon will. A short-lived one gets notice only in the last
// fifth of its life, by when automatic renewal should have replaced it.
func (v Validity) Expiring(now time.Time) bool {
	return v.NotAfter.Sub(now) < min(longestNotice, v.NotAfter.Sub(v.NotBefore)/5)
}

// Warning says that a listener's certificate is not valid now, or is expiring. Otherwise it is empty.
func (v Validity) Warning(listener string, now time.Time) string {
	say := func(what string, at time.Time) string {
		return fmt.Sprintf("the certificate of listener %s %s %s", listener, what, at.UTC().Format(time.RFC3339))
	}
	switch {
	case now.After(v.NotAfter):
		return say("expired at", v.NotAfter)
	case now.Before(v.NotBefore):
		return say("is not valid until", v.NotBefore)
	case v.Expiring(now):
		return say("expires at", v.NotAfter)
	}
	return ""
}
