package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
)

const (
	adminVariable       = "TOPICWARDEN_ADMIN"
	defaultAdminAddress = "127.0.0.1:9190"
)

func newHealthcheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "healthcheck",
		Short: "Ask a running gateway whether it is ready",
		Long: `Healthcheck exits 0 if the gateway's /readyz says that clients can be served, and otherwise says why not and
exits 1. It is for probes that run inside a container, since the image has no shell and no curl.`,
		Example: `  topicwarden healthcheck
  topicwarden healthcheck --admin 127.0.0.1:9190 --live`,
		Args: checkArguments,
	}
	address := cmd.Flags().String("admin", "", "the admin port's `HOST:PORT` (default $"+adminVariable+", else "+defaultAdminAddress+")")
	live := cmd.Flags().Bool("live", false, "ask /healthz, which passes while the process runs, even with Kafka down")
	timeout := cmd.Flags().Duration("timeout", 3*time.Second, "the `TIME` to wait for the answer")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		target, err := probeAddress(cmp.Or(*address, os.Getenv(adminVariable), defaultAdminAddress))
		if err != nil {
			return usageError(err)
		}
		if *timeout <= 0 {
			return usageError(errors.New("--timeout must be above zero"))
		}
		path := "/readyz"
		if *live {
			path = "/healthz"
		}
		answer, err := probe(cmd.Context(), url.URL{Scheme: "http", Host: target, Path: path}, *timeout)
		if err != nil {
			return err
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), answer)
		return err
	}
	return cmd
}

// probeAddress turns the address that the gateway binds into one to connect to, so that both can read one variable.
func probeAddress(bound string) (string, error) {
	host, port, err := net.SplitHostPort(bound)
	if err != nil {
		port = bound
	}
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return "", fmt.Errorf("the admin address %q is neither HOST:PORT nor a port", bound)
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	return net.JoinHostPort(host, port), nil
}

func probe(ctx context.Context, target url.URL, timeout time.Duration) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target.String(), nil)
	if err != nil {
		return "", usageError(err)
	}
	// A bare transport: neither a proxy from the environment nor a redirect may answer for the gateway.
	reply, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(request)
	if err != nil {
		return "", fmt.Errorf("no answer from the admin port at %s: %w", target.Host, err)
	}
	defer reply.Body.Close()
	body, _ := io.ReadAll(io.LimitReader(reply.Body, 1024)) // the status is the answer; the body only explains it
	answer := strings.TrimSpace(string(body))
	if reply.StatusCode != http.StatusOK {
		return "", fmt.Errorf("%s answers %s: %s", target.Host, reply.Status, answer)
	}
	return answer, nil
}
