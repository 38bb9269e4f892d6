package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/topicwarden/topicwarden/internal/preflight"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

func newCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Validate a config and the files that it names, and with --connect its clusters",
		Long: `Check loads a config as serve does, with its plans, topologies, baselines, keys and users, and opens no
connection. It prints every mistake as file:line:column and exits 2, or prints a summary and exits 0.

With --connect it also tries what serve will need of each cluster: every broker, TLS, the logins, their
rights, a port for each node id, and the schema registry. It changes nothing, says how to mend each
failure, and then exits 1.`,
		Example: `  topicwarden check --config topicwarden.yaml
  topicwarden check --config topicwarden.yaml --connect
  topicwarden check --upstream kafka:9092 --plans plans.yaml --topology topologies/`,
		Args: checkArguments,
	}
	cmd.Flags().SortFlags = false
	connect := cmd.Flags().Bool("connect", false, "also try the brokers, logins, rights and ports")
	addWithoutSecretsFlag(cmd)
	refuseTogether(cmd, "connect", withoutSecretsFlag)
	load := addConfigFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		cfg, err := load()
		if err != nil {
			return err
		}
		loaded := snapshotOf(cfg)
		for _, warning := range loaded.Warnings {
			cmd.PrintErrln("warning:", warning)
		}
		if *connect {
			if err := checkClusters(cmd, loaded); err != nil {
				return err
			}
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "ok: %s, %s, %s\n", pluralize(len(loaded.Clusters), "cluster"),
			pluralize(len(loaded.Namespaces), "namespace"), pluralize(len(loaded.Listeners), "listener"))
		return err
	}
	return cmd
}

// checkClusters prints what it finds as it goes, since a broker that does not answer takes a while.
func checkClusters(cmd *cobra.Command, loaded *snapshot.Snapshot) error {
	failures := 0
	preflight.Run(cmd.Context(), loaded, func(f preflight.Finding) {
		_, _ = fmt.Fprintln(cmd.OutOrStdout(), f) // the exit status holds without it
		if f.Level == preflight.Failed {
			failures++
		}
	})
	if failures > 0 {
		return fmt.Errorf("%s failed", pluralize(failures, "check"))
	}
	return nil
}
