package admin

import (
	"net"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/topicwarden/topicwarden/internal/snapshot"
)

func bearer(token string) func(*http.Request) {
	return func(r *http.Request) { r.Header.Set("Authorization", "Bearer "+token) }
}

func TestOnLoopbackAForeignHostIsRefused(t *testing.T) {
	s := serve(t, &snapshot.Snapshot{})
	for host, status := range map[string]int{
		"localhost:1234": http.StatusOK, "LOCALHOST": http.StatusOK, "127.0.0.1": http.StatusOK, "[::1]:9190": http.StatusOK,
		"example.com": http.StatusForbidden, "localhost.example.com:9190": http.StatusForbidden,
		"127.0.0.1.example.com": http.StatusForbidden, "192.0.2.1": http.StatusForbidden,
	} {
		for _, path := range []string{"/", "/api/v1/status", "/metrics"} {
			s.get(path, status, func(r *http.Request) { r.Host = host })
		}
	}
}

// wildcardListener claims to be bound to every interface, so that the test need not be.
type wildcardListener struct{ net.Listener }

func (wildcardListener) Addr() net.Addr { return &net.TCPAddr{IP: net.IPv4zero} }

func TestOffLoopbackOnlyMetricsAndHealthNeedNoToken(t *testing.T) {
	s := serve(t, &snapshot.Snapshot{})
	s.stop()
	s.listener = wildcardListener{}
	handler := s.newServer().Handler
	expect := func(status int, token string, paths ...string) {
		t.Helper()
		for _, path := range paths {
			w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, path, nil)
			bearer(token)(r)
			if handler.ServeHTTP(w, r); w.Code != status {
				t.Errorf("%s with token %q: status %d, want %d", path, token, w.Code, status)
			}
		}
	}
	open := []string{"/metrics", "/healthz", "/readyz"}
	private := []string{"/", "/console.js", "/api/v1/namespaces", "/debug/pprof/"}
	expect(http.StatusOK, "", open...)
	expect(http.StatusForbidden, "", private...)

	s.reload(&snapshot.Snapshot{Admin: snapshot.Admin{Token: "sesame", Pprof: true}})
	expect(http.StatusOK, "", open...)
	expect(http.StatusUnauthorized, "", private...)
	expect(http.StatusUnauthorized, "sesam", private...)
	expect(http.StatusOK, "sesame", private...)
}

func TestATokenCountsOnLoopbackTooAndChangesWithAReload(t *testing.T) {
	s := serve(t, &snapshot.Snapshot{Admin: snapshot.Admin{Token: "old"}})
	s.get("/", http.StatusUnauthorized)
	s.get("/", http.StatusOK, func(r *http.Request) { r.SetBasicAuth("anyone", "old") })
	s.reload(&snapshot.Snapshot{Admin: snapshot.Admin{Token: "new"}})
	s.get("/", http.StatusUnauthorized, bearer("old"))
	s.get("/", http.StatusOK, bearer("new"))
}

func TestProfilesAreOptIn(t *testing.T) {
	s := serve(t, &snapshot.Snapshot{})
	s.get("/debug/pprof/heap", http.StatusNotFound)
	s.reload(&snapshot.Snapshot{Admin: snapshot.Admin{Pprof: true}})
	s.get("/debug/pprof/heap", http.StatusOK)
	s.get("/debug/pprof/cmdline", http.StatusNotFound)
}

func TestTheConsoleIsReadOnlyAndConfinedToItsOwnFiles(t *testing.T) {
	s := serve(t, &snapshot.Snapshot{})
	s.get("/api/v1/namespaces", http.StatusMethodNotAllowed, func(r *http.Request) { r.Method = http.MethodPost })
	w := httptest.NewRecorder()
	s.newServer().Handler.ServeHTTP(w, httptest.NewRequest(http.MethodGet, "http://localhost/", nil))
	contains(t, w.Header().Get("Content-Security-Policy"), "default-src 'none'", "script-src 'self';")
	contains(t, w.Body.String(), "<title>topicwarden</title>")
}
