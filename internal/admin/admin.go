// Package admin observes a gateway. It hands each event to the metrics, the audit trail and the console, and
// serves the admin port.
package admin

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/rs/zerolog"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/admin/console"
	"github.com/topicwarden/topicwarden/internal/admin/inventory"
	"github.com/topicwarden/topicwarden/internal/admin/trail"
	"github.com/topicwarden/topicwarden/internal/admin/webhook"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/metrics"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// flushTimeout bounds the wait for the audit file at shutdown, in case its disk hangs.
const flushTimeout = 5 * time.Second

// Admin is the event.Observer of a served gateway.
type Admin struct {
	log      zerolog.Logger
	address  string       // as configured at the start
	listener net.Listener // nil without an admin port

	metrics    *metrics.Metrics
	trail      *trail.Trail
	file       *trail.File
	webhooks   *webhook.Set
	violations trail.Recent

	settings atomic.Pointer[snapshot.Admin]
	attached atomic.Pointer[attachment] // nil until Attach
}

// attachment is the parts of Admin that need the gateway, and so are made by Attach.
type attachment struct {
	gateway  event.Gateway
	console  http.Handler
	visitors event.Handler
}

// New binds the admin port and makes sure that the audit file can be written. Run must follow to release them, which it
// does even if its context has ended already.
func New(s *snapshot.Snapshot, log zerolog.Logger) (*Admin, error) {
	m := metrics.New()
	m.Registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	a := &Admin{
		log: log, address: s.Admin.Address, metrics: m,
		file: trail.NewFile(m.Sink("file"), log), webhooks: webhook.NewSet(m, log),
	}
	a.trail = trail.New(func(e *trail.Entry) {
		a.file.Offer(e)
		a.webhooks.Offer(e)
	})
	if err := a.file.SetPath(s.Audit.File); err != nil {
		return nil, err
	}
	if a.address != "" {
		var err error
		if a.listener, err = net.Listen("tcp", a.address); err != nil {
			return nil, fmt.Errorf("admin.address: %w", err)
		}
	}
	a.settings.Store(&s.Admin)
	m.SetCompact(s.Admin.CompactMetrics)
	a.webhooks.Configure(s.Audit.Webhooks)
	return a, nil
}

// Attach implements event.Observer.
func (a *Admin) Attach(g event.Gateway) {
	a.metrics.Attach(g)
	topics := inventory.New(g)
	topics.Publish(a.metrics)
	pages := console.Console{Gateway: g, Metrics: a.metrics, Inventory: topics, Violations: &a.violations}
	a.attached.Store(&attachment{g, pages.Handler(), pages.VisitorHandler()})
}

// Reloaded implements event.Observer. After a good reload, it takes up the new settings, audit file and webhooks.
func (a *Admin) Reloaded(err error) {
	defer a.metrics.Reloaded(err)
	if err != nil {
		return
	}
	live := a.attached.Load().gateway.Snapshot()
	a.settings.Store(&live.Admin)
	a.metrics.SetCompact(live.Admin.CompactMetrics)
	a.webhooks.Configure(live.Audit.Webhooks)
	if err := a.file.SetPath(live.Audit.File); err != nil {
		a.log.Error().Err(err).Msg("the audit trail stays where it was")
	}
}

// Accepted implements event.Observer.
func (a *Admin) Accepted(listener string) { a.metrics.Accepted(listener) }

// Closed implements event.Observer.
func (a *Admin) Closed(c event.Close) { a.metrics.Closed(c) }

// Traffic implements event.Observer.
func (a *Admin) Traffic(namespace string) event.Traffic { return a.metrics.Traffic(namespace) }

// Decided implements event.Observer.
func (a *Admin) Decided(d event.Decision) {
	a.metrics.Decided(d)
	entry := a.trail.Record(d, time.Now())
	if d.Kind == event.Violation {
		a.violations.Add(entry)
	}
	if d.Kind == event.TopicChange && d.API == kmsg.DeleteTopics.Name() {
		a.metrics.ForgetTopic(d.Client.Namespace, d.Logical)
	}
}

// Violations is for event.Wiring.
func (a *Admin) Violations(namespace string) json.RawMessage {
	recent := a.violations.List(namespace)
	if len(recent) == 0 {
		return nil
	}
	encoded, _ := json.Marshal(recent) // an entry holds nothing that JSON lacks
	return encoded
}

// Run serves until ctx ends, and then flushes the audit trail. End ctx only once the gateway has drained, so that
// probes and the trail see all of it.
func (a *Admin) Run(ctx context.Context) error {
	written := make(chan struct{})
	go func() {
		defer close(written)
		a.file.Run()
	}()
	defer a.flush(written)

	failed := make(chan error, 1)
	if a.listener != nil {
		server := a.newServer()
		var serving sync.WaitGroup
		serving.Go(func() { failed <- server.Serve(a.listener) })
		defer serving.Wait()
		defer server.Close()
	}

	ticker := time.NewTicker(metrics.SampleEvery)
	defer ticker.Stop()
	for {
		select {
		case now := <-ticker.C:
			if attached := a.attached.Load(); attached != nil {
				a.metrics.ForgetRecreated(attached.gateway.TopicID)
			}
			a.metrics.Sample(now)
			a.trail.Tick(now)
		case err := <-failed:
			return fmt.Errorf("admin port: %w", err)
		case <-ctx.Done():
			return nil
		}
	}
}

// flush delivers the rest of the audit trail, and waits up to flushTimeout for the file's writer to close written.
func (a *Admin) flush(written <-chan struct{}) {
	timeout := time.After(flushTimeout)
	a.trail.Flush()
	a.file.Close()
	a.webhooks.Close()
	select {
	case <-written:
	case <-timeout:
		a.log.Error().Msg("gave up waiting for the audit file to be written")
	}
}
