// Package webhook sends the audit trail to HTTP receivers. Each has a queue and a goroutine of its own, so a slow
// one holds up neither Kafka traffic nor the others.
package webhook

import (
	"context"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/topicwarden/topicwarden/internal/admin/trail"
	"github.com/topicwarden/topicwarden/internal/metrics"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

const (
	queueSize   = 2048
	callTimeout = 10 * time.Second
	// grace is how long a webhook gets to empty its queue, at shutdown or once a reload has removed it.
	grace = 3 * time.Second
)

// Set is the configured webhooks.
type Set struct {
	metrics *metrics.Metrics
	log     zerolog.Logger
	client  *http.Client
	running sync.WaitGroup

	mu     sync.Mutex
	hooks  []hook
	closed bool
}

type hook struct {
	*sender
	namespaces []string
	abort      context.CancelFunc
}

// NewSet returns a set with no webhooks.
func NewSet(m *metrics.Metrics, log zerolog.Logger) *Set {
	return &Set{metrics: m, log: log, client: &http.Client{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, IdleConnTimeout: time.Minute},
		Timeout:   callTimeout,
		// Following a redirect would turn the POST into a GET, or hand the trail to a host that nobody configured.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Configure replaces the webhooks. One whose URL and format stay keeps its queue.
func (s *Set) Configure(webhooks []snapshot.Webhook) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return
	}
	removed := s.hooks
	s.hooks = nil
	for i, w := range webhooks {
		// A URL is a secret, so a webhook is named by its index in the list.
		sink := s.metrics.Sink("webhook_" + strconv.Itoa(i))
		var h hook
		if at := slices.IndexFunc(removed, func(h hook) bool { return h.url == w.URL && h.slack == w.Slack }); at >= 0 {
			h = removed[at]
			removed = slices.Delete(removed, at, at+1)
			h.sink.Store(sink)
		} else {
			h = s.start(w, sink)
		}
		h.namespaces = w.Namespaces
		s.hooks = append(s.hooks, h)
	}
	for _, h := range removed {
		h.stop()
	}
}

func (s *Set) start(w snapshot.Webhook, sink *metrics.Sink) hook {
	out := &sender{url: w.URL, slack: w.Slack, client: s.client, log: s.log, queue: trail.NewQueue(queueSize)}
	out.sink.Store(sink)
	ctx, abort := context.WithCancel(context.Background())
	s.running.Go(func() { out.run(ctx) })
	return hook{sender: out, abort: abort}
}

// stop closes the queue, and aborts delivery once the grace period is over.
func (h hook) stop() {
	h.queue.Close()
	time.AfterFunc(grace, h.abort)
}

// Offer queues e for each webhook that subscribes to its namespace. It never waits.
func (s *Set) Offer(e *trail.Entry) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, h := range s.hooks {
		if len(h.namespaces) > 0 && !slices.Contains(h.namespaces, e.Namespace) {
			continue
		}
		h.sink.Load().QueueFull.Add(float64(h.queue.Offer(e)))
	}
}

// Close sends what it can within the grace period.
func (s *Set) Close() {
	s.mu.Lock()
	for _, h := range s.hooks {
		h.stop()
	}
	s.hooks, s.closed = nil, true
	s.mu.Unlock()
	s.running.Wait()
	s.client.CloseIdleConnections()
}
