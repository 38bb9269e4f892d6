package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/topicwarden/topicwarden/internal/governance"
	"github.com/topicwarden/topicwarden/internal/snapshot"
)

func newTestCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "test FILE...",
		Short: "Hold a config to files of expected verdicts, offline",
		Long: `Test asks a config the questions that explain can ask, and compares each verdict with the one that the file
expects. It opens no connection, so it leaves out stored ACLs, quotas and the broker's defaults. It exits 1 if a test fails.

  version: 1
  tests:
    - { namespace: shop, operation: create, topic: orders, expect: refused, rule: naming.pattern }
    - { namespace: shop, principal: mailer, operation: read, topic: shop.orders, expect: allowed }`,
		Example: `  topicwarden test --config topicwarden.yaml tests.yaml
  topicwarden test -c topicwarden.yaml --without-secrets --junit results.xml tests/*.yaml`,
		Args: checkArguments,
	}
	junit := cmd.Flags().String("junit", "", "also write the results to `FILE`, as JUnit XML")
	addWithoutSecretsFlag(cmd)
	flags := addReportFlags(cmd, "the `NAME` of the namespace of tests that name none")
	cmd.RunE = func(cmd *cobra.Command, paths []string) error {
		loaded, err := flags.load()
		if err != nil {
			return err
		}
		var fallback *snapshot.Namespace
		if selected, err := flags.selectedNamespaces(loaded); err != nil {
			return err
		} else if len(selected) == 1 {
			fallback = selected[0]
		}
		report, err := runTestFiles(loaded, fallback, paths)
		if err != nil {
			return usageError(err)
		}
		if err := printReport(cmd, flags.output, report, describeTests); err != nil {
			return err
		}
		if *junit != "" {
			err = writeJUnit(*junit, report)
		}
		if report.Failed > 0 {
			return errors.Join(err, fmt.Errorf("%d of %s failed", report.Failed, pluralize(report.Passed+report.Failed, "test")))
		}
		return err
	}
	return cmd
}

type testReport struct {
	Passed int        `json:"passed"`
	Failed int        `json:"failed"`
	Files  []testFile `json:"files"`
}

type testFile struct {
	Path  string                  `json:"path"`
	Tests []governance.TestResult `json:"tests"`
}

// runTestFiles fails with the mistakes of all the files.
func runTestFiles(s *snapshot.Snapshot, fallback *snapshot.Namespace, paths []string) (report testReport, mistakes error) {
	for _, path := range paths {
		results, err := governance.RunTests(s, fallback, path)
		report.Files, mistakes = append(report.Files, testFile{path, results}), errors.Join(mistakes, err)
		for _, result := range results {
			if result.Passed {
				report.Passed++
			} else {
				report.Failed++
			}
		}
	}
	return report, mistakes
}

func describeTests(t table, report testReport) {
	for _, file := range report.Files {
		for _, result := range file.Tests {
			if result.Passed {
				continue
			}
			t.row(result.Position + ": " + result.Name)
			for _, line := range append([]string{describeMismatch(result)}, result.Reasons...) {
				t.row("    " + line)
			}
		}
	}
	if report.Failed == 0 {
		t.row("ok: " + pluralize(report.Passed, "test"))
	}
}

func describeMismatch(r governance.TestResult) string {
	expected := r.Expected
	if r.Rule != "" {
		expected += " by " + r.Rule
	}
	if r.Got == r.Expected {
		return fmt.Sprintf("expected %s, got %s by another rule", expected, r.Got)
	}
	return fmt.Sprintf("expected %s, got %s", expected, r.Got)
}
