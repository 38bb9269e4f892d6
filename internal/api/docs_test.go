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

var update = flag.Bool("update", false, "rewrite the list of APIs in docs/reference/apis.md")

func (r *row) treatment() string {
	switch {
	case r.audience == nobody:
		return "Hidden"
	case r.audience == operators:
		return "Refused with " + kerr.TypedErrorForCode(r.denied().Code).Message
	case slices.ContainsFunc(slices.Collect(maps.Values(r.request)), func(r role) bool { return r > byHandler }):
		return "Mapped"
	case slices.ContainsFunc(slices.Collect(maps.Values(r.reply)), func(r role) bool { return r > byHandler }):
		return "Filtered"
	}
	return "Served"
}

// documented returns the generated part of the page: the APIs of each treatment, and then those of each note.
func documented(rows []*row) string {
	byTreatment, byNote := map[string][]string{}, map[string][]string{}
	var notes []string
	for _, r := range rows {
		entry := fmt.Sprintf("%s %d-%d", r.key.Name(), r.min, r.max)
		if r.audience == nobody {
			entry = r.key.Name()
		} else if r.min == r.max {
			entry = fmt.Sprintf("%s %d", r.key.Name(), r.min)
		}
		byTreatment[r.treatment()] = append(byTreatment[r.treatment()], entry)
		if r.note == "" {
			continue
		}
		if byNote[r.note] == nil {
			notes = append(notes, r.note)
		}
		byNote[r.note] = append(byNote[r.note], r.key.Name())
	}
	var text string
	for _, treatment := range slices.Sorted(maps.Keys(byTreatment)) {
		text += fmt.Sprintf("**%s:** %s.\n\n", treatment, strings.Join(byTreatment[treatment], ", "))
	}
	text += "## Notes\n\n| API | Note |\n|---|---|\n"
	for _, note := range notes {
		text += fmt.Sprintf("| %s | %s |\n", strings.Join(byNote[note], ", "), note)
	}
	return text
}

func TestTheDocsTableIsTheCodes(t *testing.T) {
	const path, heading = "../../docs/reference/apis.md", "## APIs and versions\n\n"
	table := heading + documented(NewTable().rows)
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
