package main

import (
	"maps"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/topicwarden/topicwarden/internal/activity"
	"github.com/topicwarden/topicwarden/internal/report"
)

type usageReport struct {
	Sources []report.Source `json:"sources"`
	Days    []namespaceDay  `json:"days"`
}

type namespaceDay struct {
	Namespace string `json:"namespace"`
	activity.Day
}

func newUsageCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "usage",
		Short: "Show traffic, storage and partitions by namespace and day",
		Long: `Usage shows, for each day in UTC, the bytes from and to a namespace's clients, and the most bytes and partitions that
the brokers held for it. Storage counts every replica. Namespaces that have left the config are listed too.`,
		Example: `  topicwarden usage --config topicwarden.yaml --since 30d --output csv`,
		Args:    checkArguments,
	}
	since := period(30 * day)
	cmd.Flags().Var(&since, "since", "the days that this `PERIOD` touches")
	flags := addReportFlags(cmd, allNamespacesUsage, formatCSV)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		loaded, selected, err := flags.loadSelected()
		if err != nil {
			return err
		}
		read, err := readActivity(cmd, loaded, selected, true)
		if err != nil {
			return err
		}
		if flags.namespace == "" {
			maps.Copy(read.Summaries, read.Former)
		}
		usage, first := usageReport{read.Sources, []namespaceDay{}}, since.start().UTC().Format(time.DateOnly)
		for _, name := range slices.Sorted(maps.Keys(read.Summaries)) {
			for _, d := range read.Summaries[name].Days {
				if d.Date >= first {
					usage.Days = append(usage.Days, namespaceDay{name, d})
				}
			}
		}
		return printReport(cmd, flags.output, usage, describeUsage)
	}
	return cmd
}

func describeUsage(t table, usage usageReport) {
	if len(usage.Days) == 0 && !t.isCSV() {
		t.note("nothing was recorded in that time")
		return
	}
	sampled := func(n int64) *int64 { // a day without a sample has zero too
		if n == 0 {
			return nil
		}
		return &n
	}
	t.row("NAMESPACE", "DATE", "IN", "OUT", "STORED", "PARTITIONS")
	for _, d := range usage.Days {
		t.row(d.Namespace, d.Date, t.bytes(&d.In), t.bytes(&d.Out), t.bytes(sampled(d.Stored)), t.number(sampled(d.Partitions)))
	}
}
