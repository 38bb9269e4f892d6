package main

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"
)

type outputFormat string

const (
	formatTable outputFormat = "table"
	formatJSON  outputFormat = "json"
	formatCSV   outputFormat = "csv"
)

// addOutputFlag gives a command --output, which takes table, json and the formats in more.
func addOutputFlag(cmd *cobra.Command, chosen *outputFormat, more ...outputFormat) {
	*chosen = formatTable
	flag := outputFlag{chosen, []string{string(formatTable), string(formatJSON)}}
	for _, format := range more {
		flag.offered = append(flag.offered, string(format))
	}
	cmd.Flags().VarP(flag, "output", "o", "the report's `FORMAT`: "+flag.choices())
}

type outputFlag struct {
	chosen  *outputFormat
	offered []string
}

func (f outputFlag) String() string { return string(*f.chosen) }
func (f outputFlag) Type() string   { return "string" }

func (f outputFlag) Set(text string) error {
	text = strings.ToLower(text)
	if !slices.Contains(f.offered, text) {
		return fmt.Errorf("it must be %s", f.choices())
	}
	*f.chosen = outputFormat(text)
	return nil
}

func (f outputFlag) choices() string {
	last := len(f.offered) - 1
	return strings.Join(f.offered[:last], ", ") + " or " + f.offered[last]
}

// printReport writes a report to standard output as JSON, or else as the rows that describe makes of it.
func printReport[R any](cmd *cobra.Command, format outputFormat, report R, describe func(table, R)) error {
	out := bufio.NewWriter(cmd.OutOrStdout()) // it keeps the first error for its Flush
	switch format {
	case formatJSON:
		encoder := json.NewEncoder(out)
		encoder.SetIndent("", "  ")
		encoder.SetEscapeHTML(false)
		if err := encoder.Encode(report); err != nil {
			return err
		}
	case formatCSV:
		records := csv.NewWriter(out)
		describe(table{csv: records}, report)
		records.Flush()
	default:
		columns := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
		describe(table{w: columns}, report)
		_ = columns.Flush()
	}
	return out.Flush()
}

func pluralize(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
