package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"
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
		Args: checkArguments,
	}
	load := addConfigFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		signal.Ignore(syscall.SIGPIPE) // or else a write to a closed standard error ends a Go program
		hangUp := make(chan os.Signal, 1)
		signal.Notify(hangUp, syscall.SIGHUP)
		defer signal.Stop(hangUp)
		ctx, stop := untilSignalled(cmd.Context())
		defer stop()

		g, err := newGateway(load, cmd.ErrOrStderr())
		if err != nil {
			return err
		}
		if err := g.run(ctx, hangUp); err != nil {
			return errLogged
		}
		return nil
	}
	return cmd
}

// untilSignalled returns a context that ends at SIGTERM or SIGINT. A second signal has its default effect.
func untilSignalled(parent context.Context) (context.Context, context.CancelFunc) {
	ctx, stop := signal.NotifyContext(parent, syscall.SIGTERM, os.Interrupt)
	context.AfterFunc(ctx, stop)
	return ctx, stop
}
