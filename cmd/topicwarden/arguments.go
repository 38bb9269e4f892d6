package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

// checkArguments holds a command's arguments to the words in capitals in its Use, such as "diff OLD NEW". A last word
// that ends in ... may be repeated.
func checkArguments(cmd *cobra.Command, args []string) error {
	words := slices.DeleteFunc(strings.Fields(cmd.Use), func(word string) bool { return word != strings.ToUpper(word) })
	switch {
	case len(args) < len(words):
		return fmt.Errorf("%s needs %s", cmd.Name(), strings.Join(words, " "))
	case len(args) > len(words) && !strings.HasSuffix(cmd.Use, "..."):
		return fmt.Errorf("unexpected argument %q", args[len(words)])
	}
	return nil
}

// refuseTogether makes it a usage error to give a command a flag along with any of the others.
func refuseTogether(cmd *cobra.Command, flag string, others ...string) {
	cmd.PreRunE = func(cmd *cobra.Command, _ []string) error {
		if i := slices.IndexFunc(others, cmd.Flags().Changed); i >= 0 && cmd.Flags().Changed(flag) {
			return fmt.Errorf("--%s cannot be used with --%s", flag, others[i])
		}
		return nil
	}
}
