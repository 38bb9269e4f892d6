// Command topicwarden is a gateway between Kafka clients and brokers. It gives each tenant and environment what looks
// like a private cluster, and refuses what breaks the rules before a broker sees it.
package main

import (
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
)

const (
	exitFailed = 1 // violations found, or the work failed
	exitUsage  = 2 // bad usage or config
)

// errLogged is a failure that the log has reported. Printing it too would wait for a standard error that is blocked.
var errLogged = errors.New("the log says what failed")

func main() {
	os.Exit(run(os.Args[1:], os.Stdout, os.Stderr))
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "topicwarden",
		Short: "A Kafka gateway that isolates tenants and enforces topic rules",
		Long: `topicwarden stands between Kafka clients and brokers. It gives each tenant and environment what
looks like a private cluster, and refuses what breaks the rules before a broker sees it.

Exit status: 0 fine, 1 violations found or the work failed, 2 bad usage or config.`,
		Example: `  topicwarden demo
  topicwarden check --config topicwarden.yaml
  topicwarden serve --config topicwarden.yaml
  topicwarden serve --upstream localhost:9092 --environment dev --topic-pattern '{environment}.{topic}'`,
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetVersionTemplate("topicwarden {{.Version}}\n")
	addCommands(root)
	listSidecarFlagsApart(root)
	return root
}

// run carries out one command line and returns the exit status.
func run(args []string, stdout, stderr io.Writer) int {
	root := newRootCommand()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	addCompletion(root)
	started := false
	trackStart(root, &started)

	cmd, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	if errors.Is(err, errLogged) {
		return exitFailed
	}
	if !started {
		_, _ = fmt.Fprintf(stderr, "topicwarden: %v\nRun '%s --help' for usage.\n", err, cmd.CommandPath())
		return exitUsage
	}
	_, _ = fmt.Fprintln(stderr, err)
	if _, ok := errors.AsType[badUsage](err); ok {
		return exitUsage
	}
	return exitFailed
}

// addCompletion makes an unknown shell a usage error. Cobra would print its help, and `source` would run that.
// Call it after SetOut: cobra writes the scripts to the output that root has at this point.
func addCompletion(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		if cmd.Name() == "completion" {
			cmd.Example = "  source <(topicwarden completion bash)"
			cmd.RunE = func(*cobra.Command, []string) error {
				return usageError(errors.New("name a shell: bash, zsh, fish or powershell"))
			}
		}
	}
}

// trackStart sets started once a command's RunE is called. That tells its own errors from cobra's, which are all about
// usage but have no type that says so.
func trackStart(cmd *cobra.Command, started *bool) {
	if work := cmd.RunE; work != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error {
			*started = true
			return work(cmd, args)
		}
	}
	for _, sub := range cmd.Commands() {
		trackStart(sub, started)
	}
}

type badUsage struct{ error }

func (e badUsage) Unwrap() error { return e.error }

// usageError marks err as the fault of the command line or the config, which exits with status 2.
func usageError(err error) error {
	if err == nil {
		return nil
	}
	return badUsage{err}
}
