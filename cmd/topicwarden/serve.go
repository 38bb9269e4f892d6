package main

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"syscall"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/topicwarden/topicwarden/config"
	"github.com/topicwarden/topicwarden/internal/admin"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/proxy"
)

func newServeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the gateway",
		Long: `Run the gateway, from a config file or, as a sidecar, from flags alone.

It reloads on SIGHUP and when a file that it read changes. On SIGTERM or SIGINT it stops listening,
finishes the requests in flight and exits; a second signal ends it at once.`,
		Example: `  topicwarden serve --config topicwarden.yaml
  topicwarden serve --upstream localhost:9092 --environment dev --topic-pattern '{environment}.{topic}'`,
		Args: cobra.NoArgs,
	}
	load := addConfigFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		hangUp := make(chan os.Signal, 1)
		signal.Notify(hangUp, syscall.SIGHUP)
		defer signal.Stop(hangUp)
		ctx, stop := untilSignalled(cmd.Context())
		defer stop()

		cfg, err := load()
		if err != nil {
			return err
		}
		log, level := newLogger(cmd.ErrOrStderr(), snapshotOf(cfg).Log)
		g, err := newGateway(cfg, log)
		if err != nil {
			return err
		}
		log.Info().Str("version", version()).Str("config", snapshotOf(cfg).Hash).Msg("starting")
		r := &reloader{gateway: g, load: load, log: log, level: level, live: snapshotOf(cfg)}
		watching := make(chan struct{})
		go func() {
			defer close(watching)
			r.watch(ctx, hangUp)
		}()
		err = g.run(ctx)
		stop()
		<-watching
		return err
	}
	return cmd
}

// untilSignalled ends at SIGTERM or SIGINT, and leaves the next one its usual effect.
func untilSignalled(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(parent, syscall.SIGTERM, os.Interrupt)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}

func snapshotOf(cfg *config.Config) *snapshot.Snapshot { return snapshot.Open((*snapshot.Sealed)(cfg)) }

// gateway is a server with its admin port and audit trail.
type gateway struct {
	server *proxy.Server
	admin  *admin.Admin
}

// newGateway binds every address. Its run must follow.
func newGateway(cfg *config.Config, log zerolog.Logger) (*gateway, error) {
	observer, err := admin.New(snapshotOf(cfg), log)
	if err != nil {
		return nil, err
	}
	server, err := proxy.New(cfg, proxy.WithLogger(log), func(w *event.Wiring) { w.Observer = observer })
	if err != nil {
		ended, end := context.WithCancel(context.Background())
		end()
		return nil, errors.Join(err, observer.Run(ended))
	}
	return &gateway{server, observer}, nil
}

// run serves until ctx ends. The admin port outlasts the drain, so that it can say "not ready".
func (g *gateway) run(ctx context.Context) error {
	ctx, fail := context.WithCancel(ctx)
	defer fail()
	adminCtx, stopAdmin := context.WithCancel(context.WithoutCancel(ctx))
	adminDone := make(chan error, 1)
	go func() {
		adminDone <- g.admin.Run(adminCtx)
		fail()
	}()
	err := g.server.Run(ctx)
	stopAdmin()
	return errors.Join(err, <-adminDone)
}
