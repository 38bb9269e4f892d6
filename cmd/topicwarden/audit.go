package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/internal/governance"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// auditOptions are the flags that say what an audit covers.
type auditOptions struct{ ids, orphans, visibleOnly bool }

func newAuditCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "List the existing topics that break a rule or have drifted from their plan",
		Long: `Audit reads the clusters with the gateway's own login, judges every topic that a namespace sees, and changes
nothing. It exits 1 if a topic breaks a rule, in enforce or audit mode, that its policy's baseline does not list.
With --groups it does the same for group and transactional ids.

With --write-baseline it records today's offences and exits 0. Name that file under a policy's "baseline", and audit
exits 0 until there is a new offence.

With --orphans it judges nothing: it lists the topics and groups that no namespace owns or has an alias for, and exits 0.`,
		Example: `  topicwarden audit --config topicwarden.yaml
  topicwarden audit --config topicwarden.yaml --groups --write-baseline baseline.yaml
  topicwarden audit --config topicwarden.yaml --orphans
  topicwarden audit --upstream kafka:9092 --name-pattern '\w+\.\w+' --output json`,
		Args: checkArguments,
	}
	var baselinePath string
	cmd.Flags().StringVar(&baselinePath, "write-baseline", "", "record today's offences in `FILE`; what it says of other namespaces is kept")
	var options auditOptions
	cmd.Flags().BoolVar(&options.ids, "groups", false, "also judge the group and transactional ids that exist")
	cmd.Flags().BoolVar(&options.orphans, "orphans", false, "list the topics and groups that no namespace owns, in place of violations")
	cmd.Flags().BoolVar(&options.visibleOnly, "visible-only", false, "go on if the login may describe only some of a namespace's topics or ids, and audit those")
	flags := addReportFlags(cmd, allNamespacesUsage, formatCSV)
	refuseTogether(cmd, "orphans", "write-baseline", "groups", "namespace")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		if options.orphans {
			return auditOrphans(ctx, cmd, flags, options.visibleOnly)
		}
		var baseline *governance.BaselineFile
		if cmd.Flags().Changed("write-baseline") {
			var err error
			if baseline, err = governance.OpenBaseline(baselinePath); err != nil {
				return usageError(fmt.Errorf("--write-baseline: %w", err))
			}
			defer baseline.Close()
		}
		loaded, namespaces, err := flags.loadSelected()
		if err != nil {
			return err
		}
		report, err := auditClusters(ctx, loaded.Clusters, namespaces, options, progressLines(cmd.ErrOrStderr(), progressEvery))
		if err != nil {
			return err
		}
		if err := printReport(cmd, flags.output, report, describeAudit); err != nil {
			return err
		}
		if baseline == nil {
			return report.err()
		}
		if err := baseline.Write(namespaces, report.offenders(), options.ids); err != nil {
			return err
		}
		recorded := pluralize(len(report.Topics), "topic")
		if report.IDs != nil {
			recorded += " and " + pluralize(len(report.IDs.Items), "id")
		}
		cmd.PrintErrf("recorded the offences of %s in %s\n", recorded, baselinePath)
		for _, policy := range baseline.PoliciesNotUsingIt(loaded.Baselines, report.offenders()) {
			cmd.PrintErrf("policy %s tolerates none of them yet: name that file under its \"baseline\"\n", policy)
		}
		return nil
	}
	return cmd
}

// auditClusters audits the namespaces, one cluster after another.
func auditClusters(ctx context.Context, clusters []*snapshot.Cluster, namespaces []*snapshot.Namespace, options auditOptions,
	progress governance.Progress,
) (*auditReport, error) {
	report := newAuditReport(namespaces, options.ids)
	for _, c := range clusters {
		own := c.Members(namespaces)
		if len(own) == 0 {
			continue
		}
		client, err := cluster.NewClient(c)
		if err != nil {
			return nil, err
		}
		var topics []governance.Topic
		var ids []governance.ID
		if !options.visibleOnly {
			err = cluster.RequireVisible(ctx, client, own...)
		}
		if err == nil {
			topics, err = governance.Audit(ctx, client, own, progress)
		}
		if err == nil && options.ids {
			ids, err = governance.AuditIDs(ctx, client, own, options.visibleOnly)
		}
		client.Close()
		if err != nil {
			return nil, governance.ClusterError(c, err)
		}
		report.add(topics, ids)
	}
	report.countRules()
	return report, nil
}
