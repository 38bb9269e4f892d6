package main

import (
	"fmt"

	"github.com/spf13/cobra"
)

func newCheckCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Validate a config and the files that it names, offline",
		Long: `Check loads a config as serve does, with its plans, topologies, baselines, keys and users, and opens no
connection. It prints every mistake as file:line:column and exits 2, or prints a summary and exits 0.`,
		Example: `  topicwarden check --config topicwarden.yaml
  topicwarden check --upstream kafka:9092 --plans plans.yaml --topology topologies/`,
		Args: cobra.NoArgs,
	}
	addWithoutSecretsFlag(cmd)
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
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "ok: %s, %s, %s\n", pluralize(len(loaded.Clusters), "cluster"),
			pluralize(len(loaded.Namespaces), "namespace"), pluralize(len(loaded.Listeners), "listener"))
		return err
	}
	return cmd
}

func pluralize(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
