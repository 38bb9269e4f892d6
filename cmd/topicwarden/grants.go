package main

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/topicwarden/topicwarden/internal/report"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

type grantsReport struct {
	Sources      []report.Source `json:"sources"`
	Namespace    string          `json:"namespace"`
	WatchedSince time.Time       `json:"watched_since"`
	report.Suggestion
}

func newGrantsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "grants --suggest",
		Short: "Suggest the grants that would cover what a namespace's clients have done",
		Long: `Grants --suggest prints an access section for a namespace, with the narrowest roles that allow all that its clients
have done. Comments say what no such grant can allow. Read it before you use it: it also covers what should not have
been done, and lacks what is done more rarely than the gateway has watched.`,
		Example: `  topicwarden grants --suggest --config topicwarden.yaml --namespace acme-dev`,
		Args:    checkArguments,
	}
	suggest := cmd.Flags().Bool("suggest", false, "suggest grants from the namespace's activity; required")
	flags := addReportFlags(cmd, oneNamespaceUsage, formatCSV)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if !*suggest {
			return usageError(errors.New("give --suggest; to see what a principal may do now, use explain --principal"))
		}
		loaded, ns, err := flags.loadOne()
		if err != nil {
			return err
		}
		read, err := readActivity(cmd, loaded, []*snapshot.Namespace{ns}, true)
		if err != nil {
			return err
		}
		summary := read.Summaries[ns.Name]
		if summary.Since().IsZero() {
			return fmt.Errorf("no gateway has watched namespace %s yet", ns.Name)
		}
		suggested := grantsReport{read.Sources, ns.Name, summary.Since(), report.Suggest(summary)}
		if flags.output != formatCSV {
			return printReport(cmd, flags.output, suggested, describeGrantsAsYAML)
		}
		for _, sentence := range suggested.Uncovered {
			_, _ = fmt.Fprintln(cmd.ErrOrStderr(), "not covered:", sentence)
		}
		return printReport(cmd, flags.output, suggested, describeGrantsAsRows)
	}
	return cmd
}

func describeGrantsAsYAML(t table, suggested grantsReport) {
	t.row(fmt.Sprintf("# What the clients of namespace %s have done in the last %s.", suggested.Namespace, age(suggested.WatchedSince)))
	for _, sentence := range suggested.Uncovered {
		t.row("# Not covered: " + sentence + ".")
	}
	t.row("access:")
	if len(suggested.Grants) == 0 {
		t.row("  grants: []")
		return
	}
	t.row("  grants:")
	for _, g := range suggested.Grants {
		t.row("    - principals: " + quotedList(g.Principals))
		if g.Role != "" {
			t.row("      role: " + g.Role)
		} else {
			t.row("      operations: [" + strings.Join(g.Operations, ", ") + "]")
		}
		keys := []string{"topics", "groups", "transactional_ids"}
		for i, names := range [][]string{g.Topics, g.Groups, g.TransactionalIDs} {
			if len(names) > 0 || g.Role == "viewer" {
				t.row("      " + keys[i] + ": " + quotedList(names))
			}
		}
	}
}

// quotedList is a YAML list. For valid UTF-8, Go's escapes are YAML's too.
func quotedList(texts []string) string {
	quoted := make([]string, len(texts))
	for i, text := range texts {
		quoted[i] = strconv.Quote(text)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

func describeGrantsAsRows(t table, suggested grantsReport) {
	t.row("PRINCIPAL", "ROLE", "OPERATIONS", "KIND", "NAME")
	kinds := []string{"topic", "group", "transactional_id"}
	for _, g := range suggested.Grants {
		for i, names := range [][]string{g.Topics, g.Groups, g.TransactionalIDs} {
			for _, name := range names {
				t.row(g.Principals[0], g.Role, t.list(g.Operations), kinds[i], name)
			}
		}
	}
}
