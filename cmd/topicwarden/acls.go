package main

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/topicwarden/topicwarden/internal/acl"
	"github.com/topicwarden/topicwarden/internal/cluster"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/governance"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

const aclsTimeout = 30 * time.Second

func newACLsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "acls",
		Short: "Print or apply the broker ACLs that confine a principal to its namespace",
		Long: `The gateway binds only the clients that go through it. These ACLs hold a principal to the namespace's
topics, groups and transactional ids on the broker itself: prefixed ones for its patterns, literal ones
for its aliases. Nothing is changed without --apply, which uses the cluster's login and only ever adds.

Where the cluster has a store, they also deny it to that principal and allow it to the gateway's own login.`,
		Example: `  topicwarden acls --config topicwarden.yaml --namespace acme-dev
  topicwarden acls --config topicwarden.yaml --namespace acme-dev --principal User:orders-app --apply
  topicwarden acls --config topicwarden.yaml --store`,
		Args: checkArguments,
	}
	cmd.Flags().SortFlags = false
	principals := cmd.Flags().StringArray("principal", nil, "a `PRINCIPAL` as the broker knows it, such as User:orders-app; may be repeated.\n"+
		"Default: the namespace's own upstream user, and its relayed principals that have no wildcard")
	storeOnly := cmd.Flags().Bool("store", false, "only the ACLs of the store; without --namespace, against the principals of every namespace")
	gateway := cmd.Flags().String("gateway-principal", "", "the `PRINCIPAL` of the gateway's own login, for the store. Default: the cluster's user name")
	apply := cmd.Flags().Bool("apply", false, "create the ACLs")
	flags := addReportFlags(cmd, oneNamespaceUsage, formatCSV)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		loaded, err := flags.load()
		if err != nil {
			return err
		}
		namespaces, err := aclNamespaces(flags, loaded, *storeOnly)
		if err != nil {
			return err
		}
		ns := namespaces[0]
		if len(*principals) == 0 {
			*principals = acl.Principals(loaded, namespaces...)
		}
		var bindings []acl.Binding
		if !*storeOnly {
			if bindings, err = confiningACLs(ns, *principals); err != nil {
				return usageError(err)
			}
			cmd.PrintErrln("warning: ALLOW ALL covers the whole namespace. Its access settings narrow that " +
				"for each principal, but only for clients that go through the gateway")
		}
		if ns.Cluster.Store != "" || *storeOnly || *gateway != "" {
			more, err := storeACLs(ns.Cluster, *gateway, *principals)
			if err != nil {
				return usageError(err)
			}
			bindings = append(bindings, more...)
			cmd.PrintErrf("warning: whoever else may write topics that start with %s. administers every namespace; name them with --store --principal\n", ns.Cluster.Store)
		}
		if *apply {
			err := applyACLs(cmd.Context(), ns.Cluster, bindings)
			who := event.Client{Namespace: ns.Name}
			if len(namespaces) > 1 {
				who.Namespace = ""
			}
			appendToTrail(cmd, loaded, aclDecisions(who, bindings, err))
			if err != nil {
				return governance.ClusterError(ns.Cluster, err)
			}
			defer cmd.PrintErrf("applied %s to cluster %s\n", pluralize(len(bindings), "ACL"), ns.Cluster.Name)
		}
		return printReport(cmd, flags.output, aclReport{bindings}, describeACLs)
	}
	return cmd
}

// aclNamespaces returns the namespace to confine or, for the store alone, any number that share a cluster.
func aclNamespaces(flags *reportFlags, s *snapshot.Snapshot, storeOnly bool) ([]*snapshot.Namespace, error) {
	if storeOnly && len(s.Clusters) == 1 {
		return flags.selectedNamespaces(s)
	}
	ns, err := flags.oneNamespace(s)
	return []*snapshot.Namespace{ns}, err
}

func storeACLs(c *snapshot.Cluster, gateway string, others []string) ([]acl.Binding, error) {
	gateway = cmp.Or(gateway, acl.GatewayPrincipal(c))
	switch {
	case c.Store == "":
		return nil, fmt.Errorf("cluster %s has no store", c.Name)
	case gateway == "":
		return nil, fmt.Errorf("the config does not show who the brokers of cluster %s take the gateway for; give --gateway-principal User:NAME", c.Name)
	}
	return acl.ProtectStore(c, gateway, others)
}

func confiningACLs(ns *snapshot.Namespace, principals []string) ([]acl.Binding, error) {
	if len(principals) == 0 {
		return nil, fmt.Errorf("the config does not show who the broker sees for namespace %s; give --principal User:NAME", ns.Name)
	}
	var bindings []acl.Binding
	for _, principal := range principals {
		more, err := acl.Confine(ns, principal)
		if err != nil && ns.Cluster.Store != "" {
			return nil, fmt.Errorf("%w; --store gives the ACLs of the store alone", err)
		}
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
