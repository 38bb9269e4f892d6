package proxy

import (
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/topicwarden/topicwarden/internal/event"
)

const (
	// foldFor is how long repeats of a line are counted and not logged.
	foldFor = time.Second
	// maxLines bounds the different lines in that time, since peers choose much of what is in them.
	maxLines = 500
	// ownLines is how many a namespace gets even so, lest one that floods the log hide the others.
	ownLines = 20
	// maxText bounds a peer's text in a line.
	maxText = 1000
)

// journal logs what the gateway decides, and passes it on to the observer.
type journal struct {
	event.Observer
	log        zerolog.Logger
	onDecision []func(event.Decision)
	onClose    []func(event.Close, error)

	mu      sync.Mutex
	repeats map[line]int
	lines   map[string]int // how many of those each namespace has
	dropped int
	flushed time.Time
}

// line is what makes two log lines the same.
type line struct{ message, namespace, api, policy, rule, name, reason, cause string }

func newJournal(w event.Wiring) *journal {
	return &journal{
		Observer: w.Observer, log: w.Log, onDecision: w.OnDecision, onClose: w.OnClose,
		repeats: map[line]int{}, lines: map[string]int{},
	}
}

// first reports whether a line is to be logged.
func (j *journal) first(l line) bool {
	j.mu.Lock()
	defer j.mu.Unlock()
	count, seen := j.repeats[l]
	switch {
	case seen:
		j.repeats[l] = count + 1
	case len(j.repeats) >= maxLines && j.lines[l.namespace] >= ownLines:
		j.dropped++
	default:
		j.repeats[l] = 0
		j.lines[l.namespace]++
		return true
	}
	return false
}

func (j *journal) tend() {
	if time.Since(j.flushed) >= foldFor {
		j.flush()
	}
}

func (j *journal) flush() {
	j.flushed = time.Now()
	j.mu.Lock()
	repeats, dropped := j.repeats, j.dropped
	if len(repeats) == 0 {
		j.mu.Unlock()
		return
	}
	j.repeats, j.dropped = map[line]int{}, 0
	clear(j.lines)
	j.mu.Unlock()
	for l, count := range repeats {
		if count > 0 {
			texts(j.log.Warn(), "namespace", l.namespace, "api", l.api, "policy", l.policy, "rule", l.rule, "name", l.name,
				"reason", l.reason, "error", l.cause).Int("times", count).Msg(l.message + ", repeated")
		}
	}
	if dropped > 0 {
		j.log.Warn().Int("lines", dropped).Msg("too much to log; the metrics count it all")
	}
}

// Decided implements event.Observer.
func (j *journal) Decided(d event.Decision) {
	j.Observer.Decided(d)
	for _, hook := range j.onDecision {
		j.callHook(d.Client, func() { hook(d) })
	}
	level, message := zerolog.InfoLevel, string(d.Kind)
	if d.Outcome != event.Applied {
		level, message = zerolog.WarnLevel, string(d.Outcome)
		if d.Kind == event.FailedLogin {
			message = "login failed"
		}
		if !j.first(line{message: message, namespace: d.Client.Namespace, api: d.API, policy: d.Policy, rule: d.Rule, name: d.Logical}) {
			return
		}
	}
	texts(client(j.log.WithLevel(level), d.Client), "api", d.API, "policy", d.Policy, "rule", d.Rule,
		"resource", d.Resource, "name", d.Logical, "physical", d.Physical, "reason", d.Message).Msg(message)
}

func (j *journal) closed(who event.Client, err error) {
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
	if level == zerolog.DebugLevel || j.first(line{message: message, namespace: who.Namespace, reason: string(reason), cause: err.Error()}) {
		client(j.log.WithLevel(level), who).Str("reason", string(reason)).Err(err).Msg(message)
	}
	closed := event.Close{Client: who, Reason: reason}
	j.Closed(closed)
	for _, hook := range j.onClose {
		j.callHook(who, func() { hook(closed, err) })
	}
}

// trouble logs a failure that does not end a connection.
func (j *journal) trouble(message string, who event.Client, err error) {
	if j.first(line{message: message, namespace: who.Namespace}) {
		client(j.log.Warn(), who).Err(err).Msg(message)
	}
}

func client(e *zerolog.Event, c event.Client) *zerolog.Event {
	return texts(e, "listener", c.Listener, "client", c.Address, "client_id", c.ID, "principal", c.Principal, "namespace", c.Namespace)
}

// texts adds pairs of key and value, but no empty value.
func texts(e *zerolog.Event, pairs ...string) *zerolog.Event {
	for i := 0; i < len(pairs); i += 2 {
		if value := pairs[i+1]; value != "" {
			e = e.Str(pairs[i], value[:min(len(value), maxText)])
		}
	}
	return e
}
