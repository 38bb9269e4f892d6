package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/activity"
	"github.com/topicwarden/topicwarden/internal/report"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

type clientsReport struct {
	Sources []report.Source `json:"sources"`
	Clients []listedClient  `json:"clients"`
}

type listedClient struct {
	Namespace string `json:"namespace"`
	activity.ClientActivity
}

func newClientsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "clients",
		Short: "List the clients, with their software, topics, groups and bytes",
		Long: `Clients lists who has connected, and what each has written, read and joined. It reads the store, or else the
config's admin port, and says on standard error which, and how old that is.`,
		Example: `  topicwarden clients --config topicwarden.yaml --output csv
  topicwarden clients --config topicwarden.yaml --namespace acme-dev --topic shop.orders`,
		Args: checkArguments,
	}
	topic := cmd.Flags().String("topic", "", "only those that write or read the topic of this logical `NAME`, from any namespace")
	flags := addReportFlags(cmd, allNamespacesUsage, formatCSV)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		loaded, selected, err := flags.loadSelected()
		if err != nil {
			return err
		}
		namespaces, topics := selected, map[clusterTopic]bool{}
		if cmd.Flags().Changed("topic") {
			if topics, err = physicalTopics(selected, strings.TrimSpace(*topic)); err != nil {
				return usageError(fmt.Errorf("--topic: %w", err))
			}
			namespaces = withReaching(loaded, selected)
		}
		read, err := readActivity(cmd, loaded, namespaces, true)
		if err != nil {
			return err
		}
		listed := clientsReport{read.Sources, []listedClient{}}
		for _, ns := range namespaces {
			for _, c := range read.Summaries[ns.Name].Clients {
				if len(topics) == 0 || writesOrReads(ns, c, topics) {
					listed.Clients = append(listed.Clients, listedClient{ns.Name, c})
				}
			}
		}
		if len(topics) > 0 && len(listed.Clients) == 0 {
			_, _ = fmt.Fprintf(cmd.ErrOrStderr(), "no client was seen to write or read %q; --topic takes the name that clients use, and does not check that it exists\n", *topic)
		}
		return printReport(cmd, flags.output, listed, describeClients)
	}
	return cmd
}

type clusterTopic struct {
	cluster  *snapshot.Cluster
	physical string
}

// physicalTopics returns what a name stands for in some namespaces. It fails if none of them can have it.
func physicalTopics(namespaces []*snapshot.Namespace, logical string) (topics map[clusterTopic]bool, refusal error) {
	topics = map[clusterTopic]bool{}
	for _, ns := range namespaces {
		if physical, err := ns.Topics.Physical(logical); err != nil {
			refusal = err
		} else {
			topics[clusterTopic{ns.Cluster, physical}] = true
		}
	}
	if len(topics) == 0 {
		return nil, refusal
	}
	return topics, nil
}

func writesOrReads(ns *snapshot.Namespace, c activity.ClientActivity, topics map[clusterTopic]bool) bool {
	return slices.ContainsFunc(append(namesUsed(c, access.Write, access.Topic), namesUsed(c, access.Read, access.Topic)...), func(logical string) bool {
		physical, err := ns.Topics.Physical(logical)
		return err == nil && topics[clusterTopic{ns.Cluster, physical}]
	})
}

func namesUsed(c activity.ClientActivity, operation access.Operation, kind access.ResourceType) (names []string) {
	for _, use := range c.Uses {
		if use.Operation == operation && use.Type == kind {
			names = append(names, use.Name)
		}
	}
	return names
}

func describeClients(t table, listed clientsReport) {
	if len(listed.Clients) > 0 || t.isCSV() {
		t.row("NAMESPACE", "PRINCIPAL", "CLIENT ID", "SOFTWARE", "VERSION", "ADDRESS", "WRITES", "READS", "GROUPS", "IN", "OUT", "FIRST SEEN", "LAST SEEN")
		for _, c := range listed.Clients {
			if c.Folded {
				c.ID = "(other clients)"
			}
			t.row(c.Namespace, t.text(c.Principal), t.text(c.ID), t.text(c.Software), t.text(c.Version), t.text(c.Host),
				t.list(namesUsed(c.ClientActivity, access.Write, access.Topic)), t.list(namesUsed(c.ClientActivity, access.Read, access.Topic)),
				t.list(namesUsed(c.ClientActivity, access.Read, access.Group)), t.bytes(&c.In), t.bytes(&c.Out), t.time(c.First), t.time(c.Last))
		}
		t.note("")
	}
	t.note(pluralize(len(listed.Clients), "client"))
}
