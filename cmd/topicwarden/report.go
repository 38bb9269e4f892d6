package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/topicwarden/topicwarden/internal/governance"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/yamlfile"
)

// reportFlags are what explain, audit, apply and acls have in common.
type reportFlags struct {
	namespace string
	output    outputFormat
	load      func() (*snapshot.Snapshot, error)
}

// addReportFlags must be called after a command adds its own flags, so that the help lists those first.
func addReportFlags(cmd *cobra.Command, namespaceUsage string) *reportFlags {
	f := &reportFlags{output: "table"}
	cmd.Flags().StringVarP(&f.namespace, "namespace", "n", "", namespaceUsage)
	cmd.Flags().VarP(&f.output, "output", "o", "the report's `FORMAT`: table or json")
	load := addConfigFlags(cmd)
	f.load = func() (*snapshot.Snapshot, error) {
		cfg, err := load()
		if err != nil {
			return nil, err
		}
		return snapshotOf(cfg), nil
	}
	return f
}

// loadNamespace loads the config and returns one namespace of it.
func (f *reportFlags) loadNamespace() (*snapshot.Namespace, error) {
	loaded, err := f.load()
	if err != nil {
		return nil, err
	}
	return f.oneNamespace(loaded)
}

// oneNamespace returns the namespace that --namespace names, or else the only one.
func (f *reportFlags) oneNamespace(loaded *snapshot.Snapshot) (*snapshot.Namespace, error) {
	namespaces, err := f.selectedNamespaces(loaded)
	if err != nil {
		return nil, err
	}
	if len(namespaces) != 1 {
		return nil, usageError(fmt.Errorf("the config has %s; choose one with --namespace", pluralize(len(namespaces), "namespace")))
	}
	return namespaces[0], nil
}

// selectedNamespaces returns the namespace that --namespace names, or else all of them.
func (f *reportFlags) selectedNamespaces(loaded *snapshot.Snapshot) ([]*snapshot.Namespace, error) {
	if f.namespace == "" {
		return loaded.Namespaces, nil
	}
	if ns := loaded.Namespace(f.namespace); ns != nil {
		return []*snapshot.Namespace{ns}, nil
	}
	var known []string
	for _, ns := range loaded.Namespaces {
		known = append(known, ns.Name)
	}
	return nil, usageError(fmt.Errorf("--namespace: unknown namespace %q; %s", f.namespace, yamlfile.Suggest(f.namespace, known)))
}

type outputFormat string

func (o *outputFormat) String() string { return string(*o) }
func (o *outputFormat) Type() string   { return "string" }

func (o *outputFormat) Set(text string) error {
	text = strings.ToLower(text)
	if text != "table" && text != "json" {
		return errors.New("it must be table or json")
	}
	*o = outputFormat(text)
	return nil
}

// printReport writes a report to standard output as JSON, or else as the tables that describe makes of it.
func printReport[R any](cmd *cobra.Command, format outputFormat, report R, describe func(table, R)) error {
	out := bufio.NewWriter(cmd.OutOrStdout())
	if format == "json" {
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(report); err != nil {
			return err
		}
		return out.Flush()
	}
	columns := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	describe(table{columns}, report)
	_ = columns.Flush() // out keeps the first error for its own Flush
	return out.Flush()
}

// table aligns rows in columns. A row of one cell or none ends the columns above it.
type table struct{ w io.Writer }

func (t table) row(cells ...string) {
	for i, cell := range cells {
		// Config values come from anyone who can alter a topic, and must not send control codes to a terminal.
		if strings.ContainsFunc(cell, func(r rune) bool { return !unicode.IsPrint(r) }) {
			cells[i] = strconv.Quote(cell)
		}
	}
	_, _ = fmt.Fprintln(t.w, strings.TrimRight(strings.Join(cells, "\t"), "\t"))
}

const progressEvery = 2 * time.Second

// progressLines returns a callback that writes a progress line to w at most once per interval, so a short run prints
// none.
func progressLines(w io.Writer, interval time.Duration) governance.Progress {
	last := time.Now()
	return func(stage string, done, total int) {
		if time.Since(last) >= interval {
			last = time.Now()
			_, _ = fmt.Fprintf(w, "%s %d of %d\n", stage, done, total)
		}
	}
}

// describeViolation returns the violation's message, marked if its policy is only audited.
func describeViolation(v governance.Violation) string {
	if v.Enforced {
		return v.Message
	}
	return v.Message + " (audit mode)"
}

// clusterError says which cluster could not be read.
func clusterError(c *snapshot.Cluster, err error) error {
	return fmt.Errorf("cluster %s (%s): %w", c.Name, strings.Join(c.Bootstrap, ","), err)
}
