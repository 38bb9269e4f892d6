package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/topicwarden/topicwarden/config"
	"github.com/topicwarden/topicwarden/internal/demo"
)

const demoReadyTimeout = time.Minute

func newDemoCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Try the gateway on an embedded cluster; no Kafka needed",
		Long: `Demo starts an in-memory cluster that speaks Kafka's protocol, and a gateway with two tenants in front of it.
It shows what is mapped and refused, checking each step, and then stays up for the console and your own client.
Everything listens on 127.0.0.1, and nothing is kept afterwards.`,
		Example: `  topicwarden demo
  topicwarden demo --port 19190 --tour-only`,
		Args: checkArguments,
	}
	port := cmd.Flags().Int("port", 9190, "the first `PORT` of the 16 to use; if any is taken, the next 16 are tried")
	tourOnly := cmd.Flags().Bool("tour-only", false, "exit after the tour")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *port < 1 || *port > math.MaxUint16 {
			return usageError(fmt.Errorf("--port must be from 1 to %d", math.MaxUint16))
		}
		ctx, stop := untilSignalled(cmd.Context())
		defer stop()
		d, err := demo.Start(*port)
		if err != nil {
			return err
		}
		err = withDemoGateway(ctx, d, func(ctx context.Context) error { return showDemo(ctx, d, cmd.OutOrStdout(), *tourOnly) })
		if ctx.Err() != nil {
			err = nil // Ctrl-C is how the demo ends, at whatever step.
		}
		return errors.Join(err, d.Close())
	}
	return cmd
}

// withDemoGateway calls use once the gateway is ready, and stops the gateway only afterwards, so that the demo's
// clients can leave their groups and close. The log goes to a file, to leave the terminal to the tour.
func withDemoGateway(ctx context.Context, d *demo.Demo, use func(context.Context) error) error {
	logFile, err := os.Create(filepath.Join(d.Dir, "gateway.log"))
	if err != nil {
		return err
	}
	defer logFile.Close()
	g, err := newGateway(func() (*config.Config, error) { return config.Load(d.ConfigFile) }, logFile)
	if err != nil {
		return err
	}

	ctx, gatewayEnded := context.WithCancel(ctx)
	serving, stopServing := context.WithCancel(context.WithoutCancel(ctx))
	served := make(chan error, 1)
	go func() {
		defer gatewayEnded()
		served <- g.run(serving, nil)
	}()
	if err = awaitReady(ctx, g); err == nil {
		err = use(ctx)
	}
	stopServing()
	return errors.Join(<-served, err)
}

func awaitReady(ctx context.Context, g *gateway) error {
	ctx, cancel := context.WithTimeout(ctx, demoReadyTimeout)
	defer cancel()
	for err := g.server.Ready(); err != nil; err = g.server.Ready() {
		select {
		case <-ctx.Done():
			return fmt.Errorf("the gateway did not become ready: %w", err)
		case <-time.After(10 * time.Millisecond):
		}
	}
	return nil
}

func showDemo(ctx context.Context, d *demo.Demo, out io.Writer, tourOnly bool) error {
	fmt.Fprintf(out, "An embedded cluster is up, with a gateway in front: acme connects to %s, and globex to %s.\n", d.Acme, d.Globex)
	if err := d.Tour(ctx, out); err != nil || tourOnly {
		return err
	}
	stop, err := d.Populate(ctx)
	if err != nil {
		return err
	}
	defer stop()
	d.PrintNextSteps(out, ownCommand())
	<-ctx.Done()
	return nil
}

// ownCommand is how the user can start this program again.
func ownCommand() string {
	if strings.Contains(os.Args[0], "go-build") {
		return "go run ./cmd/topicwarden"
	}
	return os.Args[0]
}
