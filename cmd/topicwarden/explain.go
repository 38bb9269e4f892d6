package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/topicwarden/topicwarden/internal/governance"
	"github.com/topicwarden/topicwarden/internal/store"
)

func newExplainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain NAME",
		Short: "Show what the gateway would make of a topic, group or transactional id, and why",
		Long: `Explain shows a topic's physical name, its plan, the config that it would be created with, and the verdict on
creating, auto-creating, writing and deleting it. With --principal it also says which grant or ACL permits each.
It leaves out quotas and the values that come from the broker's defaults, and opens no connection without --live.

It exits 1 if the first operation that it shows would break a rule, even one in audit mode.`,
		Example: `  topicwarden explain --config topicwarden.yaml --namespace acme-dev shop.orders
  topicwarden explain -c topicwarden.yaml shop.orders --partitions 6 --set retention.ms=86400000 --output json
  topicwarden explain -c topicwarden.yaml shop.orders --principal mailer --operation write --acks 1
  topicwarden explain -c topicwarden.yaml --resource group mailer --principal mailer --live`,
		Args: checkArguments,
	}
	ask := addQuestionFlags(cmd.Flags())
	live := cmd.Flags().Bool("live", false, "read the namespace's stored ACLs from the cluster")
	addWithoutSecretsFlag(cmd)
	refuseTogether(cmd, "live", withoutSecretsFlag)
	flags := addReportFlags(cmd, oneNamespaceUsage)

	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		q, err := ask(args[0])
		if err != nil {
			return usageError(err)
		}
		loaded, ns, err := flags.loadOne()
		if err != nil {
			return err
		}
		if *live && q.Principal == "" {
			return usageError(errors.New("--live reads the stored ACLs, and so needs --principal"))
		}
		if *live && ns.Access != nil && ns.Cluster.Store != "" {
			ctx, cancel := context.WithTimeout(cmd.Context(), aclsTimeout)
			defer cancel()
			if q.ACLs, err = store.ReadACLs(ctx, ns); err != nil {
				return governance.ClusterError(ns.Cluster, err)
			}
			q.ACLsRead = true
		}
		e := governance.Explain(loaded, ns, q)
		switch err := printReport(cmd, flags.output, e, describeExplanation); {
		case err != nil || e.Clean():
			return err
		case e.Invalid != "":
			return fmt.Errorf("%s would be refused", q.Subject())
		case !e.Verdicts[0].Allowed:
			return fmt.Errorf("%s would be refused for %s", e.Verdicts[0].Action, q.Subject())
		case e.Verdicts[0].Action == "create":
			return fmt.Errorf("%s would be created, but breaks a rule in audit mode", q.Subject())
		default:
			return fmt.Errorf("%s would be let through, but breaks a rule in audit mode", q.Subject())
		}
	}
	return cmd
}

func describeExplanation(t table, e governance.Explanation) {
	t.row("namespace", e.Namespace)
	t.row("logical name", e.Logical)
	switch {
	case e.Invalid != "":
		t.row("invalid", e.Invalid)
		return
	case e.BorrowedFrom != "":
		t.row("physical name", e.Physical+" (borrowed from "+e.BorrowedFrom+")")
	case e.ReadOnly:
		t.row("physical name", e.Physical+" (read-only alias)")
	case e.Alias:
		t.row("physical name", e.Physical+" (alias)")
	default:
		t.row("physical name", e.Physical)
	}
	if e.Resource == "topic" {
		t.row("plan", describePlan(e))
	}

	if len(e.Settings) > 0 {
		t.row()
		t.row("SETTING", "VALUE", "FROM")
	}
	for _, s := range e.Settings {
		if s.Asked != "" {
			s.Source += ", in place of " + s.Asked
		}
		t.row(s.Key, s.Value, s.Source)
	}

	t.row()
	t.row("ACTION", "VERDICT", "WHY")
	for _, v := range e.Verdicts {
		action, verdict := v.Action, "refused"
		if v.Allowed {
			verdict = "allowed"
		}
		for _, reason := range describeReasons(v) {
			t.row(action, verdict, reason)
			action, verdict = "", ""
		}
	}
	if len(e.Notes) > 0 {
		t.row()
	}
	for _, note := range e.Notes {
		t.row(note)
	}
}

// describeReasons returns the lines of a verdict's last column, of which there is at least one.
func describeReasons(v governance.Verdict) (reasons []string) {
	for _, violation := range v.Violations {
		reasons = append(reasons, violation.String())
	}
	if v.Allowed {
		reasons = append(reasons, v.Conditions()...)
	}
	if len(reasons) == 0 {
		return []string{"-"}
	}
	return reasons
}

func describePlan(e governance.Explanation) string {
	if e.Exempt {
		return "none: the topic is exempt from all policies"
	}
	if e.Plan == nil {
		return "none"
	}
	text := fmt.Sprintf("%s (%s, in policy %s)", cmp.Or(e.Plan.Name, "none"), e.Plan.Source, e.Plan.Policy)
	if !e.Plan.Enforced {
		text += "; audit mode does not apply it"
	}
	return text
}
