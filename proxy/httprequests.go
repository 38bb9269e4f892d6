package proxy

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
	"syscall"
	"time"

	"github.com/topicwarden/topicwarden/internal/auth"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/registry"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// maxHTTPRequests is how many requests one namespace has in flight on the HTTP listeners.
const maxHTTPRequests = 64

// serveHTTP finds a request's namespace as a Kafka listener would, and hands it to the listener's protocol.
func (s *Server) serveHTTP(w http.ResponseWriter, r *http.Request) {
	c, g := r.Context().Value(httpConnKey{}).(*httpConn), s.live.Load()
	l := g.listeners[c.listener]
	if l == nil || l.Protocol == snapshot.Kafka {
		failHTTP(w, http.StatusServiceUnavailable, "this listener is gone")
		return
	}
	if !l.Authenticates() && c.client.Local.Addr().IsLoopback() && !isLocalHost(r.Host) {
		// A web page would otherwise reach the listener, by having its own name resolve to this machine.
		failHTTP(w, http.StatusForbidden, "this listener has no login, and on loopback answers only to localhost or an IP address")
		return
	}
	login, err := c.session.LogIn(r.Context(), g.keyring.Authenticator(c.listener), r)
	if err != nil {
		s.refuseHTTPLogin(w, r, c, err)
		return
	}
	ns := g.namespaces[login.Namespace]
	rights, err := ns.Rights(r.Context(), &login.Client)
	if err != nil {
		failHTTP(w, http.StatusServiceUnavailable, "the namespace's ACLs are not known; try again")
		return
	}
	if admitted := s.http.enter(login.Namespace); !admitted {
		failHTTP(w, http.StatusTooManyRequests, "the namespace has too many requests in flight; try again")
		return
	}
	defer s.http.leave(login.Namespace)
	visitor := event.Visitor{Namespace: ns.Config(), Rights: rights, Client: event.Client{
		Listener: c.listener, Address: c.client.Remote.String(), Principal: login.Principal(), Namespace: login.Namespace,
	}}
	switch {
	case l.Protocol == snapshot.SchemaRegistry:
		g.clusters[l.Cluster.Name].registry.Serve(w, r, registry.Visit{Visitor: visitor, Snapshot: g.snapshot, Observer: s.events, Failed: func(err error) {
			s.events.warn("the schema registry could not be asked", visitor.Client, err)
		}})
	case s.wiring.Console != nil:
		s.wiring.Console(w, r, visitor)
	default:
		failHTTP(w, http.StatusNotImplemented, "an embedded gateway has no console")
	}
}

// isLocalHost reports whether a Host header holds a name that nobody else can make resolve to this machine.
func isLocalHost(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	_, notAnAddress := netip.ParseAddr(host)
	return notAnAddress == nil || strings.EqualFold(host, "localhost")
}

func (s *Server) refuseHTTPLogin(w http.ResponseWriter, r *http.Request, c *httpConn, err error) {
	message := err.Error()
	switch refusal, refused := errors.AsType[*auth.Refusal](err); {
	case refused:
		s.httpLoginFailed(c.listener, c.client, err)
		time.Sleep(s.loginBackoff.Failed(c.client.Remote.Addr(), time.Now()))
		message = refusal.Public
	case !errors.Is(err, auth.ErrNoCredentials):
		s.httpLoginFailed(c.listener, c.client, err)
		failHTTP(w, http.StatusServiceUnavailable, "the login could not be checked; try again")
		return
	}
	auth.Challenge(w, r)
	failHTTP(w, http.StatusUnauthorized, message)
}

// httpLoginFailed records a refused login, and logs any other failure but a client that has simply left.
func (s *Server) httpLoginFailed(listener string, client auth.ClientConn, err error) {
	who := event.Client{Listener: listener, Address: client.Remote.String()}
	if refusal, refused := errors.AsType[*auth.Refusal](err); refused {
		who.Principal = refusal.Claimed
		s.events.Decided(event.Decision{Kind: event.FailedLogin, Outcome: event.Refused, Client: who, Rule: string(refusal.Rule), Message: refusal.Error()})
	} else if !errors.Is(err, io.EOF) && !errors.Is(err, syscall.ECONNRESET) {
		s.events.warn("an HTTP client could not be admitted", who, err)
	}
}

// failHTTP answers in a schema registry's form, which the console reads too, and ends the connection unless it is for a login.
func failHTTP(w http.ResponseWriter, status int, message string) {
	if status != http.StatusUnauthorized {
		w.Header().Set("Connection", "close")
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(struct { // it fails only if the client has gone
		Code    int    `json:"error_code"`
		Message string `json:"message"`
	}{status, message})
}

// enter counts a request of a namespace, unless it has too many.
func (h *httpServer) enter(namespace string) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.inFlight[namespace] >= maxHTTPRequests {
		return false
	}
	h.inFlight[namespace]++
	return true
}

func (h *httpServer) leave(namespace string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.inFlight[namespace]--
}
