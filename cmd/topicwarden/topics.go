package main

import (
	"fmt"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/internal/governance"
	"github.com/topicwarden/topicwarden/internal/report"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

type topicsReport struct {
	Sources []report.Source `json:"sources"`
	Topics  []report.Topic  `json:"topics"`
	// Undecided are, with --unused, the topics that show no use although one could have been missed.
	Undecided []report.Topic `json:"undecided,omitempty"`
}

func newTopicsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "topics",
		Short: "List topics with their sizes, writers, readers and lag, or those that are unused",
		Long: `Topics joins what the brokers know of each topic to who writes and reads it through the gateway.

With --unused it lists a topic only if the gateway has watched it for that long and seen no use, and the brokers have
no record from that time and no committed offset. One for which either could have missed a use is undecided.`,
		Example: `  topicwarden topics --config topicwarden.yaml --namespace acme-dev
  topicwarden topics --config topicwarden.yaml --unused 30d --output csv`,
		Args: checkArguments,
	}
	var unused period
	cmd.Flags().Var(&unused, "unused", "only those that nobody has used for this `PERIOD`, such as 30d")
	flags := addReportFlags(cmd, allNamespacesUsage, formatCSV)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		loaded, selected, err := flags.loadSelected()
		if err != nil {
			return err
		}
		read, err := readActivity(cmd, loaded, withReaching(loaded, selected), unused > 0)
		if err != nil {
			return err
		}
		listed := topicsReport{Sources: read.Sources, Topics: []report.Topic{}}
		for _, c := range loaded.Clusters {
			members := c.Members(selected)
			if len(members) == 0 {
				continue
			}
			brokers, err := readBrokers(cmd, members, unused > 0)
			if err != nil {
				return governance.ClusterError(c, err)
			}
			for _, ns := range members {
				listed.add(brokers.Topics(loaded, ns, read.Summaries), unused, read.SourceOf(ns))
			}
		}
		if n := len(listed.Undecided); n > 0 {
			_, _ = fmt.Fprintf(cmd.ErrOrStderr(), "undecided: %s with no sign of use, but the gateway has not watched all of the last %s, or the brokers did not tell all\n",
				pluralize(n, "topic"), &unused)
		}
		return printReport(cmd, flags.output, listed, describeTopics)
	}
	return cmd
}

// readBrokers reads one cluster, and says on standard error what it would not tell.
func readBrokers(cmd *cobra.Command, members []*snapshot.Namespace, needsAllGroups bool) (*report.Brokers, error) {
	client, err := cluster.NewClient(members[0].Cluster)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	if err := cluster.RequireVisible(cmd.Context(), client, members...); err != nil {
		return nil, err
	}
	brokers, err := report.ReadBrokers(cmd.Context(), client, members...)
	if err != nil {
		return nil, err
	}
	for _, gap := range brokers.Gaps {
		_, _ = fmt.Fprintf(cmd.ErrOrStderr(), "cluster %s: %s are missing: %s\n", members[0].Cluster.Name, gap.What, printable(gap.Err.Error()))
	}
	if needsAllGroups { // a listing silently leaves out the groups that the login may not describe
		err = governance.RequireAllGroupsVisible(cmd.Context(), client)
	}
	return brokers, err
}

func (r *topicsReport) add(topics []report.Topic, unused period, source report.Source) {
	for _, topic := range topics {
		switch verdict := topic.UseSince(unused.start()); {
		case unused == 0 || verdict == report.Unused && !source.MayLackUse(topic):
			r.Topics = append(r.Topics, topic)
		case verdict != report.Used:
			r.Undecided = append(r.Undecided, topic)
		}
	}
}

func describeTopics(t table, listed topicsReport) {
	if len(listed.Topics) > 0 || t.isCSV() {
		describeTopicRows(t, listed.Topics)
	}
	t.note(pluralize(len(listed.Topics), "topic"))
	if len(listed.Undecided) > 0 && !t.isCSV() {
		t.note("")
		t.note("Undecided:")
		describeTopicRows(t, listed.Undecided)
	}
}

func describeTopicRows(t table, topics []report.Topic) {
	t.row("NAMESPACE", "TOPIC", "PARTITIONS", "STORED", "LAST RECORD", "WRITERS", "READERS", "GROUPS (LAG)", "LAST USED", "WATCHED SINCE")
	for _, topic := range topics {
		qualified := func(namespace, name string) string {
			if namespace != topic.Namespace && namespace != "" {
				return namespace + "/" + name
			}
			return name
		}
		users := func(all []report.User) string {
			var names []string
			for _, u := range all {
				names = append(names, qualified(u.Namespace, u.Name()))
			}
			return t.list(names)
		}
		var groups []string
		for _, g := range topic.Groups {
			groups = append(groups, fmt.Sprintf("%s (%s)", qualified(g.Namespace, g.Name), t.number(g.Lag)))
		}
		t.row(topic.Namespace, topic.Name, strconv.Itoa(int(topic.Partitions)), t.bytes(topic.Bytes), t.time(topic.LastRecord),
			users(topic.Writers), users(topic.Readers), t.list(groups), t.time(topic.LastUsed), t.time(topic.WatchedSince))
	}
	t.note("")
}
