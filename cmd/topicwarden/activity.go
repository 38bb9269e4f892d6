package main

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/topicwarden/topicwarden/internal/activity"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/report"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// This file is what clients, topics, usage and grants have in common.

const (
	day                = 24 * time.Hour
	allNamespacesUsage = "the namespace's `NAME`; by default all"
)

// readActivity reads some namespaces' activity, and says on standard error where from. If it is required, it must be
// kept for at least one of them.
func readActivity(cmd *cobra.Command, loaded *snapshot.Snapshot, namespaces []*snapshot.Namespace, required bool) (*report.Activity, error) {
	read, err := report.ReadActivity(cmd.Context(), loaded, namespaces)
	if err != nil {
		return nil, err
	}
	if required && len(read.Summaries) == 0 {
		return nil, usageError(event.ErrNoActivity)
	}
	for _, source := range read.Sources {
		_, _ = fmt.Fprintf(cmd.ErrOrStderr(), "cluster %s: %s\n", source.Cluster, describeSource(source))
	}
	return read, nil
}

func describeSource(s report.Source) string {
	text := "activity of all replicas"
	switch {
	case s.From == report.Nowhere:
		return event.ErrNoActivity.Error()
	case s.AsOf.IsZero():
		return "the store has no activity yet"
	case !s.AllReplicas:
		text = "activity of one replica since its start"
	}
	text += fmt.Sprintf(", from the %s, %s old", s.From, age(s.AsOf))
	if s.StoreError != "" {
		text += "; " + s.StoreError
	}
	return text
}

// withReaching returns the namespaces, and all others that may see their topics.
func withReaching(loaded *snapshot.Snapshot, namespaces []*snapshot.Namespace) []*snapshot.Namespace {
	if len(namespaces) == 1 {
		return report.Reaching(loaded, namespaces[0])
	}
	return loaded.Namespaces
}

// period is a flag for a length of time that ends now.
type period time.Duration

func (p *period) Type() string { return "period" }

func (p *period) String() string {
	if *p == 0 {
		return ""
	}
	return lengthOf(time.Duration(*p))
}

func (p *period) Set(text string) error {
	text = strings.ToLower(strings.TrimSpace(text))
	length, err := time.ParseDuration(text)
	if days, inDays := strings.CutSuffix(text, "d"); inDays {
		var n uint64
		n, err = strconv.ParseUint(days, 10, 16)
		length = time.Duration(n) * day
	}
	if err != nil || length <= 0 {
		return errors.New("it must be a length of time above zero, such as 30d or 12h")
	} else if length > activity.Retention {
		return fmt.Errorf("activity is kept for only %s", lengthOf(activity.Retention))
	}
	*p = period(length)
	return nil
}

func (p *period) start() time.Time { return time.Now().Add(-time.Duration(*p)) }

func age(at time.Time) string { return lengthOf(max(time.Since(at), 0)) }

// lengthOf rounds down to one unit.
func lengthOf(d time.Duration) string {
	switch {
	case d >= 2*day:
		return fmt.Sprintf("%dd", d/day)
	case d >= 2*time.Hour:
		return fmt.Sprintf("%dh", d/time.Hour)
	case d >= 2*time.Minute:
		return fmt.Sprintf("%dm", d/time.Minute)
	}
	return fmt.Sprintf("%ds", d/time.Second)
}

// These methods spell a cell for a reader, or in CSV exactly. What is not known is a dash, or in CSV empty.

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
