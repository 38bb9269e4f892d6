package main

import (
	"encoding/xml"
	"os"
	"strings"
)

// These are the parts of JUnit's XML that CI systems read.
type (
	junitReport struct {
		XMLName xml.Name     `xml:"testsuites"`
		Suites  []junitSuite `xml:"testsuite"`
	}
	junitSuite struct {
		Name     string      `xml:"name,attr"`
		Tests    int         `xml:"tests,attr"`
		Failures int         `xml:"failures,attr"`
		Cases    []junitCase `xml:"testcase"`
	}
	junitCase struct {
		Name    string        `xml:"name,attr"`
		Class   string        `xml:"classname,attr"`
		Failure *junitFailure `xml:"failure"`
	}
	junitFailure struct {
		Message string `xml:"message,attr"`
		Details string `xml:",chardata"`
	}
)

func writeJUnit(path string, report testReport) error {
	var document junitReport
	for _, file := range report.Files {
		suite := junitSuite{Name: file.Path, Tests: len(file.Tests)}
		for _, result := range file.Tests {
			c := junitCase{Name: result.Name, Class: file.Path}
			if !result.Passed {
				c.Failure = &junitFailure{describeMismatch(result), strings.Join(append([]string{result.Position}, result.Reasons...), "\n")}
				suite.Failures++
			}
			suite.Cases = append(suite.Cases, c)
		}
		document.Suites = append(document.Suites, suite)
	}
	text, err := xml.MarshalIndent(document, "", "  ")
	if err != nil {
		return err
	}
	return os.WriteFile(path, []byte(xml.Header+string(text)+"\n"), 0o644)
}
