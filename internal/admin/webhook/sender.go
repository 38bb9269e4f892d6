package webhook

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"os"
	"strconv"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/rs/zerolog"

	"github.com/topicwarden/topicwarden/internal/admin/trail"
	"github.com/topicwarden/topicwarden/internal/metrics"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

const (
	linger     = time.Second
	plainBatch = 100
	slackBatch = 10

	maxAttempts   = 10
	firstBackoff  = time.Second
	maxBackoff    = time.Minute
	maxRetryAfter = time.Hour
)

// sender delivers one webhook's entries, each namespace's in order.
type sender struct {
	url    snapshot.Secret
	slack  bool
	client *http.Client
	log    zerolog.Logger
	queue  *trail.Queue
	sink   atomic.Pointer[metrics.Sink] // a reload may move the webhook to another place in the list
}

// failure is a call that did not work. Its reason is safe to log: it holds no part of the URL and no text of the
// receiver's, which may echo the URL.
type failure struct {
	reason     string
	permanent  bool
	retryAfter time.Duration
}

// run returns when the queue is closed and empty. Once ctx has ended, it drops what it takes.
func (s *sender) run(ctx context.Context) {
	maxBatch := plainBatch
	if s.slack {
		maxBatch = slackBatch
	}
	for batch := s.queue.Take(maxBatch, linger); batch != nil; batch = s.queue.Take(maxBatch, linger) {
		failed := s.deliver(ctx, batch)
		sink := s.sink.Load()
		if failed == nil {
			sink.Delivered.Add(float64(len(batch)))
			continue
		}
		if ctx.Err() != nil {
			batch = append(batch, s.queue.Take(queueSize, linger)...)
		}
		sink.Undeliverable.Add(float64(len(batch)))
		s.log.Error().Str("sink", sink.Name).Str("reason", failed.reason).Int("entries", len(batch)).Msg("dropped audit entries that a webhook did not take")
	}
}

func (s *sender) deliver(ctx context.Context, batch []*trail.Entry) *failure {
	body, err := s.encode(batch)
	if err != nil {
		return &failure{reason: err.Error()}
	}
	for attempt, backoff := 1, firstBackoff; ; attempt, backoff = attempt+1, min(2*backoff, maxBackoff) {
		failed := s.post(ctx, body)
		if failed == nil {
			return nil
		}
		sink := s.sink.Load()
		sink.Failures.Inc()
		if failed.permanent || attempt == maxAttempts {
			return failed
		}
		if attempt == 1 {
			s.log.Warn().Str("sink", sink.Name).Str("reason", failed.reason).Msg("a webhook failed and will be retried")
		}
		// Jitter keeps replicas from all retrying at once.
		select {
		case <-time.After(max(backoff, failed.retryAfter) + rand.N(backoff/4)):
		case <-ctx.Done():
			return failed
		}
	}
}

func (s *sender) encode(batch []*trail.Entry) ([]byte, error) {
	if s.slack {
		return json.Marshal(newSlackMessage(batch))
	}
	return json.Marshal(struct {
		Entries []*trail.Entry `json:"entries"`
	}{batch})
}

func (s *sender) post(ctx context.Context, body []byte) *failure {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, string(s.url), bytes.NewReader(body))
	if err != nil {
		return &failure{reason: "the URL is not valid", permanent: true}
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "topicwarden")
	reply, err := s.client.Do(request)
	if err != nil {
		return &failure{reason: describe(err)}
	}
	defer reply.Body.Close()
	_, _ = io.CopyN(io.Discard, reply.Body, 4096) // a short body, read to its end, leaves the connection reusable

	status := reply.StatusCode
	if status/100 == 2 {
		return nil
	}
	return &failure{
		reason:     "status " + strconv.Itoa(status),
		permanent:  status < 500 && status != http.StatusRequestTimeout && status != http.StatusTooManyRequests,
		retryAfter: retryAfter(reply.Header.Get("Retry-After"), time.Now()),
	}
}

// retryAfter reads both forms of RFC 9110: seconds, or a date. It is zero for anything else.
func retryAfter(header string, now time.Time) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 64); err == nil {
		return time.Duration(min(seconds, uint64(maxRetryAfter/time.Second))) * time.Second
	}
	if at, err := http.ParseTime(header); err == nil {
		return min(max(at.Sub(now), 0), maxRetryAfter)
	}
	return 0
}

// describe names the cause of a transport error without its text, which quotes the URL or its host.
func describe(err error) string {
	var (
		dns         *net.DNSError
		certificate *tls.CertificateVerificationError
		errno       syscall.Errno
	)
	switch {
	case errors.Is(err, context.Canceled):
		return "no time was left to send"
	case errors.As(err, &dns):
		return "the host name does not resolve"
	case errors.As(err, &certificate):
		return "the receiver's certificate is not trusted"
	case errors.As(err, &errno):
		return errno.Error()
	case os.IsTimeout(err):
		return "no answer within " + callTimeout.String()
	default:
		return "the connection failed"
	}
}
