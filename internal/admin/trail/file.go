package trail

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/topicwarden/topicwarden/internal/metrics"
)

const (
	fileQueue  = 16384
	fileBatch  = 1024
	fileLinger = 100 * time.Millisecond
)

// File appends entries as JSON lines. It opens the path anew for each batch, so the file can be renamed, removed
// or truncated at any time, and no signal is needed afterwards.
type File struct {
	queue *Queue
	sink  *metrics.Sink
	log   zerolog.Logger
	path  atomic.Pointer[string] // nil: no file

	// Only Run uses these.
	failing bool // the last write failed, and that has been logged
	torn    bool // the file may end in half a line
}

// NewFile returns a File that writes nowhere until SetPath.
func NewFile(sink *metrics.Sink, log zerolog.Logger) *File {
	return &File{queue: NewQueue(fileQueue), sink: sink, log: log}
}

// SetPath moves the trail to a file, or turns it off if path is empty. With an error, nothing has changed.
func (f *File) SetPath(path string) error {
	if path == "" {
		f.path.Store(nil)
		return nil
	}
	if _, err := appendTo(path, nil); err != nil {
		return fmt.Errorf("audit.file: %w", err)
	}
	f.path.Store(&path)
	return nil
}

// Offer queues e, and counts what a full queue drops.
func (f *File) Offer(e *Entry) {
	if f.path.Load() == nil {
		return
	}
	f.sink.QueueFull.Add(float64(f.queue.Offer(e)))
}

// Close makes Run return once all that is queued is written.
func (f *File) Close() { f.queue.Close() }

// Run writes until Close.
func (f *File) Run() {
	for batch := f.queue.Take(fileBatch, fileLinger); batch != nil; batch = f.queue.Take(fileBatch, fileLinger) {
		path := f.path.Load()
		if path == nil {
			continue
		}
		written, err := f.write(*path, batch)
		f.sink.Delivered.Add(float64(written))
		if err != nil {
			f.sink.Failures.Inc()
			f.sink.Undeliverable.Add(float64(len(batch) - written))
			if !f.failing {
				f.log.Error().Err(err).Msg("cannot write the audit file; entries are dropped until it works again")
			}
		} else if f.failing {
			f.log.Info().Msg("the audit file works again")
		}
		f.failing = err != nil
	}
}

// write returns how many entries reached the file whole.
func (f *File) write(path string, batch []*Entry) (int, error) {
	var lines bytes.Buffer
	if f.torn {
		lines.WriteByte('\n')
	}
	start := lines.Len()
	if err := encode(&lines, batch); err != nil {
		return 0, err
	}
	n, err := appendTo(path, lines.Bytes())
	if n == 0 {
		return 0, err
	}
	f.torn = lines.Bytes()[n-1] != '\n'
	return bytes.Count(lines.Bytes()[start:n], []byte{'\n'}), err
}

func encode(lines *bytes.Buffer, batch []*Entry) error {
	encoder := json.NewEncoder(lines)
	encoder.SetEscapeHTML(false)
	for _, e := range batch {
		if err := encoder.Encode(e); err != nil {
			return err
		}
	}
	return nil
}

func appendTo(path string, data []byte) (int, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o640)
	if err != nil {
		return 0, err
	}
	n, err := file.Write(data)
	return n, errors.Join(err, file.Close())
}
