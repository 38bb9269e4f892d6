// Package logqueue stands between the gateway and its log, so that nothing waits for a log that is slow, blocked or
// closed.
package logqueue

import (
	"bytes"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/topicwarden/topicwarden/internal/fairqueue"
)

const (
	// maxBytes bounds the lines that wait.
	maxBytes = 8 << 20
	// maxBatch is how many lines are taken at once. A longer backlog is written with the namespaces taking turns.
	maxBatch = 256
	// flushTimeout bounds the wait in Flush.
	flushTimeout = 2 * time.Second
)

// Queue is a zerolog writer that never waits and never fails. It has a goroutine only while lines are waiting. Flush
// and Dropped accept a nil Queue.
type Queue struct {
	write   func(line) error
	direct  zerolog.Logger // writes past the queue
	dropped atomic.Uint64
	// reported is how many of the dropped lines the log has been told of. Only writeAll uses it.
	reported uint64

	mu      sync.Mutex
	lines   *fairqueue.Queue[line]
	emptied chan struct{} // closed when writeAll ends; nil while it does not run
	takenAt time.Time     // when the batch that is being written was taken
}

type line struct {
	level zerolog.Level
	json  []byte
}

// ForWriter returns a queue that writes its lines to out, one at a time.
func ForWriter(out io.Writer) *Queue {
	return newQueue(zerolog.New(out).With().Timestamp().Logger(), func(l line) error {
		_, err := out.Write(l.json)
		return err
	})
}

func newQueue(direct zerolog.Logger, write func(line) error) *Queue {
	return &Queue{write: write, direct: direct, lines: fairqueue.New[line](maxBytes)}
}

// Write implements io.Writer.
func (q *Queue) Write(json []byte) (int, error) { return q.WriteLevel(zerolog.NoLevel, json) }

// WriteLevel implements zerolog.LevelWriter.
func (q *Queue) WriteLevel(level zerolog.Level, json []byte) (int, error) {
	namespace, l := namespaceOf(json), line{level, bytes.Clone(json)}
	q.mu.Lock()
	defer q.mu.Unlock()
	q.dropped.Add(uint64(q.lines.Add(namespace, l, len(json))))
	if q.emptied == nil {
		q.emptied, q.takenAt = make(chan struct{}), time.Now()
		go q.writeAll()
	}
	return len(json), nil
}

// namespaceOf returns a line's namespace field, or "". A peer's text cannot pass for it, since its quotes are escaped.
func namespaceOf(json []byte) string {
	_, rest, _ := bytes.Cut(json, []byte(`"namespace":"`))
	namespace, _, _ := bytes.Cut(rest, []byte(`"`))
	return string(namespace)
}

// writeAll writes until no line is waiting. After a batch that ended well, it says how many lines were dropped.
func (q *Queue) writeAll() {
	for batch := q.take(); batch != nil; batch = q.take() {
		var err error
		for _, l := range batch {
			if err = q.write(l); err != nil {
				q.dropped.Add(1)
			}
		}
		if dropped := q.dropped.Load(); err == nil && dropped > q.reported {
			q.direct.Warn().Uint64("lines", dropped-q.reported).Msg("dropped lines that the log did not take")
			q.reported = dropped
		}
	}
}

// take returns the next batch. If there is none it returns nil, and writeAll must end.
func (q *Queue) take() []line {
	q.mu.Lock()
	defer q.mu.Unlock()
	batch := q.lines.Take(maxBatch)
	q.takenAt = time.Now()
	if batch == nil {
		close(q.emptied)
		q.emptied = nil
	}
	return batch
}

// Flush waits until no line is waiting, for at most flushTimeout. That counts from the start of the write in progress,
// so a blocked log costs it once, however many callers flush.
func (q *Queue) Flush() {
	if q == nil {
		return
	}
	q.mu.Lock()
	emptied, deadline := q.emptied, q.takenAt.Add(flushTimeout)
	q.mu.Unlock()
	if emptied == nil {
		return
	}
	select {
	case <-emptied:
	case <-time.After(time.Until(deadline)):
	}
}

// Dropped counts the lines that found the queue full, or whose write failed.
func (q *Queue) Dropped() uint64 {
	if q == nil {
		return 0
	}
	return q.dropped.Load()
}
