package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/governance"
)

func newPurgeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "purge",
		Short: "List, and with --yes delete, a namespace's topics, groups, subjects and stored ACLs",
		Long: `Purge lists what a namespace owns, and with --yes deletes it for good, with the gateway's own login. It never deletes
an alias's target or a borrowed topic.

It deletes nothing, and exits 1, unless the namespace has fence: all, no other namespace aliases or borrows what it
owns, none of its groups has members, and its rules let every topic be deleted. A run that failed can be repeated.`,
		Example: `  topicwarden purge --config topicwarden.yaml --namespace acme-dev
  topicwarden purge --config topicwarden.yaml --namespace acme-dev --yes`,
		Args: checkArguments,
	}
	var options governance.PurgeOptions
	cmd.Flags().BoolVar(&options.Delete, "yes", false, "delete what is listed")
	addPrincipalFlag(cmd, &options.Principal)
	flags := addReportFlags(cmd, "the namespace's `NAME`; required", formatCSV)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if flags.namespace == "" {
			return usageError(errors.New("name the namespace to purge with --namespace"))
		}
		loaded, ns, err := flags.loadOne()
		if err != nil {
			return err
		}
		client, err := cluster.NewClient(ns.Cluster)
		if err != nil {
			return err
		}
		defer client.Close()

		// An interrupted run still reports what it did.
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		options.Progress = progressLines(cmd.ErrOrStderr(), progressEvery)
		purged, err := governance.Purge(ctx, client, loaded, ns, options)
		if errors.Is(err, governance.ErrUnconfined) {
			return usageError(err)
		} else if err != nil {
			return governance.ClusterError(ns.Cluster, err)
		}
		if options.Delete {
			appendToTrail(cmd, loaded, governance.Decisions(event.Client{Namespace: ns.Name, Principal: options.Principal}, purged.Steps))
		}
		if err := printReport(cmd, flags.output, purged, describePurged); err != nil {
			return err
		}
		if len(purged.Refusals) > 0 {
			return fmt.Errorf("the namespace cannot be purged yet, and nothing was deleted:\n  %s", strings.Join(purged.Refusals, "\n  "))
		}
		if failed := purged.Steps.Count(governance.Failed); failed > 0 {
			return fmt.Errorf("the namespace is not purged in full: %s failed", pluralize(failed, "step"))
		}
		return nil
	}
	return cmd
}

func describePurged(t table, purged governance.Purged) {
	if len(purged.Steps) == 0 && !t.isCSV() {
		t.note("namespace " + purged.Namespace + " owns nothing")
		return
	}
	t.row("KIND", "STATUS", "NAME", "PHYSICAL", "DETAIL")
	for _, step := range purged.Steps {
		t.row(step.Resource, string(step.Status), step.Logical, cmp.Or(step.Physical, "-"), strings.Join(describeStep(step), "; "))
	}
	summary := "namespace " + purged.Namespace + statusCounts(purged.Steps)
	if purged.DryRun && len(purged.Refusals) == 0 {
		summary += "; nothing was deleted, and --yes deletes what is planned"
	}
	t.note("")
	t.note(summary)
}
