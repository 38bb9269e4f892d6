package api

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
)

var update = flag.Bool("update", false, "rewrite the table in docs/reference/apis.md")

func (r *row) treatment() string {
	switch {
	case r.audience == nobody:
		return "hidden"
	case r.audience == operators:
		return "refused, " + kerr.TypedErrorForCode(r.denied().Code).Message
	case slices.ContainsFunc(slices.Collect(maps.Values(r.request)), func(r role) bool { return r > byHandler }):
		return "mapped"
	case slices.ContainsFunc(slices.Collect(maps.Values(r.reply)), func(r role) bool { return r > byHandler }):
		return "filtered"
	}
	return "served"
}

func TestTheDocsTableIsTheCodes(t *testing.T) {
	const path, heading = "../../docs/reference/apis.md", "| Key | API | Versions | Treatment | Notes |\n"
	table := heading + "|---|---|---|---|---|\n"
	for _, r := range NewTable().rows {
		versions := fmt.Sprintf("%d-%d", r.min, r.max)
		if r.min == r.max {
			versions = fmt.Sprint(r.min)
		}
		table += fmt.Sprintf("| %d | %s | %s | %s | %s |\n", r.key, r.key.Name(), versions, r.treatment(), r.note)
	}
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	prose, _, _ := strings.Cut(string(page), heading)
	if *update {
		if err := os.WriteFile(path, []byte(prose+table), 0o600); err != nil {
			t.Fatal(err)
		}
	} else if string(page) != prose+table {
		t.Error("docs/reference/apis.md is out of date; run: go test ./internal/api -run Docs -update")
	}
}
