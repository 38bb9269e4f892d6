package main

import (
	"io"
	"os"
	"sync/atomic"
	"time"

	"github.com/mattn/go-isatty"
	"github.com/rs/zerolog"

	"github.com/topicwarden/topicwarden/internal/logqueue"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// logLevel lets a reload change the level of every copy of a logger.
type logLevel struct{ level atomic.Int32 }

func (l *logLevel) set(name string) {
	level, _ := zerolog.ParseLevel(name) // the loader has checked it
	l.level.Store(int32(level))
}

// Sample implements zerolog.Sampler.
func (l *logLevel) Sample(level zerolog.Level) bool { return int32(level) >= l.level.Load() }

// newLogger returns a logger that never waits for out. Flush its queue before the program ends.
func newLogger(out io.Writer, settings snapshot.Log) (zerolog.Logger, *logLevel, *logqueue.Queue) {
	file, isFile := out.(*os.File)
	terminal := isFile && isatty.IsTerminal(file.Fd())
	if settings.Format == "console" || settings.Format == "auto" && terminal {
		out = zerolog.ConsoleWriter{Out: out, NoColor: !terminal, TimeFormat: time.TimeOnly}
	}
	level := new(logLevel)
	level.set(settings.Level)
	queue := logqueue.ForWriter(out)
	return zerolog.New(queue).Sample(level).With().Timestamp().Logger(), level, queue
}
