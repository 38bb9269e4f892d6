package main

import (
	"bytes"
	"encoding/csv"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

func TestACSVCellIsNeverAFormula(t *testing.T) {
	for cell, want := range map[string]string{
		"orders": "orders", "a-b=c": "a-b=c", `a,"b"`: `a,"b"`, "-1": "-1", "-0.5": "-0.5",
		"=1+1": "'=1+1", "+1": "'+1", "-1+1": "'-1+1", "@SUM(A1)": "'@SUM(A1)", " =1": "' =1", "＝1": "'＝1",
		"a;=1": "a;'=1", "\t=1": `"\t=1"`, "a\n=1": `"a\n=1"`,
	} {
		var out bytes.Buffer
		cmd := new(cobra.Command)
		cmd.SetOut(&out)
		err := printReport(cmd, formatCSV, cell, func(t table, cell string) {
			t.row("first", cell)
			t.note("1 row")
		})
		rows, readErr := csv.NewReader(&out).ReadAll()
		if err != nil || readErr != nil || len(rows) != 1 || rows[0][1] != want {
			t.Errorf("%q became %q (%v, %v), want %q", cell, rows, err, readErr, want)
		}
	}
}

func TestAReportOfSeveralTablesHasNoCSV(t *testing.T) {
	var stdout, stderr bytes.Buffer
	status := run([]string{"explain", "orders", "--output", "csv"}, &stdout, &stderr)
	if status != exitUsage || !strings.Contains(stderr.String(), "it must be table or json") {
		t.Errorf("status %d: %s", status, stderr.String())
	}
}
