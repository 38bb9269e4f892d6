package main

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/topicwarden/topicwarden/internal/governance"
)

type orphanReport struct {
	Orphans []governance.Orphan `json:"orphans"`
}

// auditOrphans is audit --orphans.
func auditOrphans(ctx context.Context, cmd *cobra.Command, flags *reportFlags, visibleOnly bool) error {
	loaded, err := flags.load()
	if err != nil {
		return err
	}
	orphans, err := governance.Orphans(ctx, loaded, visibleOnly)
	if err != nil {
		return err
	}
	return printReport(cmd, flags.output, orphanReport{orphans}, describeOrphans)
}

func describeOrphans(t table, report orphanReport) {
	if len(report.Orphans) > 0 || t.isCSV() {
		t.row("CLUSTER", "KIND", "PHYSICAL")
		for _, o := range report.Orphans {
			t.row(o.Cluster, o.Resource, o.Physical)
		}
		t.note("")
	}
	t.note(pluralize(len(report.Orphans), "name") + " that no namespace owns")
}
