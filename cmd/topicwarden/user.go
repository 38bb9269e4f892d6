package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/topicwarden/topicwarden/internal/users"
)

const maxPassword = 1024

func newUserCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "user",
		Short:   "Manage the users file of a listener that checks logins itself",
		Example: `  topicwarden user add orders-app --users users.yaml`,
		Args:    cobra.NoArgs,
		RunE:    func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(newUserAddCommand(), newUserListCommand(), newUserRemoveCommand())
	return cmd
}

func newUserAddCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add NAME",
		Short: "Add a user, or give one a new password",
		Long: `Add reads a password from standard input and stores salted hashes of it, good for PLAIN, SCRAM-SHA-256
and SCRAM-SHA-512. It creates the file or writes it anew, without its comments. A running gateway picks up
the change.`,
		Example: `  topicwarden user add orders-app --users users.yaml
  topicwarden user add orders-app --users users.yaml < password.txt`,
		Args: checkArguments,
	}
	path := cmd.Flags().String("users", "users.yaml", "the users `FILE`")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		name := args[0]
		if err := users.CheckName(name); err != nil {
			return usageError(err)
		}
		before, err := readOrNewUsers(*path)
		if err != nil {
			return usageError(err)
		}
		password, err := readPassword(cmd)
		if err != nil {
			return usageError(err)
		}
		after, err := before.With(name, password)
		if err != nil {
			return usageError(err)
		}
		if err := after.Write(*path); err != nil {
			return fmt.Errorf("writing %s: %w", *path, err)
		}
		done := "added %q to %s\n"
		if before.Has(name) {
			done = "changed the password of %q in %s\n"
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), done, name, *path)
		return err
	}
	return cmd
}

func newUserListCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "list",
		Short:   "List the users' names",
		Example: `  topicwarden user list --users users.yaml`,
		Args:    checkArguments,
	}
	path := cmd.Flags().String("users", "users.yaml", "the users `FILE`")
	var output outputFormat
	addOutputFlag(cmd, &output, formatCSV)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		set, err := users.Read(*path)
		if err != nil {
			return usageError(err)
		}
		return printReport(cmd, output, userReport{append([]string{}, set.Names()...)}, describeUsers)
	}
	return cmd
}

type userReport struct {
	Users []string `json:"users"`
}

func describeUsers(t table, report userReport) {
	t.row("USER")
	for _, name := range report.Users {
		t.row(name)
	}
}

func newUserRemoveCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "remove NAME...",
		Short: "Remove users",
		Long: `Remove writes the file anew, without these users and without its comments. If one of them is not in the file, it
changes nothing. A running gateway picks up the change, and closes their connections.`,
		Example: `  topicwarden user remove orders-app mailer --users users.yaml`,
		Args:    checkArguments,
	}
	path := cmd.Flags().String("users", "users.yaml", "the users `FILE`")
	cmd.RunE = func(cmd *cobra.Command, names []string) error {
		before, err := users.Read(*path)
		if err != nil {
			return usageError(err)
		}
		after, err := before.Without(names...)
		if err != nil {
			return usageError(fmt.Errorf("%s: %w", *path, err))
		}
		if err := after.Write(*path); err != nil {
			return fmt.Errorf("writing %s: %w", *path, err)
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "removed %s from %s\n", pluralize(len(before.Names())-len(after.Names()), "user"), *path)
		return err
	}
	return cmd
}

// readOrNewUsers treats a missing or empty file as a new one: creating it empty is how one sets its owner and mode.
func readOrNewUsers(path string) (*users.Set, error) {
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || err == nil && info.Mode().IsRegular() && info.Size() == 0 {
		return users.New(), nil
	}
	return users.Read(path)
}

func readPassword(cmd *cobra.Command) (string, error) {
	if in, ok := cmd.InOrStdin().(*os.File); ok && term.IsTerminal(int(in.Fd())) {
		cmd.PrintErr("Password: ")
		defer cmd.PrintErrln()
		typed, err := term.ReadPassword(int(in.Fd()))
		return string(typed), err
	}
	text, err := io.ReadAll(io.LimitReader(cmd.InOrStdin(), int64(maxPassword+len("\r\n")+1)))
	if err != nil {
		return "", err
	}
	password := strings.TrimSuffix(strings.TrimSuffix(string(text), "\n"), "\r")
	if len(password) > maxPassword || strings.Contains(password, "\n") {
		return "", fmt.Errorf("standard input must hold the password alone: one line of at most %d bytes", maxPassword)
	}
	return password, nil
}
