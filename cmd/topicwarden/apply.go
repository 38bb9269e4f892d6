package main

import (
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

func newApplyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "apply",
		Short: "Bring the topics that the topology declares in line with it",
		Long: `Apply creates the declared topics that are missing, sets the configs that the topology and their plans give, and
adds partitions. It uses the gateway's own login, and every step must pass the namespace's rules and quotas. It never
lowers partitions, changes replication or removes a config, and a second run changes nothing.

With --plans-too it also sets the configs in which other topics differ from their plans, but for what a baseline lists.

It exits 1 if a step was refused or failed; the other steps are still carried out.`,
		Example: `  topicwarden apply --config topicwarden.yaml --namespace acme-dev --dry-run
  topicwarden apply --config topicwarden.yaml --namespace acme-dev --plans-too
  topicwarden apply --upstream kafka:9092 --plans plans.yaml --topology descriptor.yaml`,
		Args: checkArguments,
	}
	var options governance.ApplyOptions
	cmd.Flags().BoolVar(&options.DryRun, "dry-run", false, "show the steps and have the brokers validate them, but change nothing")
	cmd.Flags().BoolVar(&options.AllowDelete, "allow-delete", false, "delete the undeclared topics under the topology's own prefixes, except applications' and frameworks'")
	cmd.Flags().BoolVar(&options.AllowDataLoss, "allow-data-loss", false, "shorten retention, and add to cleanup.policy")
	cmd.Flags().BoolVar(&options.PlansToo, "plans-too", false, "also bring undeclared topics' configs in line with their plans")
	addPrincipalFlag(cmd, &options.Principal)
	flags := addReportFlags(cmd, oneNamespaceUsage, formatCSV)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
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
		applied, err := governance.Apply(ctx, client, ns, options)
		if errors.Is(err, governance.ErrNoTopology) {
			return usageError(fmt.Errorf("%w: name a descriptor whose projects have topics, in a policy's topology.files or with --topology; --plans-too needs none", err))
		} else if err != nil {
			return governance.ClusterError(ns.Cluster, err)
		}
		if !options.DryRun {
			appendToTrail(cmd, loaded, governance.Decisions(event.Client{Namespace: ns.Name, Principal: options.Principal}, applied.Steps))
		}
		if err := printReport(cmd, flags.output, applied, describeApplied); err != nil {
			return err
		}
		if left := applied.Steps.Count(governance.Refused) + applied.Steps.Count(governance.Failed); left > 0 {
			return fmt.Errorf("not all could be applied: %s refused or failed", pluralize(left, "step"))
		}
		return nil
	}
	return cmd
}

func describeApplied(t table, applied governance.Applied) {
	if len(applied.Steps) > 0 || t.isCSV() {
		t.row("TOPIC", "ACTION", "STATUS", "DETAIL")
		for _, step := range applied.Steps {
			logical, action, status := step.Logical, string(step.Action), string(step.Status)
			details := describeStep(step)
			if t.isCSV() {
				details = []string{strings.Join(details, "; ")}
			}
			for _, detail := range details {
				t.row(logical, action, status, detail)
				logical, action, status = "", "", ""
			}
		}
		t.note("")
	}
	summary := fmt.Sprintf("%s declared, %d in line already", pluralize(applied.Declared, "topic"), applied.Unchanged)
	if applied.Undeclared > 0 {
		summary += fmt.Sprintf(", %d undeclared with a plan", applied.Undeclared)
	}
	summary += statusCounts(applied.Steps)
	if applied.DryRun {
		summary += "; dry run, nothing was changed"
	}
	t.note(summary)
}

// statusCounts is the end of a summary, such as ", 2 steps done, 1 step refused".
func statusCounts(steps governance.Steps) (counts string) {
	for _, status := range []governance.Status{governance.Done, governance.Planned, governance.Kept, governance.Refused, governance.Failed} {
		if n := steps.Count(status); n > 0 {
			counts += fmt.Sprintf(", %s %s", pluralize(n, "step"), status)
		}
	}
	return counts
}

// describeStep returns at least one line.
func describeStep(step governance.Step) (lines []string) {
	if len(step.Changes) > 0 {
		lines = append(lines, step.DescribeChanges())
	}
	if step.Reason != "" {
		lines = append(lines, step.Reason)
	}
	for _, v := range step.Violations {
		if v.Message != step.Reason {
			lines = append(lines, v.String())
		}
	}
	if len(lines) == 0 {
		return []string{"-"}
	}
	return lines
}
