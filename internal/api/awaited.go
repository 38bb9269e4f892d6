package api

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/naming"
)

const (
	// awaitFor spans two of a Java client's Metadata refreshes.
	awaitFor   = 10 * time.Minute
	maxAwaited = 4096
	// autoCreatesTimeout is short because a client's Metadata waits, only for an audit line's sake.
	autoCreatesTimeout = time.Second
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
func (a *awaited) add(e expectation) {
	a.mu.Lock()
	defer a.mu.Unlock()
	now := time.Now()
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

func (a *awaited) take(physical string) (expectation, bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	e, known := a.topics[physical]
	delete(a.topics, physical)
	return e, known && !time.Now().After(e.until)
}

// await notes that the broker has been led to create a missing topic.
func (x *exchange) await(logical string, onFirstUse bool) {
	t, err := x.ns.topic(logical)
	if err != nil {
		return
	}
	d := x.decision(x.row.key, event.TopicChange, naming.Topic, t.namePair)
	d.Message = "created by the broker"
	x.ns.awaited.add(expectation{report: d, onFirstUse: onFirstUse})
}

// awaitNoLonger is for a topic that the broker has refused to create, or that has come about in another way.
func (x *exchange) awaitNoLonger(logical string) {
	if t, err := x.ns.topic(logical); err == nil {
		x.ns.awaited.take(t.physical)
	}
}

// appeared reports a topic that exists, if it was awaited.
func (x *exchange) appeared(physical string) {
	e, ok := x.ns.awaited.take(physical)
	if !ok {
		return
	}
	if e.onFirstUse {
		switch autoCreates, known := x.autoCreates(); {
		case !known:
			e.report.Message = "appeared after the client asked for it; the gateway could not read whether the broker auto-creates topics"
		case !autoCreates:
			return
		}
	}
	x.ns.observer.Decided(e.report)
}

// autoCreates does not go through lookup, whose failure is the client's to retry. It fails at most once a request.
func (x *exchange) autoCreates() (autoCreates, known bool) {
	if x.defaultsUnknown {
		return false, false
	}
	ctx, cancel := context.WithTimeout(x.ctx, autoCreatesTimeout)
	defer cancel()
	defaults, err := x.ns.cluster.Defaults(ctx)
	x.defaultsUnknown = err != nil
	return defaults.AutoCreate, err == nil
}
