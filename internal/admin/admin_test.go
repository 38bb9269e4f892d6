package admin

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/keyfile"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// served is a running Admin and the gateway that it observes.
type served struct {
	event.Gateway // nil: what is not overridden is not used
	*Admin
	t      *testing.T
	live   atomic.Pointer[snapshot.Snapshot]
	down   atomic.Bool
	client atomic.Pointer[kgo.Client]
	stop   func()
}

func (s *served) Snapshot() *snapshot.Snapshot { return s.live.Load() }
func (s *served) Client(string) *kgo.Client    { return s.client.Load() }

func (s *served) TopicID(string, string) (id [16]byte) { return id }

func (s *served) Ready() error {
	if s.down.Load() {
		return errors.New("no broker answers")
	}
	return nil
}

func (s *served) Status() event.Status {
	return event.Status{
		Clusters: []event.ClusterStatus{{HasStore: true, Name: "main", Up: true, Brokers: 1}}, Connections: map[string]int{"acme": 3},
		Certificates: map[string]keyfile.Validity{"a": {}},
	}
}

func serve(t *testing.T, config *snapshot.Snapshot) *served {
	t.Helper()
	if config.Admin.Address == "" {
		config.Admin.Address = "127.0.0.1:0"
	}
	a, err := New(config, zerolog.Nop())
	if err != nil {
		t.Fatal(err)
	}
	s := &served{Admin: a, t: t}
	s.live.Store(config)
	a.Attach(s)
	ctx, cancel := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- a.Run(ctx) }()
	s.stop = sync.OnceFunc(func() {
		cancel()
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	t.Cleanup(s.stop)
	return s
}

func (s *served) reload(config *snapshot.Snapshot) {
	s.live.Store(config)
	s.Reloaded(nil)
}

const anyStatus = 0

// get fails the test unless path answers with status, and returns the body.
func (s *served) get(path string, status int, edits ...func(*http.Request)) string {
	s.t.Helper()
	request := httptest.NewRequest(http.MethodGet, "http://"+s.listener.Addr().String()+path, nil)
	request.RequestURI = ""
	for _, edit := range edits {
		edit(request)
	}
	reply, err := http.DefaultClient.Do(request)
	if err != nil {
		s.t.Fatal(err)
	}
	defer reply.Body.Close()
	body, err := io.ReadAll(reply.Body)
	if err != nil || (status != anyStatus && reply.StatusCode != status) {
		s.t.Errorf("%s (Host %s): status %d, want %d: %.200s %v", path, request.Host, reply.StatusCode, status, body, err)
	}
	return string(body)
}

func contains(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("%q is missing from %.3000s", want, text)
		}
	}
}

func refusal(topic string) event.Decision {
	return event.Decision{
		Kind: event.Violation, Outcome: event.Refused, Client: event.Client{Namespace: "acme"},
		API: "CreateTopics", Resource: "topic", Logical: topic, Policy: "style", Rule: "naming.pattern",
	}
}

func TestReadinessFollowsTheGatewayAndLivenessDoesNot(t *testing.T) {
	s := serve(t, &snapshot.Snapshot{})
	s.get("/readyz", http.StatusOK)
	s.down.Store(true)
	contains(t, s.get("/readyz", http.StatusServiceUnavailable), "no broker answers")
	s.get("/healthz", http.StatusOK)
	contains(t, s.get("/metrics", http.StatusOK), "topicwarden_ready 0", "go_goroutines", "process_open_fds")
}

func TestShutdownFlushesRepeatsToTheFileAndTheWebhooks(t *testing.T) {
	var heard atomic.Bool
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if body, _ := io.ReadAll(r.Body); strings.Contains(string(body), `"count":4`) {
			heard.Store(true)
		}
	}))
	defer receiver.Close()
	path := filepath.Join(t.TempDir(), "audit.jsonl")
	s := serve(t, &snapshot.Snapshot{Audit: snapshot.Audit{File: path, Webhooks: []snapshot.Webhook{{URL: snapshot.Secret(receiver.URL)}}}})
	for range 5 {
		s.Decided(refusal("bad"))
	}
	s.stop()
	written, _ := os.ReadFile(path)
	contains(t, string(written), `"count":1,"repeat":false`, `"count":4,"repeat":true`)
	if !heard.Load() {
		t.Error("the webhook did not hear of the repeats")
	}
}

func TestAReloadMovesTheTrailAndShowsItsHash(t *testing.T) {
	var heard atomic.Bool
	receiver := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { heard.Store(true) }))
	defer receiver.Close()
	dir := t.TempDir()
	s := serve(t, &snapshot.Snapshot{Hash: "one", Audit: snapshot.Audit{File: filepath.Join(dir, "old")}})
	webhooks := []snapshot.Webhook{{URL: snapshot.Secret(receiver.URL)}}
	s.reload(&snapshot.Snapshot{Audit: snapshot.Audit{File: filepath.Join(dir, "new")}})
	s.reload(&snapshot.Snapshot{Hash: "three", Audit: snapshot.Audit{File: filepath.Join(dir, "no", "folder"), Webhooks: webhooks}})
	s.Reloaded(errors.New("bad file"))
	contains(t, s.get("/metrics", http.StatusOK), `topicwarden_config_info{hash="three"} 1`, "topicwarden_config_last_reload_successful 0")

	s.Decided(refusal("moved"))
	s.stop()
	written, _ := os.ReadFile(filepath.Join(dir, "new"))
	contains(t, string(written), "moved")
	if !heard.Load() {
		t.Error("the new webhook heard nothing")
	}
}

func TestNewNamesTheSettingThatDoesNotWork(t *testing.T) {
	taken := serve(t, &snapshot.Snapshot{}).listener.Addr().String()
	for setting, config := range map[string]*snapshot.Snapshot{
		"admin.address": {Admin: snapshot.Admin{Address: taken}},
		"audit.file":    {Audit: snapshot.Audit{File: t.TempDir()}},
	} {
		if _, err := New(config, zerolog.Nop()); err == nil || !strings.HasPrefix(err.Error(), setting) {
			t.Errorf("%s: got %v", setting, err)
		}
	}
}
