package api

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/naming"
)

const (
	// awaitFor spans two of a Java client's Metadata refreshes.
	awaitFor   = 10 * time.Minute
	maxAwaited = 4096
)

// awaited holds the topics that a client had the broker create. The broker does so after it has answered and never
// says whether it did, so each is reported when a Metadata reply first shows it.
type awaited struct {
	mu     sync.Mutex
	topics map[string]expectation // by physical name
	swept  time.Time
}

type expectation struct {
	report event.Decision
	until  time.Time
	// onFirstUse means that the broker creates it only under auto.create.topics.enable.
	onFirstUse bool
}

// add keeps the first client that asked.
func (a *awaited) add(e expectation, now time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if now.Sub(a.swept) > time.Second {
		maps.DeleteFunc(a.topics, func(_ string, old expectation) bool { return now.After(old.until) })
		a.swept = now
	}
	if a.topics == nil {
		a.topics = map[string]expectation{}
	}
	if _, known := a.topics[e.report.Physical]; !known && len(a.topics) < maxAwaited {
		e.until = now.Add(awaitFor)
		a.topics[e.report.Physical] = e
	}
}

func (a *awaited) take(physical string, now time.Time) (expectation, bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	e, known := a.topics[physical]
	delete(a.topics, physical)
	return e, known && !now.After(e.until)
}

// await notes that the broker has been led to create a missing topic.
func (x *exchange) await(logical string, onFirstUse bool) {
	t, err := x.tenant.topic(logical)
	if err != nil {
		return
	}
	d := x.decision(x.row.key, event.TopicChange, naming.Topic, t.namePair)
	d.Message = "created by the broker"
	x.tenant.awaited.add(expectation{report: d, onFirstUse: onFirstUse}, time.Now())
}

// awaitNoLonger is for a topic that the broker has refused to create, or that has come about in another way.
func (x *exchange) awaitNoLonger(logical string) {
	if t, err := x.tenant.topic(logical); err == nil {
		x.tenant.awaited.take(t.physical, time.Now())
	}
}

// appeared reports a topic that exists, if it was awaited.
func (x *exchange) appeared(physical string) {
	e, ok := x.tenant.awaited.take(physical, time.Now())
	if !ok {
		return
	}
	if e.onFirstUse {
		ctx, cancel := context.WithTimeout(x.ctx, cluster.LookupTimeout)
		defer cancel()
		if defaults, err := x.tenant.cluster.Defaults(ctx); err != nil || !defaults.AutoCreate {
			return // somebody else may have created it
		}
	}
	x.tenant.observer.Decided(e.report)
}
