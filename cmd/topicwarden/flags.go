package main

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/topicwarden/topicwarden/config"
	"github.com/topicwarden/topicwarden/internal/flagconfig"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

const (
	configVariable     = "TOPICWARDEN_CONFIG"
	withoutSecretsFlag = "without-secrets"
)

// addConfigFlags gives a command --config and the sidecar's flags. load reads the files anew at each call, and its
// errors exit with status 2.
func addConfigFlags(cmd *cobra.Command) (load func() (*config.Config, error)) {
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringP("config", "c", "", "the config `FILE`, or set "+configVariable+"; without one, use the flags below")
	for _, s := range flagconfig.Settings() {
		if s.Switch {
			flags.Bool(s.Flag, false, s.Usage)
		} else if !s.EnvironmentOnly {
			flags.String(s.Flag, "", s.Usage)
		}
	}
	return func() (*config.Config, error) {
		cfg, err := loadConfig(flags)
		return cfg, usageError(err)
	}
}

// addWithoutSecretsFlag is for a command that can work offline. Its loads then use [configLoader].
func addWithoutSecretsFlag(cmd *cobra.Command) {
	cmd.Flags().SortFlags = false
	cmd.Flags().Bool(withoutSecretsFlag, false, "open no file of keys, certificates, passwords, tokens, client properties or users,\n"+
		"and need no variable that holds a secret")
}

// withoutSecrets reports whether the command has --without-secrets, and was given it.
func withoutSecrets(flags *pflag.FlagSet) bool {
	given, _ := flags.GetBool(withoutSecretsFlag)
	return given
}

// configLoader returns the function that loads a config file as the flags ask.
func configLoader(flags *pflag.FlagSet) func(path string) (*config.Config, error) {
	if withoutSecrets(flags) {
		return config.LoadWithoutSecrets
	}
	return config.Load
}

func loadConfig(flags *pflag.FlagSet) (*config.Config, error) {
	values := sidecarValues(flags)
	path, origin := os.Getenv(configVariable), configVariable
	if flags.Changed("config") {
		path, origin = flags.Lookup("config").Value.String(), "--config"
	} else if flags.Changed("upstream") || flags.Changed("upstream-properties") {
		path = "" // A flag beats the environment.
	}
	if path == "" {
		if values["upstream"].Origin == "" && values["upstream-properties"].Origin == "" {
			return nil, errors.New("give a config file with --config FILE, or a cluster with --upstream HOST:PORT or --upstream-properties FILE")
		}
		if withoutSecrets(flags) {
			return nil, errors.New("--without-secrets is for a config file; with --upstream, leave out the flags that give secrets")
		}
		return flagconfig.Load(values)
	}

	var ignored []string
	for _, s := range flagconfig.Settings() {
		if flags.Changed(s.Flag) {
			return nil, fmt.Errorf("--%s cannot be used with %s; put the setting in the file", s.Flag, origin)
		}
		// A variable is no error, because the file may name it as ${VAR}.
		if _, given := values[s.Flag]; given {
			ignored = append(ignored, s.Variable()+" is set, but with a config file it counts only where the file names it")
		}
	}
	cfg, err := configLoader(flags)(path)
	if err != nil {
		return nil, err
	}
	loaded := snapshotOf(cfg)
	loaded.Warnings = append(loaded.Warnings, ignored...)
	return cfg, nil
}

// sidecarValues collects the settings from flags and the environment. An empty variable counts as not set, because
// Compose and Kubernetes templates produce many.
func sidecarValues(flags *pflag.FlagSet) flagconfig.Values {
	values := flagconfig.Values{}
	for _, s := range flagconfig.Settings() {
		if flags.Changed(s.Flag) {
			values[s.Flag] = flagconfig.Value{Text: flags.Lookup(s.Flag).Value.String(), Origin: "--" + s.Flag}
		} else if text := os.Getenv(s.Variable()); text != "" {
			values[s.Flag] = flagconfig.Value{Text: text, Origin: s.Variable()}
		}
	}
	return values
}

func snapshotOf(cfg *config.Config) *snapshot.Snapshot { return snapshot.Open((*snapshot.Sealed)(cfg)) }
