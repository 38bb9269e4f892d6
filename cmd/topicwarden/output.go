package main

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
	"unicode/utf8"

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

// table writes rows as aligned columns, or as CSV. A row of one cell or none ends the columns above it.
type table struct {
	w   io.Writer
	csv *csv.Writer // nil for columns
}

// isCSV means that the report must be a heading, even over no rows, and rows with every cell filled in.
func (t table) isCSV() bool { return t.csv != nil }

func (t table) row(cells ...string) {
	for i, cell := range cells {
		cells[i] = printable(cell)
	}
	if !t.isCSV() {
		_, _ = fmt.Fprintln(t.w, strings.TrimRight(strings.Join(cells, "\t"), "\t"))
		return
	}
	for i, cell := range cells {
		if !negativeNumber.MatchString(cell) {
			cells[i] = formulaStart.ReplaceAllString(cell, "$1'$2")
		}
	}
	_ = t.csv.Write(cells)
}

// note writes a line that is no part of the table, such as a total or an empty line. CSV leaves it out.
func (t table) note(text string) {
	if !t.isCSV() {
		t.row(text)
	}
}

const terminalWidth = 80

// paragraph is note for a long text, which it indents and breaks between words to fit a terminal.
func (t table) paragraph(indent, text string) {
	line := ""
	for word := range strings.SplitSeq(printable(text), " ") {
		if line != "" && utf8.RuneCountInString(indent+line+word) > terminalWidth {
			t.note(indent + strings.TrimSuffix(line, " "))
			line = ""
		}
		line += word + " "
	}
	t.note(indent + strings.TrimSuffix(line, " "))
}

var (
	// formulaStart finds what a spreadsheet would run. In many countries a semicolon starts a cell too.
	formulaStart   = regexp.MustCompile(`(^|;)([ "]*[-=+@－＝＋＠])`)
	negativeNumber = regexp.MustCompile(`^-\d+(\.\d+)?$`)
)

// printable quotes text that has control codes. Ids and config values come from clients, who must not reach a terminal.
func printable(text string) string {
	if strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return text
}
