package main

import (
	"errors"
	"fmt"
	"regexp"
	"sync"

	"github.com/spf13/cobra"

	"github.com/topicwarden/topicwarden/config"
	"github.com/topicwarden/topicwarden/internal/diff"
	"github.com/topicwarden/topicwarden/internal/diff/live"
)

const formatMarkdown outputFormat = "markdown"

func newDiffCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "diff OLD NEW",
		Short: "Say what a change of config does, and to whom",
		Long: `Diff loads two configs, with the files that they name, and says what changes for whom. It exits 1 if a change is
breaking: it takes names, logins or permissions from anyone, drops an enforced rule, or lets a namespace reach names that
are not its own. With --live it also reads the clusters, and names what would vanish, change hands or start to offend,
and the clients that would be refused.`,
		Example: `  topicwarden diff main/topicwarden.yaml topicwarden.yaml --without-secrets --output markdown
  topicwarden diff /etc/topicwarden/topicwarden.yaml next/topicwarden.yaml --live`,
		Args: checkArguments,
	}
	isLive := cmd.Flags().Bool("live", false, "also read the clusters' topics and groups, with the gateway's own login")
	since := period(7 * day)
	cmd.Flags().Var(&since, "since", "with --live, judge what clients have done in this `PERIOD`")
	addWithoutSecretsFlag(cmd)
	var format outputFormat
	addOutputFlag(cmd, &format, formatMarkdown)
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		if *isLive && withoutSecrets(cmd.Flags()) {
			return usageError(errors.New("--live logs in to the clusters, so it cannot be used with --without-secrets"))
		}
		if !*isLive && cmd.Flags().Changed("since") {
			return usageError(errors.New("--since needs --live"))
		}
		load := configLoader(cmd.Flags())
		var before *config.Config
		var oldErr error
		var loading sync.WaitGroup
		loading.Go(func() { before, oldErr = load(paths[0]) })
		after, newErr := load(paths[1])
		loading.Wait()
		if err := errors.Join(oldErr, newErr); err != nil {
			return usageError(err)
		}
		comparison := diff.Compare(snapshotOf(before), snapshotOf(after))
		if *isLive {
			if err := addLive(cmd, live.Comparison{Comparison: comparison}, since); err != nil {
				return err
			}
		}
		report, describe := comparison.Report(), describeDiff
		if format == formatMarkdown {
			describe = describeDiffInMarkdown
		}
		if err := printReport(cmd, format, report, describe); err != nil || report.Breaking == 0 {
			return err
		}
		return errors.New("the new config has breaking changes")
	}
	return cmd
}

func addLive(cmd *cobra.Command, comparison live.Comparison, since period) error {
	if err := comparison.AddExisting(cmd.Context()); err != nil {
		return err
	}
	read, err := readActivity(cmd, comparison.Old, comparison.Old.Namespaces, false)
	if err != nil {
		return err
	}
	return comparison.AddClients(cmd.Context(), read.Summaries, since.start())
}

// describeDiff lists the changes under their namespaces, with ! before a breaking one.
func describeDiff(t table, report *diff.Report) {
	heading := ""
	for _, c := range report.Changes {
		if c.Whom() != heading {
			heading = c.Whom()
			t.row(heading)
		}
		mark := " "
		if c.Breaking {
			mark = "!"
		}
		t.row("  "+mark+" "+string(c.Area), c.Message)
	}
	t.row(report.Headline())
}

func describeDiffInMarkdown(t table, report *diff.Report) {
	const mostRows = 200 // A comment on a pull request has a limited size.
	t.row("### topicwarden: " + report.Headline())
	if len(report.Changes) == 0 {
		return
	}
	t.row()
	t.row("| | For | About | Change |")
	t.row("|---|---|---|---|")
	for i, c := range report.Changes {
		if i == mostRows {
			t.row(fmt.Sprintf("| | | | and %d more |", len(report.Changes)-i))
			return
		}
		mark := ""
		if c.Breaking {
			mark = "**breaking**"
		}
		t.row(fmt.Sprintf("| %s | %s | %s | %s |", mark, markdownText(c.Whom()), c.Area, markdownText(c.Message)))
	}
}

// markdownText keeps a team's text from becoming markup, a link or a mention.
func markdownText(text string) string {
	return markup.ReplaceAllString(linkStart.ReplaceAllString(printable(text), "${1}&#8203;"), `\$0`)
}

var (
	markup    = regexp.MustCompile("[\\\\`*_\\[\\]<>|~$]")
	linkStart = regexp.MustCompile(`(@|#|&|:/|www)`)
)
