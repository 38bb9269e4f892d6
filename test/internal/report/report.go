// Package report turns a benchmark's samples into Markdown tables and a chart.
package report

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
)

// Report holds samples by figure and subject, each in order of first mention.
// The zero value is empty and ready.
type Report struct {
	figures, subjects []string
	samples           map[cell][]float64
}

type cell struct{ figure, subject string }

// Add records one sample. A figure's name carries its unit, after a comma.
func (r *Report) Add(figure, subject string, value float64) {
	if r.samples == nil {
		r.samples = map[cell][]float64{}
	}
	if !slices.Contains(r.figures, figure) {
		r.figures = append(r.figures, figure)
	}
	if !slices.Contains(r.subjects, subject) {
		r.subjects = append(r.subjects, subject)
	}
	at := cell{figure, subject}
	r.samples[at] = append(r.samples[at], value)
}

// Median is false if the figure was not measured for the subject.
func (r *Report) Median(figure, subject string) (float64, bool) {
	samples := r.samples[cell{figure, subject}]
	if len(samples) == 0 {
		return 0, false
	}
	return Quantile(samples, 0.5), true
}

// Quantile interpolates between the nearest two of at least one sample.
func Quantile(samples []float64, q float64) float64 {
	sorted := slices.Sorted(slices.Values(samples))
	at := q * float64(len(sorted)-1)
	low, high := sorted[int(at)], sorted[int(math.Ceil(at))]
	return low + (high-low)*(at-math.Floor(at))
}

// Table has a column for each of the subjects that was measured. A cell holds
// the median, half the range of the samples, and the ratio to the baseline.
func (r *Report) Table(baseline string, subjects ...string) string {
	subjects = slices.DeleteFunc(slices.Clone(subjects), func(s string) bool { return !slices.Contains(r.subjects, s) })
	rows := [][]string{append([]string{""}, subjects...)}
	for _, figure := range r.figures {
		row := []string{figure}
		for _, subject := range subjects {
			row = append(row, r.describe(figure, subject, baseline))
		}
		if strings.Join(row[1:], "") != "" {
			rows = append(rows, row)
		}
	}
	return markdown(rows)
}

func (r *Report) describe(figure, subject, baseline string) string {
	median, ok := r.Median(figure, subject)
	if !ok {
		return ""
	}
	text := number(median)
	if samples := r.samples[cell{figure, subject}]; len(samples) > 1 && median > 0 {
		text += fmt.Sprintf(" ±%.0f%%", (slices.Max(samples)-slices.Min(samples))/2/median*100)
	}
	if base, _ := r.Median(figure, baseline); base > 0 && subject != baseline {
		text += fmt.Sprintf(" (%.2f×)", median/base)
	}
	return text
}

// number keeps about three significant digits and never uses an exponent.
func number(v float64) string {
	decimals := 2
	switch {
	case v >= 100 || v == math.Trunc(v):
		decimals = 0
	case v >= 10:
		decimals = 1
	}
	return strconv.FormatFloat(v, 'f', decimals, 64)
}

// markdown pads the columns, so that the table reads well on a terminal too.
func markdown(rows [][]string) string {
	if len(rows) == 1 {
		return ""
	}
	widths, rule := make([]int, len(rows[0])), make([]string, len(rows[0]))
	for i := range widths {
		for _, row := range rows {
			widths[i] = max(widths[i], len([]rune(row[i])))
		}
		rule[i] = strings.Repeat("-", widths[i])
	}
	var out strings.Builder
	for _, row := range slices.Insert(rows, 1, rule) {
		for i, text := range row {
			fmt.Fprintf(&out, "| %-*s ", widths[i], text)
		}
		out.WriteString("|\n")
	}
	return out.String()
}
