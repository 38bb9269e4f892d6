package main

import (
	"context"
	"errors"
	"io"
	"os"
	"sync"

	"github.com/rs/zerolog"

	"github.com/topicwarden/topicwarden/config"
	"github.com/topicwarden/topicwarden/internal/admin"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/logqueue"
	"github.com/topicwarden/topicwarden/proxy"
)

// gateway is what serve and demo run: a server with its admin port, audit trail and reloads.
type gateway struct {
	server   *proxy.Server
	admin    *admin.Admin
	reloader *reloader
	log      zerolog.Logger
	logQueue *logqueue.Queue
}

// newGateway binds every address. The caller must then call run, which releases them.
func newGateway(load func() (*config.Config, error), logTo io.Writer) (*gateway, error) {
	cfg, err := load()
	if err != nil {
		return nil, err
	}
	loaded := snapshotOf(cfg)
	log, level, logQueue := newLogger(logTo, loaded.Log)
	defer logQueue.Flush()
	log.Info().Str("version", version()).Str("config", loaded.Hash).Msg("starting")
	observer, err := admin.New(loaded, log)
	if err != nil {
		return nil, err
	}
	server, err := proxy.New(cfg, func(w *event.Wiring) {
		w.Log, w.LogQueue, w.Observer, w.ServesAdmin = log, logQueue, observer, true
		w.Violations, w.Console = observer.Violations, observer.ServeVisitor
	})
	if err != nil {
		// Running the observer with an ended context is what releases its port and file.
		ended, end := context.WithCancel(context.Background())
		end()
		return nil, errors.Join(err, observer.Run(ended))
	}
	g := &gateway{server: server, admin: observer, log: log, logQueue: logQueue}
	g.reloader = &reloader{gateway: g, load: load, log: log, level: level, live: loaded}
	return g, nil
}

// run serves until ctx ends. The admin port outlasts the drain, so that it can say "not ready". An error is
// logged as well as returned.
func (g *gateway) run(ctx context.Context, reload <-chan os.Signal) error {
	defer g.logQueue.Flush()
	ctx, end := context.WithCancel(ctx)
	adminCtx, stopAdmin := context.WithCancel(context.WithoutCancel(ctx))
	var running sync.WaitGroup
	var adminErr error
	running.Go(func() {
		defer end()
		adminErr = g.admin.Run(adminCtx)
	})
	running.Go(func() { g.reloader.watch(ctx, reload) })
	running.Go(func() { releaseAfterBursts(ctx) })
	err := g.server.Run(ctx)
	stopAdmin()
	running.Wait()
	if err = errors.Join(err, adminErr); err != nil {
		g.log.Error().Err(err).Msg("stopped")
	}
	return err
}
