// Package admin observes a gateway: metrics, health, the audit trail and the console.
package admin

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/rs/zerolog"

	"github.com/topicwarden/topicwarden/internal/admin/metrics"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// Admin is the event.Observer of a served gateway.
type Admin struct {
	*metrics.Metrics
	listener net.Listener // nil without an admin port
	gateway  atomic.Pointer[event.Gateway]
}

// New binds the admin port.
func New(s *snapshot.Snapshot, _ zerolog.Logger) (*Admin, error) {
	a := &Admin{Metrics: metrics.New()}
	if s.Admin.Address != "" {
		var err error
		if a.listener, err = net.Listen("tcp", s.Admin.Address); err != nil {
			return nil, fmt.Errorf("admin.address: %w", err)
		}
	}
	return a, nil
}

// Attach implements event.Observer.
func (a *Admin) Attach(g event.Gateway) {
	a.gateway.Store(&g)
	a.Metrics.Attach(g)
}

// Run serves until ctx ends. End ctx only once the gateway has drained, so that probes and the trail see it all.
func (a *Admin) Run(ctx context.Context) error {
	failed := make(chan error, 1)
	if a.listener != nil {
		mux := http.NewServeMux()
		mux.Handle("GET /metrics", promhttp.HandlerFor(a.Registry, promhttp.HandlerOpts{}))
		mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
		mux.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
			err := errors.New("starting")
			if g := a.gateway.Load(); g != nil {
				err = (*g).Ready()
			}
			if err != nil {
				http.Error(w, "not ready: "+err.Error(), http.StatusServiceUnavailable)
				return
			}
			fmt.Fprintln(w, "ready")
		})
		server := &http.Server{Handler: mux, ReadHeaderTimeout: 10 * time.Second}
		defer server.Close()
		go func() { failed <- server.Serve(a.listener) }()
	}
	ticker := time.NewTicker(metrics.SampleEvery)
	defer ticker.Stop()
	for {
		select {
		case now := <-ticker.C:
			a.Sample(now)
		case err := <-failed:
			return fmt.Errorf("admin port: %w", err)
		case <-ctx.Done():
			return nil
		}
	}
}
