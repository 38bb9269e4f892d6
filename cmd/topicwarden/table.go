package main

import (
	"encoding/csv"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"
)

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

func (t table) text(text string) string {
	if text == "" && !t.isCSV() {
		return "-"
	}
	return text
}

func (t table) list(items []string) string {
	const most = 4
	items = slices.Compact(slices.Sorted(slices.Values(items)))
	if len(items) > most && !t.isCSV() {
		items = append(items[:most-1], fmt.Sprintf("and %d more", len(items)-most+1))
	}
	return t.text(strings.Join(items, ", "))
}

func (t table) time(at time.Time) string {
	switch {
	case at.IsZero():
		return t.text("")
	case t.isCSV():
		return at.UTC().Format(time.RFC3339)
	case time.Until(at) > time.Minute: // a producer chooses its records' times
		return at.Format(time.DateOnly)
	}
	return age(at) + " ago"
}

func (t table) number(n *int64) string {
	if n == nil {
		return t.text("")
	}
	return strconv.FormatInt(*n, 10)
}

func (t table) bytes(n *int64) string {
	if n == nil || t.isCSV() {
		return t.number(n)
	}
	size, units := float64(*n), []string{"B", "kB", "MB", "GB", "TB", "PB", "EB"}
	for size >= 999.5 {
		size, units = size/1000, units[1:]
	}
	return fmt.Sprintf("%.3g %s", size, units[0])
}
