package main

import (
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/topicwarden/topicwarden/internal/flagconfig"
)

// addCommands adds every command to root, grouped by job for the help.
func addCommands(root *cobra.Command) {
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	group("Run the gateway", newDemoCommand(), newServeCommand(), newHealthcheckCommand())
	group("Try a config before it is live", newCheckCommand(), newDiffCommand(), newExplainCommand(), newTestCommand())
	group("Keep topics in line", newAuditCommand(), newApplyCommand(), newPurgeCommand())
	group("See who uses what", newClientsCommand(), newTopicsCommand(), newUsageCommand())
	group("Manage access", newUserCommand(), newGrantsCommand(), newACLsCommand())
	root.AddCommand(newVersionCommand())
}

// listSidecarFlagsApart makes a command's help end with the sidecar's flags, under a heading of their own. They are so
// many that they would hide the command's own.
func listSidecarFlagsApart(root *cobra.Command) {
	usage := root.UsageFunc()
	root.SetUsageFunc(func(cmd *cobra.Command) error {
		if cmd.Flags().Lookup("upstream") == nil {
			return usage(cmd)
		}
		sidecar := &pflag.FlagSet{}
		for _, s := range flagconfig.Settings() {
			if flag := cmd.Flags().Lookup(s.Flag); flag != nil {
				sidecar.AddFlag(new(*flag))
				flag.Hidden = true
			}
		}
		err := usage(cmd)
		cmd.Print("\nFlags in place of a config file (each is also TOPICWARDEN_* in the environment):\n", sidecar.FlagUsages())
		return err
	})
}
