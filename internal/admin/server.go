package admin

import (
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/pprof"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/topicwarden/topicwarden/internal/event"
)

// maxScrapes bounds the scrapes in progress, since each holds every series in memory and needs no token.
const maxScrapes = 8

func (a *Admin) newServer() *http.Server {
	errorLog := log.New(a.log, "admin port: ", 0)
	mux := http.NewServeMux()
	mux.Handle("GET /metrics", promhttp.HandlerFor(a.metrics.Registry, promhttp.HandlerOpts{
		ErrorLog: errorLog, ErrorHandling: promhttp.ContinueOnError, MaxRequestsInFlight: maxScrapes,
	}))
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("GET /readyz", a.serveReady)
	mux.Handle("GET /debug/pprof/", a.requireToken(a.servePprof))
	mux.Handle("GET /", a.requireToken(a.serveConsole))
	return &http.Server{
		Handler:        a.checkHost(mux),
		ErrorLog:       errorLog,
		ReadTimeout:    10 * time.Second,
		WriteTimeout:   time.Minute, // pprof extends it by the length of a profile
		IdleTimeout:    2 * time.Minute,
		MaxHeaderBytes: 64 << 10,
	}
}

func (a *Admin) serveReady(w http.ResponseWriter, _ *http.Request) {
	err := errors.New("starting")
	if attached := a.attached.Load(); attached != nil {
		err = attached.gateway.Ready()
	}
	if err != nil {
		http.Error(w, "not ready: "+err.Error(), http.StatusServiceUnavailable)
		return
	}
	fmt.Fprintln(w, "ready")
}

func (a *Admin) serveConsole(w http.ResponseWriter, r *http.Request) {
	attached := a.attached.Load()
	if attached == nil {
		http.Error(w, "starting", http.StatusServiceUnavailable)
		return
	}
	attached.console.ServeHTTP(w, r)
}

// ServeVisitor serves the listeners with protocol: console. It is for event.Wiring, and so is called only after Attach.
func (a *Admin) ServeVisitor(w http.ResponseWriter, r *http.Request, v event.Visitor) {
	setSecurityHeaders(w)
	a.attached.Load().visitors(w, r, v)
}

// servePprof leaves out the command line, which may hold a password.
func (a *Admin) servePprof(w http.ResponseWriter, r *http.Request) {
	if !a.settings.Load().Pprof {
		http.Error(w, "profiles are off; set admin.pprof to turn them on", http.StatusNotFound)
		return
	}
	switch r.URL.Path {
	case "/debug/pprof/profile":
		pprof.Profile(w, r)
	case "/debug/pprof/trace":
		pprof.Trace(w, r)
	default:
		pprof.Index(w, r)
	}
}
