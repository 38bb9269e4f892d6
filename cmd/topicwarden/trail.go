package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/topicwarden/topicwarden/internal/access"
	"github.com/topicwarden/topicwarden/internal/acl"
	"github.com/topicwarden/topicwarden/internal/admin/trail"
	"github.com/topicwarden/topicwarden/internal/event"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

// addPrincipalFlag is for a command that changes topics under the namespace's rules.
func addPrincipalFlag(cmd *cobra.Command, principal *string) {
	cmd.Flags().StringVar(principal, "principal", "", "the `NAME` that custom rules and the audit trail take as the principal")
}

// appendToTrail records what a command did in the config's audit file, if it has one. The work is done by now, so a
// failure is only a warning.
func appendToTrail(cmd *cobra.Command, loaded *snapshot.Snapshot, decisions []event.Decision) {
	if loaded.Audit.File == "" || len(decisions) == 0 {
		return
	}
	if err := trail.Append(loaded.Audit.File, cmd.Name(), decisions); err != nil {
		cmd.PrintErrf("warning: the audit trail has no record of this run: audit.file: %v\n", err)
	}
}

// aclDecisions describes the broker ACLs that acls --apply asked for, given the error that it got.
func aclDecisions(who event.Client, bindings []acl.Binding, err error) (all []event.Decision) {
	if errors.Is(err, kerr.ClusterAuthorizationFailed) || errors.Is(err, kerr.SecurityDisabled) {
		return nil
	}
	done := "created"
	if err != nil {
		done = "perhaps created"
	}
	for _, b := range bindings {
		all = append(all, event.Decision{
			Kind: event.ACLChange, Outcome: event.Applied, Client: who, API: kmsg.CreateACLs.Name(), Resource: access.Word(b.Resource), Physical: b.Name,
			Message: fmt.Sprintf("%s on the broker: %s %s %s on %s %q", done, b.Permission, b.Principal, b.Operation, b.Pattern, b.Name),
		})
	}
	return all
}
