package report

import (
	"fmt"
	"math"
	"slices"
)

// Target bounds a subject's figure or, with a Baseline, its ratio to that one's in the same round.
type Target struct {
	Figure, Subject, Baseline string
	AtLeast, AtMost           float64 // with AtLeast set, an AtMost of 0 is no bound
}

type verdict string

const (
	met         verdict = "met"
	missed      verdict = "MISSED"
	tooClose    verdict = "too close to call"
	notMeasured verdict = "not measured"
)

// Least returns the subject with the lowest median, or the first if none was measured.
func (r *Report) Least(figure string, subjects ...string) string {
	least, lowest := subjects[0], math.Inf(1)
	for _, subject := range subjects {
		if median, ok := r.Median(figure, subject); ok && median < lowest {
			least, lowest = subject, median
		}
	}
	return least
}

// Targets has a row for each target, and counts those that were missed.
func (r *Report) Targets(targets ...Target) (table string, misses int) {
	rows := [][]string{{"Target", "Of", "Bound", "Measured", ""}}
	for _, t := range targets {
		bound := t.bound()
		if t.Baseline != "" {
			bound += " " + t.Baseline
		}
		measured, outcome := r.judge(t)
		if outcome == missed {
			misses++
		}
		rows = append(rows, []string{t.Figure, t.Subject, bound, measured, string(outcome)})
	}
	return markdown(rows), misses
}

// Summary has a row for each measured figure that has a target, and counts the targets that were missed. Each subject
// has a column, and one with targets has a second for their verdicts.
func (r *Report) Summary(subjects []string, targets ...Target) (table string, misses int) {
	verdicts, judged := map[cell]string{}, map[string]bool{}
	var figures []string
	for _, t := range targets {
		measured, outcome := r.judge(t)
		if outcome == notMeasured {
			continue
		}
		if outcome == missed {
			misses++
		}
		verdicts[cell{t.Figure, t.Subject}], judged[t.Subject] = fmt.Sprintf("%s, %s: %s", measured, t.bound(), outcome), true
		if !slices.Contains(figures, t.Figure) {
			figures = append(figures, t.Figure)
		}
	}
	rows := [][]string{{""}}
	for _, figure := range figures {
		rows = append(rows, []string{figure})
	}
	column := func(heading string, text func(figure string) string) {
		rows[0] = append(rows[0], heading)
		for i, figure := range figures {
			rows[i+1] = append(rows[i+1], text(figure))
		}
	}
	for _, subject := range subjects {
		if slices.Contains(r.subjects, subject) {
			column(subject, func(figure string) string { return r.describe(figure, subject, subject) })
		}
		if judged[subject] {
			column("Target", func(figure string) string { return verdicts[cell{figure, subject}] })
		}
	}
	return markdown(rows), misses
}

func (t Target) unit() string {
	if t.Baseline != "" {
		return "×"
	}
	return ""
}

func (t Target) bound() string {
	switch {
	case t.AtLeast > 0 && t.AtMost > 0:
		return fmt.Sprintf("%g to %g%s", t.AtLeast, t.AtMost, t.unit())
	case t.AtLeast > 0:
		return fmt.Sprintf("at least %g%s", t.AtLeast, t.unit())
	}
	return fmt.Sprintf("at most %g%s", t.AtMost, t.unit())
}

// judge describes the rounds by their median and spread. A target is met if the whole spread is within its bounds,
// and missed if none of it is.
func (r *Report) judge(t Target) (measured string, outcome verdict) {
	values := r.rounds(t)
	if len(values) == 0 {
		return "", notMeasured
	}
	low, high := spread(values)
	measured = number(Quantile(values, 0.5)) + t.unit()
	if low < high {
		measured += fmt.Sprintf(" (%s-%s)", number(low), number(high))
	}
	most := t.AtMost
	if t.AtLeast > 0 && most == 0 {
		most = math.Inf(1)
	}
	switch {
	case high < t.AtLeast || low > most:
		return measured, missed
	case low >= t.AtLeast && high <= most:
		return measured, met
	}
	return measured, tooClose
}

// rounds returns what the target bounds, for each round. Dividing within a round cancels the machine's drift.
func (r *Report) rounds(t Target) []float64 {
	values := r.samples[cell{t.Figure, t.Subject}]
	if t.Baseline == "" {
		return values
	}
	var ratios []float64
	for i, base := range r.samples[cell{t.Figure, t.Baseline}] {
		if i < len(values) && base > 0 {
			ratios = append(ratios, values[i]/base)
		}
	}
	return ratios
}

// spread is the sign test's interval for the median: the samples' range, less as many at each end as leaves at most a
// 5% chance that the true median is beyond that end. It drops none of seven samples or fewer, and narrows with more.
func spread(samples []float64) (low, high float64) {
	sorted, n := slices.Sorted(slices.Values(samples)), len(samples)
	exactly := math.Pow(0.5, float64(n)) // the chance that just so many samples are below the true median
	atMost, drop := exactly, 0
	for ; drop < n/2; drop++ {
		exactly *= float64(n-drop) / float64(drop+1)
		if atMost += exactly; atMost > 0.05 {
			break
		}
	}
	return sorted[drop], sorted[n-1-drop]
}
