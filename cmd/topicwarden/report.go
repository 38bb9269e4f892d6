package main

import (
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/topicwarden/topicwarden/internal/governance"
	"github.com/topicwarden/topicwarden/internal/snapshot"
	"github.com/topicwarden/topicwarden/internal/yamlfile"
)

// reportFlags are what explain, audit, apply and acls have in common.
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
	var known []string
	for _, ns := range loaded.Namespaces {
		known = append(known, ns.Name)
	}
	return nil, usageError(fmt.Errorf("--namespace: unknown namespace %q; %s", f.namespace, yamlfile.Suggest(f.namespace, known)))
}

const progressEvery = 2 * time.Second

// progressLines returns a callback that writes a progress line to w at most once per interval, so a short run prints
// none.
func progressLines(w io.Writer, interval time.Duration) governance.Progress {
	last := time.Now()
	return func(stage string, done, total int) {
		if time.Since(last) >= interval {
			last = time.Now()
			_, _ = fmt.Fprintf(w, "%s %d of %d\n", stage, done, total)
		}
	}
}

// clusterError says which cluster could not be read.
func clusterError(c *snapshot.Cluster, err error) error {
	return governance.ClusterError(c, err)
}
