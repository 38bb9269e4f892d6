package main

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
)

func TestHealthcheckExitsAsTheAdminPortAnswers(t *testing.T) {
	unready := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/healthz" {
			http.Error(w, "not ready: no broker answers", http.StatusServiceUnavailable)
		}
	}))
	defer unready.Close()
	silent := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	defer silent.Close()
	t.Setenv(adminVariable, strings.Replace(unready.Listener.Addr().String(), "127.0.0.1", "0.0.0.0", 1))

	for _, c := range []struct {
		flags  string
		status int
		says   string
	}{
		{"--timeout 1m --live", 0, ""},
		{"--timeout 1m", exitFailed, "no broker answers"},
		{"--timeout 50ms --admin " + silent.Listener.Addr().String(), exitFailed, "no answer"},
		{"--timeout 1m --live --admin " + strings.TrimPrefix(unready.URL, "http://127.0.0.1:"), 0, ""},
		{"--admin localhost", exitUsage, "HOST:PORT"},
		{"--timeout 0", exitUsage, "--timeout"},
	} {
		var out strings.Builder
		if status := run(strings.Fields("healthcheck "+c.flags), &out, &out); status != c.status || !strings.Contains(out.String(), c.says) {
			t.Errorf("%s: status %d and %q, want %d and %q", c.flags, status, &out, c.status, c.says)
		}
	}
}
