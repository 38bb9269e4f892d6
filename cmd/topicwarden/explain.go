package main

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/topicwarden/topicwarden/internal/governance"
	"github.com/topicwarden/topicwarden/internal/rule"
)

func newExplainCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "explain TOPIC",
		Short: "Show what the gateway would make of a topic, offline",
		Long: `Explain shows a topic's physical name, its plan, the config that it would be created with, and the verdict on
creating, auto-creating, writing and deleting it. It opens no connection, so it leaves out quotas and the values
that come from the broker's defaults.

It exits 1 if creating the topic would break a rule, even one in audit mode.`,
		Example: `  topicwarden explain --config topicwarden.yaml --namespace acme-dev shop.orders
  topicwarden explain -c topicwarden.yaml shop.orders --partitions 6 --set retention.ms=86400000 --output json`,
		Args: cobra.ExactArgs(1),
	}
	var req governance.Request
	var configs []string
	cmd.Flags().Int32Var(&req.Partitions, "partitions", -1, "ask for `N` partitions; -1 leaves it to the plan or the broker")
	cmd.Flags().Int16Var(&req.ReplicationFactor, "replication-factor", -1, "ask for `N` replicas; -1 leaves it to the plan or the broker")
	cmd.Flags().StringArrayVar(&configs, "set", nil, "ask for a topic config, as `KEY=VALUE`; may be repeated")
	cmd.Flags().StringVar(&req.Principal, "principal", "", "the `NAME` of who asks, for CEL rules")
	addWithoutSecretsFlag(cmd)
	flags := addReportFlags(cmd, "the namespace's `NAME`; optional where there is one")

	cmd.RunE = func(cmd *cobra.Command, args []string) (err error) {
		req.Topic = args[0]
		if req.Configs, err = parseConfigs(configs); err != nil {
			return usageError(err)
		}
		if err := cmp.Or(checkCount("partitions", int(req.Partitions)), checkCount("replication-factor", int(req.ReplicationFactor))); err != nil {
			return usageError(err)
		}
		ns, err := flags.loadNamespace()
		if err != nil {
			return err
		}
		explanation := governance.Explain(ns, req)
		if err := printReport(cmd, flags.output, explanation, describeExplanation); err != nil || explanation.Clean() {
			return err
		}
		if explanation.Invalid == "" && explanation.Verdicts[0].Allowed {
			return fmt.Errorf("topic %q would be created, but breaks a rule in audit mode", req.Topic)
		}
		return fmt.Errorf("topic %q would be refused", req.Topic)
	}
	return cmd
}

func checkCount(flag string, n int) error {
	if n == 0 || n < -1 {
		return fmt.Errorf("--%s must be at least 1, or -1 for the default, not %d", flag, n)
	}
	return nil
}

func parseConfigs(pairs []string) (map[string]string, error) {
	configs := map[string]string{}
	for _, pair := range pairs {
		key, value, ok := strings.Cut(pair, "=")
		switch _, twice := configs[key]; {
		case !ok || key == "":
			return nil, fmt.Errorf("--set takes KEY=VALUE, not %q", pair)
		case twice:
			return nil, fmt.Errorf("--set gives %s twice", key)
		case key == rule.PartitionsKey || key == rule.ReplicationFactorKey:
			return nil, fmt.Errorf("--set: %s is no topic config; use --partitions or --replication-factor", key)
		}
		configs[key] = value
	}
	return configs, nil
}

func describeExplanation(t table, e governance.Explanation) {
	t.row("namespace", e.Namespace)
	t.row("logical name", e.Logical)
	switch {
	case e.Invalid != "":
		t.row("invalid", e.Invalid)
		return
	case e.ReadOnly:
		t.row("physical name", e.Physical+" (read-only alias)")
	case e.Alias:
		t.row("physical name", e.Physical+" (alias)")
	default:
		t.row("physical name", e.Physical)
	}
	t.row("plan", describePlan(e))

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
		if len(v.Violations) == 0 {
			t.row(action, verdict, "-")
		}
		for _, violation := range v.Violations {
			t.row(action, verdict, describeViolation(violation))
			action, verdict = "", ""
		}
	}
	if e.Partial {
		t.row()
		t.row("Values left to the broker's defaults are not known offline, and were not judged.")
	}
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
