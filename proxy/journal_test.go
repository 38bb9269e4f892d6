package proxy

import (
	"errors"
	"strconv"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"github.com/topicwarden/topicwarden/internal/event"
)

type unobserved struct{ event.Observer }

func (unobserved) Decided(event.Decision) {}
func (unobserved) Closed(event.Close)     {}

func logOf(events func(*journal)) []string {
	var out strings.Builder
	j := newJournal(event.Wiring{Observer: unobserved{}, Log: zerolog.New(&out).Level(zerolog.InfoLevel)})
	events(j)
	j.flush()
	return strings.Split(strings.TrimSpace(out.String()), "\n")
}

func TestAFailedLoginIsLoggedOnce(t *testing.T) {
	lines := logOf(func(j *journal) {
		j.Decided(event.Decision{Kind: event.FailedLogin, Outcome: event.Refused, Message: "wrong password"})
		j.closed(event.Client{}, event.Fail(event.LoginFailed, errors.New("wrong password")))
	})
	if len(lines) != 1 || !strings.Contains(lines[0], "login failed") {
		t.Errorf("got %q", lines)
	}
}

func TestRepeatedClosesHaveTheFieldsOfTheFirst(t *testing.T) {
	lines := logOf(func(j *journal) {
		for range 3 {
			j.closed(event.Client{}, event.Fail(event.HandshakeFailed, errors.New("no TLS")))
		}
	})
	if len(lines) != 2 || !strings.Contains(lines[1], `"reason":"handshake_failed","error":"no TLS","times":2`) {
		t.Errorf("got %q", lines)
	}
}

func TestANamespaceThatFloodsTheLogHidesNoOther(t *testing.T) {
	lines := logOf(func(j *journal) {
		for _, namespace := range []string{"loud", "quiet"} {
			for i := range 2 * maxLines {
				j.Decided(event.Decision{Outcome: event.Refused, Client: event.Client{Namespace: namespace}, Logical: strconv.Itoa(i)})
			}
		}
	})
	log := strings.Join(lines, "\n")
	if loud, quiet := strings.Count(log, "loud"), strings.Count(log, "quiet"); loud != maxLines || quiet != ownLines {
		t.Errorf("got %d and %d lines", loud, quiet)
	}
}
