package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/report"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// This file is what clients, topics, usage and grants have in common.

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

// These methods spell a cell for a reader, or in CSV exactly. What is not known is a dash, or in CSV empty.
