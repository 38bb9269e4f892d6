package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/yamlfile"
)

// The help of --namespace, for a command that works on one, and for one that works on any number.
const (
	oneNamespaceUsage  = "the namespace's `NAME`; optional where there is one"
	allNamespacesUsage = "the namespace's `NAME`; by default all"
)

// reportFlags are what the commands that load a config and print a report have in common.
type reportFlags struct {
	namespace string
	output    outputFormat
	load      func() (*snapshot.Snapshot, error)
}

// addReportFlags must be called after a command adds its own flags, so that the help lists those first. A command whose
// report is one table passes formatCSV.
func addReportFlags(cmd *cobra.Command, namespaceUsage string, moreFormats ...outputFormat) *reportFlags {
	f := new(reportFlags)
	cmd.Flags().StringVarP(&f.namespace, "namespace", "n", "", namespaceUsage)
	addOutputFlag(cmd, &f.output, moreFormats...)
	load := addConfigFlags(cmd)
	f.load = func() (*snapshot.Snapshot, error) {
		cfg, err := load()
		if err != nil {
			return nil, err
		}
		return snapshotOf(cfg), nil
	}
	return f
}

// loadOne loads the config, and returns it with what oneNamespace finds in it.
func (f *reportFlags) loadOne() (*snapshot.Snapshot, *snapshot.Namespace, error) {
	loaded, err := f.load()
	if err != nil {
		return nil, nil, err
	}
	ns, err := f.oneNamespace(loaded)
	return loaded, ns, err
}

// loadSelected loads the config, and returns it with what selectedNamespaces finds in it.
func (f *reportFlags) loadSelected() (*snapshot.Snapshot, []*snapshot.Namespace, error) {
	loaded, err := f.load()
	if err != nil {
		return nil, nil, err
	}
	namespaces, err := f.selectedNamespaces(loaded)
	return loaded, namespaces, err
}

// oneNamespace returns the namespace that --namespace names, or else the only one.
func (f *reportFlags) oneNamespace(loaded *snapshot.Snapshot) (*snapshot.Namespace, error) {
	namespaces, err := f.selectedNamespaces(loaded)
	if err != nil {
		return nil, err
	}
	if len(namespaces) != 1 {
		return nil, usageError(fmt.Errorf("the config has %s; choose one with --namespace", pluralize(len(namespaces), "namespace")))
	}
	return namespaces[0], nil
}

// selectedNamespaces returns the namespace that --namespace names, or else all of them.
func (f *reportFlags) selectedNamespaces(loaded *snapshot.Snapshot) ([]*snapshot.Namespace, error) {
	if f.namespace == "" {
		return loaded.Namespaces, nil
	}
	if ns := loaded.Namespace(f.namespace); ns != nil {
		return []*snapshot.Namespace{ns}, nil
	}
	return nil, usageError(fmt.Errorf("--namespace: unknown namespace %q; %s", f.namespace, yamlfile.Suggest(f.namespace, loaded.NamespaceNames())))
}
