// Package console serves the read-only web console and the JSON behind it, to operators and to tenants. Its files are
// plain HTML, CSS and JavaScript modules, served as they are written.
package console

import (
	"context"
	"embed"
	"encoding/json"
	"net/http"
	"path"
	"strconv"

	"github.com/topicwarden/topicwarden/internal/admin/inventory"
	"github.com/topicwarden/topicwarden/internal/admin/trail"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/metrics"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

//go:embed assets
var assets embed.FS

// Console is where the console's data comes from.
type Console struct {
	Gateway    event.Gateway
	Metrics    *metrics.Metrics
	Inventory  *inventory.Inventory
	Violations *trail.Recent
}

// Handler serves the page and /api/v1 to operators. It checks no token: that is the caller's job.
func (c *Console) Handler() http.Handler {
	mux := c.sharedRoutes()
	mux.HandleFunc("GET /api/v1/namespaces/{namespace}/activity", c.inNamespace(c.serveActivity))
	return mux
}

// VisitorHandler serves the page and /api/v1 to tenants.
func (c *Console) VisitorHandler() event.Handler {
	mux := c.sharedRoutes()
	return func(w http.ResponseWriter, r *http.Request, v event.Visitor) {
		mux.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), viewerKey{}, viewer{tenant: true, Visitor: v})))
	}
}

// sharedRoutes are those that tenants get too. Each must ask its viewer what it may show.
func (c *Console) sharedRoutes() *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /api/v1/status", c.serveStatus)
	mux.HandleFunc("GET /api/v1/namespaces", c.serveNamespaces)
	mux.HandleFunc("GET /api/v1/namespaces/{namespace}", c.inNamespace(c.serveNamespace))
	mux.HandleFunc("GET /api/v1/namespaces/{namespace}/topics", c.inNamespace(c.serveTopics))
	mux.HandleFunc("GET /api/v1/namespaces/{namespace}/topics/{topic}", c.inNamespace(c.serveTopic))
	mux.HandleFunc("GET /api/v1/namespaces/{namespace}/violations", c.inNamespace(c.serveViolations))
	mux.HandleFunc("GET /api/v1/namespaces/{namespace}/clients", c.inNamespace(serveClients))
	mux.HandleFunc("GET /api/v1/namespaces/{namespace}/permissions", c.inNamespace(c.servePermissions))
	mux.HandleFunc("GET /api/v1/namespaces/{namespace}/explain", c.inNamespace(c.serveExplanation))
	mux.HandleFunc("GET /api/", func(w http.ResponseWriter, _ *http.Request) {
		writeError(w, http.StatusNotFound, "no such path; start at /api/v1/namespaces")
	})
	mux.HandleFunc("GET /", func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, assets, path.Join("assets", r.URL.Path))
	})
	return mux
}

// request is an HTTP request about a namespace of the live configuration.
type request struct {
	*http.Request
	viewer    viewer
	view      *inventory.View
	namespace *snapshot.Namespace
}

// inNamespace answers a tenant alike for a neighbour and for a namespace that does not exist.
func (c *Console) inNamespace(serve func(http.ResponseWriter, request)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		v, view, name := viewerOf(r), c.Inventory.Live(), r.PathValue("namespace")
		if ns := view.Namespace(name); ns != nil && v.enters(ns) {
			serve(w, request{r, v, view, ns})
		} else {
			writeError(w, http.StatusNotFound, "there is no namespace "+strconv.Quote(name))
		}
	}
}

func writeJSON[T any](w http.ResponseWriter, status int, body T) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // it fails only if the client has gone
}

func writeError(w http.ResponseWriter, status int, message string) {
	writeJSON(w, status, map[string]string{"error": message})
}
