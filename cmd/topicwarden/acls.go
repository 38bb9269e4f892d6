package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"text/tabwriter"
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
	namespace := cmd.Flags().String("namespace", "", "the `NAME` of the namespace; optional where there is one")
	principals := cmd.Flags().StringArray("principal", nil, "a `PRINCIPAL` as the broker knows it, such as User:orders-app; may be repeated.\n"+
		"Default: the namespace's own upstream user, and its relayed principals that have no wildcard")
	apply := cmd.Flags().Bool("apply", false, "create the ACLs")
	output := cmd.Flags().String("output", "text", "the `FORMAT`: text or json")
	load := addConfigFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *output != "text" && *output != "json" {
			return usageError(fmt.Errorf("--output must be text or json, not %q", *output))
		}
		cfg, err := load()
		if err != nil {
			return err
		}
		loaded := snapshot.Open((*snapshot.Sealed)(cfg))
		ns := loaded.Namespace(*namespace)
		if *namespace == "" && len(loaded.Namespaces) == 1 {
			ns = loaded.Namespaces[0]
		}
		if ns == nil {
			return usageError(fmt.Errorf("--namespace must name one of the config's namespaces, not %q", *namespace))
		}
		bindings, err := confiningACLs(loaded, ns, *principals)
		if err != nil {
			return usageError(err)
		}
		if *apply {
			if err := applyACLs(cmd.Context(), ns.Cluster, bindings); err != nil {
				return fmt.Errorf("cluster %s: %w", ns.Cluster.Name, err)
			}
			defer cmd.PrintErrf("applied %s to cluster %s\n", counted(len(bindings), "ACL"), ns.Cluster.Name)
		}
		return printACLs(cmd.OutOrStdout(), bindings, *output == "json")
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

func printACLs(w io.Writer, bindings []acl.Binding, asJSON bool) error {
	if asJSON {
		encoder := json.NewEncoder(w)
		encoder.SetIndent("", "  ")
		return encoder.Encode(struct {
			ACLs []acl.Binding `json:"acls"`
		}{bindings})
	}
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "PRINCIPAL\tPERMISSION\tOPERATION\tRESOURCE\tPATTERN\tNAME") // Flush reports errors
	for _, b := range bindings {
		_, _ = fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%s\n", b.Principal, b.Permission, b.Operation, b.Resource, b.Pattern, b.Name)
	}
	return table.Flush()
}
