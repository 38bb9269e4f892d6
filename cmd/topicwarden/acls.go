package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/topicwarden/topicwarden/internal/acl"
	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

const aclsTimeout = 30 * time.Second

func newACLsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "acls",
		Short: "Print or apply the broker ACLs that confine a principal to its namespace",
		Long: `The gateway binds only the clients that go through it. These ACLs hold a principal to the namespace's
topics, groups and transactional ids on the broker itself: prefixed ones for its patterns, literal ones
for its aliases. Nothing is changed without --apply, which uses the cluster's login and only ever adds.`,
		Example: `  topicwarden acls --config topicwarden.yaml --namespace acme-dev
  topicwarden acls --config topicwarden.yaml --namespace acme-dev --principal User:orders-app --apply`,
		Args: cobra.NoArgs,
	}
	cmd.Flags().SortFlags = false
	principals := cmd.Flags().StringArray("principal", nil, "a `PRINCIPAL` as the broker knows it, such as User:orders-app; may be repeated.\n"+
		"Default: the namespace's own upstream user, and its relayed principals that have no wildcard")
	apply := cmd.Flags().Bool("apply", false, "create the ACLs")
	flags := addReportFlags(cmd, "the `NAME` of the namespace; optional where there is one")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		loaded, err := flags.load()
		if err != nil {
			return err
		}
		ns, err := flags.oneNamespace(loaded)
		if err != nil {
			return err
		}
		bindings, err := confiningACLs(loaded, ns, *principals)
		if err != nil {
			return usageError(err)
		}
		if *apply {
			if err := applyACLs(cmd.Context(), ns.Cluster, bindings); err != nil {
				return clusterError(ns.Cluster, err)
			}
			defer cmd.PrintErrf("applied %s to cluster %s\n", pluralize(len(bindings), "ACL"), ns.Cluster.Name)
		}
		return printReport(cmd, flags.output, aclReport{bindings}, describeACLs)
	}
	return cmd
}

func confiningACLs(s *snapshot.Snapshot, ns *snapshot.Namespace, principals []string) ([]acl.Binding, error) {
	if len(principals) == 0 {
		principals = acl.Principals(s, ns)
	}
	if len(principals) == 0 {
		return nil, fmt.Errorf("the config does not show who the broker sees for namespace %s; give --principal User:NAME", ns.Name)
	}
	var bindings []acl.Binding
	for _, principal := range principals {
		more, err := acl.Confine(ns, principal)
		if err != nil {
			return nil, err
		}
		bindings = append(bindings, more...)
	}
	return bindings, nil
}

func applyACLs(ctx context.Context, c *snapshot.Cluster, bindings []acl.Binding) error {
	client, err := cluster.NewClient(c)
	if err != nil {
		return err
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, aclsTimeout)
	defer cancel()
	return acl.Apply(ctx, client, bindings)
}

type aclReport struct {
	ACLs []acl.Binding `json:"acls"`
}

func describeACLs(t table, report aclReport) {
	t.row("PRINCIPAL", "PERMISSION", "OPERATION", "RESOURCE", "PATTERN", "NAME")
	for _, b := range report.ACLs {
		t.row(b.Principal, b.Permission.String(), b.Operation.String(), b.Resource.String(), b.Pattern.String(), b.Name)
	}
}
