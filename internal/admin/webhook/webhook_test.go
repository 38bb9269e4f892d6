package webhook

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/rs/zerolog"

	"github.com/topicwarden/topicwarden/internal/admin/trail"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/metrics"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

type call struct {
	after   time.Duration
	path    string
	entries []trail.Entry
}

// receiver stands in for the network, so that minutes of back-off pass at once under synctest.
type receiver struct {
	start  time.Time
	answer func(nth int, w http.ResponseWriter, r *http.Request)

	mu    sync.Mutex
	calls []call
}

func (rc *receiver) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	var body struct{ Entries []trail.Entry }
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
		return nil, err
	}
	rc.mu.Lock()
	rc.calls = append(rc.calls, call{time.Since(rc.start), r.URL.Path, body.Entries})
	nth := len(rc.calls)
	rc.mu.Unlock()
	w := httptest.NewRecorder()
	if rc.answer != nil {
		rc.answer(nth, w, r)
	}
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	return w.Result(), nil
}

func (rc *receiver) set(webhooks ...snapshot.Webhook) (*Set, *metrics.Sink) {
	m := metrics.New()
	s := NewSet(m, zerolog.Nop())
	rc.start, s.client.Transport = time.Now(), rc
	s.Configure(webhooks)
	return s, m.Sink("webhook_0")
}

func to(path string, namespaces ...string) snapshot.Webhook {
	return snapshot.Webhook{URL: snapshot.Secret("http://receiver.invalid" + path), Namespaces: namespaces}
}

func TestAWebhookGetsOnlyItsOwnEntriesInOneBatchWithinFiveSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var rc receiver
		s, _ := rc.set(to("/acme", "acme"), to("/all"))
		for _, namespace := range []string{"acme", "globex", "acme", ""} {
			s.Offer(&trail.Entry{Namespace: namespace})
		}
		time.Sleep(time.Minute)
		s.Close()
		want := map[string]int{"/acme": 2, "/all": 4}
		if len(rc.calls) != 2 {
			t.Fatalf("%d calls, want 2", len(rc.calls))
		}
		for _, c := range rc.calls {
			if len(c.entries) != want[c.path] || c.after > 5*time.Second {
				t.Errorf("%s got %d entries after %v", c.path, len(c.entries), c.after)
			}
		}
	})
}

func TestRetriesBackOffAndHonourRetryAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rc := receiver{answer: func(nth int, w http.ResponseWriter, _ *http.Request) {
			switch nth {
			case 1, 2:
				w.WriteHeader(http.StatusBadGateway)
			case 3:
				w.Header().Set("Retry-After", "120")
				w.WriteHeader(http.StatusTooManyRequests)
			}
		}}
		s, sink := rc.set(to("/"))
		s.Offer(&trail.Entry{})
		time.Sleep(time.Hour)
		s.Close()
		if len(rc.calls) != 4 || testutil.ToFloat64(sink.Delivered) != 1 || testutil.ToFloat64(sink.Failures) != 3 {
			t.Fatalf("calls: %+v", rc.calls)
		}
		for i, least := range []time.Duration{time.Second, 2 * time.Second, 2 * time.Minute} {
			if gap := rc.calls[i+1].after - rc.calls[i].after; gap < least || gap > least*5/4 {
				t.Errorf("retry %d came after %v, want about %v", i+1, gap, least)
			}
		}
	})
}

func TestWhatIsGivenUpOnIsCounted(t *testing.T) {
	for status, calls := range map[int]int{http.StatusNotFound: 1, http.StatusFound: 1, http.StatusServiceUnavailable: maxAttempts} {
		synctest.Test(t, func(t *testing.T) {
			rc := receiver{answer: func(_ int, w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Location", "/elsewhere")
				w.WriteHeader(status)
			}}
			s, sink := rc.set(to("/"))
			s.Offer(&trail.Entry{})
			time.Sleep(time.Hour)
			s.Close()
			if dropped := testutil.ToFloat64(sink.Undeliverable); len(rc.calls) != calls || dropped != 1 || testutil.ToFloat64(sink.Failures) != float64(calls) {
				t.Errorf("status %d: %d calls and %v dropped, want %d and 1", status, len(rc.calls), dropped, calls)
			}
		})
	}
}

func TestAHungReceiverHoldsUpNeitherTheCallerNorShutdown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rc := receiver{answer: func(_ int, _ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }}
		s, sink := rc.set(to("/"))
		const offered = 3 * queueSize
		for range offered {
			s.Offer(&trail.Entry{})
		}
		if waited := time.Since(rc.start); waited != 0 {
			t.Errorf("offering took %v", waited)
		}
		s.Close()
		if waited := time.Since(rc.start); waited > grace {
			t.Errorf("closing took %v", waited)
		}
		full, undeliverable := testutil.ToFloat64(sink.QueueFull), testutil.ToFloat64(sink.Undeliverable)
		if full == 0 || full+undeliverable != offered {
			t.Errorf("%v and %v dropped of %d", full, undeliverable, offered)
		}
	})
}

func TestAReloadKeepsTheQueueOfAWebhookThatStays(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var rc receiver
		rc.answer = func(_ int, w http.ResponseWriter, _ *http.Request) {
			if time.Since(rc.start) < time.Minute {
				w.WriteHeader(http.StatusServiceUnavailable)
			}
		}
		s, _ := rc.set(to("/gone"), to("/stays"))
		s.Offer(&trail.Entry{Logical: "before"})
		s.Configure([]snapshot.Webhook{to("/stays"), to("/new")})
		time.Sleep(10 * time.Minute)
		s.Offer(&trail.Entry{Logical: "after"})
		s.Close()
		var accepted []string
		for _, c := range rc.calls {
			if c.after >= time.Minute {
				accepted = append(accepted, c.path+" "+c.entries[0].Logical)
			}
		}
		slices.Sort(accepted)
		if want := []string{"/new after", "/stays after", "/stays before"}; !slices.Equal(accepted, want) {
			t.Errorf("got %q, want %q", accepted, want)
		}
	})
}

func TestTheURLIsNeverLogged(t *testing.T) {
	echo := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, r.URL.String(), http.StatusForbidden)
	}))
	defer echo.Close()
	untrusted := httptest.NewTLSServer(http.NotFoundHandler())
	defer untrusted.Close()

	var log bytes.Buffer
	s := NewSet(metrics.New(), zerolog.New(zerolog.SyncWriter(&log)))
	s.Configure([]snapshot.Webhook{
		{URL: snapshot.Secret(echo.URL + "/hunter2")},
		{URL: snapshot.Secret(untrusted.URL + "/hunter2")},
		{URL: snapshot.Secret(echo.URL + "/hunter2\x00")},
	})
	s.Offer(&trail.Entry{})
	s.Close()
	if text := log.String(); strings.Count(text, "dropped") != 3 || strings.Contains(text, "hunter2") || strings.Contains(text, "127.0.0.1") {
		t.Errorf("the log reads:\n%s", text)
	}
}

func TestSlackShowsAClientsTextAsText(t *testing.T) {
	bodies := make(chan []byte, 1)
	slack := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- body
	}))
	defer slack.Close()
	s := NewSet(metrics.New(), zerolog.Nop())
	defer s.Close()
	s.Configure([]snapshot.Webhook{{URL: snapshot.Secret(slack.URL), Slack: true}})
	s.Offer(&trail.Entry{
		Kind: event.Violation, Outcome: event.Refused, Count: 7, Repeat: true, Namespace: "acme", API: "JoinGroup",
		Resource: "group", Logical: "a`\n*b*", ClientID: "<!channel>", Message: "x & y",
	})
	var got slackMessage
	if err := json.Unmarshal(<-bodies, &got); err != nil {
		t.Fatal(err)
	}
	if want := "*Refused* (7 more) in `acme`: `JoinGroup` of group `a' *b*`, client `&lt;!channel&gt;`\n`x &amp; y`"; got.Text != want {
		t.Errorf("got  %q\nwant %q", got.Text, want)
	}
}

func TestRetryAfterIsSecondsOrADateAndIsCapped(t *testing.T) {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	for header, want := range map[string]time.Duration{
		"": 0, "soon": 0, "-3": 0, "7": 7 * time.Second, "18446744073709551615": maxRetryAfter,
		"Tue, 01 Jan 2030 00:01:30 GMT": 90 * time.Second, "Mon, 31 Dec 2029 00:00:00 GMT": 0,
	} {
		if got := retryAfter(header, now); got != want {
			t.Errorf("%q: got %v, want %v", header, got, want)
		}
	}
}

func FuzzSlackCodeCannotBeLeft(f *testing.F) {
	for _, seed := range []string{"plain", "`<@U1>`", "a\r\n\u2028b", "\xff&amp;"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if code := slackCode(text); strings.ContainsAny(code[1:len(code)-1], "`<>\r\n\u2028") {
			t.Errorf("%q became %q", text, code)
		}
	})
}
