package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/internal/governance"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// auditReport counts topics once for each namespace that sees them.
type auditReport struct {
	Checked   int `json:"checked"`
	Violating int `json:"violating"`
	// Tolerated counts the topics whose every violation is in a baseline.
	Tolerated int `json:"tolerated"`
	// Topics are the violating and the tolerated ones.
	Topics []governance.Topic `json:"topics"`
}

func newAuditCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "audit",
		Short: "List the existing topics that break a rule or have drifted from their plan",
		Long: `Audit reads the clusters with the gateway's own login, judges every topic that a namespace sees, and changes
nothing. It exits 1 if a topic breaks a rule, in enforce or audit mode, that its policy's baseline does not list.

With --write-baseline it records today's offences and exits 0. Name that file under a policy's "baseline", and audit
exits 0 until there is a new offence.`,
		Example: `  topicwarden audit --config topicwarden.yaml
  topicwarden audit --config topicwarden.yaml --write-baseline baseline.yaml
  topicwarden audit --upstream kafka:9092 --name-pattern '\w+\.\w+' --output json`,
		Args: cobra.NoArgs,
	}
	var baselinePath string
	cmd.Flags().StringVar(&baselinePath, "write-baseline", "", "record today's offences in `FILE`; what it says of other namespaces is kept")
	visibleOnly := cmd.Flags().Bool("visible-only", false, "go on if the login may describe only some of a namespace's topics, and audit those")
	flags := addReportFlags(cmd, "audit only the namespace of this `NAME`")

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		var baseline *governance.BaselineFile
		if cmd.Flags().Changed("write-baseline") {
			var err error
			if baseline, err = governance.OpenBaseline(baselinePath); err != nil {
				return usageError(fmt.Errorf("--write-baseline: %w", err))
			}
			defer baseline.Close()
		}
		loaded, err := flags.load()
		if err != nil {
			return err
		}
		namespaces, err := flags.selectedNamespaces(loaded)
		if err != nil {
			return err
		}
		topics, err := auditClusters(ctx, loaded.Clusters, namespaces, *visibleOnly, progressLines(cmd.ErrOrStderr(), progressEvery))
		if err != nil {
			return err
		}
		report := summarize(topics)
		if err := printReport(cmd, flags.output, report, describeAudit); err != nil {
			return err
		}
		if baseline == nil {
			if report.Violating > 0 {
				return fmt.Errorf("violations found in %s", pluralize(report.Violating, "topic"))
			}
			return nil
		}
		if err := baseline.Write(namespaces, topics); err != nil {
			return err
		}
		cmd.PrintErrf("recorded the offences of %s in %s\n", pluralize(len(report.Topics), "topic"), baselinePath)
		for _, policy := range baseline.PoliciesNotUsingIt(loaded.Baselines, topics) {
			cmd.PrintErrf("policy %s tolerates none of them yet: name that file under its \"baseline\"\n", policy)
		}
		return nil
	}
	return cmd
}

func auditClusters(ctx context.Context, clusters []*snapshot.Cluster, namespaces []*snapshot.Namespace, visibleOnly bool,
	progress governance.Progress,
) ([]governance.Topic, error) {
	var all []governance.Topic
	for _, c := range clusters {
		own := slices.DeleteFunc(slices.Clone(namespaces), func(ns *snapshot.Namespace) bool { return ns.Cluster != c })
		if len(own) == 0 {
			continue
		}
		client, err := cluster.NewClient(c)
		if err != nil {
			return nil, err
		}
		var topics []governance.Topic
		if !visibleOnly {
			err = cluster.RequireVisible(ctx, client, own...)
		}
		if err == nil {
			topics, err = governance.Audit(ctx, client, own, progress)
		}
		client.Close()
		if err != nil {
			return nil, clusterError(c, err)
		}
		all = append(all, topics...)
	}
	slices.SortStableFunc(all, func(a, b governance.Topic) int { return cmp.Compare(a.Namespace, b.Namespace) })
	return all, nil
}

func summarize(topics []governance.Topic) auditReport {
	report := auditReport{Checked: len(topics), Topics: []governance.Topic{}}
	for _, t := range topics {
		switch {
		case len(t.Violations) > 0:
			report.Violating++
		case len(t.Tolerated) > 0:
			report.Tolerated++
		default:
			continue
		}
		report.Topics = append(report.Topics, t)
	}
	return report
}

func describeAudit(t table, report auditReport) {
	if report.Violating > 0 {
		t.row("NAMESPACE", "TOPIC", "RULE", "VIOLATION")
		for _, topic := range report.Topics {
			for _, v := range topic.Violations {
				t.row(topic.Namespace, topic.Logical, v.Rule, describeViolation(v))
			}
		}
		t.row()
	}
	t.row(fmt.Sprintf("%s checked: %d compliant, %d tolerated by a baseline, %d in violation",
		pluralize(report.Checked, "topic"), report.Checked-len(report.Topics), report.Tolerated, report.Violating))
}
