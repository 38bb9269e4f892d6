package topicchange

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/topicwarden/topicwarden/internal/event"
)

const (
	// expectFor spans two of a Java client's Metadata refreshes.
	expectFor   = 10 * time.Minute
	maxExpected = 4096
	// autoCreateSettingTimeout is short because a client's Metadata waits, only for an audit entry's sake.
	autoCreateSettingTimeout = time.Second
)

// expectedTopics holds the topics that a client has led the broker to create. The broker does so after it has answered
// and never says whether it did, so each is reported when a Metadata reply first shows it.
type expectedTopics struct {
	mu     sync.Mutex
	topics map[string]expectedTopic // by physical name
	swept  time.Time
}

type expectedTopic struct {
	report event.Decision
	until  time.Time
	// autoCreated means that the broker creates it only under auto.create.topics.enable.
	autoCreated bool
}

// add keeps the first client that asked for a topic.
func (e *expectedTopics) add(t expectedTopic) {
	e.mu.Lock()
	defer e.mu.Unlock()
	now := time.Now()
	if now.Sub(e.swept) > time.Second {
		maps.DeleteFunc(e.topics, func(_ string, old expectedTopic) bool { return now.After(old.until) })
		e.swept = now
	}
	if e.topics == nil {
		e.topics = map[string]expectedTopic{}
	}
	if _, known := e.topics[t.report.Physical]; !known && len(e.topics) < maxExpected {
		t.until = now.Add(expectFor)
		e.topics[t.report.Physical] = t
	}
}

// take removes a topic, and returns it if it was still expected.
func (e *expectedTopics) take(physical string) (expectedTopic, bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	t, known := e.topics[physical]
	delete(e.topics, physical)
	return t, known && !time.Now().After(t.until)
}

// expect notes that the broker has been led to create a missing topic.
func (r *Review) expect(t Topic, autoCreated bool) {
	d := r.exchange.Decision(event.TopicChange, t)
	d.Message = "created by the broker"
	r.ns.expected.add(expectedTopic{report: d, autoCreated: autoCreated})
}

// ExpectAutoCreation notes that the broker is about to be asked to auto-create a topic.
func (r *Review) ExpectAutoCreation(logical string) {
	if t, legal := r.ns.names(logical); legal {
		r.expect(t, true)
	}
}

// Expects reports whether a reply that shows the topic needs Seen.
func (n *Namespace) Expects(physical string) bool {
	n.expected.mu.Lock()
	defer n.expected.mu.Unlock()
	_, expected := n.expected.topics[physical]
	return expected
}

// Seen notes a topic that a reply shows, and reports it as created if it was expected.
func (r *Review) Seen(physical string) {
	t, expected := r.ns.expected.take(physical)
	if !expected {
		return
	}
	if t.autoCreated {
		switch enabled, known := r.brokerAutoCreates(); {
		case !known:
			t.report.Message = "appeared after the client asked for it; the gateway could not read whether the broker auto-creates topics"
		case !enabled:
			return
		}
	}
	r.ns.observer.Decided(t.report)
}

// MayAutoCreate reports whether the brokers are known to auto-create topics.
func (r *Review) MayAutoCreate() bool {
	enabled, _ := r.brokerAutoCreates()
	return enabled
}

// brokerAutoCreates reads auto.create.topics.enable. It does not go through lookup, whose failure the client would be
// told to retry. After one failure it does not ask again in the same request.
func (r *Review) brokerAutoCreates() (enabled, known bool) {
	if r.autoCreateUnknown {
		return false, false
	}
	ctx, cancel := context.WithTimeout(r.ctx, autoCreateSettingTimeout)
	defer cancel()
	defaults, err := r.ns.cluster.Defaults(ctx, r.ns.config)
	r.autoCreateUnknown = err != nil
	return defaults.AutoCreate, err == nil
}
