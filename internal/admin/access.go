package admin

import (
	"crypto/sha256"
	"crypto/subtle"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strings"

	"github.com/topicwarden/topicwarden/internal/auth"
)

// contentPolicy lets the console load only its own files, and lets no string become markup or script.
const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

func setSecurityHeaders(w http.ResponseWriter) {
	w.Header().Set("Content-Security-Policy", contentPolicy)
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Referrer-Policy", "no-referrer")
	w.Header().Set("Cache-Control", "no-store")
}

// onLoopback reports whether the admin port is bound to loopback. The peer's address would not do: a local proxy makes
// every peer look local.
func (a *Admin) onLoopback() bool { return a.listener.Addr().(*net.TCPAddr).IP.IsLoopback() }

// checkHost wraps every path, and sets the security headers. On loopback it refuses a foreign Host, which is how a web
// page would reach this port: by having its own name resolve to 127.0.0.1.
func (a *Admin) checkHost(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		setSecurityHeaders(w)
		if a.onLoopback() && !a.isOwnHost(r.Host) {
			http.Error(w, "the admin port is on loopback, and answers only to localhost or a loopback address", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// isOwnHost reports whether a Host header names this machine. It ignores the port, which a tunnel changes. An empty
// Host is a load balancer's HTTP/1.0 check, never a browser.
func (a *Admin) isOwnHost(hostPort string) bool {
	host := hostOf(hostPort)
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.IsLoopback()
	}
	return hostPort == "" || host == "localhost" || host == hostOf(a.address)
}

func hostOf(hostPort string) string { return strings.ToLower((&url.URL{Host: hostPort}).Hostname()) }

// requireToken wraps everything but metrics and health. A token that is set is required on loopback too; without one,
// only a port on loopback serves these paths.
func (a *Admin) requireToken(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		switch token := string(a.settings.Load().Token); {
		case token == "" && !a.onLoopback():
			http.Error(w, "off loopback, only metrics and health are served until admin.token is set", http.StatusForbidden)
		case token != "" && !hasToken(r, token):
			auth.Challenge(w, r)
			http.Error(w, "send admin.token as a bearer token, or as the password of any user", http.StatusUnauthorized)
		default:
			next(w, r)
		}
	}
}

func hasToken(r *http.Request, token string) bool {
	_, given, _ := r.BasicAuth()
	if scheme, rest, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		given = rest
	}
	// Comparing digests hides the token's length too.
	got, want := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(token))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1
}
