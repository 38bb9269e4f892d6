package proxy

import (
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/topicwarden/topicwarden/internal/event"
)

const (
	// repeatWindow is how long repeats of a line are counted and not logged.
	repeatWindow = time.Second
	// maxNamespaceLines bounds one namespace's different lines in a window, since peers choose much of what is in them.
	maxNamespaceLines = 100
	// Once all namespaces together have maxDistinctLines, the bound for each is assuredLines.
	maxDistinctLines = 500
	assuredLines     = 20
	// maxText bounds a peer's text in a line.
	maxText = 1000
)

// eventLog passes the gateway's events to the observer and the hooks, and logs them with repeats counted instead of
// written.
type eventLog struct {
	event.Observer
	log        zerolog.Logger
	onDecision []func(event.Decision)
	onClose    []func(event.Close, error)

	mu           sync.Mutex
	repeats      map[lineKey]int
	perNamespace map[string]int // how many keys of repeats each namespace has
	folded       map[string]int // by namespace, the lines beyond its bound
	flushed      time.Time
}

// lineKey is the fields that make one log line a repeat of another.
type lineKey struct{ message, namespace, api, policy, rule, name, reason, cause string }

func newEventLog(w event.Wiring) *eventLog {
	return &eventLog{
		Observer: w.Observer, log: w.Log, onDecision: w.OnDecision, onClose: w.OnClose,
		repeats: map[lineKey]int{}, perNamespace: map[string]int{}, folded: map[string]int{},
	}
}

// countLine counts an occurrence of a line, and reports whether to log it: only the first in a window is, and only
// within the bounds.
func (el *eventLog) countLine(l lineKey) (shouldLog bool) {
	l.name = l.name[:min(len(l.name), maxText)]
	el.mu.Lock()
	defer el.mu.Unlock()
	count, seen := el.repeats[l]
	switch held := el.perNamespace[l.namespace]; {
	case seen:
		el.repeats[l] = count + 1
	case held >= maxNamespaceLines || held >= assuredLines && len(el.repeats) >= maxDistinctLines:
		el.folded[l.namespace]++
	default:
		el.repeats[l] = 0
		el.perNamespace[l.namespace]++
		return true
	}
	return false
}

// flushIfDue calls flush once the window has passed.
func (el *eventLog) flushIfDue() {
	if time.Since(el.flushed) >= repeatWindow {
		el.flush()
	}
}

// flush logs how often each line was repeated and how many were left out, and starts a new window.
func (el *eventLog) flush() {
	el.flushed = time.Now()
	el.mu.Lock()
	repeats, folded := el.repeats, el.folded
	if len(repeats) == 0 {
		el.mu.Unlock()
		return
	}
	el.repeats, el.folded = map[lineKey]int{}, map[string]int{}
	clear(el.perNamespace)
	el.mu.Unlock()
	for l, count := range repeats {
		if count > 0 {
			withFields(el.log.Warn(), "namespace", l.namespace, "api", l.api, "policy", l.policy, "rule", l.rule, "name", l.name,
				"reason", l.reason, "error", l.cause).Int("times", count).Msg(l.message + ", repeated")
		}
	}
	for namespace, count := range folded {
		withFields(el.log.Warn(), "namespace", namespace).Int("lines", count).Msg("too much to log; the metrics count it all")
	}
}

// Decided implements event.Observer.
func (el *eventLog) Decided(d event.Decision) {
	el.Observer.Decided(d)
	for _, hook := range el.onDecision {
		el.callHook(d.Client, func() { hook(d) })
	}
	level, message := zerolog.InfoLevel, string(d.Kind)
	if d.Outcome != event.Applied {
		level, message = zerolog.WarnLevel, string(d.Outcome)
		if d.Kind == event.FailedLogin {
			message = "login failed"
		}
		shouldLog := el.countLine(lineKey{message: message, namespace: d.Client.Namespace, api: d.API, policy: d.Policy, rule: d.Rule, name: d.Logical})
		if !shouldLog {
			return
		}
	}
	withFields(withClient(el.log.WithLevel(level), d.Client), "api", d.API, "policy", d.Policy, "rule", d.Rule,
		"resource", d.Resource, "name", d.Logical, "physical", d.Physical, "reason", d.Message).Msg(message)
}

// connectionClosed reports the end of a connection, and logs it at a level that depends on the reason.
func (el *eventLog) connectionClosed(who event.Client, err error) {
	reason := reasonOf(err)
	level := zerolog.WarnLevel
	switch reason {
	case event.ClientClosed, event.UpstreamClosed, event.Idle, event.Shutdown:
		level = zerolog.DebugLevel
	case event.LoginFailed:
		level = zerolog.DebugLevel // Decided has logged it, with the user and the rule
	case event.InternalError:
		level = zerolog.ErrorLevel
	default:
	}
	const message = "connection closed"
	shouldLog := true
	if level != zerolog.DebugLevel {
		shouldLog = el.countLine(lineKey{message: message, namespace: who.Namespace, reason: string(reason), cause: err.Error()})
	}
	if shouldLog {
		withClient(el.log.WithLevel(level), who).Str("reason", string(reason)).Err(err).Msg(message)
	}
	closed := event.Close{Client: who, Reason: reason}
	el.Closed(closed)
	for _, hook := range el.onClose {
		el.callHook(who, func() { hook(closed, err) })
	}
}

// warn logs a failure that does not end a connection.
func (el *eventLog) warn(message string, who event.Client, err error) {
	shouldLog := el.countLine(lineKey{message: message, namespace: who.Namespace})
	if shouldLog {
		withClient(el.log.Warn(), who).Err(err).Msg(message)
	}
}

// withClient adds the fields that identify a client.
func withClient(e *zerolog.Event, c event.Client) *zerolog.Event {
	return withFields(e, "listener", c.Listener, "client", c.Address, "client_id", c.ID, "principal", c.Principal, "namespace", c.Namespace)
}

// withFields adds pairs of key and value. It leaves out empty values and truncates long ones.
func withFields(e *zerolog.Event, pairs ...string) *zerolog.Event {
	for i := 0; i < len(pairs); i += 2 {
		if value := pairs[i+1]; value != "" {
			e = e.Str(pairs[i], value[:min(len(value), maxText)])
		}
	}
	return e
}
