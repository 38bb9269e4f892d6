package proxy

import (
	"errors"
	"strconv"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"github.com/topicwarden/topicwarden/internal/event"
)

// logOf returns the lines that events cause to be logged, repeats included.
func logOf(events func(*eventLog)) []string {
	var out strings.Builder
	el := newEventLog(event.Wiring{Observer: event.NopObserver{}, Log: zerolog.New(&out).Level(zerolog.InfoLevel)})
	events(el)
	el.flush()
	return strings.Split(strings.TrimSpace(out.String()), "\n")
}

func TestAFailedLoginIsLoggedOnce(t *testing.T) {
	lines := logOf(func(el *eventLog) {
		el.Decided(event.Decision{Kind: event.FailedLogin, Outcome: event.Refused, Message: "wrong password"})
		el.connectionClosed(event.Client{}, event.Fail(event.LoginFailed, errors.New("wrong password")))
	})
	if len(lines) != 1 || !strings.Contains(lines[0], "login failed") {
		t.Errorf("got %q", lines)
	}
}

func TestRepeatedClosesHaveTheFieldsOfTheFirst(t *testing.T) {
	lines := logOf(func(el *eventLog) {
		for range 3 {
			el.connectionClosed(event.Client{}, event.Fail(event.HandshakeFailed, errors.New("no TLS")))
		}
	})
	if len(lines) != 2 || !strings.Contains(lines[1], `"reason":"handshake_failed","error":"no TLS","times":2`) {
		t.Errorf("got %q", lines)
	}
}

func TestNamespacesThatFloodTheLogHideNoOtherAndLoseNoCount(t *testing.T) {
	const flooders = maxDistinctLines / maxNamespaceLines
	log := strings.Join(logOf(func(el *eventLog) {
		for namespace := range flooders + 1 {
			for i := range 1000 {
				el.Decided(event.Decision{Outcome: event.Refused, Client: event.Client{Namespace: strconv.Itoa(namespace)}, Logical: strconv.Itoa(i)})
			}
		}
	}), "\n")
	for namespace, want := range map[int]int{0: maxNamespaceLines, flooders: assuredLines} {
		field := `"namespace":"` + strconv.Itoa(namespace) + `",`
		if got := strings.Count(log, field+`"name"`); got != want || !strings.Contains(log, field+`"lines":`+strconv.Itoa(1000-want)) {
			t.Errorf("namespace %d has %d lines, want %d and a count of the rest", namespace, got, want)
		}
	}
}
